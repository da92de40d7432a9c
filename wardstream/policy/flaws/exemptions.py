"""Exemptions that cover nothing, or that a stranger can use."""

import hashlib
import re
from collections.abc import Iterator

from wardstream.policy.actions.profiles import profile_of
from wardstream.policy.document import Policy
from wardstream.policy.exemptions.entries import Exemption
from wardstream.policy.exemptions.files import STRANGERS_FOLDERS
from wardstream.policy.flaws import names
from wardstream.policy.flaws.flaw import Flaw, Place, Sign, first_sign

_OF_NO_TEXT = hashlib.sha256().hexdigest()
_PATH_SIGNS = (
    Sign(r"[\\$:{\x00-\x1f]", "no path with \\, $, :, { or a line break is ever exempt; use * and ** alone"),
    Sign(r", |[,;|]/", "this is one path; give each an entry of its own", False),
)
_EVERYWHERE = re.compile(r"/+(?:(?:home|Users)(?:/[^/]*)?/*)?(?:\*\*?/*)*|/+\*\*/.*")


def exemption_flaws(policy: Policy) -> Iterator[Flaw]:
    first_with: dict[object, str] = {}
    for index, one in enumerate(policy.classifier.exempt):
        place = ("classifier", "exempt", index)
        if (first := first_with.setdefault(repr(one.model_dump(exclude={"id"})), one.id)) != one.id:
            yield Flaw.likely(place, f"{first!r} already covers the same texts")
        if one.sha256 == _OF_NO_TEXT:
            yield Flaw.sure((*place, "sha256"), "this is the digest of an empty text")
        if one.tool is not None:
            yield from names.rule_tool(one.tool, policy.tools, (*place, "tool"))
            yield from _tool(one, policy, (*place, "tool"))
        if one.path is not None:
            yield from first_sign(one.path, _PATH_SIGNS, (*place, "path"))
            is_open = _EVERYWHERE.fullmatch(one.path) or STRANGERS_FOLDERS & {*one.path.lower().split("/")}
            if is_open and one.sha256 is None:
                yield Flaw.likely(
                    (*place, "path"), "a stranger's file can land there; narrow it, or add `sha256`"
                )


def _tool(one: Exemption, policy: Policy, place: Place) -> Iterator[Flaw]:
    is_glob = re.search(r"[*?[]", one.tool or "") is not None
    profile = profile_of(one.tool, policy.tools)
    if one.path is not None:
        if profile and not is_glob and not (profile.shell or (profile.reads and not profile.destinations)):
            yield Flaw.sure(place, "its profile names no file that it `reads`, so the `path` never matches")
    elif one.sha256 is None:
        reads_anything = profile and (profile.is_analysed or (profile.action_type or "").startswith("web_"))
        if reads_anything or not (one.tool or "").strip("*"):
            yield Flaw.likely(
                place, "this exempts whatever a stranger gets it to read; add `path` or `sha256`"
            )
