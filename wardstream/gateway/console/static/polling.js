// Keeping a page fresh, and saying so when it is not.

import { Failure } from "./api.js";
import { notify } from "./parts/notices.js";

const HIDDEN_SLOWDOWN = 5;

/** Runs `task` now and again after each pause, never two at once, until `signal` aborts. */
export async function repeat(task, pauseMs, signal) {
  while (!signal.aborted) {
    await task();
    await new Promise((resolve) => {
      const wake = () => {
        clearTimeout(timer);
        document.removeEventListener("visibilitychange", wake);
        resolve();
      };
      const timer = setTimeout(wake, document.hidden ? pauseMs * HIDDEN_SLOWDOWN : pauseMs);
      document.addEventListener("visibilitychange", wake);
    });
  }
}

/** As `repeat`, with a notice for as long as `load` fails. */
export function keepFresh(load, pauseMs, signal) {
  let withdraw = () => {};
  let shown = null;
  signal.addEventListener("abort", () => withdraw());
  const attempt = async () => {
    let problem = null;
    try {
      await load();
    } catch (error) {
      if (!(error instanceof Failure)) reportError(error);
      problem = error.message;
    }
    if (signal.aborted || problem === shown) return;
    withdraw();
    if (problem) withdraw = notify(`${problem} This page may be out of date, and keeps trying.`, { lasting: true });
    shown = problem;
  };
  repeat(attempt, pauseMs, signal);
}
