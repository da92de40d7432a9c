// A search of the trail a page at a time, from the newest back, kept fresh.

import { keepFresh } from "../polling.js";
import { whenChanged } from "../records.js";
import { notify } from "./notices.js";
import { Pager } from "./pager.js";

const POLL_MS = 2000;
const REFUSALS = ["invalid_request", "forbidden"];

/** Gives the pager. `read` takes the part of a search that names the page, and `refuse` the service's objection. */
export function recordPages({ read, show, refuse, countsFromOldest }, signal) {
  const pages = new Pager(() => load().catch((failure) => notify(failure.message)), ["Newer", "Older"]);
  let latest = null;

  async function load() {
    const asked = (latest = read(pages.place));
    // The answer for an earlier page may come after a later one's.
    const isWanted = () => asked === latest && !signal.aborted;
    try {
      const page = await asked;
      if (!isWanted()) return;
      pages.show(page.rows.length, page.total, page.next, countsFromOldest);
      show(page);
    } catch (failure) {
      if (!REFUSALS.includes(failure.code)) throw failure;
      if (isWanted()) refuse(failure.message);
    }
  }

  keepFresh(whenChanged(load), POLL_MS, signal);
  return pages.element;
}
