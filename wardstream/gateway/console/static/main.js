// Chooses between the sign-in form and the console proper.

import { CSRF_KEY, events, signedIn, signOut } from "./api.js";
import { button, el, fill } from "./dom.js";
import { signInPage } from "./pages/sign-in.js";
import { emptyState } from "./parts/layout.js";
import { hasReturned, signInOnReturn } from "./provider.js";
import { shell } from "./shell.js";

const app = document.getElementById("app");
let showing = new AbortController();

function show(build) {
  showing.abort();
  showing = new AbortController();
  fill(app, build(showing.signal));
  app.querySelector("[autofocus]")?.focus();
}

function askForToken(reason) {
  document.title = "Sign in · wardstream";
  show(() => signInPage(reason, enter));
}

function enter(holder) {
  const leave = () => signOut().then(() => askForToken());
  show((signal) => shell(holder, leave, signal));
}

async function start() {
  try {
    const holder = await signedIn();
    if (holder) enter(holder);
    else askForToken();
  } catch (failure) {
    if (failure.code === "unauthorized") return;
    show(() =>
      el("main.entrance", emptyState("The console cannot start", failure.message, button("Try again", start))),
    );
  }
}

events.addEventListener("signed-out", ({ detail }) => askForToken(`${detail.message} Sign in again.`));
// Tabs share one sign-in.
addEventListener("storage", ({ key }) => key === CSRF_KEY && start());
if (hasReturned()) signInOnReturn().then(enter, (failure) => askForToken(failure.message));
else start();
