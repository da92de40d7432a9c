"""Where advisories are looked up."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal, Self

from wardstream.errors import WardstreamError

OSV_API = "https://api.osv.dev"


@dataclass(frozen=True)
class AdvisorySource:
    """OSV's API at a base URL, a folder or zip of OSV records, or none."""

    kind: Literal["api", "records", "none"] = "none"
    location: str = ""

    @classmethod
    def parse(cls, choice: str) -> Self:
        """From `osv`, `none`, a URL or a path. `str` gives the choice back, with a path made absolute."""
        if not choice:
            raise WardstreamError("the advisory source must be osv, none, a URL or a path")
        if choice == "none":
            return cls()
        if choice == "osv":
            return cls("api", OSV_API)
        if choice.lower().startswith(("http://", "https://")):
            return cls("api", choice.rstrip("/"))
        return cls("records", str(Path(choice).expanduser().absolute()))

    def __str__(self) -> str:
        return self.location or "none"
