"""Our entry in OpenClaw's settings file, with all else in it left as it is."""

import copy
import json
import os
from collections.abc import Iterator
from pathlib import Path

import json5

from wardstream.errors import WardstreamError
from wardstream.home import write_private
from wardstream.topics.encoding import Json

PLUGIN_ID = "wardstream"


def state_folder() -> Path:
    profile = os.environ.get("OPENCLAW_PROFILE", "").strip()
    name = ".openclaw" if profile in ("", "default") else f".openclaw-{profile}"
    return _named("OPENCLAW_STATE_DIR", _named("OPENCLAW_HOME", Path.home()) / name)


def settings_path() -> Path:
    return _named("OPENCLAW_CONFIG_PATH", state_folder() / "openclaw.json")


def _named(variable: str, default: Path) -> Path:
    return Path(os.environ.get(variable, "").strip() or default).expanduser().absolute()


class Settings:
    def __init__(self) -> None:
        self._path = settings_path()
        data = self._path.read_bytes() if self._path.exists() else b""
        self._is_plain = True
        try:
            try:
                self._read = json.loads(data) if data.strip() else {}
            except ValueError:
                self._read, self._is_plain = json5.loads(data.decode("utf-8-sig")), False
            self._plugins: Json = self._read.get("plugins", {})
            self._with_ours(Path())
        except (ValueError, RecursionError) as error:
            raise WardstreamError(f"{self._path} is not valid JSON5, so it is left alone: {error}") from None
        except (AttributeError, TypeError):
            raise WardstreamError(
                f"{self._path} does not have the shape of OpenClaw's settings, so it is left alone"
            ) from None

    def add(self, folder: Path) -> bool:
        return self._save(self._with_ours(folder))

    def remove(self, folder: Path) -> bool:
        plugins = copy.deepcopy(self._plugins)
        plugins.get("entries", {}).pop(PLUGIN_ID, None)
        if str(folder) in (paths := plugins.get("load", {}).get("paths", [])):
            paths.remove(str(folder))
        # An empty list would allow every plugin.
        if PLUGIN_ID in (allowed := plugins.get("allow", [])) and len(allowed) > 1:
            allowed.remove(PLUGIN_ID)
        return self._save(plugins)

    def problems(self, folder: Path) -> Iterator[str]:
        if self._with_ours(folder) != self._plugins:
            yield f"{self._path} does not load all of the plugin: run `wardstream hooks install --host openclaw`"
        if self._plugins.get("enabled") is False or PLUGIN_ID in self._plugins.get("deny", ()):
            yield f"{self._path} switches the plugin off, with plugins.enabled or plugins.deny"

    def _with_ours(self, folder: Path) -> Json:
        plugins = copy.deepcopy(self._plugins)
        entry = plugins.setdefault("entries", {}).setdefault(PLUGIN_ID, {})
        entry["enabled"] = True
        entry.setdefault("hooks", {})["allowConversationAccess"] = True
        if str(folder) not in (paths := plugins.setdefault("load", {}).setdefault("paths", [])):
            paths.append(str(folder))
        if plugins.get("allow") and PLUGIN_ID not in plugins["allow"]:
            plugins["allow"].append(PLUGIN_ID)
        return plugins

    def _save(self, plugins: Json) -> bool:
        if plugins == self._plugins:
            return False
        if not self._is_plain:
            # Other plugins' entries may hold keys, which are not to be printed.
            ours = {"entries": {name: one for name, one in plugins["entries"].items() if name == PLUGIN_ID}}
            lists = {name: plugins[name] for name in ("allow", "load") if name in plugins}
            raise WardstreamError(
                f"{self._path} is JSON5, whose comments would be lost, so it is left alone. Give `plugins` these "
                f"values, keeping the other entries, and run this again: {json.dumps(lists | ours)}"
            )
        text = json.dumps(self._read | {"plugins": plugins}, indent=2, ensure_ascii=False)
        self._path.parent.mkdir(parents=True, exist_ok=True)
        mode = self._path.stat().st_mode if self._path.exists() else 0o600
        write_private(self._path, text.encode(errors="backslashreplace").decode() + "\n")
        self._path.chmod(mode)
        return True
