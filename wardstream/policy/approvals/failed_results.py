"""Whether a tool's result fails to show that its call ran.

A wrong yes costs one more prompt, and a wrong no takes a refusal for an approval. So this errs towards yes.
"""

import re

from wardstream.policy.provenance.fields import Field, every_field_of, reports_error

_OPENING = 300
_EMPTY = re.compile(
    r"""[\s"'\[\]{}(),]*+(?:null|none|false|undefined|no (?:output|content))?[\s"'\[\]{}(),]*+"""
)
_HOLLOW = re.compile(r"""[\[{](?:[\s\[\]{},]++|["']\w++["']:|null|None)++""")
_FAILURE = re.compile(
    r"(?:error|exception)(?![a-z])|(?<![a-z])(?<!\b0 )(?<!\bno )(?:traceback|fatal|fail(?:ed|ure)|den(?:y|ied)|"
    r"reject(?:ed)?|refused|declined|cancell?ed|abort(?:ed)?|interrupted|dismissed|skipped|blocked|forbidden|"
    r"disallowed|unauthori[sz]ed|unsuccessful|invalid|expired|time[d ]{0,2}out|unable|cannot|"
    r"(?:not|\w{2,6}n['\u2019]t|never) (?:been |be )?(?:want|wish|allow|approv|permit|authori[sz]|confirm|consent|"
    r"grant|accept|execut|run|sent|send|proceed|complet|perform|found)\w*+|could(?: not|n['\u2019]t)|"
    r"can['\u2019]t|said no|(?:requires?|needs?|awaiting|pending|no) (?:\w++ )?(?:approval|permission|confirmation)|"
    r"(?:approval|permission|confirmation) (?:is )?(?:required|needed|pending)|exit (?:code|status):? [1-9]\d*+|"
    r"fehler|abgelehnt|abgebrochen|erreur|refus[e\u00e9]|annul[e\u00e9]|rechazad[oa]|cancelad[oa])(?![a-z])"
)
_OUTCOME_KEY = re.compile(
    "status|state|outcome|result|decision|message|msg|reason|detail|text|content|output|response|code|type"
)
_TRUE_IS_FAILURE = re.compile(
    "denied|rejected|declined|refused|cancell?ed|aborted|failed|blocked|interrupted"
)
_FALSE_IS_FAILURE = re.compile("ok|success|succeeded|approved|allowed|confirmed|accepted|executed|sent")
_STATUS_KEY = re.compile("status|statuscode|httpstatus|code")
_EXIT_KEY = re.compile("exitcode|returncode|exitstatus")


def is_failure(text: str, fields: list[Field]) -> bool:
    """`fields` are what `fields_of` gave, to save parsing a long result twice."""
    said = text.strip()
    if _EMPTY.fullmatch(said.lower()):
        return True
    if not (fields := fields or every_field_of(text)):
        return _says_failure(said) or _HOLLOW.fullmatch(said) is not None
    is_literal = said[0] in "[{("
    return (
        any(reports_error(*field) or _shows_failure(*field) for field in fields)
        or all(not value.strip() or path[-1:] == ("type",) for path, value in fields)
        # "Rejected: not now" is valid YAML.
        or (not is_literal and len(fields) == 1 and _says_failure(said))
    )


def _says_failure(text: str) -> bool:
    return _FAILURE.search(text[:_OPENING].lower().replace("_", " ")) is not None


def _shows_failure(path: tuple[str, ...], value: str) -> bool:
    key = re.sub("[^a-z]", "", path[-1].lower()).removeprefix("is").removeprefix("user") if path else "text"
    said = value[:8].lower()
    if _TRUE_IS_FAILURE.fullmatch(key):
        return said == "true"
    if _FALSE_IS_FAILURE.fullmatch(key):
        return said == "false"
    if _EXIT_KEY.fullmatch(key):
        return said != "0"
    if _STATUS_KEY.fullmatch(key) and re.fullmatch(r"[45]\d\d|-\d+", said):
        return True
    return _OUTCOME_KEY.fullmatch(key) is not None and len(path) <= 3 and _says_failure(value)
