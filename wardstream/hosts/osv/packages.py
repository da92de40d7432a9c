"""Reads npm, Python and git references to a package."""

import re
from typing import Literal, NamedTuple

from packaging.requirements import InvalidRequirement, Requirement
from packaging.utils import canonicalize_name

from wardstream.topics.encoding import json_digest

COMMIT = re.compile(r"[0-9a-f]{40}")
LOCAL_PREFIXES = ("/", "./", "../", "~", "file:")

_EXACT_VERSION = re.compile(r"[0-9]+\.[0-9]+\.[0-9]+(-[\w.-]+)?(\+[\w.-]+)?")
_TAG = re.compile(r"v?[0-9]+(\.[0-9]+)+[\w.+-]*")
_NPM_SPEC = re.compile(r"((?:@[\w.-]+/)?\w[\w.-]*)(?:@(.*))?")
_GITHUB_SHORTHAND = re.compile(r"(?:github:)?(\w[\w.-]*/[\w.-]+(?:#.*)?)")
_GIT_ADDRESS = re.compile(
    r"(?:git\+\w+://|git://|https://(?=(?i:github\.com)/)|(?=git@))(?:[^/]*@)?"
    r"(?P<host>[\w.-]+)(?::[0-9]+)?[/:](?P<path>[\w./-]+?)(?:\.git)?/?(?:[@#](?P<ref>[^#]*)(?:#.*)?)?"
)


Origin = Literal["public", "unknown", "private"]
"""Of a package, as far as the files tell. `unknown` is a registry that may be private, or a public one's mirror."""


class Package(NamedTuple):
    """What OSV is asked about. An empty version stands for any."""

    ecosystem: Literal["npm", "PyPI", "GIT"]
    name: str
    version: str


class Reference(NamedTuple):
    package: Package | None
    is_mutable: bool


def repository_name(address: str) -> str:
    return re.sub(r"^\w+://|(\.git)?/?$", "", address).lower()


def npm_reference(spec: str) -> Reference:
    if named := _NPM_SPEC.fullmatch(spec):
        name, version = named[1], named[2] or ""
        if _EXACT_VERSION.fullmatch(version):
            return Reference(Package("npm", name, version), is_mutable=False)
        if not re.search("[:/]", version):
            return Reference(Package("npm", name, ""), is_mutable=True)
        if version.startswith("npm:") and version.count("npm:") == 1:
            return npm_reference(version.removeprefix("npm:"))
        spec = spec if name == "git" else version
    if shorthand := _GITHUB_SHORTHAND.fullmatch(spec):
        spec = f"https://github.com/{shorthand[1]}"
    return _git_reference(spec)


def python_reference(spec: str) -> Reference:
    # uv also writes `name@1.2.3` and `name@latest`.
    standard = re.sub(r"^([\w.\[\],-]+)@(?=v?[0-9])", r"\1==", spec.removesuffix("@latest"))
    try:
        requirement = Requirement(standard)
    except InvalidRequirement:
        return _git_reference(spec)
    if requirement.url:
        return _git_reference(requirement.url)
    pins = (clause.version for clause in requirement.specifier if clause.operator in ("==", "==="))
    version = min((pin for pin in pins if "*" not in pin), default="")
    package = Package("PyPI", canonicalize_name(requirement.name), version)
    return Reference(package, is_mutable=not _EXACT_VERSION.fullmatch(version))


def _git_reference(address: str) -> Reference:
    parts = _GIT_ADDRESS.fullmatch(address)
    if parts is None:
        return Reference(None, is_mutable=True)
    ref = parts["ref"] or ""
    is_commit = bool(COMMIT.fullmatch(ref))
    # The user and password are left behind: the name goes to OSV.
    name = f"https://{parts['host'].lower()}/{parts['path']}.git"
    return Reference(Package("GIT", name, ref if is_commit or _TAG.fullmatch(ref) else ""), not is_commit)


def packages_digest(packages: frozenset[Package]) -> str:
    return json_digest(sorted(packages))
