// One record of the trail: what it is called, what it holds, and all its fields.

import { el, fill } from "../dom.js";
import { parse } from "../json.js";
import { erasures, readAgain } from "../records.js";
import { shortened } from "../text.js";
import { fullTime, KINDS, number, spaced } from "../words.js";
import { argumentList, explanation, findingList, longText } from "./call.js";
import { openDialog } from "./dialog.js";
import { decisionBadges, eventLink, facts, timelineLink } from "./layout.js";

const OUTSIDE_SESSIONS = ["refusal", "evidence", "tools", "tool_forget", "contact_block", "contact_trust", "contact_reset", "rule_revoke", "receiver_revoke", "erasure", "export"];
const RELATED = {
  action_gate: "The message that marked this session",
  session_clear: "The message whose mark this cleared",
};

export const hasSession = (row) =>
  row.session_id !== "" || (row.agent_id !== "" && !OUTSIDE_SESSIONS.includes(row.kind));
export const kindOf = (row) => KINDS[row.kind] ?? row.kind;
export const scoreOf = (row) => row.score?.toFixed(3);

export function titleOf(row) {
  const subject = row.tool || row.action_type || row.channel;
  return [kindOf(row), subject && [" ", el("code", shortened(subject, 48))]];
}

/** It says so when it is only a part of the message, and the suspicious passage stands out. */
function snippetOf({ snippet, excerpt }) {
  const { length, text_length: whole, start, passage } = excerpt ?? {};
  const at = passage ? snippet.indexOf(passage) : -1;
  const parts = [snippet.slice(0, at), el("mark.passage", passage), snippet.slice(at + passage?.length)];
  const text = at < 0 ? longText(snippet) : el("div.value", start > 0 && "… ", parts, start + length < whole && " …");
  if (!(length < whole)) return el("blockquote", text);
  const kept =
    start === null
      ? `${number(length)} of the ${number(whole)} characters`
      : `characters ${number(start + 1)} to ${number(start + length)} of ${number(whole)}`;
  return [el("blockquote", text), el("p.muted", `Cut short: the record keeps ${kept}.`)];
}

/** To the message that marked an action's session, or to the event that an answer or a clearing is about. */
function relatedLink({ kind, related_event_id: event, agent_id: agent }) {
  return event && el("p", eventLink(event, RELATED[kind] ?? "The call that was held", { agent }));
}

export function contentOf(row) {
  return [
    row.erased && el("p.erased", "This record's content was erased. Its header and its hash remain."),
    row.snippet && snippetOf(row),
    row.description && el("blockquote", longText(row.description)),
    row.arguments && row.arguments !== "{}" && argumentList(parse(row.arguments)),
    row.explanation && explanation(row.explanation),
    row.findings && findingList(parse(row.findings)),
    relatedLink(row),
  ].filter(Boolean);
}

function fieldsOf(row) {
  return facts(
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
      Reasons: row.reasons.join(", "),
      Effects: row.effects.map(spaced).join(", "),
      "Session's marks": row.marks.join(", "),
      Rule: row.rule_id,
      Approver: row.approver,
      Token: row.principal,
      "Policy revision": row.policy_revision || null,
      Event: el("code", row.event_id),
      Trace: row.trace_id && el("code", row.trace_id),
      Place: `chain ${row.chain}, record ${row.seq}`,
      Hash: el("code", row.hash),
    },
    "fields",
  );
}

export function showRecord(row, signal) {
  const [title, content] = [el("span"), el("div.stack")];
  const draw = (shown) => {
    fill(title, titleOf(shown), decisionBadges(shown));
    fill(content, contentOf(shown), fieldsOf(shown));
  };
  draw(row);
  const close = openDialog(title, content, signal);
  // If it cannot be read again, it may be what was erased.
  const renew = () => content.isConnected && readAgain(row).then(draw).catch(close);
  erasures.addEventListener("erased", renew, { signal });
}
