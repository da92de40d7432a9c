"""Version control commands that throw away work which no commit holds."""

from collections.abc import Sequence
from posixpath import basename

from wardstream.policy.shell import checks
from wardstream.policy.shell.inspection import Call, Inspection
from wardstream.policy.shell.locations import Zone, split
from wardstream.policy.shell.options import Arguments, split_arguments
from wardstream.policy.shell.rehearsals import is_rehearsal
from wardstream.policy.shell.state import State
from wardstream.policy.shell.values import is_wild, without_globs
from wardstream.policy.shell.vocabulary import SCRATCH, tokens_of

OTHER_SYSTEMS = frozenset({"hg", "sl", "svn", "jj", "p4", "bzr", "brz", "fossil", "darcs", "pijul"})
_GIT_VALUES = ("-C", "-c", "--git-dir", "--work-tree", "--namespace")
_VALUES = ("-b", "-B", "-s", "--source", "-e", "--exclude", "-m", "--message")
_SOURCE_FOLDERS = frozenset({"src", "lib", "app", "test", "tests", "docs", "packages"})


def in_git(call: Call) -> None:
    operands = split_arguments(call.words, _GIT_VALUES, max_operands=0).operands
    if operands and not is_rehearsal("git", call.words):
        verb, *rest = (operand.text for operand in operands)
        if _git_discards(verb, split_arguments(rest, _VALUES), rest):
            _report(call.found, call.state)


def in_another_system(found: Inspection, name: str, words: Sequence[str], state: State) -> None:
    arguments = split_arguments(words, ("-r", "--rev", "-m", "--message", "--from", "--cwd"))
    verb, *paths = [operand.text for operand in arguments.operands] or [""]
    if is_rehearsal(name, words) or arguments.has("-n", "--print"):
        return
    is_broad = not paths or any(map(_is_broad, paths)) or arguments.has("-R", "--recursive", "--all")
    if (
        (verb in ("revert", "restore", "purge", "clean", "clean-tree", "abandon") and is_broad)
        or (verb in ("update", "up", "goto", "checkout", "co") and arguments.has("-C", "--clean"))
        or (verb == "cleanup" and arguments.has("--remove-unversioned"))
    ):
        _report(found, state)


def _report(found: Inspection, state: State) -> None:
    if state.elsewhere or found.site.zone(split(state.cwd)) is not Zone.TEMPORARY:
        found.report(checks.DISCARDS_WORK)
        found.discards_work = True


def _git_discards(verb: str, arguments: Arguments, words: Sequence[str]) -> bool:
    operands = [operand.text for operand in arguments.operands]
    is_forced = arguments.has("-f", "--force")
    is_broad = any(map(_is_broad, operands)) or arguments.has("--pathspec-from-file")
    match verb:
        case "reset":
            return arguments.has("--hard")
        case "clean":
            is_narrow = operands and all(not _is_broad(one) or _is_output(one) for one in operands)
            return not (is_narrow or arguments.has("-n", "-i", "--interactive", "-X"))
        case "checkout":
            if arguments.has("--ours", "--theirs", "-p", "--patch", "-b", "-B") and not is_forced:
                return False
            # A lone word that is only known at run time is a branch.
            names_paths = "--" in words or len(operands) > 1 or not is_wild("".join(operands)[:1])
            return (is_broad and (names_paths or _is_glob(operands))) or (is_forced and "--" not in words)
        case "restore":
            is_index_only = arguments.has("-S", "--staged") and not arguments.has("-W", "--worktree")
            return is_broad and not (is_index_only or arguments.has("--ours", "--theirs", "-p", "--patch"))
        case "switch":
            return is_forced or arguments.has("--discard-changes")
        case "stash":
            return operands[:1] == ["clear"]  # `drop` prints the id by which the work can be had back
        case "worktree" | "submodule":
            is_scratch = any(one.startswith("/tmp/") and ".." not in one for one in operands[1:])
            return is_forced and operands[:1] in (["remove"], ["deinit"], ["update"]) and not is_scratch
        case "rm":
            is_meant = is_forced and is_broad and not all(map(_is_output, operands))
            return is_meant and not arguments.has("--cached", "-n")
        case "read-tree":
            return arguments.has("--reset") and arguments.has("-u")
        case "checkout-index":
            return is_forced and arguments.has("-a", "--all") and not arguments.has("--prefix")
    return False


def _is_glob(operands: Sequence[str]) -> bool:
    return any("*" in without_globs(one) for one in operands)


def _is_broad(path: str) -> bool:
    """Whether it stands for a folder or for many files. To name one file is to mean it."""
    name = basename(path)
    is_many = "*" in name or is_wild(name) or name in ("", ".", "..", "...")
    return is_many or path.startswith(":") or path.removeprefix("./") in _SOURCE_FOLDERS


def _is_output(path: str) -> bool:
    return not SCRATCH.isdisjoint(tokens_of(path)) or path.rstrip("/") in ("out", "target", "bin", "obj")
