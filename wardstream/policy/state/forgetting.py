"""What an erasure takes out of the tables. Marks and exposure stay, so it allows nothing new but by lifting
an approver's block on the erased sender."""

from collections.abc import Callable, Collection
from typing import Literal

from wardstream.policy.provenance.origins import SEVERAL_SENDERS, Origins
from wardstream.policy.senders.askers import speakers_in
from wardstream.policy.senders.speakers import without_names
from wardstream.policy.state.rows import Approval, Offer
from wardstream.policy.state.tables import Tables, drop
from wardstream.topics.limits import OFFER_SECONDS

Forgotten = Literal["results", "calls", "all"]
"""How much of a session. Each takes in the one before."""


def forget_subjects(tables: Tables, tags: Collection[str], in_policy: Collection[str] = ()) -> None:
    """A speaker whose name is `in_policy` keeps it: a blocked one would otherwise rise to a stranger."""
    senders = {key for key, subject in tables.subjects.items() if subject.tag in tags}
    for key in [key for key, rule in tables.rules.items() if (key[0], rule.source_id) in senders]:
        del tables.rules[key]
    _blank_approvals(tables, lambda agent_id, one: (agent_id, one.source_id) in senders, keeps_denials=True)
    _drop_offers(tables, lambda key, offer: (key[0], offer.source_id) in senders)
    source_of_agent = dict(senders)
    for key, origins in tables.origins.items():
        if (source_id := source_of_agent.get(key[0])) is not None and _has_read(origins, source_id):
            tables.origins[key] = _settled(key, tables)._replace(sender=SEVERAL_SENDERS)
    _drop_senders(tables, senders, in_policy)


def forget_sessions(
    tables: Tables, forgotten_of: Callable[[str, str], Forgotten | None], in_policy: Collection[str]
) -> None:
    def is_erased(agent_id: str, approval: Approval) -> bool:
        forgotten = forgotten_of(agent_id, approval.session_id)
        return forgotten == "all" or (forgotten == "calls" and approval.source_id is None)

    _blank_approvals(tables, is_erased, keeps_denials=True)
    _drop_offers(tables, lambda key, offer: forgotten_of(key[0], offer.session_id) in ("calls", "all"))
    for key, origins in tables.origins.items():
        if (forgotten := forgotten_of(*key)) is None:
            continue
        _forget_facts(key, tables)
        if forgotten == "results":
            tables.origins[key] = origins.without_vouching_results()
            continue
        tables.origins[key] = (
            _emptied(key, tables, in_policy) if forgotten == "all" else origins.without_results()
        )
        _forget_calls(key, tables)
        if (session := tables.session(*key)).asked_at_host:
            tables.sessions[key] = session._replace(asked_at_host=dict.fromkeys(session.asked_at_host, ""))


def forget_before(tables: Tables, before_us: int) -> None:
    """A learned rule or an override is an operator's decision, so it stays, with the means to erase its sender."""
    in_use = {(agent_id, rule.source_id) for (agent_id, _), rule in tables.rules.items()}
    in_use |= {(agent_id, approval.source_id) for agent_id, _, approval in tables.pending()}
    in_use |= {key for key, contact in tables.contacts.items() if contact.override}
    held = {(hold.on, hold.name) for hold in tables.legal_holds.values()}
    in_use |= {key for key in tables.subjects if ("agent", key[0]) in held or ("source", key[1]) in held}
    unseen = {key for key, subject in tables.subjects.items() if subject.last_seen_us < before_us}
    _blank_approvals(
        tables,
        lambda agent_id, one: one.expires_us < before_us or (agent_id, one.source_id) in unseen,
        keeps_denials=False,
    )
    _drop_senders(tables, unseen - in_use, ())
    _drop_offers(tables, lambda _, offer: offer.expires_us - OFFER_SECONDS * 1_000_000 < before_us)
    for key, origins in tables.origins.items():
        if 0 < origins.changed_us < before_us:
            tables.origins[key] = _emptied(key, tables, ())._replace(calls="", has_forgotten_calls=True)
            _forget_facts(key, tables)
            _forget_calls(key, tables)
    tables.rates = {
        key: rate
        for key, rate in tables.rates.items()
        if rate.lapses_us is None or rate.lapses_us >= before_us
    }


def _forget_facts(key: tuple[str, str], tables: Tables) -> None:
    if key in tables.facts:
        tables.facts[key] = tables.facts[key].emptied()


def _forget_calls(key: tuple[str, str], tables: Tables) -> None:
    """And what the customer typed, which is kept as an owner's words are."""
    if (session := tables.session(*key)).customer:
        tables.sessions[key] = session._replace(customer="")
        tables.origins[key] = tables.origins[key].without_words()
    if key in tables.histories:
        tables.histories[key] = tables.histories[key].emptied()
    if key in tables.scripts:
        tables.scripts[key] = tables.scripts[key].without_files()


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


def _settled(key: tuple[str, str], tables: Tables) -> Origins:
    """An older release's row shows who spoke only by what is about to go."""
    return tables.origins[key]._replace(speakers=speakers_in(*key, tables))


def _emptied(key: tuple[str, str], tables: Tables, in_policy: Collection[str]) -> Origins:
    speakers = without_names(
        speakers_in(*key, tables),
        lambda one: one.source_id not in in_policy and tables.override_of(key[0], one.source_id) != "blocked",
    )
    emptied = tables.origins[key].without_results().without_words()
    return emptied._replace(sender=SEVERAL_SENDERS, speakers=speakers, changed_us=0)


def _drop_senders(tables: Tables, keys: Collection[tuple[str, str]], in_policy: Collection[str]) -> None:
    for key in keys:
        del tables.subjects[key]
        tables.contacts.pop(key, None)
    nameless = {key for key in keys if key[1] not in in_policy}
    for key, origins in tables.origins.items() if nameless else ():
        if gone := {one for one in origins.speakers or () if (key[0], one.source_id) in nameless}:
            speakers = without_names(origins.speakers or (), gone.__contains__)
            tables.origins[key] = origins._replace(speakers=speakers)


def _blank_approvals(
    tables: Tables, is_meant: Callable[[str, Approval], bool], *, keeps_denials: bool
) -> None:
    """The row stays, so that whoever waits on it learns how it ended. A pending one was expired beforehand."""
    for key, approval in tables.approvals.items():
        if approval.status != "pending" and is_meant(key[0], approval):
            tables.blank_approval(key, keeps_denial=keeps_denials)
