"""What an erasure takes out of the tables. Marks and exposure stay, so it allows nothing new but by lifting
an approver's block on the erased sender.

The large tables are rewritten later, row by row, so a rewrite reads the other tables as they were `before`.
"""

from collections.abc import Callable, Collection
from typing import Literal

from wardstream.policy.provenance.origins import SEVERAL_SENDERS, Origins
from wardstream.policy.senders.askers import speakers_in
from wardstream.policy.senders.speakers import without_names
from wardstream.policy.state.layers import Key
from wardstream.policy.state.rows import Approval, Offer
from wardstream.policy.state.tables import Tables, drop
from wardstream.topics.limits import OFFER_SECONDS

Forgotten = Literal["results", "calls", "all"]
"""How much of a session. Each takes in the one before."""


def forget_subjects(tables: Tables, tags: Collection[str], in_policy: Collection[str] = ()) -> None:
    """A speaker whose name is `in_policy` keeps it: a blocked one would otherwise rise to a stranger."""
    senders = {key for key, subject in tables.subjects.items() if subject.tag in tags}
    if not senders:
        return
    for key in [key for key, rule in tables.rules.items() if (key[0], rule.source_id) in senders]:
        del tables.rules[key]
    _blank_approvals(tables, lambda agent_id, one: (agent_id, one.source_id) in senders, keeps_denials=True)
    _drop_offers(tables, lambda key, offer: (key[0], offer.source_id) in senders)
    source_of_agent, before = dict(senders), tables.as_they_are()

    def without_sender(key: Key, origins: Origins) -> Origins:
        if (source_id := source_of_agent.get(key[0])) is not None and _has_read(origins, source_id):
            # An older release's row shows who spoke only by what is about to go.
            origins = origins._replace(speakers=speakers_in(*key, before), sender=SEVERAL_SENDERS)
        return _without_speakers(
            key, origins, lambda sender: sender in senders and sender[1] not in in_policy
        )

    tables.origins.rewrite(without_sender)
    for key in senders:
        del tables.subjects[key], tables.contacts[key]


def forget_sessions(
    tables: Tables, forgotten_of: Callable[[str, str], Forgotten | None], in_policy: Collection[str]
) -> None:
    def is_erased(agent_id: str, approval: Approval) -> bool:
        forgotten = forgotten_of(agent_id, approval.session_id)
        return forgotten == "all" or (forgotten == "calls" and approval.source_id is None)

    _blank_approvals(tables, is_erased, keeps_denials=True)
    _drop_offers(tables, lambda key, offer: forgotten_of(key[0], offer.session_id) in ("calls", "all"))
    before = tables.as_they_are()

    def has_lost_calls(key: Key) -> bool:
        return forgotten_of(*key) in ("calls", "all") and key in before.origins

    def without_content(key: Key, origins: Origins) -> Origins:
        if (forgotten := forgotten_of(*key)) is None:
            return origins
        if forgotten == "results":
            return origins.without_vouching_results()
        if forgotten == "all":
            return _emptied(key, origins, before, in_policy)
        # What the customer typed is kept as an owner's words are.
        return (origins.without_words() if before.session(*key).customer else origins).without_results()

    tables.origins.rewrite(without_content)
    _forget_facts(tables, lambda key: forgotten_of(*key) is not None and key in before.origins)
    _forget_calls(tables, has_lost_calls)
    tables.sessions.rewrite(
        lambda key, session: (
            session._replace(asked_at_host=dict.fromkeys(session.asked_at_host, ""))
            if session.asked_at_host and has_lost_calls(key)
            else session
        )
    )


