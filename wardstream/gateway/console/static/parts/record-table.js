// A live table of records. It holds still while the pointer or the keyboard is on it, and says that it does.

import { now } from "../clock.js";
import { button, el, fill } from "../dom.js";
import { erasures, keyOf } from "../records.js";
import { shortened } from "../text.js";
import { clockTime, counted, day, fullTime } from "../words.js";
import { decisionBadges, emptyState, identifier, loading, table, tableRow, timelineLink } from "./layout.js";
import { hasSession, showRecord, titleOf } from "./record.js";

const COLUMNS = ["Time", "Decision", "Event", "Agent and session", "Sender", "Why"];

function rowOf(row, signal) {
  const time = [day(row.time) !== day(now()) && `${day(row.time)} `, clockTime(row.time)];
  return tableRow(COLUMNS, [
    el("time", { datetime: row.time, title: fullTime(row.time) }, time),
    decisionBadges(row),
    button(titleOf(row), () => showRecord(row, signal), "link"),
    [row.agent_id && el("span.muted", identifier(row.agent_id, 32)), hasSession(row) && [" / ", timelineLink(row, 32)]],
    row.kind === "access" ? identifier(row.principal, 64) : row.source_id && identifier(row.source_id, 64),
    el("span.clamped", row.erased ? el("i", "Content erased") : shortened(row.explanation, 240)),
  ]);
}

export function recordTable(signal) {
  const body = el("tbody");
  const holder = el("div", loading());
  const state = el("span.muted");
  const release = button("Show changes", draw, "link");
  release.hidden = true;
  let latest = null;
  let drawn = null;
  let total = 0;

  const isCurrent = () => String(latest.map(keyOf)) === String(drawn?.map(keyOf));
  const isInUse = () =>
    (matchMedia("(hover: hover)").matches && body.matches(":hover")) ||
    body.querySelector(":focus-visible") !== null ||
    document.querySelector("dialog[open]") !== null;

  function showState() {
    release.hidden = isCurrent();
    fill(state, isCurrent() ? `Live · ${counted(total, "record")}` : "Paused ·");
  }

  function draw() {
    drawn = latest;
    showState();
    fill(
      body,
      drawn.map((row) => rowOf(row, signal)),
    );
    fill(
      holder,
      drawn.length ? table(COLUMNS, body) : emptyState("No record matches", "Try a longer period or fewer filters."),
    );
  }

  function refresh() {
    if (latest === null) return;
    if (drawn && (isCurrent() || isInUse())) showState();
    else draw();
  }

  body.addEventListener("pointerleave", () => setTimeout(refresh));
  body.addEventListener("focusout", () => setTimeout(refresh));
  // No pause may keep an erased text on the page.
  erasures.addEventListener("erased", () => latest && draw(), { signal });
  return {
    element: [el("header", el("h2", "Records"), el("span.aside", state, " ", release)), holder],
    offer(rows, matching) {
      [latest, total] = [rows, matching];
      refresh();
    },
  };
}
