// Notices float above the page, so that one that comes or goes never moves a button.

import { el } from "../dom.js";

const SHOWN_MS = 8000;

/** Returns a function that withdraws the notice. */
export function notify(message, { lasting = false } = {}) {
  const notice = el("p.notice", message);
  document.getElementById("notices").append(notice);
  const withdraw = () => notice.remove();
  if (!lasting) setTimeout(withdraw, SHOWN_MS);
  return withdraw;
}
