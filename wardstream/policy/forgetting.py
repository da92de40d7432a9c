"""What an erasure takes out of the tables. It can only make later verdicts stricter: marks and exposure stay."""

from collections.abc import Callable, Collection, Sequence

from wardstream.policy.provenance.origins import SEVERAL_SENDERS
from wardstream.policy.speakers import Speaker, without_names
from wardstream.policy.state import Approval, Tables


def forget_subjects(tables: Tables, tags: Collection[str]) -> None:
    senders = {key for key, subject in tables.subjects.items() if subject.tag in tags}
    _drop_senders(tables, senders)
    for key in [key for key, rule in tables.rules.items() if (key[0], rule.source_id) in senders]:
        del tables.rules[key]
    _blank_approvals(tables, lambda agent_id, approval: (agent_id, approval.source_id) in senders)
    source_of_agent = dict(senders)
    for key, origins in tables.origins.items():
        source_id = source_of_agent.get(key[0])
        if origins.sender and source_id is not None and origins.sender == origins.digest(source_id):
            tables.origins[key] = origins._replace(sender=SEVERAL_SENDERS)


def forget_before(tables: Tables, before_us: int) -> None:
    """A learned rule is an operator's decision, so it stays, and with it the means to erase its sender."""
    in_use = {(agent_id, rule.source_id) for (agent_id, _), rule in tables.rules.items()}
    in_use |= {(agent_id, approval.source_id) for agent_id, _, approval in tables.pending()}
    unseen = {key for key, subject in tables.subjects.items() if subject.last_seen_us < before_us}
    _blank_approvals(
        tables, lambda agent_id, one: one.expires_us < before_us or (agent_id, one.source_id) in unseen
    )
    _drop_senders(tables, unseen - in_use)
    for key, origins in tables.origins.items():
        if 0 < origins.changed_us < before_us:
            tables.origins[key] = origins.emptied()


def _drop_senders(tables: Tables, keys: Collection[tuple[str, str]]) -> None:
    for key in keys:
        del tables.subjects[key]
        tables.contacts.pop(key, None)
    if keys:
        for key, origins in tables.origins.items():
            if origins.speakers:
                tables.origins[key] = origins._replace(speakers=_less_names(key[0], origins.speakers, keys))


def _less_names(
    agent_id: str, speakers: Sequence[Speaker], senders: Collection[tuple[str, str]]
) -> Sequence[Speaker]:
    return without_names(speakers, lambda speaker: (agent_id, speaker.source_id) in senders)


def _blank_approvals(tables: Tables, is_meant: Callable[[str, Approval], bool]) -> None:
    """The row stays, so that whoever waits on it learns how it ended. A pending one was expired beforehand."""
    for key, approval in tables.approvals.items():
        if approval.status != "pending" and is_meant(key[0], approval):
            tables.blank_approval(key)
