"""Texts and JSON values as a record may hold them."""

from collections.abc import Callable, Iterable, Sequence
from itertools import accumulate
from typing import Any, Literal

from wardstream.policy.secrets.issued import find_secrets
from wardstream.policy.secrets.names import Certainty, certainty_of, fits
from wardstream.policy.secrets.passwords import find_passwords
from wardstream.policy.secrets.shapes import Secret, Span, is_address, is_path

MASK = "\u2022"

Path = tuple[str | None, ...]
Role = Literal["secret", "shown"] | None
"""What a profile says of a value: that it is a secret, or that its name must not hide it."""

_LABELS = ("name", "key", "Name", "Key", "field", "label", "selector", "element")
_LABELLED = ("value", "Value", "text")


def mask(text: str, secrets: Sequence[Secret] | None = None) -> str:
    """The text at its own length, so that offsets into it still hold. `secrets` saves finding those again."""
    found = find_secrets(text) if secrets is None else secrets
    return _covered(text, [*(secret[1:] for secret in found), *find_passwords(text)])


def mask_value(
    value: Any, role_of: Callable[[Path], Role] = lambda _: None, *, has_secrets: bool = True
) -> Any:
    """Any JSON value, with its keys masked too. `has_secrets` is false once `find_secrets` has found none in it."""
    return _Masker(role_of, find_secrets if has_secrets else lambda _: []).masked(value, (), None)


class _Masker:
    def __init__(self, role_of: Callable[[Path], Role], find: Callable[[str], list[Secret]]) -> None:
        self._role_of, self._find = role_of, find

    def masked(self, value: Any, path: Path, certainty: Certainty | None) -> Any:
        if isinstance(value, dict):
            return self._mapping(value, path, certainty)
        if isinstance(value, list):
            return self._list(value, (*path, None), certainty)
        if value is None or isinstance(value, bool):
            return value
        text = str(value)
        if self._is_secret_whole(text, path, certainty):
            return MASK * len(text)
        if isinstance(value, str):
            return mask(value, self._find(value))
        if 1e13 < value < 1e16 and (secrets := self._find(f"{int(value)}")):
            return mask(f"{int(value)}", secrets)
        return value

    def _is_secret_whole(self, text: str, path: Path, certainty: Certainty | None) -> bool:
        if role := self._role_of(path):
            return role == "secret"
        return certainty is not None and fits(text, certainty) and not (is_address(text) or is_path(text))

    def _mapping(self, value: dict[str, Any], path: Path, outer: Certainty | None) -> dict[str, Any]:
        if self._role_of(path) == "secret":
            outer = "sure"
        labels = (value.get(name) for name in _LABELS)
        labelled = next(filter(None, (certainty_of(one) for one in labels if isinstance(one, str))), None)
        masked: dict[str, Any] = {}
        for key, child in value.items():
            # What is under `secrets` may also be a user's name or a vault's.
            inherited: Certainty | None = "likely" if outer == "sure" else outer and "possible"
            certainty = certainty_of(key) or (labelled if key in _LABELLED else None) or inherited
            shown = mask(key, self._find(key))
            masked[f"{shown}{len(masked)}" if shown in masked else shown] = self.masked(
                child, (*path, key), certainty
            )
        return masked

    def _list(self, items: list[Any], path: Path, certainty: Certainty | None) -> list[Any]:
        texts = [item for item in items if isinstance(item, str)]
        # Together, since a private key may come a line at a time, and a password after its flag.
        spans = [secret[1:] for secret in self._find("\n".join(texts))] + find_passwords(" ".join(texts))
        joined = _covered("\n".join(texts), spans)
        starts = accumulate((len(text) + 1 for text in texts), initial=0)
        header = certainty_of(texts[0]) if len(items) == len(texts) == 2 and " " not in texts[0] else None
        masked = []
        for index, item in enumerate(items):
            if not isinstance(item, str):
                masked.append(self.masked(item, path, certainty))
                continue
            start = next(starts)
            is_whole = self._is_secret_whole(
                item, path, certainty or (header and "likely" if index else None)
            )
            masked.append(MASK * len(item) if is_whole else joined[start : start + len(item)])
        return masked


def _covered(text: str, spans: Iterable[Span]) -> str:
    parts, done = [], 0
    for start, end in sorted(spans):
        start = max(start, done)
        if end > start:
            parts += [text[done:start], MASK * (end - start)]
            done = end
    return "".join([*parts, text[done:]]) if parts else text
