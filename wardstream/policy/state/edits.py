"""An operator's edits to the tables."""

from wardstream.errors import Refusal
from wardstream.policy.outcome import Outcome, marks_of
from wardstream.policy.state.tables import Tables, drop, put
from wardstream.topics.requests import ClearSessionRequest, RevokeRuleRequest
from wardstream.topics.verdicts import Answer


def clear_session(request: ClearSessionRequest, tables: Tables) -> Outcome:
    key = (request.agent_id, request.session_id)
    if key not in tables.sessions and key not in tables.origins:
        raise Refusal("not_found", "this agent has no such session")
    session = tables.session(*key)
    # What the session has read stays read, so it stays exposed.
    cleared = session._replace(elevated_by=None, mismatch_by=None)
    return Outcome(
        "session_clear",
        Answer(
            explanation="The session's marks are cleared."
            if session.marked_by
            else "The session had no marks."
        ),
        summary={
            "session_id": request.session_id,
            "related": {"event_id": session.marked_by},
            "reasons": [f"cleared_{mark}" for mark in marks_of(session)],
        },
        changes=[put(request.session_id, cleared)],
    )


def revoke_rule(request: RevokeRuleRequest, tables: Tables) -> Outcome:
    for (agent_id, key), rule in tables.rules.items():
        if agent_id == request.agent_id and rule.rule_id == request.rule_id:
            return Outcome(
                "rule_revoke",
                Answer(explanation="The rule is revoked."),
                summary={"related": {"rule_id": rule.rule_id}, "tool": rule.tool},
                details={"source_id": rule.source_id, "action_type": rule.action_type},
                changes=[drop(key, rule)],
            )
    raise Refusal("not_found", "this agent has no learned rule with that id")
