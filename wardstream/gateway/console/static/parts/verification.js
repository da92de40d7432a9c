// Running `verify`. Only the service's closing line counts as a result.

import { cutShort, lines } from "../api.js";
import { now } from "../clock.js";
import { button, el, fill } from "../dom.js";
import { counted, fullTime } from "../words.js";
import { eventLink } from "./layout.js";

const outcome = (tone, title, ...details) => el(`div.outcome.${tone}`, el("b", title), el("p", details));

function intact({ records, chains, checkpoints, erased }) {
  return outcome(
    "good",
    "The trail is intact",
    `Checked ${counted(records, "record")} in ${counted(chains, "chain")} and ${counted(checkpoints ?? 0, "checkpoint")} at ${fullTime(now())}.`,
    erased > 0 && ` Content was erased from ${counted(erased, "record")}.`,
  );
}

function notIntact({ message, event_id: event }) {
  return outcome("bad", "The trail is broken", message, event && [" ", eventLink(event, "Open the record")]);
}

/** `onresult` gets what a check here found wrong, or null. `showBroken` takes the same of anyone's last check. */
export function verification(onresult, signal) {
  const purpose = el("p.muted", "Derives every hash, link and column again, and names the first record that differs.");
  const result = el("div.body", { role: "status" }, purpose);
  let shown = null;
  const start = button("Verify now", run, "primary");

  async function verdict() {
    for await (const { progress, verified, broken } of lines("GET", "/v1/verify", undefined, signal)) {
      if (verified || broken) {
        shown = broken?.message ?? null;
        onresult(broken ?? null);
        return broken ? notIntact(broken) : intact(verified);
      }
      if (!progress) continue;
      const bar = el("progress", {
        "aria-label": "Progress",
        max: progress.total,
        value: progress.total && progress.records,
      });
      fill(result, el("p.muted", `Checked ${counted(progress.records, "record")}…`), bar);
    }
    throw cutShort();
  }

  async function run() {
    // Not `disabled`, which would drop the keyboard's place.
    if (start.ariaDisabled) return;
    start.ariaDisabled = "true";
    shown = null;
    fill(result, el("p.muted", "Starting…"));
    fill(result, await verdict().catch((failure) => outcome("warn", "The check did not finish", failure.message)));
    start.ariaDisabled = null;
  }

  function showBroken(broken) {
    if (start.ariaDisabled || shown === (broken?.message ?? null)) return;
    shown = broken?.message ?? null;
    fill(result, broken ? notIntact(broken) : purpose);
  }

  const element = el("section.card", el("header", el("h2", "Verification"), el("span.aside", start)), result);
  return { element, showBroken };
}
