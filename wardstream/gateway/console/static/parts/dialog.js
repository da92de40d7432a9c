// A modal dialog. The browser traps the focus in it, closes it on Escape, and gives the focus back.

import { button, el } from "../dom.js";

export function openDialog(title, content, signal) {
  const close = () => dialog.close();
  const dialog = el(
    "dialog",
    { "aria-labelledby": "dialog-title", onclose: () => dialog.remove() },
    el("header", el("h2", { id: "dialog-title" }, title), button("Close", close)),
    content,
  );
  // What it shows must not outlast the page or the sign-in.
  signal.addEventListener("abort", close);
  document.body.append(dialog);
  dialog.showModal();
  return close;
}
