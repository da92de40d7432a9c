"""What a text could vouch for. Whether it does depends on the policy and on who sent it."""

import base64
import hashlib
from collections.abc import Iterator, Sequence
from itertools import islice

from wardstream.policy.provenance.addresses import NUMBER, is_address, key_of, name_key
from wardstream.policy.provenance.fields import Field, is_id_name, is_prose
from wardstream.topics.encoding import utf8
from wardstream.topics.reading import FieldClue

CLUES_A_TEXT = 2048
LONGEST_VALUE = 2048
_LONGEST_PATH = 256


def fingerprint(key: str) -> str:
    return base64.b64encode(hashlib.blake2b(utf8(key), digest_size=12).digest()).decode()


def as_account(name_fingerprint: str) -> str:
    """A name as a vouching tool gave it, which money may be sent to."""
    return f"account {name_fingerprint}"


def whole_value_key(name: str, value: str) -> str:
    key = key_of(value)
    return name_key(value) if key.startswith(NUMBER) and value.isdigit() and is_id_name(name) else key


def field_clues(text: str, fields: Sequence[Field]) -> list[FieldClue]:
    return list(islice(dict.fromkeys(islice(_field_clues(text, fields), 8 * CLUES_A_TEXT)), CLUES_A_TEXT))


def _field_clues(text: str, fields: Sequence[Field]) -> Iterator[FieldClue]:
    bare = text.strip().strip('"')
    if (
        len(bare) <= LONGEST_VALUE
        and len(bare.split()) == 1
        and bare[0].isalnum()
        and is_address(key := key_of(bare))
    ):
        yield FieldClue("", fingerprint(key), is_address=True, is_prose=False)
    for path, value in fields:
        if value.strip() and len(value) <= LONGEST_VALUE and "\n" not in value.strip():
            name = path[-1] if path else ""
            key = whole_value_key(name, value)
            dotted = ".".join(step[:_LONGEST_PATH] for step in path)[-_LONGEST_PATH:].lower()
            yield FieldClue(dotted, fingerprint(key), is_address(key), is_prose(name))
