"""Advisories in the OSV format (https://ossf.github.io/osv-schema/), from its API or from files."""

from wardstream.hosts.inventory.osv.lookup import look_up

__all__ = ["look_up"]
