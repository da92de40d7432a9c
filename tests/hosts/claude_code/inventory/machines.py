"""A Claude Code installation and OSV records in a temporary folder."""

import json

from wardstream.hosts.claude_code.inventory.gathering import gather
from wardstream.hosts.claude_code.inventory.scope import Scope
from wardstream.hosts.claude_code.inventory.worker import bundles
from wardstream.hosts.osv.source import AdvisorySource

NOTES = {"command": "npx", "args": ["-y", "notes-mcp@1.2.0"]}
DATABASE = {"command": "npx", "args": ["-y", "db-mcp@2.0.0"]}
CRITICAL_VECTOR = "CVSS:3.1/AV:N/AC:L/PR:N/UI:N/S:U/C:H/I:H/A:H"


def record(name="notes-mcp", label="HIGH", fixed="1.3.0", id="GHSA-aaaa-bbbb-cccc", ecosystem="npm", **more):
    span = {"type": "ECOSYSTEM", "events": [{"introduced": "0"}, {"fixed": fixed}]}
    affected = [{"package": {"ecosystem": ecosystem, "name": name}, "ranges": [span]}]
    return {"id": id, "affected": affected, "database_specific": {"severity": label} if label else {}} | more


def write(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    text = content if isinstance(content, str) else json.dumps(content)
    path.write_text(text, encoding="utf-8")
    return path


class Machine:
    def __init__(self, root):
        self.root = root
        self.config = root / "user" / ".claude"
        self.project = root / "project"
        self.scope = Scope(self.config, self.project, root / "user" / ".claude.json", root / "managed")
        self.records = root / "osv"
        self.settings = {"enabledPlugins": {}, "extraKnownMarketplaces": {}}
        self.installed = {}
        for folder in (self.config, self.project, self.records):
            folder.mkdir(parents=True)

    def servers(self, **entries):
        write(self.project / ".mcp.json", {"mcpServers": entries})

    def advisory(self, content):
        write(self.records / f"{content['id']}.json", content)

    def plugin(self, plugin_id, repository=None, files=None, version="1.0.0"):
        name, _, marketplace = plugin_id.rpartition("@")
        root = self.config / "plugins" / "cache" / marketplace / name
        usual = {".claude-plugin/plugin.json": {"name": name}, "skills/review/SKILL.md": skill("review")}
        for place, content in (usual | (files or {})).items():
            write(root / place, content)
        self.installed[plugin_id] = [{"scope": "user", "installPath": str(root), "version": version}]
        self.settings["enabledPlugins"][plugin_id] = True
        if repository:
            source = {"source": "github", "repo": repository}
            self.settings["extraKnownMarketplaces"][marketplace] = {"source": source}
        write(self.config / "settings.json", self.settings)
        write(self.config / "plugins" / "installed_plugins.json", {"version": 2, "plugins": self.installed})
        return root

    def gather(self, source=None, **options):
        return gather(self.scope, AdvisorySource.parse(str(source or self.records)), **options)

    def bundle(self, source=None, previous=None, allow_partial=False):
        """As `gather`, without the cost of a process."""
        job = {
            "scope": vars(self.scope),
            "advisories": vars(AdvisorySource.parse(str(source or self.records))),
            "previous": previous and previous.model_dump(),
            "allow_partial": allow_partial,
        }
        return list(bundles(job))[-1][0]


def skill(name, more=""):
    return f"---\nname: {name}\ndescription: Does a thing\n{more}---\nDo the thing.\n"


def named(bundle, name):
    (component,) = (component for component in bundle.components if component.name == name)
    return component
