"""Programs that copy, move, link, search or unpack files. Each function returns what is printed, if known."""

from posixpath import basename, dirname

from wardstream.policy.shell import checks
from wardstream.policy.shell.assessment import CRITICAL
from wardstream.policy.shell.hosts import remote_in
from wardstream.policy.shell.inspection import Call
from wardstream.policy.shell.locations import home_length, resolve, split
from wardstream.policy.shell.options import split_arguments
from wardstream.policy.shell.values import CONTENT, FETCHED, NAME, STAR, as_glob, derived_from, is_wild

_FIND_RUNS = frozenset({"-exec", "-execdir", "-ok", "-okdir"})
_FIND_NAMES = frozenset({"-name", "-iname", "-path", "-ipath", "-wholename"})
_FIND_WRITES = frozenset({"-fprint", "-fprint0", "-fprintf", "-fls"})
_FIND_FILTERS = _FIND_NAMES | {"-regex", "-iregex", "-empty", "-size", "-mtime", "-mmin", "-newer", "-lname"}
_TAR_SCRIPTS = ("--to-command", "--use-compress-program", "-I", "--checkpoint-action", "--rsh-command")
_TAR_VALUES = frozenset({"-f", "--file", "-C", "--directory", "-T", "-X", "--exclude", *_TAR_SCRIPTS})


def _pairs(call: Call) -> list[tuple[str, list[str]]]:
    """Each source with the paths that it may land on: the destination, or its own name in there."""
    sources = call.operands
    if folders := call.entry.values("destination"):
        destination = folders[-1] + "/"
    elif len(sources) > 1:
        *sources, destination = sources
    else:
        destination = "./"
    is_folder = len(sources) > 1 or basename(destination) in ("", ".", "..", "~")
    pairs = []
    for source in sources:
        inside = f"{destination}/{basename(source.rstrip('/'))}"
        pairs.append((source, [inside] if is_folder else [destination, inside]))
    return pairs


def _unpack_into(call: Call, folder: str) -> None:
    """Files that the command does not name land here, so any protected path below is within its reach."""
    parts = split(call.found.locate(folder, call.state))
    is_root_or_home = len(parts) == home_length(parts)
    call.touch(folder, "write_tree" if is_root_or_home else "write")
    below = call.found.judge(folder, "read_tree", call.state)
    if below.action_type in CRITICAL:
        call.found.report(below)


def copy(call: Call) -> str:
    found = call.found
    moves = call.entry.role == "move" or call.entry.arguments.has("--remove-source-files")
    whole_trees = moves or call.entry.arguments.has("-r", "-R", "-a", "--recursive", "--archive")
    for source, targets in _pairs(call):
        call.touch(source, "read_tree")
        if moves:
            call.touch(source, "delete")
        text = call.text_of(source)
        for target in targets:
            call.touch(target, "write")
            found.store(target, text, call.state)
            found.note_copy(source, target, call.state, may_be_folder=whole_trees)
            found.copied_from[found.locate(target, call.state)] = source
        if whole_trees:
            # To rsync, `folder/` means what is in the folder.
            spills = call.entry.role == "transfer" and source.endswith("/")
            _unpack_into(call, dirname(targets[-1]) if spills else targets[-1])
        if whole_trees and basename(source.rstrip("/")).startswith(".") and source.strip("./"):
            call.touch(targets[-1], "write_tree")  # a settings folder brings its files along
        if targets[0] == "/dev/null" and moves:
            call.touch(source, "delete_tree")
    return ""


def link(call: Call) -> str:
    found = call.found
    for source, targets in _pairs(call):
        for target in targets:
            call.touch(target, "write")
        location = resolve(targets[0], call.state.cwd)
        is_symbolic = call.entry.arguments.has("-s", "--symbolic")
        origin = resolve(source, dirname(location) if is_symbolic else call.state.cwd)
        call.touch(origin, "read_tree")
        # A later command could write through the link, and this is the only chance to see where it leads.
        through = found.judge(origin, "write", call.state)
        if through.action_type in CRITICAL and through.rule_id != "path.system":
            found.report(through)
        for target in targets:
            found.note_copy(origin, target, call.state, may_be_folder=True)
        found.link(location, origin)
    return ""


