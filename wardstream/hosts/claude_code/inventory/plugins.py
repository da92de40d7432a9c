"""An installed plugin, and all that it holds."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from wardstream.hosts.claude_code.inventory.dependencies import read_dependencies
from wardstream.hosts.claude_code.inventory.prompts import FOLDERS, read_prompts
from wardstream.hosts.claude_code.inventory.servers import read_server
from wardstream.hosts.claude_code.inventory.survey import Found, Survey, Unreadable, reading, section
from wardstream.topics.components import marketplace_digest
from wardstream.topics.encoding import Json


def add_plugin(survey: Survey, plugin_id: str, install: Json, marketplace: object) -> None:
    """`install` is its entry in installed_plugins.json; `marketplace` is that of extraKnownMarketplaces."""
    plugin = Found("plugin", plugin_id, "plugin", marketplace_digest=_digest_of(marketplace))
    if install.get("version") in (None, "", "unknown") and not install.get("gitCommitSha"):
        plugin.posture.append("openaca-posture-mutable-install-reference")
    if plugin.marketplace_digest is None:
        survey.gaps.append(
            f"plugin {plugin_id} matches no `marketplace` target: the settings give no address"
        )
    parent = len(survey.found)
    survey.found.append(plugin)

    root = Path(install["installPath"])
    manifest: Json = {}
    with survey.part_of(plugin), reading(root):
        if not survey.watch(root).is_dir():
            raise Unreadable(root, "is missing")
        manifest = survey.read_object(root / ".claude-plugin" / "plugin.json")
    with survey.part_of(plugin):
        plugin.origins = read_dependencies(survey, root)
        plugin.packages = frozenset(plugin.origins)

    # The marketplace and the manifest each name the plugin, and they need not agree.
    names = (plugin_id.rpartition("@")[0] or plugin_id, manifest.get("name"))
    prefixes = sorted({name for name in names if isinstance(name, str)})
    for content in _contents(survey, plugin, root, manifest):
        mark = "plugin:" if content.kind == "mcp_server" else ""
        for prefix in prefixes:
            survey.found.append(replace(content, name=f"{mark}{prefix}:{content.name}", parent=parent))


def _digest_of(marketplace: object) -> str | None:
    """A further key, such as `ref` or `path`, means other content than the address alone does."""
    with suppress(ValueError):
        match marketplace:
            case {"source": {"source": "github", "repo": str(repository), **further}} if not further:
                return marketplace_digest(f"https://github.com/{repository}")
            case {"source": {"source": "git", "url": str(address), **further}} if not further:
                return marketplace_digest(address)
    return None


def _contents(survey: Survey, plugin: Found, root: Path, manifest: Json) -> Iterator[Found]:
    for place in _places(root, ".mcp.json", manifest.get("mcpServers")):
        with survey.part_of(plugin):
            document = survey.read_object(place) if isinstance(place, Path) else place
            servers = section(document, "mcpServers", root) if "mcpServers" in document else document
            entries = ((name, entry) for name, entry in servers.items() if name != "$schema")
            yield from (read_server(name, entry, "plugin") for name, entry in entries)
    for folder, kind in FOLDERS.items():
        for place in _places(root, folder, manifest.get(folder)):
            with survey.part_of(plugin):
                if isinstance(place, Path):
                    yield from read_prompts(survey, kind, place, "plugin")
                else:
                    yield from (Found(kind, name, "plugin") for name in place)


def _places(root: Path, usual: str, declared: object) -> list[Path | Json]:
    """The usual place, and the paths or inline objects that the manifest adds."""
    entries = [usual, *declared] if isinstance(declared, list) else [usual, declared]
    paths = dict.fromkeys(root / entry for entry in entries if isinstance(entry, str))
    return [*paths, *(entry for entry in entries if isinstance(entry, dict))]
