"""What a server's command line fetches. The command is read, never run."""

import re
from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import NamedTuple

from wardstream.hosts.osv.packages import LOCAL_PREFIXES, Reference, npm_reference, python_reference

_NPM_VALUED = re.compile(
    r"-[pcw]|--(package|call|workspace|registry|cache|userconfig|prefix|loglevel|node-options|(script-)?shell)"
    r"|-C|--(dir|cwd|@.+:registry)"
)
_PYTHON_VALUED = re.compile(
    r"-[pwcbifPC]|--(from|spec|with|with-editable|with-requirements|python|python-(preference|platform)"
    r"|(build-)?constraints?|overrides?|env-file|(default-)?index|(extra-)?index-url|index-strategy|find-links"
    r"|keyring-provider|resolution|prerelease|exclude-newer|link-mode|cache-dir|config-(file|setting)|color"
    r"|directory|project|(upgrade|reinstall|refresh)-package|allow-insecure-host|pip-args)"
)
# Most options of `docker run` take a value, so this names those that do not.
_CONTAINER_VALUED = re.compile(
    r"(?!(-[itdPq]+|--(rm|init|interactive|tty|detach|privileged|read-only|quiet|no-healthcheck))$).*"
)
_IMAGE_BY_DIGEST = re.compile(r".+@sha256:[0-9a-f]{64}")
_UNKNOWN = Reference(None, is_mutable=True)


def _split(words: Sequence[str], valued: re.Pattern[str]) -> tuple[dict[str, list[str]], list[str]]:
    """The leading options with their values, and the words from the first operand on."""
    options: dict[str, list[str]] = defaultdict(list)
    remaining = iter(words)
    for word in remaining:
        if word == "--":
            break
        if not word.startswith("-"):
            return options, [word, *remaining]
        name, equals, value = word.partition("=")
        if equals or valued.fullmatch(name):
            options[name].append(value if equals else next(remaining, ""))
    return options, list(remaining)


def _npm_runner(words: Sequence[str]) -> list[Reference]:
    options, operands = _split(words, _NPM_VALUED)
    return [npm_reference(spec) for spec in options["--package"] + options["-p"] or operands[:1]]


def _python_runner(words: Sequence[str]) -> list[Reference]:
    options, operands = _split(words, _PYTHON_VALUED)
    main = options["--from"] + options["--spec"] or operands[:1]
    # A comma parts two packages, unless it is within extras or a version range.
    added = (re.split(r",(?=\s*\w)(?![^\[]*\])", specs) for specs in options["--with"] + options["-w"])
    return [python_reference(spec.strip()) for specs in (main, *added) for spec in specs]


def _container_runner(words: Sequence[str]) -> list[Reference]:
    _, operands = _split(words, _CONTAINER_VALUED)
    return [Reference(None, is_mutable=not _IMAGE_BY_DIGEST.fullmatch(image)) for image in operands[:1]]


_Reader = Callable[[Sequence[str]], list[Reference]]
_RUNNERS: dict[str, tuple[list[str], _Reader]] = {
    "npx": ([], _npm_runner),
    "bunx": ([], _npm_runner),
    "npm": (["exec"], _npm_runner),
    "pnpm": (["dlx"], _npm_runner),
    "yarn": (["dlx"], _npm_runner),
    "uvx": ([], _python_runner),
    "uv": (["tool", "run"], _python_runner),
    "pipx": (["run"], _python_runner),
    "docker": (["run"], _container_runner),
    "podman": (["run"], _container_runner),
}


def references_of(command: Sequence[str]) -> list[Reference]:
    command = _without_cmd(command)
    if run := _run_in(command):
        return run.read(run.words) or [_UNKNOWN]
    return [Reference(None, is_mutable=not command[0].startswith(LOCAL_PREFIXES))]


def runner_options(command: Sequence[str]) -> dict[str, list[str]]:
    """Those that come before the package. Later ones are the server's own."""
    run = _run_in(_without_cmd(command))
    return run.options | _split(run.words, run.valued)[0] if run else {}


class _Run(NamedTuple):
    read: _Reader
    valued: re.Pattern[str]
    options: dict[str, list[str]]
    """Those before the subcommand, and `words` are what follows it."""
    words: list[str]


def _run_in(command: Sequence[str]) -> _Run | None:
    if (runner := _RUNNERS.get(_program(command[0]))) is None:
        return None
    subcommand, read = runner
    valued = _NPM_VALUED if read is _npm_runner else _PYTHON_VALUED
    options, words = _split(command[1:], valued) if subcommand else ({}, list(command[1:]))
    if words[: len(subcommand)] != subcommand:
        return None
    return _Run(read, valued, options, words[len(subcommand) :])


def _without_cmd(command: Sequence[str]) -> Sequence[str]:
    is_wrapped = len(command) > 2 and _program(command[0]) == "cmd" and command[1].lower() == "/c"
    return command[2:] if is_wrapped else command


def _program(path: str) -> str:
    return re.split(r"[/\\]", path)[-1].lower().removesuffix(".exe").removesuffix(".cmd")
