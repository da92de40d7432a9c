// Small pieces that every page uses.

import { el } from "../dom.js";
import { linkTo } from "../links.js";
import { shortened } from "../text.js";
import { DECISIONS } from "../words.js";

const RISK_TONES = { critical: "bad", high: "warn" };

export const brand = () => el("span.brand", el("img", { src: "/console/static/logo.svg", alt: "" }), "wardstream");

export const heading = (title, summary, ...actions) =>
  el("div.heading", el("div", el("h1", title), el("p.muted", summary)), actions);

export const emptyState = (title, ...advice) =>
  el(
    "div.empty",
    el("h2", title),
    advice.map((one) => el("p", one)),
  );
export const refusal = (problem) => el("div", { role: "alert" }, emptyState("This cannot be shown", problem));
export const loading = () => el("div.empty", el("p", "Waiting for the service…"));

export const badge = (label, tone = "neutral") => el(`span.badge.${tone}`, label);
export const riskBadge = (risk) => badge(`${risk} risk`, RISK_TONES[risk]);

export function decisionBadges(row) {
  const { label, tone } = DECISIONS[row.decision] ?? { label: row.decision };
  const shadowed = !row.enforced && row.would_be !== row.decision && DECISIONS[row.would_be];
  return [
    label && badge(label, tone),
    shadowed && badge(`Would be ${shadowed.label.toLowerCase()}`, shadowed.tone),
    row.erased && badge("Erased"),
  ];
}

/** An empty id is a value like any other, and needs something to click on. */
export const identifier = (id, length = 512) => (id === "" ? el("i", "(empty)") : el("bdi", shortened(id, length)));

export function timelineLink({ agent_id: agent, session_id: session }, length) {
  return el("a", { href: linkTo("timeline", { agent, session }) }, identifier(session, length));
}

export function eventLink(event, label, narrower = {}) {
  return el("a", { href: linkTo("decisions", { event, ...narrower }) }, label);
}

/** Names and values, less those that have no value. */
export function facts(entries, style = "facts") {
  const known = Object.entries(entries).filter(([, value]) => value != null && value !== "" && value !== false);
  return el(
    `dl.${style}`,
    known.map(([name, value]) => el("div", el("dt", name), el("dd", value))),
  );
}

export function table(columns, body) {
  return el(
    "table",
    el(
      "thead",
      el(
        "tr",
        columns.map((name) => el("th", { scope: "col" }, name)),
      ),
    ),
    body,
  );
}

/** At phone width a table's rows are stacked, and each cell shows its column's name. */
export function tableRow(columns, cells) {
  return el(
    "tr",
    cells.map((cell, index) => el("td", { "data-column": columns[index] }, el("div", cell))),
  );
}

export const field = (label, control) => el("label.field", el("span", label), control);

export function choice(name, options) {
  const entries = Object.entries(options);
  return el(
    "select",
    { name },
    entries.map(([value, label]) => el("option", { value }, label)),
  );
}

export const tile = (label, value, tone = "plain") => el(`div.tile.${tone}`, el("span", label), el("b", value));
