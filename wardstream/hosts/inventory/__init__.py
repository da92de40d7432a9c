"""The evidence for admission: what a Claude Code installation holds, and what is known against it."""

from wardstream.hosts.inventory.gathering import Evidence, gather
from wardstream.hosts.inventory.scope import AdvisorySource, Scope

__all__ = ["AdvisorySource", "Evidence", "Scope", "gather"]
