"""Where a valid policy would not do what it says. A new policy is held to this; one in a log never is."""

from wardstream.policy.flaws.flaw import Flaw, Place, refuse_sure_flaws, warnings_of
from wardstream.policy.flaws.sections import flaws_of

__all__ = ["Flaw", "Place", "flaws_of", "refuse_sure_flaws", "warnings_of"]
