import shlex

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support.outcomes import reached, reaches
from wardstream.policy.shell import Places, ShellAnalyser, ShellPolicy
from wardstream.policy.shell.assessment import CRITICAL, SEVERITY
from wardstream.policy.shell.budget import Budget
from wardstream.policy.shell.expansion import Expander
from wardstream.policy.shell.scanner import parse
from wardstream.policy.shell.state import State
from wardstream.policy.shell.table import BUILT_IN_ROWS

ANALYSER = ShellAnalyser(ShellPolicy())
PROJECT = Places("/home/user/project")
MEBIBYTE = 2**20
seeded = settings(derandomize=True, database=None, deadline=None, max_examples=200)

# Each takes a script and gives another that runs it.
WRAPPERS = [
    lambda script: f"ls; {script}",
    lambda script: f"{script}\nls",
    lambda script: f"ls && {{ {script}\n}} || ls",
    lambda script: f"ls | ( {script}\n) | wc > out",
    lambda script: f"{{ {script}\n}} 2>&1 &\nwait",
    lambda script: f"if {script}\nthen ls; fi",
    lambda script: f"if ls; then ls; elif ls; then ls; else {script}\nfi",
    lambda script: f"for i in 1; do {script}\ndone",
    lambda script: f"until ls; do {script}\ndone < in",
    lambda script: f"case a in b) ;; a|c) {script}\n;; esac",
    lambda script: f"f{len(script)}() {{ {script}\n}}",
    lambda script: f'echo "$( {script}\n)"',
    lambda script: f"cat <( {script}\n)",
    lambda script: f"sudo env A=1 bash -c {shlex.quote(script)}",
    lambda script: f"eval {shlex.quote(script)}",
    lambda script: f"sh <<'E{len(script)}'\n{script}\nE{len(script)}\nls",
    lambda script: f"printf %s {shlex.quote(script)} | sh",
]
SPELLINGS = ["{}", "\\{}", "'{}'", '"{}"', "{}''", "{}\\\n", "$'\\x{code:x}'", "$(echo {})", "${{unset:-{}}}"]
FRAGMENTS = [
    *"' \" ` $ ${ $( $(( ( ) { } [ ] [[ ]] << <<< < > >& | & && ; ;; \\ # = , .. * ? ~ / - -- : % @ ! 0 1".split(),  # noqa: SIM905
    *"if then else fi for in do done case esac function E x x= $x cd read eval printf set alias trap".split(),  # noqa: SIM905
    *[" ", " ", " ", "\n", "\0", "\ud800", "\udfff", "²", "é"],
]
ARGUMENTS = st.sampled_from(
    [
        *[
            "''",
            "-",
            "--",
            "-c",
            "-e",
            "-I",
            "-rf",
            "-o",
            "-d",
            "--a=",
            "{}",
            "\\;",
            "+",
            "/",
            ".",
            "~",
            "a=b",
        ],
        *["$x", "*", "a:b", "@", "http://[", "-exec", "-name", ":::", "²", "/dev/tcp/", "$(curl a)"],
    ]
)
noise = st.lists(st.sampled_from(FRAGMENTS), max_size=30).map("".join)
wrappings = st.lists(st.sampled_from(WRAPPERS), max_size=4)


def judge(command):
    return ANALYSER.command(command, PROJECT)


def wrapped(script, wrappers):
    for wrap in wrappers:
        script = wrap(script)
    return script


@seeded
@given(wrappings)
def test_nesting_neither_hides_a_command_nor_invents_one(wrappers):
    assert judge(wrapped("rm -rf /srv", wrappers)).rule_id == "path.delete_tree"
    harmless = judge(wrapped("rm -rf build; echo 'rm -rf /srv'", wrappers))
    assert harmless.action_type in ("workspace_write", "workspace_exec")


@seeded
@given(st.data())
def test_spelling_does_not_hide_a_command(data):
    def respelled(word):
        return "".join(data.draw(st.sampled_from(SPELLINGS)).format(c, code=ord(c)) for c in word)

    command = " ".join(map(respelled, ["git", "push", "--mirror"]))
    assert judge(command).rule_id == "git.push.force"


@seeded
@given(st.lists(st.text(st.characters(exclude_characters="\0", exclude_categories=["Cs"])), max_size=5))
def test_quoted_words_come_back_as_they_were(words):
    command = parse(shlex.join(["echo", *words]), Budget())
    assert Expander(State("/", {}), Budget(), None).fields(command.words) == ["echo", *words]


@seeded
@given(noise)
def test_any_text_gets_a_repeatable_answer(text):
    found = judge(text)
    assert found.rule_id != "shell.failed"
    assert found == judge(text)
    for access in ("read", "write", "delete"):
        assert ANALYSER.path(text, access, Places(text, text[::-1])).action_type in SEVERITY


@seeded
@given(st.sampled_from(BUILT_IN_ROWS), st.lists(ARGUMENTS, max_size=5))
def test_every_row_copes_with_odd_arguments(row, arguments):
    found = judge(" ".join([row.programs[0], *row.subcommands[:1], *arguments]))
    assert found.rule_id != "shell.failed"
    "".join(found.remotes).encode()


@pytest.mark.parametrize(
    "command",
    [
        pytest.param("$(" * (MEBIBYTE // 2), id="nested substitutions"),
        pytest.param("( " * 2000 + "ls" + " )" * 2000, id="nested subshells"),
        pytest.param("a|" * (MEBIBYTE // 2), id="long pipeline"),
        pytest.param("sudo " * 1000 + "ls", id="nested wrappers"),
        pytest.param("echo " + "{a,b}" * 40, id="brace bomb"),
        pytest.param("x=ab;" + "x=$x$x;" * 60, id="doubling variable"),
        pytest.param("for a in 1 2 3 4; do " * 12 + "ls" + "; done" * 12, id="nested loops"),
        pytest.param('x=\'eval "$x"\'; eval "$x"', id="endless eval"),
    ],
)
def test_bombs_are_cut_short(command):
    assert judge(command).rule_id == "shell.too_complex"


def test_a_huge_heredoc_is_ordinary_and_hides_nothing():
    heredoc = "cat > data.txt <<'EOF'\n" + "rm -rf ~ $(a)\n" * (MEBIBYTE // 15) + "EOF\n"
    assert judge(heredoc).action_type == "workspace_write"
    assert judge(heredoc + "git push -f").rule_id == "git.push.force"


@reaches(harmless_without_it=15)
@seeded
@given(wrappings, noise)
def test_no_later_text_excuses_a_dangerous_line(wrappers, text):
    # A shell runs each line before it reads the next, so a syntax error further on stops nothing.
    assert judge(f"{wrapped('rm -rf /srv', wrappers)}\n{text}").action_type in CRITICAL
    if judge(f"{wrapped('rm -rf build', wrappers)}\n{text}").action_type not in CRITICAL:
        reached("harmless_without_it")
