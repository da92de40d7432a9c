// The filters of a search of the trail, which the page's address keeps.

import { el } from "../dom.js";
import { PRESETS } from "../periods.js";
import { shortened } from "../text.js";
import { DECISIONS, KINDS } from "../words.js";
import { choice, field } from "./layout.js";

export const FILTERS = "last since until decision would_be event_type agent session source rule finding event trace".split(" ");
const DEFAULT_PERIOD = "1h";
const CHANGES = { trust_update: "Trust changed", allowlist_creation: "Rule learned" };

const labelsOf = (table) => Object.fromEntries(Object.entries(table).map(([name, { label }]) => [name, label]));
const text = (name, placeholder = "Any") => el("input", { name, type: "search", placeholder, maxlength: 512 });

export function filterForm(onchange) {
  const form = el(
    "form.filters",
    { onchange: changed, onsubmit: (event) => event.preventDefault() },
    field("Period", choice("last", { ...labelsOf(PRESETS), "": "From and to" })),
    field("From", text("since")),
    field("To", text("until", "Now")),
    field("Decision", choice("decision", { "": "Any", ...labelsOf(DECISIONS) })),
    field("Would be", choice("would_be", { "": "Any", ...labelsOf(DECISIONS) })),
    field("Kind", choice("event_type", { "": "Any", ...KINDS, ...CHANGES })),
    field("Agent", text("agent")),
    field("Session", text("session")),
    field("Sender", text("source")),
    field("Rule", text("rule")),
    field("Finding", text("finding")),
    field("Event id", text("event")),
    field("Trace id", text("trace")),
  );
  const { last, since, until, event } = form.elements;

  const hintAtStart = () => (since.placeholder = last.value ? "The period's start" : "The first record");

  function changed({ target }) {
    if (target === last && last.value) since.value = until.value = "";
    // An event is looked for however old it is.
    if ([since, until, event].includes(target) && target.value) last.value = "";
    hintAtStart();
    onchange();
  }

  /** Returns what is wrong with the first of the parameters that the form cannot hold. */
  function set(parameters) {
    form.reset();
    last.value = parameters.since || parameters.until || parameters.event ? "" : DEFAULT_PERIOD;
    const problems = Object.entries(parameters).map(([name, value]) => {
      const control = form.elements[name];
      control.value = value;
      return control.value !== value && `The filter “${name}” cannot be “${shortened(value, 64)}”.`;
    });
    hintAtStart();
    return problems.find(Boolean);
  }

  // No period at all has to be said, or the address would get the default one.
  const chosen = () => ({
    last: "",
    ...Object.fromEntries([...new FormData(form)].filter(([, value]) => value !== "")),
  });
  return { element: form, set, chosen };
}
