// How the trail stands: its chains, their checkpoints and the keys that sign them.

import { call } from "../api.js";
import { now } from "../clock.js";
import { button, el, fill } from "../dom.js";
import { openDialog } from "../parts/dialog.js";
import { badge, facts, heading, loading, table, tableRow, tile } from "../parts/layout.js";
import { verification } from "../parts/verification.js";
import { keepFresh } from "../polling.js";
import { counted, fullTime, number, span } from "../words.js";

const POLL_MS = 3000;
const COLUMNS = ["Chain", "Records", "In the archive", "Signed", "Latest checkpoint"];

function archiveState({ records, archived }) {
  if (archived === null) return badge("ClickHouse unreachable", "bad");
  if (archived === records) return badge("Up to date", "good");
  return badge(
    archived < records ? `${number(records - archived)} behind` : `${number(archived - records)} ahead`,
    "warn",
  );
}

function rowOf(chain, signal) {
  const { checkpoint } = chain;
  const advice =
    "Keep this note somewhere else. With it, any later change to the records that it covers can be detected.";
  const show = () =>
    openDialog(
      `Checkpoint of chain ${chain.chain}`,
      el("div.stack", el("p", advice), el("pre", checkpoint.note)),
      signal,
    );
  return tableRow(COLUMNS, [
    chain.chain,
    number(chain.records),
    archiveState(chain),
    counted(checkpoint?.size ?? 0, "record"),
    checkpoint ? button(fullTime(checkpoint.time), show, "link") : el("span.muted", "None yet"),
  ]);
}

function totals(chains) {
  const total = (count) => number(chains.reduce((sum, chain) => sum + count(chain), 0));
  const times = chains.filter((chain) => chain.checkpoint).map((chain) => Date.parse(chain.checkpoint.time));
  return [
    tile(
      "Records",
      total((chain) => chain.records),
    ),
    tile(
      "In the archive",
      chains.some((chain) => chain.archived === null) ? "unknown" : total((chain) => chain.archived),
    ),
    tile(
      "Signed",
      total((chain) => chain.checkpoint?.size ?? 0),
    ),
    tile("Latest checkpoint", times.length ? `${span(now() - Math.max(...times))} ago` : "none yet"),
  ];
}

function identity({ log_id: log, key, keys }) {
  const earlier = keys.filter((one) => one !== key);
  return facts(
    {
      Log: el("code", log),
      "Verifier key": key ? el("code", key) : el("span.muted", "None yet"),
      "Earlier keys": earlier.length > 0 && earlier.map((one) => el("p", el("code", one))),
    },
    "fields",
  );
}

export function trailPage({ signal }) {
  const summary = el("div.card.tiles", loading());
  const chains = el("section.card", { hidden: true });
  const keys = el("section.card", { hidden: true });
  const drawn = new Map();

  // Redrawing what has not changed would undo a selection, and a key is there to be copied.
  function redraw(section, title, data, content) {
    if (drawn.get(section) === JSON.stringify(data) || section.querySelector(":focus-visible")) return;
    drawn.set(section, JSON.stringify(data));
    fill(section, el("header", el("h2", title)), content).hidden = false;
  }

  async function load() {
    const trail = await call("GET", "/v1/trail");
    fill(summary, totals(trail.chains));
    redraw(
      chains,
      "Chains",
      trail.chains,
      table(
        COLUMNS,
        el(
          "tbody",
          trail.chains.map((chain) => rowOf(chain, signal)),
        ),
      ),
    );
    redraw(keys, "Identity", [trail.log_id, trail.keys], el("div.body", identity(trail)));
  }

  keepFresh(load, POLL_MS, signal);
  return [
    heading("Trail", "Every verdict is a record in a hash chain, and signed checkpoints pin the chain down."),
    el("div.stack.roomy", summary, verification(signal), chains, keys),
  ];
}
