"""Which packages' names may be told to an advisory service."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from wardstream.hosts.claude_code.inventory.launches import runner_options
from wardstream.hosts.claude_code.inventory.survey import Found, Survey
from wardstream.hosts.osv.packages import COMMIT, LOCAL_PREFIXES, Origin, Package, repository_name

_PUBLIC_REGISTRY = re.compile(
    r"https?://(registry\.(npmjs\.(org|com)|yarnpkg\.com|npmmirror\.com)|pypi\.(python\.)?org"
    r"|files\.pythonhosted\.org)(/.*)?",
    re.IGNORECASE,
)
_PUBLIC_FORGES = ("github.com/", "gitlab.com/", "bitbucket.org/", "codeberg.org/")
_SIGNED_IN = re.compile(r"(?:://[^/]*|(?:^|[\s@=])git)@([^\s@/:]+)(?::[0-9]+)?[/:]([\w./-]+)")
_SCOPE_SETTING = re.compile(r"(?:--|npm_config_)?(@[\w.-]+):registry", re.IGNORECASE)
_REGISTRY_SETTINGS = {
    "npm": re.compile(r"--registry|(npm|bun)_config_registry|yarn_npm_registry_server", re.IGNORECASE),
    "PyPI": re.compile(
        r"-[if]|--((default-)?index|(extra-)?index-url|find-links)"
        r"|(UV|PIP)_((DEFAULT_)?INDEX|(EXTRA_)?INDEX_URL|FIND_LINKS)"
    ),
}


def registry_origin(address: str) -> Origin:
    """Another registry than the public one may be its mirror, so what it serves need not be private."""
    return "public" if _PUBLIC_REGISTRY.fullmatch(address.strip()) else "unknown"


def download_origin(address: str) -> Origin:
    return "private" if address.startswith((*LOCAL_PREFIXES, "git")) else registry_origin(address)


def written_origin(package: Package, specs: Iterable[str]) -> Origin | None:
    """A repository is private if it is reached with SSH or a password."""
    addresses = (found for spec in specs for found in _SIGNED_IN.findall(spec))
    signed_in = {repository_name(f"{host}/{path}") for host, path in addresses}
    return "private" if package.ecosystem == "GIT" and repository_name(package.name) in signed_in else None


def launch_origin(
    package: Package, command: Sequence[str], environment: Mapping[str, object]
) -> Origin | None:
    if package.ecosystem == "GIT":
        return written_origin(package, command)
    settings = [(name, value) for name, values in runner_options(command).items() for value in values]
    settings += [(name, str(value)) for name, value in environment.items()]
    if _scope_of(package) in _private_scopes(settings):
        return "private"
    names_a_registry = _REGISTRY_SETTINGS[package.ecosystem].fullmatch
    origins = {registry_origin(value) for name, value in settings if names_a_registry(name) and value}
    return "unknown" if "unknown" in origins else None


def scopes_in_npmrc(survey: Survey, folder: Path) -> set[str]:
    """Those that have a registry of their own. The rest of the file, with its tokens, is not looked at."""
    lines = survey.read(folder / ".npmrc").decode("utf-8-sig", "replace").splitlines()
    settings = (line.partition("=") for line in lines)
    return _private_scopes((name.strip(), value.strip().strip("\"'")) for name, _, value in settings)


def withhold_names(survey: Survey) -> set[frozenset[Package]]:
    """The groups of packages to ask about.

    Private packages are taken out of the survey, as no advisory is about them. A component with a package of
    unknown origin is not asked about, so it stays unchecked, and a gate stops it.
    """
    groups, private, unknown = set(), set(), set()
    for place, found in enumerate(survey.found):
        origins = {package: _origin_of(package, found, survey) for package in found.packages}
        rest = frozenset(package for package, origin in origins.items() if origin != "private")
        if rest != found.packages:
            private.add(found.name)
            survey.found[place] = replace(found, packages=rest)
        if "unknown" in origins.values():
            unknown.add(found.name)
        elif rest:
            groups.add(rest)
    if private:
        survey.gaps.insert(0, f"private packages are not looked up, in: {', '.join(sorted(private))}")
    if unknown:
        advice = "packages from another registry are looked up only in local records (--advisories PATH)"
        survey.gaps.insert(0, f"{advice}, so the gate blocks: {', '.join(sorted(unknown))}")
    return groups


def _origin_of(package: Package, found: Found, survey: Survey) -> Origin:
    stated = found.origins.get(package)
    if package.ecosystem == "GIT":
        if COMMIT.fullmatch(package.version):
            return "public"  # Only the hash is sent.
        return stated or ("public" if repository_name(package.name).startswith(_PUBLIC_FORGES) else "private")
    if stated != "public" and _scope_of(package) in survey.private_scopes:
        return "private"
    return stated or "public"


def _scope_of(package: Package) -> str:
    return package.name.partition("/")[0]


def _private_scopes(settings: Iterable[tuple[str, str]]) -> set[str]:
    named = ((_SCOPE_SETTING.fullmatch(name), value) for name, value in settings)
    return {scope[1] for scope, value in named if scope and value and registry_origin(value) != "public"}
