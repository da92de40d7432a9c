"""Builds wardstream-client from the full package's source, less the folders that only a service needs."""

from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

SERVICE_ONLY = {"classifier", "gateway", "listening", "streams"}


class SharedSource(BuildHookInterface):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        if version == "editable":
            raise ValueError("wardstream-client is a copy: to edit the source, install the full package")
        here = Path(self.root)
        # An sdist holds the source itself.
        root = here if (here / "PKG-INFO").exists() else here.parents[1]
        for part in sorted((root / "wardstream").iterdir()):
            if part.name not in {*SERVICE_ONLY, "__pycache__"} and not part.name.startswith("."):
                build_data["force_include"][str(part)] = f"wardstream/{part.name}"
