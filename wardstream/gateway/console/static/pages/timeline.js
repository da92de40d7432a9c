// One session in order: what it read, what marked it, and what it then tried to do.

import { button, el, fill } from "../dom.js";
import { exactAgent, linkTo } from "../links.js";
import {
  badge,
  decisionBadges,
  emptyState,
  facts,
  heading,
  identifier,
  loading,
  refusal,
  riskBadge,
  tile,
} from "../parts/layout.js";
import { recordPages } from "../parts/record-pages.js";
import { contentOf, scoreOf, showRecord, titleOf } from "../parts/record.js";
import { keyOf, search } from "../records.js";
import { clockTime, day, DECISIONS, fullTime, number } from "../words.js";

const ROWS = 200;

// Other kinds carry no marks, which does not mean that the session has none.
const KINDS_WITH_MARKS = ["classify", "action_gate", "action_confirm", "approval_expiry", "session_clear", "unscanned"];
const tellsMarks = (row) => KINDS_WITH_MARKS.includes(row.kind);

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

function totals({ classify: messages = {}, action_gate: actions = {} }, marks) {
  const all = (counts) => number(Object.values(counts).reduce((sum, count) => sum + count, 0));
  return [
    tile("Messages", all(messages)),
    tile("Actions", all(actions)),
    tile("Actions held", number(actions.prompt_user ?? 0), "held"),
    tile("Actions blocked", number(actions.block ?? 0), "bad"),
    tile("Marks", marks.join(", ") || "none"),
  ];
}

export function timelinePage({ holder, may, parameters: { agent = "default", session = "" }, signal }) {
  const summary = el("div.card.tiles", { hidden: true });
  const note = el("div.card", loading());
  const list = el("ol.timeline");
  const toClear = el("a.button", { href: linkTo("sessions", { find: session }), hidden: true }, "Review marks");
  const wanted = { agent: exactAgent(holder, agent), session };
  let steps = new Map();

  async function read(place) {
    const page = await search({ ...wanted, ...place }, ROWS);
    const newest = place.cursor ? await search(wanted, ROWS) : page;
    return { ...page, marksNow: newest.rows.findLast(tellsMarks)?.marks ?? [] };
  }

  function show({ rows, counts, next, marksNow }) {
    const before = steps;
    let marks = (next && rows.find(tellsMarks)?.marks) ?? [];
    steps = new Map();
    for (const row of rows) {
      const newMarks = row.marks.filter((mark) => !marks.includes(mark));
      if (tellsMarks(row)) marks = row.marks;
      steps.set(keyOf(row), before.get(keyOf(row)) ?? step(row, newMarks, signal));
    }
    // Steps that stay are left untouched, with whatever the reader has unfolded or focused in them.
    for (const [key, element] of before) if (!steps.has(key)) element.remove();
    [...steps.values()].forEach((element, index) => {
      if (list.children[index] !== element) list.insertBefore(element, list.children[index] ?? null);
    });
    fill(summary, totals(counts, marksNow)).hidden = rows.length === 0;
    toClear.hidden = !may.approve || marksNow.length === 0;
    fill(note, emptyState("No record of this session", "Check the agent and the session in the address."));
    note.hidden = rows.length > 0;
  }

  const refuse = (problem) => fill(note, refusal(problem));
  const pager = recordPages({ read, show, refuse, countsFromOldest: true }, signal);
  return [
    heading(["Session ", identifier(session)], ["Of the agent ", identifier(agent), ". Times are in UTC."], toClear),
    el("div.stack.roomy", summary, note, pager, list),
  ];
}
