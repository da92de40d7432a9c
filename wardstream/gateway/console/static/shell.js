// The frame round every page: navigation by role, the service's health, and who is signed in.

import { call } from "./api.js";
import { button, el, fill } from "./dom.js";
import { currentPlace, linkTo } from "./links.js";
import { approvalsPage } from "./pages/approvals.js";
import { contactsPage } from "./pages/contacts.js";
import { decisionsPage } from "./pages/decisions.js";
import { receiversPage } from "./pages/receivers.js";
import { sessionsPage } from "./pages/sessions.js";
import { timelinePage } from "./pages/timeline.js";
import { trailPage } from "./pages/trail.js";
import { FILTERS } from "./parts/filters.js";
import { brand, heading, refusal } from "./parts/layout.js";
import { notify } from "./parts/notices.js";
import { keepFresh } from "./polling.js";
import { shortened } from "./text.js";

// Together under 10 s. The service itself waits 4 s for its partitions.
const HEALTH_MS = 3000;
const HEALTH_PATIENCE_MS = 5000;
const FAULTS = { unreachable: "Service down", silent: "No answer" };

const PAGES = [
  { name: "approvals", title: "Approvals", build: approvalsPage, filters: ["id"], isFor: (may) => may.approve },
  { name: "decisions", title: "Decisions", build: decisionsPage, filters: FILTERS, isFor: (may) => may.audit },
  { name: "sessions", title: "Sessions", build: sessionsPage, filters: ["find"], isFor: () => true },
  { name: "contacts", title: "Contacts", build: contactsPage, filters: ["find"], isFor: () => true },
  { name: "receivers", title: "Receivers", build: receiversPage, filters: ["find"], isFor: () => true },
  { name: "timeline", title: "Timeline", build: timelinePage, filters: ["agent", "session"], isFor: (may) => may.audit, under: "sessions" },
  { name: "trail", title: "Trail", build: trailPage, filters: [], isFor: (may) => may.audit && may.seeEveryAgent },
];

export function shell(holder, leave, signal) {
  // This only decides what is offered. The service checks the role at each request.
  const may = {
    approve: holder.role !== "auditor",
    audit: holder.role !== "approver",
    seeEveryAgent: holder.agent_id === null,
  };
  const pages = PAGES.filter((page) => page.isFor(may));
  const tabs = pages.filter((page) => !page.under).map((page) => el("a", { href: linkTo(page.name) }, page.title));
  const main = el("main", { tabindex: -1 });
  let visit = new AbortController();

  function open() {
    const { name, parameters, filters } = currentPlace();
    const page = pages.find((one) => one.name === name) ?? pages[0];
    if (name && name !== page.name) notify(`This token has no page “${name}”, so this is ${page.title}.`);
    visit.abort();
    visit = new AbortController();
    document.title = `${page.title} · wardstream`;
    for (const tab of tabs) tab.ariaCurrent = tab.hash === linkTo(page.under ?? page.name) ? "page" : null;
    const problem = problemWith(filters, page);
    fill(main, problem ? refused(page, problem) : page.build({ holder, may, parameters, signal: visit.signal }));
    main.focus({ preventScroll: true });
    scrollTo(0, 0);
  }

  addEventListener("hashchange", open, { signal });
  signal.addEventListener("abort", () => visit.abort());
  open();
  const role = [holder.role, !may.seeEveryAgent && [" for ", el("bdi", holder.agent_id)]];
  return [
    el(
      "header.bar",
      brand(),
      el("nav", { "aria-label": "Pages" }, tabs),
      health(signal),
      el("span.holder", holder.name !== holder.role && el("b", { title: holder.name }, holder.person || holder.name), el("span", role)),
      button("Sign out", leave, "on-bar"),
    ),
    main,
  ];
}

/** A filter that is dropped in silence would pass for one that holds. */
function problemWith(filters, page) {
  const stray = filters.find((name) => !page.filters.includes(name));
  if (stray !== undefined) return `This page has no filter “${shortened(stray, 64)}”.`;
  const repeated = filters.find((name, place) => filters.indexOf(name) < place);
  return repeated && `The filter “${repeated}” is given more than once.`;
}

function refused({ name, title, under }, problem) {
  const reset = el("a.button", { href: linkTo(under ?? name) }, "Reset filters");
  return [heading(title, "The address has a fault.", reset), el("div.card", refusal(problem))];
}

function health(signal) {
  const light = el("span.health", { role: "status" });
  const show = (tone, label, cause) => {
    light.className = `health ${tone}`;
    light.title = cause;
    if (light.textContent !== label) fill(light, label);
  };
  const check = async () => {
    try {
      await call("GET", "/v1/health", undefined, HEALTH_PATIENCE_MS);
      show("good", "Giving verdicts", "");
    } catch (failure) {
      show("bad", FAULTS[failure.code] ?? "No verdicts", failure.message);
      throw failure;
    }
  };
  keepFresh(check, HEALTH_MS, signal);
  return light;
}
