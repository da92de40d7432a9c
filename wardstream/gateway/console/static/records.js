// Reading the trail.

import { cutShort, lines } from "./api.js";

const REREAD_MS = 30_000;

/** Fires "erased" when content has been erased, once the page has read its records again. */
export const erasures = new EventTarget();

/** The newest records that match, oldest first, with what closed the answer: `total`, `next` and so on. */
export async function search(filter, newest) {
  const rows = [];
  for await (const line of lines("POST", "/v1/records/search", { ...filter, newest })) {
    if (line.position) return { rows, ...line };
    rows.push({ ...line.row, excerpt: line.excerpt });
  }
  throw cutShort();
}

export async function readAgain({ event_id: event, log_id: log, chain, seq }) {
  const { rows } = await search({ event, cursor: { [`${log}/${chain}`]: seq } }, 1);
  return rows[0];
}

/** Wraps `load` to run only if the trail has changed, or now and then, since old records age out. */
export function whenChanged(load) {
  let last = null;
  return async () => {
    const { position, erased } = await search({}, 0);
    const state = JSON.stringify([position, erased]);
    if (state === last?.state && Date.now() - last.at < REREAD_MS) return;
    await load();
    if (last && erased !== last.erased) erasures.dispatchEvent(new Event("erased"));
    last = { state, erased, at: Date.now() };
  };
}

/** Changes when what a row shows does. */
export const keyOf = (row) => `${row.hash}/${row.erased}`;
