// Decisions over time, as stacked bars with their totals.

import { el } from "../dom.js";
import { clockTime, day, fullTime, number, span } from "../words.js";
import { tile } from "./layout.js";

// From the axis upwards: what matters most is easiest to compare.
const SERIES = [
  { label: "Blocked or denied", tone: "bad", decisions: ["block", "deny"] },
  { label: "Held for approval", tone: "held", decisions: ["prompt_user"] },
  { label: "Flagged", tone: "warn", decisions: ["flag"] },
  { label: "Passed or allowed", tone: "good", decisions: ["pass", "allow"] },
  { label: "Refused", tone: "neutral", decisions: ["refused"] },
];

const sum = (numbers) => numbers.reduce((total, one) => total + one, 0);

/** A round, even number to end the axis, so that its middle is whole too. */
function axisTop(highest) {
  const unit = 2 * 10 ** Math.max(Math.floor(Math.log10(highest / 4)), 0);
  return Math.max(Math.ceil(highest / unit), 1) * unit;
}

function bar({ start, counts }, top) {
  const lines = SERIES.flatMap(({ label }, index) => (counts[index] ? [`${label}: ${number(counts[index])}`] : []));
  const pieces = SERIES.map(({ tone }, index) => {
    const piece = el(`span.${tone}`);
    piece.style.height = `${(100 * counts[index]) / top}%`;
    return counts[index] > 0 && piece;
  });
  return el("div.column", { title: [fullTime(start), ...lines].join("\n") }, pieces);
}

/** `steps` are those that had a decision, and the axis runs from `first` to `last`. */
export function chart(steps, { first, last, stepMs }) {
  const byStart = new Map(steps.map((step) => [Date.parse(step.start), step.counts]));
  const since = Math.floor(first / stepMs) * stepMs;
  // A step may have begun while the service was answering.
  const length = Math.floor((Math.max(first, last, ...byStart.keys()) - since) / stepMs) + 1;
  const bars = Array.from({ length }, (_, index) => {
    const start = since + index * stepMs;
    const made = byStart.get(start) ?? {};
    return { start, counts: SERIES.map(({ decisions }) => sum(decisions.map((name) => made[name] ?? 0))) };
  });
  const totals = SERIES.map((_, index) => sum(bars.map(({ counts }) => counts[index])));
  const top = axisTop(Math.max(...bars.map(({ counts }) => sum(counts))));
  const tick = (time) =>
    (stepMs >= 3_600_000 ? `${day(time)} ` : "") + clockTime(time).slice(0, stepMs < 60_000 ? 8 : 5);
  return [
    el(
      "div.tiles",
      SERIES.map(({ label, tone }, index) => tile(label, number(totals[index]), tone)),
    ),
    el(
      "div.chart",
      {
        role: "img",
        "aria-label": `${number(sum(totals))} decisions since ${fullTime(first)}, a bar for each ${span(stepMs)}`,
      },
      el(
        "div.scale",
        [top, top / 2, 0].map((count) => el("span", number(count))),
      ),
      el(
        "div.plot",
        bars.map((one) => bar(one, top)),
      ),
      el(
        "div.ticks",
        [0, 0.5, 1].map((part) => el("span", tick(since + part * length * stepMs))),
      ),
    ),
  ];
}
