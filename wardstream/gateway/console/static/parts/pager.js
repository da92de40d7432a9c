// Stepping through a list that the service gives a page at a time.

import { button, el, fill } from "../dom.js";
import { number } from "../words.js";

export class Pager {
  /** For each page before this one: the cursor that leads on from it, and how many rows it had. */
  #passed = [];
  #ahead = null;
  #range = el("span.muted", { role: "status" });
  #previous;
  #next;

  constructor(load, [back, on] = ["Previous", "Next"]) {
    this.load = load;
    this.#previous = button(back, () => this.#turn(() => this.#passed.pop()));
    this.#next = button(on, () => this.#turn(() => this.#passed.push(this.#ahead)));
    this.element = el("div.pager", { hidden: true }, this.#range, this.#previous, this.#next);
  }

  /** The query's part that names the page. */
  get place() {
    return this.#passed.length ? { cursor: this.#passed.at(-1).cursor } : {};
  }

  restart() {
    this.#turn(() => (this.#passed = []));
  }

  show(rows, total, next, countsFromEnd = false) {
    const before = this.#passed.reduce((sum, page) => sum + page.rows, 0);
    const skipped = countsFromEnd ? Math.max(total - before - rows, 0) : before;
    const words = rows ? `${number(skipped + 1)} to ${number(skipped + rows)} of ${number(total)}` : "";
    if (this.#range.textContent !== words) fill(this.#range, words);
    this.#ahead = next && { cursor: next, rows };
    this.#previous.disabled = !before;
    this.#next.disabled = !next;
    this.element.hidden = !before && !next;
  }

  #turn(move) {
    move();
    this.#next.disabled = true;
    this.load();
  }
}
