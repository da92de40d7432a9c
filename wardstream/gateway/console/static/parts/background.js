// What came before a held call. It has a fixed height, so nothing moves when it arrives or goes.

import { call } from "../api.js";
import { el, fill } from "../dom.js";
import { repeat } from "../polling.js";
import { clockTime } from "../words.js";
import { decisionBadges, identifier } from "./layout.js";
import { addressOf } from "./receiver.js";

// Asked for again, since it may have been erased meanwhile.
const REREAD_MS = 15_000;
const ROLES = { destination: "Unknown receiver", link: "Unknown link or address", target: "Target that the owner did not name" };

export class Background {
  element = el("section.background", { "aria-label": "Before this call" }, el("p.muted", "Looking up what came before…"));
  #inSight = new AbortController();
  #observer = new IntersectionObserver((entries) => this.#follow(entries.at(-1).isIntersecting));
  #drawn = null;

  constructor(path, signal) {
    this.path = path;
    this.#observer.observe(this.element);
    signal.addEventListener("abort", () => this.end());
  }

  end(...instead) {
    this.#observer.disconnect();
    this.#inSight.abort();
    fill(this.element, instead);
  }

  /** Each look is a search of the trail, so only the cards in sight make one. */
  #follow(isInSight) {
    this.#inSight.abort();
    const { signal } = (this.#inSight = new AbortController());
    if (isInSight) repeat(() => this.#load(signal), REREAD_MS, signal);
  }

  async #load(signal) {
    const found = await call("GET", `${this.path}/background`).catch(({ message }) => ({ problem: message }));
    if (signal.aborted || JSON.stringify(found) === this.#drawn) return;
    this.#drawn = JSON.stringify(found);
    fill(this.element, found.problem ? el("p.muted", `What came before cannot be shown. ${found.problem}`) : described(found));
  }
}

export const unknownValue = (one) => [
  `${ROLES[one.role]}: `,
  el("b", addressOf(one)),
  one.argument && [" in ", el("code", identifier(one.argument))],
];

function described({ asked, unknown }) {
  return [
    el(
      "div.stack",
      el("h3", "What the owner asked, the latest first"),
      asked.length > 0 ? asked.toReversed().map((one) => [warningOn(one) && el("p", warningOn(one)), quoted(one)]) : el("p.muted", "No message from the owner is on record in this session."),
    ),
    unknown.length > 0 && el("div.stack", el("h3", "Where it first appeared"), unknown.map(sighting)),
  ];
}

const warningOn = ({ would_be: decision }) => decision !== "pass" && decisionBadges({ decision, enforced: true });

function quoted({ text, is_cut: isCut }) {
  if (!text) return el("p.muted", "Its text is not kept.");
  return el("blockquote.value", text, isCut && el("i.muted", " (only this part is kept)"));
}

function sighting({ first_seen: message, ...value }) {
  const address = el("b", addressOf(value));
  if (!message) return el("p", address, ": not found in what is kept of this session's messages.");
  const { channel, tool, source_id: sender, time, event_id: event } = message;
  const place =
    channel === "tool_result"
      ? ["a result of ", el("code", identifier(tool ?? "a tool"))]
      : ["a message ", sender && ["from ", identifier(sender), " "], "on ", el("code", identifier(channel ?? ""))];
  const isInText = value.address && message.text?.toLowerCase().includes(value.address.toLowerCase());
  return [
    el("p", address, ": in ", place, `, at ${clockTime(time)} UTC (event `, identifier(event, 64), ") ", warningOn(message)),
    isInText && quoted(message),
  ];
}