def find(call: Call) -> str | None:
    words = call.words
    while words and words[0] in ("-H", "-L", "-P", "-E", "-x", "-s", "--", "-O1", "-O2", "-O3"):
        words = words[1:]
    count = next((at for at, word in enumerate(words) if word[:1] in "-(!"), len(words))
    starts, expression = words[:count] or ["."], words[count:]
    for start in starts:
        call.touch(start, "list")
        call.found.note_listing(start, call.state)
    results = [path for start in starts for path in _found_under(start, expression)]
    if _FIND_FILTERS.isdisjoint(expression) and "f" in expression and "-maxdepth" not in expression:
        # Every file of the workspace includes its history.
        results += [f"{s}/.git" for s in starts if call.found.locate(s, call.state) == call.found.site.root]
    printed = None
    remaining = iter(expression)
    for word in remaining:
        if word == "-delete":
            for path in results:
                call.touch(path, "delete_tree")
        elif word in _FIND_WRITES:
            call.touch(next(remaining, ""), "write")
        elif word == "-printf":
            printed = derived_from(*words)
        elif word in _FIND_RUNS:
            command: list[str] = []
            for argument in remaining:
                if argument == ";" or (argument == "+" and command[-1:] == ["{}"]):
                    break
                command.append(argument)
            outputs = [
                call.shell.run_program(filled(call, command, "{}", p), call.state, None) for p in results
            ]
            printed = derived_from(*outputs)
    return printed or "\n".join(results) + "\n"


def filled(call: Call, command: list[str], placeholder: str, value: str) -> list[str]:
    call.found.budget.spend(len(command), len(value) * sum(word.count(placeholder) for word in command))
    return [word.replace(placeholder, value) for word in command]


def _found_under(start: str, expression: list[str]) -> list[str]:
    """Paths that stand for everything the search can turn up."""
    names = [
        as_glob(basename(expression[at + 1]))
        for at, word in enumerate(expression[:-1])
        if word in _FIND_NAMES
        and not (at and expression[at - 1] in ("!", "-not"))
        and "-prune" not in expression[at + 2 : at + 3]
    ][:16]
    if _FIND_FILTERS.isdisjoint(expression) or (names and not any(n.strip(STAR) for n in names)):
        narrowed = {"-type", "-path", "-ipath"}.intersection(expression)
        return [f"{start}/{STAR}/{NAME}"] if narrowed else [start, f"{start}/{NAME}"]
    return [f"{start}/{NAME}/{name}" for name in names] or [f"{start}/{NAME}"]


def tar(call: Call) -> str | None:
    words = call.words
    if words and not words[0].startswith("-"):
        # In the old style, the letters come first and their values follow in the same order.
        letters, rest = words[0][:32], words[1:]
        words = []
        for letter in letters:
            words += [f"-{letter}", *([rest.pop(0)] if rest and f"-{letter}" in _TAR_VALUES else [])]
        words += rest
    arguments = split_arguments(words, _TAR_VALUES)
    folder = (arguments.values("-C", "--directory") or ["."])[-1]
    archive = (arguments.values("-f", "--file") or ["-"])[-1]
    members = [m.text if m.text[:1] in "/~" else f"{folder}/{m.text}" for m in arguments.operands]
    for script in arguments.values(*_TAR_SCRIPTS):
        call.shell.run_script(script.removeprefix("exec="), call.state, CONTENT)
    if arguments.has("-x", "--extract", "--get"):
        call.touch(archive, "read")
        _unpack_into(call, folder)
        for member in members:
            call.touch(member, "write")
        if FETCHED in call.text_of(archive):
            call.found.downloaded_into = call.found.locate(folder, call.state)
        return derived_from(call.text_of(archive))
    if not arguments.has("-c", "-r", "-u", "--create", "--append", "--update"):
        call.touch(archive, "read")
        return None
    if remote_in(archive) and not is_wild(archive):
        call.found.report(checks.UPLOAD)
    call.touch(archive, "write")
    for member in members:
        call.touch(member, "read_tree")
        if arguments.has("--remove-files"):
            call.touch(member, "delete_tree")
    return CONTENT


def unzip(call: Call) -> str:
    for operand in call.operands:
        call.touch(operand, "read")
    if not call.entry.arguments.has("-l", "-p", "-t", "-v", "-Z"):
        _unpack_into(call, (call.entry.values("destination") or ["."])[-1])
    return derived_from(*map(call.text_of, call.operands), call.stdin or "", *call.words)


def dd(call: Call) -> str:
    settings = {name: value for name, _, value in (word.partition("=") for word in call.words)}
    source = settings.get("if", "-")
    call.touch(source, "read")
    text = call.text_of(source)
    if "of" not in settings:
        return derived_from(text)
    call.touch(settings["of"], "write")
    call.found.note_output(settings["of"], text, call.state, appends=False)
    return ""
