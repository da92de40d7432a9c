// The records and a chart of their decisions, both under the same filters.

import { call } from "../api.js";
import { now } from "../clock.js";
import { button, el, fill } from "../dom.js";
import { exactAgent, linkTo } from "../links.js";
import { chart } from "../parts/chart.js";
import { filterForm } from "../parts/filters.js";
import { heading, loading, refusal } from "../parts/layout.js";
import { recordPages } from "../parts/record-pages.js";
import { recordTable } from "../parts/record-table.js";
import { showRecord } from "../parts/record.js";
import { boundsOf, chartable, problemWithPeriod, stepsOver } from "../periods.js";
import { search } from "../records.js";

const ROWS = 100;

async function pageAndChart(wanted, place) {
  const page = await search({ ...wanted, ...place }, ROWS);
  const since = chartable(wanted.since ?? page.oldest ?? wanted.until ?? new Date(now()).toISOString());
  const until = wanted.until && chartable(wanted.until);
  const axis = stepsOver(since, until);
  const { steps } = await call("POST", "/v1/records/activity", { ...wanted, since, until, step_seconds: axis.stepMs / 1000 });
  return { ...page, chart: chart(steps, axis) };
}

export function decisionsPage({ holder, parameters, signal }) {
  const overview = el("section.card.overview", { "aria-label": "Totals and chart" });
  const list = el("section.card", { "aria-label": "Records" });
  const filters = filterForm(apply);
  let watch = new AbortController();

  function refuse(problem) {
    overview.hidden = true;
    fill(list, refusal(problem));
  }

  function apply() {
    const chosen = filters.chosen();
    history.replaceState(null, "", linkTo("decisions", chosen));
    watch.abort();
    watch = new AbortController();
    const problem = problemWithPeriod(chosen);
    if (problem) refuse(problem);
    else follow(chosen, watch.signal);
  }

  function follow({ last, since, until, agent, ...filter }, watching) {
    const records = recordTable(watching);
    const wanted = () => ({ ...filter, agent: exactAgent(holder, agent), ...boundsOf({ last, since, until }) });
    let isLookup = Boolean(filter.event);

    function show(page) {
      fill(overview, page.chart);
      records.offer(page.rows.toReversed(), page.total);
      if (isLookup && page.total === 1) showRecord(page.rows[0], watching);
      isLookup = false;
    }

    const pager = recordPages({ read: (place) => pageAndChart(wanted(), place), show, refuse }, watching);
    fill(overview, loading()).hidden = false;
    fill(list, records.element, pager);
  }

  function open(given) {
    const problem = filters.set(given);
    if (problem) refuse(problem);
    else apply();
  }

  signal.addEventListener("abort", () => watch.abort());
  open(parameters);
  const reset = button("Reset filters", () => open({}));
  return [
    heading("Decisions", "Every verdict, as it is recorded. Times are in UTC.", reset),
    el("div.stack.roomy", filters.element, overview, list),
  ];
}
