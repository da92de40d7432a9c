// The newest records and a chart of their decisions, both under the same filters.

import { call } from "../api.js";
import { now } from "../clock.js";
import { button, el, fill } from "../dom.js";
import { linkTo } from "../links.js";
import { chart } from "../parts/chart.js";
import { choice, field, heading, loading } from "../parts/layout.js";
import { recordTable } from "../parts/record-table.js";
import { keepFresh } from "../polling.js";
import { search, whenGrown } from "../records.js";
import { DECISIONS, KINDS } from "../words.js";

const POLL_MS = 2000;
const ROWS = 100;
const STEPS = 60;
const PERIODS = {
  "5m": { label: "Last 5 minutes", stepSeconds: 5 },
  "1h": { label: "Last hour", stepSeconds: 60 },
  "24h": { label: "Last 24 hours", stepSeconds: 24 * 60 },
  "7d": { label: "Last 7 days", stepSeconds: 7 * 24 * 60 },
  "30d": { label: "Last 30 days", stepSeconds: 30 * 24 * 60 },
};

const labelsOf = (table) => Object.fromEntries(Object.entries(table).map(([name, { label }]) => [name, label]));

export function decisionsPage({ may, parameters, signal }) {
  const overview = el("section.card.overview", { "aria-label": "Totals and chart" });
  const list = el("section.card", { "aria-label": "Records" });
  const text = (name) =>
    el("input", { name, type: "search", value: parameters[name], placeholder: "Any", maxlength: 512 });
  const form = el(
    "form.filters",
    { onchange: apply, onsubmit: (event) => event.preventDefault() },
    field(
      "Period",
      choice("last", labelsOf(PERIODS), Object.hasOwn(PERIODS, parameters.last) ? parameters.last : "1h"),
    ),
    field("Decision", choice("decision", { "": "Any", ...labelsOf(DECISIONS) }, parameters.decision)),
    field("Kind", choice("event_type", { "": "Any", ...KINDS }, parameters.event_type)),
    may.seeEveryAgent && field("Agent", text("agent")),
    field("Session", text("session")),
    field("Sender", text("source")),
  );
  let watch = new AbortController();

  function apply() {
    const chosen = Object.fromEntries([...new FormData(form)].filter(([, value]) => value !== ""));
    history.replaceState(null, "", linkTo("decisions", chosen));
    watch.abort();
    watch = new AbortController();
    follow(chosen, watch.signal);
  }

  function follow({ last, ...filter }, watching) {
    const records = recordTable(ROWS, signal);
    fill(overview, loading());
    fill(list, records.element);
    const load = async () => {
      const { stepSeconds } = PERIODS[last];
      const stepMs = stepSeconds * 1000;
      // The last step is under way, so one more is needed to cover the whole period.
      const since = (Math.floor(now() / stepMs) - STEPS) * stepMs;
      const wanted = { ...filter, since: new Date(since).toISOString() };
      const [{ rows }, { steps }] = await Promise.all([
        search(wanted, ROWS),
        call("POST", "/v1/records/activity", { ...wanted, step_seconds: stepSeconds }),
      ]);
      if (watching.aborted) return;
      // A step may have begun while the service was answering.
      const end = Math.max(since + STEPS * stepMs, ...steps.map((step) => Date.parse(step.start)));
      fill(overview, chart(steps, { since, stepMs, length: Math.round((end - since) / stepMs) + 1 }));
      records.offer(rows.reverse().slice(0, ROWS));
    };
    keepFresh(whenGrown(load), POLL_MS, watching);
  }

  function reset() {
    for (const control of form.elements) control.value = control.name === "last" ? "1h" : "";
    apply();
  }

  signal.addEventListener("abort", () => watch.abort());
  apply();
  return [
    heading("Decisions", "Every verdict, as it is recorded. Times are in UTC.", button("Reset filters", reset)),
    el("div.stack.roomy", form, overview, list),
  ];
}
