// One record of the trail: what it is called, what it holds, and all its fields.

import { el } from "../dom.js";
import { parse } from "../json.js";
import { shortened } from "../text.js";
import { fullTime, KINDS, spaced } from "../words.js";
import { argumentList, explanation, findingList, longText } from "./call.js";
import { openDialog } from "./dialog.js";
import { decisionBadges, facts, timelineLink } from "./layout.js";

const OUTSIDE_SESSIONS = ["refusal", "evidence", "tools", "tool_forget", "contact_block", "contact_trust", "contact_reset", "rule_revoke", "receiver_revoke", "erasure", "export"];

export const hasSession = (row) =>
  row.session_id !== "" || (row.agent_id !== "" && !OUTSIDE_SESSIONS.includes(row.kind));
export const kindOf = (row) => KINDS[row.kind] ?? row.kind;
export const scoreOf = (row) => row.score?.toFixed(3);

export function titleOf(row) {
  const subject = row.tool || row.action_type || row.channel;
  return [kindOf(row), subject && [" ", el("code", shortened(subject, 48))]];
}

export function contentOf(row) {
  if (row.erased) return el("p.erased", "This record's content was erased. Its header and its hash remain.");
  return [
    row.snippet && el("blockquote", longText(row.snippet)),
    row.description && el("blockquote", longText(row.description)),
    row.arguments && row.arguments !== "{}" && argumentList(parse(row.arguments)),
    row.explanation && explanation(row.explanation),
    row.findings && findingList(parse(row.findings)),
  ].filter(Boolean);
}

export function showRecord(row, signal) {
  const fields = facts(
    {
      Time: fullTime(row.time),
      Agent: row.agent_id,
      Session: hasSession(row) && timelineLink(row),
      Sender: row.source_id,
      Channel: row.channel,
      Tool: row.tool,
      "Action type": row.action_type,
      Component: row.component && longText(row.component),
      Risk: row.risk,
      Trust: row.trust,
      "Effective trust": row.effective_trust,
      Score: scoreOf(row),
      Model: row.model,
      Reasons: row.reasons.map(spaced).join(", "),
      Effects: row.effects.map(spaced).join(", "),
      "Session's marks": row.marks.join(", "),
      Rule: row.rule_id,
      Approver: row.approver,
      Token: row.principal,
      "Policy revision": row.policy_revision || null,
      Event: el("code", row.event_id),
      Place: `chain ${row.chain}, record ${row.seq}`,
      Hash: el("code", row.hash),
    },
    "fields",
  );
  openDialog([titleOf(row), decisionBadges(row)], el("div.stack", contentOf(row), fields), signal);
}
