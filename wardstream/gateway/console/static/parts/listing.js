// One of the service's lists, with a search field and pages, kept fresh.

import { call } from "../api.js";
import { el, fill } from "../dom.js";
import { linkTo } from "../links.js";
import { keepFresh } from "../polling.js";
import { spelt } from "../text.js";
import { loading, table, tableRow } from "./layout.js";
import { notify } from "./notices.js";
import { Pager } from "./pager.js";

const POLL_MS = 5000;
const TYPING_MS = 250;
const ROWS = 200;

/** With its agent, the field `id` names a row. The last of a row's cells holds its buttons, and is left out for whoever may not use them. */
export function listing(name, { may, parameters, signal }, { title, id, placeholder, query, columns, cellsOf, summary, nothing }) {
  const shownColumns = may.approve ? [...columns, "Action"] : columns;
  const find = el("input", { type: "search", value: parameters.find, placeholder, oninput: findSoon });
  const count = el("span.muted");
  const list = el("div", loading());
  const pages = new Pager(() => load().catch((failure) => notify(failure.message)));
  let drawn = null;
  let rows = new Map();
  let latest = null;
  let typing = null;

  function findSoon() {
    history.replaceState(null, "", linkTo(name, find.value ? { find: find.value } : {}));
    clearTimeout(typing);
    typing = setTimeout(() => signal.aborted || pages.restart(), TYPING_MS);
  }

  function draw(page) {
    const shown = page[name];
    fill(count, summary(page));
    pages.show(shown.length, page.total, page.next);
    if (JSON.stringify(shown) === drawn) return;
    drawn = JSON.stringify(shown);
    const [inUse] = [...rows].find(([, row]) => row.contains(document.activeElement)) ?? [];
    const label = document.activeElement.textContent;
    const rowOf = (one) => tableRow(shownColumns, cellsOf(one).slice(0, shownColumns.length));
    rows = new Map(shown.map((one) => [JSON.stringify([one.agent_id, one[id]]), rowOf(one)]));
    fill(list, shown.length ? table(shownColumns, el("tbody", [...rows.values()])) : nothing);
    // The keyboard keeps its place, and never lands on another row's button.
    const controls = [...(rows.get(inUse)?.querySelectorAll("a, button") ?? [])];
    if (inUse) (controls.find((one) => one.textContent === label) ?? find).focus({ preventScroll: true });
  }

  async function load() {
    const search = new URLSearchParams({ ...query, limit: ROWS, find: spelt(find.value), ...pages.place });
    const asked = (latest = call("GET", `/v1/${name}?${search}`));
    const page = await asked;
    // The answer to an earlier search may come after a later one's.
    if (asked === latest) draw(page);
  }

  /** The options of a dialog whose button posts `body`, and then shows the list anew. */
  const edit = (label, action, body, onReply) => ({
    label,
    act: () => call("POST", `/v1/${name}/${action}`, body).then(onReply).then(load),
    focusAfter: find,
    signal,
  });

  // A dialog gives the keyboard back to the button that opened it, so that has to stay.
  keepFresh(() => (document.querySelector("dialog[open]") ? call("GET", "/console/sign-in") : load()), POLL_MS, signal);
  const card = el("section.card", el("header", el("h2", title), el("span.aside", count)), list, pages.element);
  return { find, card, edit };
}
