// Notices float above the page, so that one that comes or goes never moves a button.

import { el } from "../dom.js";

const SHOWN_MS = 8000;
const notices = document.getElementById("notices");

/** The health check and a page may meet the same fault. */
function hideRepeats() {
  const texts = [...notices.children].map((one) => one.textContent);
  [...notices.children].forEach((one, place) => (one.hidden = texts.indexOf(texts[place]) < place));
}

/** Returns a function that withdraws the notice. */
export function notify(message, { lasting = false } = {}) {
  const notice = el("p.notice", message);
  const withdraw = () => {
    notice.remove();
    hideRepeats();
  };
  notices.append(notice);
  hideRepeats();
  if (!lasting) setTimeout(withdraw, SHOWN_MS);
  return withdraw;
}
