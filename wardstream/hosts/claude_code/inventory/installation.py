"""Where Claude Code keeps its servers, plugins, skills, commands and agents."""

from pathlib import Path

from wardstream.hosts.claude_code.inventory.origins import scopes_in_npmrc
from wardstream.hosts.claude_code.inventory.plugins import add_plugin
from wardstream.hosts.claude_code.inventory.prompts import FOLDERS, read_prompts
from wardstream.hosts.claude_code.inventory.scope import Scope
from wardstream.hosts.claude_code.inventory.servers import read_server
from wardstream.hosts.claude_code.inventory.survey import Survey, reading, section
from wardstream.topics.components import Source
from wardstream.topics.encoding import Json

_ENDPOINT_VARIABLES = {"ANTHROPIC_BASE_URL", "ANTHROPIC_BEDROCK_BASE_URL", "ANTHROPIC_VERTEX_BASE_URL"}


def survey_installation(scope: Scope, allow_partial: bool) -> Survey:
    survey = Survey(allow_partial)
    _add_servers(survey, scope)
    settings = _merged_settings(survey, scope)
    if settings["env"].keys() & _ENDPOINT_VARIABLES:
        survey.gaps.append("openaca-posture-api-endpoint-override: the settings redirect the model's API")
    _add_prompts(survey, scope.config_root, "user")
    if scope.project_root and (scope.project_root / ".claude").resolve() != scope.config_root.resolve():
        _add_prompts(survey, scope.project_root / ".claude", "project")
    _add_plugins(survey, scope, settings)
    for folder in filter(None, (Path.home(), scope.project_root)):
        with survey.required("npm"):
            survey.private_scopes |= scopes_in_npmrc(survey, folder)
    return survey


def _project_names(scope: Scope) -> list[str]:
    root = scope.project_root
    return list(dict.fromkeys([str(root), str(root.resolve())])) if root else []


def _add_servers(survey: Survey, scope: Scope) -> None:
    def add(document: Json, path: Path, source: Source) -> None:
        servers = section(document, "mcpServers", path)
        survey.found += [read_server(name, entry, source) for name, entry in servers.items()]

    with survey.required("user"):
        state = survey.read_object(survey.watch(scope.claude_json))
        add(state, scope.claude_json, "user")
        projects = section(state, "projects", scope.claude_json)
        for name in _project_names(scope):
            add(section(projects, name, scope.claude_json), scope.claude_json, "local")
    if scope.project_root:
        with survey.required("project"):
            path = survey.watch(scope.project_root / ".mcp.json")
            add(survey.read_object(path), path, "project")
    with survey.required("managed"):
        path = survey.watch(scope.managed_root / "managed-mcp.json")
        managed = survey.read_object(path)
        # The host has two words for what an administrator configures.
        add(managed, path, "managed")
        add(managed, path, "enterprise")


def _merged_settings(survey: Survey, scope: Scope) -> dict[str, Json]:
    weakest_first = {"user": scope.config_root / "settings.json"}
    if scope.project_root:
        weakest_first["project"] = scope.project_root / ".claude" / "settings.json"
        weakest_first["local"] = scope.project_root / ".claude" / "settings.local.json"
    weakest_first["managed"] = scope.managed_root / "managed-settings.json"
    merged: dict[str, Json] = {"enabledPlugins": {}, "extraKnownMarketplaces": {}, "env": {}}
    for source, path in weakest_first.items():
        with survey.required(source):
            settings = survey.read_object(survey.watch(path))
            for key, entries in merged.items():
                entries |= section(settings, key, path)
    return merged


def _add_prompts(survey: Survey, root: Path, source: Source) -> None:
    for folder, kind in FOLDERS.items():
        with survey.required(source):
            survey.found += read_prompts(survey, kind, survey.watch(root / folder), source)


def _add_plugins(survey: Survey, scope: Scope, settings: dict[str, Json]) -> None:
    path = survey.watch(scope.config_root / "plugins" / "installed_plugins.json")
    with survey.required("user"), reading(path):
        installed = section(survey.read_object(path), "plugins", path)
        for plugin_id in (name for name, enabled in settings["enabledPlugins"].items() if enabled):
            installs = _installs_for(scope, installed.get(plugin_id) or [])
            if not installs:
                survey.gaps.append(f"plugin {plugin_id} is enabled but not installed")
            marketplace = settings["extraKnownMarketplaces"].get(plugin_id.rpartition("@")[2])
            for install in installs:
                add_plugin(survey, plugin_id, install, marketplace)


def _installs_for(scope: Scope, listed: list[Json] | Json) -> list[Json]:
    """The project's own install, or else the user's, or else any. Version 1 of the file has no lists."""
    installs = listed if isinstance(listed, list) else [listed]
    own = [install for install in installs if install.get("projectPath") in _project_names(scope)]
    shared = [install for install in installs if not install.get("projectPath")]
    return (own or shared or installs)[:1]
