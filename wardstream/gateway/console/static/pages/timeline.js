// One session in order: what it read, what marked it, and what it then tried to do.

import { button, el, fill } from "../dom.js";
import { linkTo } from "../links.js";
import {
  badge,
  decisionBadges,
  emptyState,
  facts,
  heading,
  identifier,
  loading,
  riskBadge,
  tile,
} from "../parts/layout.js";
import { contentOf, scoreOf, showRecord, titleOf } from "../parts/record.js";
import { keepFresh } from "../polling.js";
import { keyOf, search, whenGrown } from "../records.js";
import { spelt } from "../text.js";
import { clockTime, day, DECISIONS, fullTime, number } from "../words.js";

const POLL_MS = 2000;
const ROWS = 500;

// Other kinds carry no marks, which does not mean that the session has none.
const KINDS_WITH_MARKS = ["classify", "action_gate", "action_confirm", "approval_expiry", "session_clear", "unscanned"];

function step(row, newMarks, signal) {
  const tone = DECISIONS[row.would_be]?.tone ?? "neutral";
  const details = facts({
    From: row.source_id,
    Score: scoreOf(row),
    Trust: row.effective_trust || row.trust,
    "Answered by": row.approver,
  });
  return el(
    `li.step.${tone}`,
    el("time", { datetime: row.time, title: fullTime(row.time) }, clockTime(row.time), el("small", day(row.time))),
    el(
      "div.card.stack",
      el(
        "div.title",
        el("h2", titleOf(row)),
        decisionBadges(row),
        row.kind === "action_gate" && riskBadge(row.risk),
        newMarks.map((mark) => badge(`Marks the session: ${mark}`, "warn")),
        el(
          "span.aside",
          details,
          button(`Record ${row.seq}`, () => showRecord(row, signal), "link"),
        ),
      ),
      contentOf(row),
    ),
  );
}

function totals(rows, marks) {
  const count = (kind, decision) =>
    number(rows.filter((row) => row.kind === kind && (!decision || row.decision === decision)).length);
  return [
    tile("Messages", count("classify")),
    tile("Actions", count("action_gate")),
    tile("Actions held", count("action_gate", "prompt_user"), "held"),
    tile("Actions blocked", count("action_gate", "block"), "bad"),
    tile("Marks", marks.join(", ") || "none"),
  ];
}

export function timelinePage({ holder, may, parameters: { agent = "default", session = "" }, signal }) {
  const summary = el("div.card.tiles", { hidden: true });
  const note = el("div", loading());
  const list = el("ol.timeline");
  const toClear = el("a.button", { href: linkTo("sessions", { find: session }), hidden: true }, "Review marks");
  // A bound token must name its agent exactly, and the address spells a lone surrogate out.
  const exactAgent = holder.agent_id && spelt(holder.agent_id) === agent ? holder.agent_id : agent;
  let steps = new Map();

  async function load() {
    const { rows } = await search({ agent: exactAgent, session }, ROWS);
    const before = steps;
    let marks = rows.length >= ROWS ? rows[0].marks : [];
    steps = new Map();
    for (const row of rows) {
      const newMarks = row.marks.filter((mark) => !marks.includes(mark));
      if (KINDS_WITH_MARKS.includes(row.kind)) marks = row.marks;
      steps.set(keyOf(row), before.get(keyOf(row)) ?? step(row, newMarks, signal));
    }
    // Steps that stay are left untouched, with whatever the reader has unfolded or focused in them.
    for (const [key, element] of before) if (!steps.has(key)) element.remove();
    [...steps.values()].forEach((element, index) => {
      if (list.children[index] !== element) list.insertBefore(element, list.children[index] ?? null);
    });
    fill(summary, totals(rows, marks)).hidden = rows.length === 0;
    toClear.hidden = !may.approve || marks.length === 0;
    note.hidden = rows.length > 0 && rows.length < ROWS;
    fill(
      note,
      rows.length === 0
        ? el("div.card", emptyState("No record of this session", "Check the agent and the session in the address."))
        : el(
            "p.caution",
            `These are the newest ${ROWS} records. For all of them, use `,
            el("code", "wardstream logs --session"),
            ".",
          ),
    );
  }

  keepFresh(whenGrown(load), POLL_MS, signal);
  return [
    heading(["Session ", identifier(session)], ["Of the agent ", identifier(agent), ". Times are in UTC."], toClear),
    el("div.stack.roomy", summary, note, list),
  ];
}
