// A call's arguments, each by itself, so that a long one cannot push the receiver out of sight.

import { button, el, fill } from "../dom.js";
import { pretty } from "../json.js";
import { hasHidden, head, mixedPassage } from "../text.js";
import { counted } from "../words.js";

const CHARACTERS_SHOWN = 800;
const LINES_SHOWN = 12;
const ARGUMENTS_SHOWN = 30;

export const hasFolds = (element) => element.querySelector("button.unfold") !== null;

/** A button that puts `whole()` in place of what `holder` shows. */
function unfolder(label, holder, whole) {
  const unfold = () => {
    fill(holder, whole());
    holder.tabIndex = -1;
    holder.focus({ preventScroll: true });
    holder.dispatchEvent(new Event("unfolded", { bubbles: true }));
  };
  return button(label, unfold, "unfold");
}

export function longText(text) {
  const holder = el("div.value");
  const start = head(text, CHARACTERS_SHOWN).split("\n", LINES_SHOWN).join("\n");
  if (start === text) return fill(holder, text);
  return fill(
    holder,
    start,
    unfolder(`Show all ${counted(text.length, "character")}`, holder, () => text),
  );
}

function argument([name, value]) {
  const isText = typeof value === "string" && value.trim() !== "";
  return el(
    "div",
    el("dt", longText(name)),
    el(isText ? "dd" : "dd.literal", longText(isText ? value : pretty(value))),
  );
}

export function argumentList(values) {
  const entries = Object.entries(values);
  const list = el("dl.arguments");
  const rest = unfolder(`Show all ${counted(entries.length, "argument")}`, list, () => entries.map(argument));
  return fill(list, entries.slice(0, ARGUMENTS_SHOWN).map(argument), entries.length > ARGUMENTS_SHOWN && rest);
}

/** What `find` first gives for a name or a text, at any depth. */
function firstFound(value, find) {
  if (typeof value === "string") return find(value);
  for (const [name, inner] of Object.entries(value ?? {})) {
    const found = find(name) || firstFound(inner, find);
    if (found) return found;
  }
  return false;
}

export const hasMask = (value) => firstFound(value, (text) => text.includes("\u2022\u2022"));

/** Warnings about text in `value` that is not what it seems. */
export function disguiseWarnings(value) {
  const mixed = firstFound(value, mixedPassage);
  return [
    firstFound(value, hasHidden) &&
      el("p.caution", "This call has invisible or direction-changing characters, shown by their codes."),
    mixed &&
      el("p.caution", el("code", mixed), " mixes Latin letters with Cyrillic or Greek ones, which can look alike."),
  ];
}

/** The service writes for a terminal, and puts names and commands in backticks. */
export function explanation(sentence) {
  return el(
    "p",
    sentence.split(/`([^`]+)`/).map((part, index) => (index % 2 ? el("code", part) : part)),
  );
}

export function findingList(findings) {
  const item = ({ code, argument: name, rule_id: rule }) =>
    el("li", el("code", code), name && [" in ", el("code", name)], rule && [", rule ", el("code", rule)]);
  return findings?.length > 0 && el("ul.findings", findings.map(item));
}
