// A dialog that asks before a row of a list is edited.

import { button, el } from "../dom.js";
import { openDialog } from "./dialog.js";
import { notify } from "./notices.js";

/** Runs `act` once the button is pressed. The row may then be gone, so the keyboard goes to `focusAfter`. */
export function askToConfirm(title, details, { label, act, focusAfter, signal }) {
  const confirm = async ({ target }) => {
    target.disabled = true;
    try {
      await act();
    } catch (failure) {
      notify(failure.message);
    }
    close();
    if (!signal.aborted) focusAfter.focus({ preventScroll: true });
  };
  const close = openDialog(title, el("div.stack", ...details, el("footer", button(label, confirm, "primary"))), signal);
}
