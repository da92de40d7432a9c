// Requests to the service. The token is sent once, to sign in, and is never stored.

import { setClock } from "./clock.js";
import { parse } from "./json.js";

export const CSRF_KEY = "wardstream-csrf";
const PERSON_KEY = "wardstream-person";
const PATIENCE_MS = 40_000;

/** Fires "signed-out" when the service no longer accepts the sign-in. */
export const events = new EventTarget();

export class Failure extends Error {
  constructor({ code, message }) {
    super(`${message[0].toUpperCase()}${message.slice(1)}${/[.?]$/.test(message) ? "" : "."}`);
    this.code = code;
  }
}

const unreachable = () => new Failure({ code: "unreachable", message: "the service cannot be reached" });
const silent = () => new Failure({ code: "silent", message: "the service does not answer" });

async function send(method, path, body, signal) {
  const csrf = localStorage.getItem(CSRF_KEY);
  const headers = { "X-Wardstream-CSRF": csrf ?? "none", "Content-Type": "application/json" };
  const options = { method, headers, signal, body: body && JSON.stringify(body), cache: "no-store" };
  const response = await fetch(path, options).catch(({ name }) =>
    Promise.reject(name === "TimeoutError" ? silent() : unreachable()),
  );
  setClock(response.headers.get("Date"));
  if (response.ok) return response;
  // A proxy's error page is not ours to parse.
  const { error } = await response.json().catch(() => ({}));
  const failure = error?.message ? new Failure(error) : unreachable();
  // A late answer to an earlier sign-in must not end the present one.
  if (response.status === 401 && csrf && csrf === localStorage.getItem(CSRF_KEY)) {
    forget();
    events.dispatchEvent(new CustomEvent("signed-out", { detail: failure }));
  }
  throw failure;
}

export async function call(method, path, body, patienceMs = PATIENCE_MS) {
  const response = await send(method, path, body, AbortSignal.timeout(patienceMs));
  return parse(await response.text().catch(() => Promise.reject(unreachable())));
}

/** Each line of a streamed answer, as it comes. */
export async function* lines(method, path, body, signal = AbortSignal.timeout(PATIENCE_MS)) {
  const response = await send(method, path, body, signal);
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  let rest = "";
  while (true) {
    const { value, done } = await reader.read().catch(() => Promise.reject(unreachable()));
    if (done) return;
    const whole = (rest + value).split("\n");
    rest = whole.pop();
    for (const line of whole.map(parse)) {
      if (line.error) throw new Failure(line.error);
      yield line;
    }
  }
}

export const cutShort = () => new Failure({ code: "unavailable", message: "the answer was cut short" });

/** The service keeps no person's name outside the trail, so the page does. */
export async function signIn(path, proof) {
  const { csrf, person = "", ...holder } = await call("POST", path, proof);
  localStorage.setItem(PERSON_KEY, person);
  localStorage.setItem(CSRF_KEY, csrf);
  return named(holder);
}

const named = (holder) => ({ ...holder, person: localStorage.getItem(PERSON_KEY) });

export const signedIn = async () => (localStorage.getItem(CSRF_KEY) ? named(await call("GET", "/console/sign-in")) : null);

function forget() {
  localStorage.removeItem(PERSON_KEY);
  localStorage.removeItem(CSRF_KEY);
}

export async function signOut() {
  // Without this half the cookie is useless, so signing out works even while the service is down.
  await call("DELETE", "/console/sign-in").catch(() => {});
  forget();
}

/** An answer that is sent twice under one id counts once. */
export function newEventId() {
  return Array.from(crypto.getRandomValues(new Uint8Array(16)), (byte) => byte.toString(16).padStart(2, "0")).join("");
}
