"""Looking for a person once. A search or an export takes many queries, and each would read every text again."""

from pydantic import Field

from wardstream.sinks.clickhouse.archive import Archive
from wardstream.sinks.clickhouse.filters import RecordFilter
from wardstream.sinks.clickhouse.mentions import HAS_LINKS, linked_to, naming
from wardstream.topics.encoding import Json

PLACES_KEPT = 5_000
"""Twice so many fit in a query, which may have 256 KiB."""


class Located(RecordFilter):
    places: str = Field(exclude=True)
    """The condition for the subject's records, among those that were there at the time."""


def located(archive: Archive, wanted: RecordFilter) -> RecordFilter:
    """It stays as it is if the subject has too many records to list."""
    if wanted.subject is None or (named := _places(archive, *naming(wanted.subject))) is None:
        return wanted
    in_sessions = f"session_id IN (SELECT session_id FROM {archive.table} WHERE {named} AND {HAS_LINKS})"
    if (linked := _places(archive, f"{in_sessions} AND {linked_to(archive.table, named)}", {})) is None:
        return wanted
    fields = {name: getattr(wanted, name) for name in RecordFilter.model_fields}
    return Located.model_construct(places=f"({named} OR {linked})", **fields)


def _places(archive: Archive, condition: str, parameters: Json) -> str | None:
    chains = archive.query(
        "SELECT hex(log_id) AS log, chain, groupArray(seq) AS seqs FROM "
        f"(SELECT log_id, chain, seq FROM {archive.table} WHERE {condition} LIMIT {PLACES_KEPT + 1}) "
        "GROUP BY log_id, chain",
        parameters,
    )
    if sum(len(one["seqs"]) for one in chains) > PLACES_KEPT:
        return None
    each = (
        f"(log_id = unhex('{one['log']}') AND chain = {one['chain']} AND seq IN {one['seqs']})"
        for one in chains
    )
    return f"({' OR '.join(each) or 0})"
