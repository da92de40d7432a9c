// Reading the trail.

import { cutShort, lines } from "./api.js";

const REREAD_MS = 30_000;

/** The newest records that match, oldest first, and where the trail ended. */
export async function search(filter, newest) {
  const rows = [];
  for await (const line of lines("POST", "/v1/records/search", { ...filter, newest })) {
    if (line.position) return { rows, position: JSON.stringify(line.position) };
    rows.push(line.row);
  }
  throw cutShort();
}

/** Wraps `load` to run only if the trail has grown, or now and then, since old records age out or are erased. */
export function whenGrown(load) {
  let last = { position: null, at: 0 };
  return async () => {
    const { position } = await search({}, 0);
    if (position === last.position && Date.now() - last.at < REREAD_MS) return;
    await load();
    last = { position, at: Date.now() };
  };
}

/** Changes when what a row shows does. */
export const keyOf = (row) => `${row.hash}/${row.erased}`;
