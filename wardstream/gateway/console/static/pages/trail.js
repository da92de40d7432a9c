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
const COLUMNS_WHEN_BROKEN = ["Chain", "State", "Latest checkpoint"];

function archiveState({ records, archived }) {
  if (archived === null) return badge("ClickHouse unreachable", "bad");
  if (archived === records) return badge("Up to date", "good");
  return badge(
    archived < records ? `${number(records - archived)} behind` : `${number(archived - records)} ahead`,
    "warn",
  );
}

function checkpointOf({ chain, checkpoint }, signal) {
  const advice =
    "Keep this note somewhere else. With it, any later change to the records that it covers can be detected.";
  const show = () =>
    openDialog(
      `Checkpoint of chain ${chain}`,
      el("div.stack", el("p", advice), el("pre", checkpoint.note)),
      signal,
    );
  return checkpoint ? button(fullTime(checkpoint.time), show, "link") : el("span.muted", "None yet");
}

/** Counts say nothing of a broken trail, and would only reassure. */
function stateOf(chain, { log_id: log, broken }) {
  if (!broken) return [number(chain.records), archiveState(chain), counted(chain.checkpoint?.size ?? 0, "record")];
  const isHere = broken.log_id === log && broken.chain === chain.chain;
  return [isHere ? badge(`Broken at record ${broken.seq}`, "bad") : badge("Not verified", "warn")];
}

function chainTable(trail, signal) {
  const columns = trail.broken ? COLUMNS_WHEN_BROKEN : COLUMNS;
  const rowOf = (chain) => tableRow(columns, [chain.chain, ...stateOf(chain, trail), checkpointOf(chain, signal)]);
  return table(columns, el("tbody", trail.chains.map(rowOf)));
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
  const check = verification(showResult, signal);
  const drawn = new Map();
  let latest = null;
  let results = 0;

  // Redrawing what has not changed would undo a selection, and a key is there to be copied.
  function redraw(section, title, data, content) {
    if (drawn.get(section) === JSON.stringify(data) || section.querySelector(":focus-visible")) return;
    drawn.set(section, JSON.stringify(data));
    fill(section, el("header", el("h2", title)), content).hidden = false;
  }

  function draw(trail) {
    latest = trail;
    check.showBroken(trail.broken);
    fill(summary, totals(trail.chains)).hidden = trail.broken !== null;
    redraw(chains, "Chains", [trail.chains, trail.broken], chainTable(trail, signal));
    redraw(keys, "Identity", [trail.log_id, trail.keys], el("div.body", identity(trail)));
  }

  function showResult(broken) {
    results += 1;
    if (latest) draw({ ...latest, broken });
  }

  async function load() {
    const before = results;
    const trail = await call("GET", "/v1/trail");
    // An answer from before a result must not take it back.
    if (results === before) draw(trail);
  }

  keepFresh(load, POLL_MS, signal);
  return [
    heading("Trail", "Every verdict is a record in a hash chain, and signed checkpoints pin the chain down."),
    el("div.stack.roomy", summary, check.element, chains, keys),
  ];
}
