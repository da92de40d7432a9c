"""Tests of an argument's value that nothing will pass."""

import re
from collections.abc import Iterator

from wardstream.policy.actions.arguments import Leaf
from wardstream.policy.flaws.flaw import Flaw, Place, Sign, first_sign
from wardstream.policy.rules.argument_rules import ValueTest

# What double quotes make of \b, \0, \N, \L and \P, and of the \t in C:\temp.
_LOST_BACKSLASH = Sign(
    "[\x00\x08\x85\u2028\u2029]|(?<![A-Za-z])[A-Za-z]:[\a\t\n\v\f\r\x1b]",
    r"within double quotes, an escape such as \b is a control character; use single quotes",
)
_CONTROL = Sign(r"[\a\t\v\f\r\x1b]", "it holds a control character; a backslash needs single quotes", False)
REGEX_SIGNS = (
    Sign(r"\S\n\Z", "it ends with a line break; after `regex:`, write |- and not |", False),
    Sign(
        r"\A/.+/[gimsu]{1,5}\Z|\A/\^.*/\Z",
        "the slashes count as text; to ignore case, start with (?i)",
        False,
    ),
    Sign(r"(?<!\\)\\\\[bdswBDSW.](?![A-Za-z])", "a doubled backslash stands for a backslash", False),
    Sign(r"(?<![\\\[])\$[A-Za-z_{(](?![^\[]*\])", r"$ is the end of the text; a dollar sign is \$", False),
)
_GLOB_SIGNS = (
    _LOST_BACKSLASH,
    Sign(r"\A\s|\s\Z", "a value's outer blanks are dropped, so this never matches"),
    _CONTROL,
    Sign(r"\A\^|\$\Z|\\[.bdsw](?![A-Za-z])|\.\*.*\.\*|\.\*@", "this looks like a `regex`", False),
    Sign(r"\{[^}]*,[^}]*\}|\w\|\*?[\w.@]", "a glob has no alternatives; write several as a list", False),
)
_EQUALS_SIGNS = (
    _LOST_BACKSLASH,
    _CONTROL,
    Sign(r"\A\*[\w.@]|[\w./@-]\*\Z", "* is no wildcard here; use `glob`", False),
    Sign(r"\A\w+(?:\|\w+)+\Z", "this is one text; write several as a list", False),
    Sign(r"\A[<>]=?\s*\d", "this is a text; use `above` or `below`", False),
)
_EVERYTHING = re.compile(r"\^?(?:\.\*\$?)?")


def value_test(test: ValueTest, place: Place) -> Iterator[Flaw]:
    for text in (one for one in test.equals or () if isinstance(one, str)):
        yield from first_sign(text, _EQUALS_SIGNS, (*place, "equals"))
    for text in test.glob or ():
        yield from first_sign(text, _GLOB_SIGNS, (*place, "glob"))
    if test.regex is not None:
        yield from first_sign(test.regex, (_LOST_BACKSLASH, *REGEX_SIGNS), (*place, "regex"))
    if test.negate:
        if _passes_everything(test):
            yield Flaw.sure(place, "every value passes this test, so with `negate` none does")
    elif test.equals and not any(test.holds_for(Leaf((), value)) for value in test.equals):
        # A regex may match another spelling of an equal value.
        yield Flaw(
            place, "all of these tests must hold, and no `equals` passes the others", test.regex is None
        )


def _passes_everything(test: ValueTest) -> bool:
    return (
        test.model_dump(exclude_none=True).keys() <= {"glob", "regex", "negate"}
        and (test.glob is None or "*" in test.glob)
        and _EVERYTHING.fullmatch(test.regex or "") is not None
    )
