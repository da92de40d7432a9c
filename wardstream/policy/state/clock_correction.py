"""What a clock that ran ahead left in the tables, once it is set back."""

from wardstream.policy.document import Policy
from wardstream.policy.state.tables import Tables, put


def cut_prompts_short(tables: Tables, policy: Policy, now_us: int) -> None:
    """Nobody knows how long such a prompt has waited, so it is overdue."""
    for agent_id, approval_id, approval in list(tables.pending()):
        latest_us = now_us + policy.for_agent(agent_id).action_gating.approval_ttl_seconds * 1e6
        if approval.expires_us > latest_us:
            tables.apply(agent_id, put(approval_id, approval._replace(expires_us=now_us)))


def set_times_back(tables: Tables, now_us: int) -> None:
    """Or a rate limit would stay used up, and evidence stay fresh, until that future came."""
    tables.rates.rewrite(lambda _, rate: rate._replace(times_us=[min(at, now_us) for at in rate.times_us]))
    for key, evidence in tables.evidence.items():
        tables.evidence[key] = evidence._replace(received_us=min(evidence.received_us, now_us))
