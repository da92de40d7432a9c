"""Passing the rows that are beyond doubt, with ClickHouse comparing the header's columns while Python hashes.

It stops at any doubt, such as a lone surrogate in a header. `chain_check` then has the last word.
"""

import json
from collections.abc import Generator, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import TYPE_CHECKING, Any, TypedDict

import msgspec

from wardstream.ledger.audit import ChainAudit
from wardstream.ledger.chain import BrokenChain
from wardstream.sinks.clickhouse.archive import Archive, ChainEnd
from wardstream.sinks.clickhouse.pages import IN_SPAN
from wardstream.sinks.clickhouse.rows import CONTENT_TEXTS, column_text, content_values
from wardstream.topics.body import Content

if TYPE_CHECKING:
    import pyarrow

PAGE_BYTES = 32 << 20
SPAN_ROWS = 1 << 17
"""The sizes of so many rows are read at once."""
ROWS_A_SIZE = 8
ROWS_A_BATCH = 512

_BETWEEN_TEXTS = b"\xff"
"""UTF-8 never has it, so nothing can be moved unnoticed from one text to the next."""
_TEXTS = (
    *("kind", "event_id", "agent_id", "session_id", "decision", "channel", "tool", "risk", "trust"),
    *("effective_trust", "model", "principal", "policy_digest", "subject", "log_id", "prev"),
)
_COPIED_FIELDS = {
    **dict.fromkeys(_TEXTS, "String"),
    **dict.fromkeys(("reasons", "effects", "marks"), "Array(String)"),
    **dict.fromkeys(("policy_revision", "chain", "seq"), "UInt64"),
}
_OTHER_FIELDS = {
    **dict.fromkeys(("at", "time_us", "corrected_us"), "Int64"),
    "enforced": "Nullable(Bool)",
    "would_be": "Nullable(String)",
    "score_ppm": "Nullable(Int64)",
    "traceparent": "String",
    "related": "Tuple(approval_id String, call_id String, rule_id String, event_id String)",
}
_FIELDS = ", ".join(f"{name} {kind}" for name, kind in (_COPIED_FIELDS | _OTHER_FIELDS).items())
_AS_RECORDED = (
    *(f"{name} = h.{name}" for name in _COPIED_FIELDS),
    *(f"{name} = h.related.{name}" for name in ("approval_id", "call_id", "rule_id")),
    "related_event_id = h.related.event_id",
    "log_offset = h.at",
    "toUnixTimestamp64Micro(time) = if(h.corrected_us != 0, h.corrected_us, h.time_us)",
    "enforced = ifNull(h.enforced, true)",
    "would_be = ifNull(h.would_be, h.decision)",
    "ifNull(score = h.score_ppm / 1000000, score IS NULL AND h.score_ppm IS NULL)",
    "trace_id = substringUTF8(h.traceparent, 4, 32)",
    "salt = lower(hex(unhex(salt)))",
    "erased = empty(salt) AND erased = empty(content)",
    "position(header, '\\n') + position(content, '\\n') = 0",
)
_SELECT = (
    f"SELECT {' AND '.join(_AS_RECORDED)} AS is_as_recorded, "
    "seq, header, unhex(salt) AS salt_bytes, content, hash, "
    f"concatWithSeparator(unhex('{_BETWEEN_TEXTS.hex()}'), {', '.join(CONTENT_TEXTS)}) AS texts, event_id"
)
# Evaluated lazily, a header would be parsed again for each column that is compared.
_SETTINGS = "short_circuit_function_evaluation = 'disable'"


class _Reply(TypedDict, total=False):
    explanation: Any
    error: Any
    findings: Any


# It stands in for `Content`, and is several times quicker to read, since it skips the rest.
_Content: Any = msgspec.defstruct(
    "_Content",
    [("reply", _Reply, {}), *((name, Any, None) for name in CONTENT_TEXTS if hasattr(Content, name))],
    gc=False,
)
# A float is spelt as the `json` module spells it in a column.
_read_content = msgspec.json.Decoder(_Content, float_hook=lambda text: msgspec.Raw(repr(float(text)))).decode
_encode, _spaced = msgspec.json.Encoder().encode, msgspec.json.format


def compared_pages(archive: Archive, end: ChainEnd) -> Generator[tuple[int, "pyarrow.Table"], None, None]:
    """Each with the last `seq` that it should have. The next is fetched while one is checked."""
    pages = _pages(archive, end)
    with ThreadPoolExecutor(1) as thread:
        coming = thread.submit(next, pages, None)
        while page := coming.result():
            coming = thread.submit(next, pages, None)
            yield page


def _pages(archive: Archive, end: ChainEnd) -> Iterator[tuple[int, "pyarrow.Table"]]:
    parsed = (
        f"SELECT *, JSONExtract(header, 'Tuple({_FIELDS})') AS h FROM {archive.table} FINAL WHERE {IN_SPAN}"
    )
    sql = f"{_SELECT} FROM ({parsed}) ORDER BY log_id, chain, seq SETTINGS {_SETTINGS}"
    first = 0
    while first <= end.seq:
        span = end._asdict() | {"first": first, "last": min(first + SPAN_ROWS - 1, end.seq)}
        for last in _page_ends(archive, span):
            yield last, archive.query_arrow(sql, span | {"first": first, "last": last})
            first = last + 1


def _page_ends(archive: Archive, span: dict[str, Any]) -> Iterator[int]:
    """A row may weigh megabytes, so pages are cut by size before any is fetched."""
    sizes = archive.query(
        f"SELECT max(seq) AS last, sum(length(header) + length(content)) AS size FROM {archive.table} "
        f"WHERE {IN_SPAN} GROUP BY intDiv(seq, {ROWS_A_SIZE}) ORDER BY last",
        span,
    )
    filled = 0
    for some in sizes[:-1]:
        if (filled := filled + some["size"]) >= PAGE_BYTES:
            yield some["last"]
            filled = 0
    yield span["last"]


def pass_sound_rows(page: "pyarrow.Table", audit: ChainAudit, last: int) -> None:
    """Adds them to the audit, at most up to `last`. It raises `BrokenChain` where there is no doubt of that."""
    tree = audit.tree
    for batch in page.to_batches(ROWS_A_BATCH):
        rows = zip(*(column.to_pylist() for column in batch.columns), strict=True)
        for is_as_recorded, seq, header, salt, content, claimed_hash, texts, event_id in rows:
            if seq < tree.size:
                raise _broken(audit, seq, "it is there twice", event_id)
            if not is_as_recorded or seq > tree.size or seq > last or texts != texts_in(content):
                return
            try:
                audit.add(header, salt, content, claimed_hash.decode("latin-1"))
            except BrokenChain as error:
                raise _broken(audit, seq, error.cause, event_id) from None


def texts_in(content: bytes) -> bytes | None:
    """The columns of `CONTENT_TEXTS` as `row_of` derives them, joined. None if it cannot."""
    try:
        try:
            texts = [
                b"" if one is None else one.encode() if type(one) is str else _spaced(_encode(one), indent=0)
                for one in content_values(_read_content(content or b"{}"))
            ]
        except msgspec.DecodeError:  # It refuses a lone surrogate.
            texts = [column_text(one).encode() for one in content_values(Content.of(json.loads(content)))]
    except (TypeError, AttributeError, ValueError, RecursionError):
        return None
    return _BETWEEN_TEXTS.join(texts)


def _broken(audit: ChainAudit, seq: int, cause: str, event_id: bytes) -> BrokenChain:
    return BrokenChain(audit.log_id, audit.chain, seq, cause, event_id.decode(errors="replace"))
