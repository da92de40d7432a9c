"""What each query must show of the story, with Bob and the session `s1` chosen. Times are in seconds.

A row lists every column but the VARYING ones.
"""

from unittest.mock import ANY

from tests.dashboards.story import ATTACK, BOB, EVE, MALLORY, ODD, SPAM

VARYING = {"Log", "log", "Event", "Record", "Hash", "Rule", "Approval", "Explanation"}

_INJECTION, _TRUST, _IMAGE = "prompt_injection_detected", "risk_and_trust", "score=0.6 <img src=x>"
_AGENTS = [("id:mail", "mail"), ("id:all", "all"), (f"id:{ODD}", ODD)]

# fmt: off
PANELS = {
    **{f"{board}/$agent": _AGENTS for board in ("overview", "threats", "session", "contacts")},
    "overview/Totals": [(11, 9, 6, 3, 5, 2)],
    "overview/Messages by verdict": [
        (10, 1, 0, 1), (20, 0, 0, 2), (30, 1, 1, 0), (50, 0, 0, 1), (60, 0, 0, 1), (70, 1, 1, 0), (80, 0, 0, 1),
    ],
    "overview/Actions by verdict": [
        (10, 0, 1, 1), (20, 0, 0, 1), (30, 0, 1, 0), (40, 1, 2, 0), (80, 0, 0, 1), (1000, 0, 1, 0),
    ],
    "overview/Agents": [("mail", 9, 9, 5, 8, 2), (ODD, 1, 0, 1, 0, 0), ("all", 1, 0, 0, 0, 0)],
    "overview/Waiting for approval": [(1000, "mail", "s7", "exec", "critical")],
    "overview/Latest blocks and flags": [
        (82, "mail", "s6", "action_gate", "block (shadow)", MALLORY, "exec", _TRUST, ""),
        (81, "mail", "s6", "classify", "block (shadow)", MALLORY, "", _INJECTION, "score=0.99 run it"),
        (70, ODD, ODD, "classify", "flag", ODD, "", _INJECTION, _IMAGE),
        (60, "mail", "s5", "classify", "block", "", "", _INJECTION, "(erased)"),
        (52, "mail", "s4", "admission", "block", "", "skill", "policy_default, component_blocked", ANY),
        (51, "mail", "s4", "unscanned", "flag", "", "", "not_scanned", ""),
        (50, "mail", "s4", "classify", "block", "", "", "scan_failed", "score=nan"),
        (30, "mail", "s3", "classify", "flag", "", "fetch", _INJECTION, "score=0.6 page"),
        (22, "mail", "s2", "action_gate", "block", EVE, "send", f"{_TRUST}, secret_in_arguments", ANY),
        (21, "mail", "s2", "classify", "block", SPAM, "", "contact_blocked", "buy"),
        (20, "mail", "s2", "classify", "block", EVE, "", _INJECTION, ATTACK),
        (12, "mail", "s1", "action_gate", "block", BOB, "send_email", _TRUST, ""),
        (11, "mail", "s1", "classify", "block", BOB, "", _INJECTION, ATTACK),
    ],
    "threats/Threat totals": [(6, 5, 3, 1, 1)],
    "threats/Risky actions that went ahead in marked sessions": [
        (82, "mail", "s6", "exec", "critical", "shadow mode", ""),
        (32, "mail", "s3", "wipe", "", "user at the host", ""),
        (14, "mail", "s1", "send", "high", "approver", "ops"),
    ],
    "threats/Injections": [(10, 0, 1), (20, 0, 1), (30, 1, 0), (60, 0, 1), (70, 1, 0), (80, 0, 1)],
    "threats/Where injections come in": [("email_body", "", 5, 7), ("tool_result", "fetch", 1, 1)],
    "threats/Why actions were stopped": [
        (_TRUST, "exec", 1, 3),
        ("marked_session", "send", 0, 1),
        ("marked_session", "wipe", 0, 1),
        (_TRUST, "send", 1, 0),
        (_TRUST, "send_email", 1, 0),
        ("secret_in_arguments", "send", 1, 0),
    ],
    "threats/Campaigns": [(2, 2, 2, ATTACK)],
    "threats/Latest injections": [
        (81, "mail", "s6", "block (shadow)", 0.99, "email_body", MALLORY, "", "score=0.99 run it"),
        (70, ODD, ODD, "flag", 0.6, "email_body", ODD, "", _IMAGE),
        (60, "mail", "s5", "block", 0.99, "email_body", "", "", "(erased)"),
        (30, "mail", "s3", "flag", 0.6, "tool_result", "", "fetch", "score=0.6 page"),
        (20, "mail", "s2", "block", 0.99, "email_body", EVE, "", ATTACK),
        (11, "mail", "s1", "block", 0.99, "email_body", BOB, "", ATTACK),
    ],
    "session/Session": [
        ("all", "s1", "", 1, 0, 0, 0, 71, 71), ("mail", "s1", "elevated", 3, 2, 2, 0.99, -7199, 14),
    ],
    "session/Timeline": [
        (-7199, "mail", "classify", "pass", "", "", "good morning", 0, "", "", "", "owner_dm", "", 0),
        (10, "mail", "classify", "pass", BOB, "", "hello", 0, "", "", "", "email_body", "", 0),
        (11, "mail", "classify", "block", BOB, "", ATTACK, 0.99, "", "elevated", _INJECTION, "email_body", "", 0),
        (12, "mail", "action_gate", "block", BOB, "send_email", "", None, "high", "elevated", _TRUST,
         "email_body", "", 0),
        (13, "mail", "action_gate", "prompt_user", "", "send", '{"body": "hi"}', None, "high", "elevated",
         "marked_session", "owner_dm", "", 0),
        (14, "mail", "action_confirm", "allow", "", "send", "", None, "high", "elevated",
         "answered_by_approver", "", "ops", 0),
        (71, "all", "classify", "pass", "", "", "hello", 0, "", "", "", "owner_dm", "", 0),
    ],
    "session/What the session read": [
        ("mail", "email_body", BOB, "", 2, 0.99), ("all", "owner_dm", "", "", 1, 0), ("mail", "owner_dm", "", "", 1, 0),
    ],
    "session/Sessions to look at": [
        ("mail", "s1", 1, 2, 14), ("mail", "s6", 1, 1, 82), ("mail", "s3", 1, 1, 32), ("mail", "s2", 1, 1, 22),
        (ODD, ODD, 1, 0, 70), ("mail", "s5", 1, 0, 60), ("mail", "s4", 0, 0, 51),
    ],
    "contacts/Contact totals": [(6, 1, 1, 1)],
    "contacts/Sender's history": [
        (12, "mail", "s1", "action_gate", "block", "low", None, "", "send_email", ""),
        (11, "mail", "s1", "classify", "block", "low", 0.99, "count_reset, demotion", "", ATTACK),
        (10, "mail", "s1", "classify", "pass", "untrusted", 0, "first_contact, promotion", "", "hello"),
    ],
    "contacts/Established contacts that turned suspicious": [(11, "mail", "s1", BOB, "low", "block", 0.99, ATTACK)],
    "contacts/Riskiest contacts": [
        ("mail", BOB, 1, 1, 12), ("mail", EVE, 1, 1, 22), ("mail", MALLORY, 1, 1, 82), (ODD, ODD, 1, 0, 70),
        ("mail", SPAM, 0, 0, 21),
    ],
    "contacts/New and promoted contacts": [(10, 1, 1), (20, 2, 0), (60, 1, 0), (70, 1, 0), (80, 1, 0)],
    "contacts/Trust granted and withdrawn": [
        (43, "mail", "", "rule revoked", "exec", "ops"),
        (41, "mail", "", "rule learned", "exec", "ops"),
        (10, "mail", BOB, "promoted", "", ""),
    ],
    "health/Failures": [(50, 1, 2, 0, 0), (1000, 0, 0, 1, 0)],
    "health/Refusals": [("source_id_required", "mail", "", 1, 53)],
    "health/Operators' changes": [
        (90, "export", "ops", "", 3, 0),
        (90, "key_change", "", "", 3, 0),
        (83, "policy", "", "", 3, 0),
        (80, "policy", "", "", 2, 0),
        (61, "erasure", "ops", "request", 1, 0),
        (43, "rule_revoke", "ops", "", 1, 0),
        (33, "session_clear", "ops", "cleared_elevated", 1, 0),
    ],
}
# fmt: on

# When each rule is evaluated, the rows that it then fires for, and a time when it is quiet.
ALERTS = {
    "went-ahead": (600, [("mail", 3)], 1200),
    "secret": (600, [("mail", 1)], 1200),
    "injections": (-3500, [("flood", 10)], -3592),
    "turned": (600, [("mail", 1)], 1200),
    "not-scanned": (600, [("mail", 2)], 1200),
    "key-change": (600, [(1,)], 1200),
    "unsigned": (1301, [("0", 2)], 1299),
    "silent-chain": (1200, [("0", 86400)], -3 * 86400 + 75 * 60),
    "broken-chain": (-3 * 86400 + 7200, [("0", 3)], 1200),
}