def forget_before(tables: Tables, before_us: int) -> None:
    """A learned rule or an override is an operator's decision, so it stays, with the means to erase its sender."""
    in_use = {(agent_id, rule.source_id) for (agent_id, _), rule in tables.rules.items()}
    in_use |= {(agent_id, approval.source_id) for agent_id, _, approval in tables.pending()}
    held, before = {(hold.on, hold.name) for hold in tables.legal_holds.values()}, tables.as_they_are()

    def is_unseen(agent_id: str, source_id: str | None) -> bool:
        subject = None if source_id is None else before.subjects.get((agent_id, source_id))
        return subject is not None and subject.last_seen_us < before_us

    def is_dropped(key: Key) -> bool:
        is_kept = key in in_use or ("agent", key[0]) in held or ("source", key[1]) in held
        return not is_kept and is_unseen(*key) and not before.override_of(*key)

    def is_old(key: Key) -> bool:
        return key in before.origins and 0 < before.origins[key].changed_us < before_us

    def without_old(key: Key, origins: Origins) -> Origins:
        origins = _without_speakers(key, origins, is_dropped)
        if not 0 < origins.changed_us < before_us:
            return origins
        return _emptied(key, origins, before, ())._replace(calls="", has_forgotten_calls=True)

    _blank_approvals(
        tables,
        lambda agent_id, one: one.expires_us < before_us or is_unseen(agent_id, one.source_id),
        keeps_denials=False,
    )
    _drop_offers(tables, lambda _, offer: offer.expires_us - OFFER_SECONDS * 1_000_000 < before_us)
    tables.subjects.rewrite(lambda key, subject: None if is_dropped(key) else subject)
    tables.contacts.rewrite(lambda key, contact: None if is_dropped(key) else contact)
    tables.origins.rewrite(without_old)
    _forget_facts(tables, is_old)
    _forget_calls(tables, is_old)
    tables.rates.rewrite(
        lambda _, rate: rate if rate.lapses_us is None or rate.lapses_us >= before_us else None
    )


def _forget_facts(tables: Tables, is_meant: Callable[[Key], bool]) -> None:
    tables.facts.rewrite(lambda key, facts: facts.emptied() if is_meant(key) else facts)


def _forget_calls(tables: Tables, is_meant: Callable[[Key], bool]) -> None:
    tables.sessions.rewrite(
        lambda key, session: session._replace(customer="") if session.customer and is_meant(key) else session
    )
    tables.histories.rewrite(lambda key, history: history.emptied() if is_meant(key) else history)
    tables.scripts.rewrite(lambda key, scripts: scripts.without_files() if is_meant(key) else scripts)


def forget_receivers(tables: Tables, ids: Collection[str]) -> None:
    """And offers, whose ids are of the same list."""
    _drop_offers(tables, lambda key, _: key[1] in ids)
    for (agent_id, key), receiver in list(tables.receivers.items()):
        if receiver.receiver_id in ids:
            tables.apply(agent_id, drop(key, receiver))


def _drop_offers(tables: Tables, is_meant: Callable[[tuple[str, str], Offer], bool]) -> None:
    tables.offers = {key: offer for key, offer in tables.offers.items() if not is_meant(key, offer)}


def _has_read(origins: Origins, source_id: str) -> bool:
    """The fold has no secret, so only the unkeyed rows of an older release can be asked by digest."""
    if origins.speakers is None:
        return origins.sender == origins.digest(source_id)
    return any(one.source_id == source_id and not one.is_owner for one in origins.speakers)


def _emptied(key: Key, origins: Origins, before: Tables, in_policy: Collection[str]) -> Origins:
    speakers = without_names(
        speakers_in(*key, before) if origins.speakers is None else origins.speakers,
        lambda one: one.source_id not in in_policy and before.override_of(key[0], one.source_id) != "blocked",
    )
    return (
        origins.without_results()
        .without_words()
        ._replace(sender=SEVERAL_SENDERS, speakers=speakers, changed_us=0)
    )


def _without_speakers(key: Key, origins: Origins, is_meant: Callable[[Key], bool]) -> Origins:
    gone = {one for one in origins.speakers or () if one.source_id and is_meant((key[0], one.source_id))}
    return (
        origins._replace(speakers=without_names(origins.speakers or (), gone.__contains__))
        if gone
        else origins
    )


def _blank_approvals(
    tables: Tables, is_meant: Callable[[str, Approval], bool], *, keeps_denials: bool
) -> None:
    """The row stays, so that whoever waits on it learns how it ended. A pending one was expired beforehand."""
    for key, approval in tables.approvals.items():
        if approval.status != "pending" and is_meant(key[0], approval):
            tables.blank_approval(key, keeps_denial=keeps_denials)
