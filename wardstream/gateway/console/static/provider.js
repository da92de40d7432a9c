// Signing in at the company's provider. The attempt stays in this tab, so any gateway can finish it and no other tab can.

import { call, Failure, signIn } from "./api.js";

const ATTEMPT_KEY = "wardstream-attempt";

export const isOffered = () => call("GET", "/console/oidc").then(({ offered }) => offered, () => false);

export async function leaveForProvider() {
  const { url, attempt } = await call("POST", "/console/oidc/start");
  sessionStorage.setItem(ATTEMPT_KEY, JSON.stringify({ attempt, place: location.hash }));
  location.assign(url);
}

export const hasReturned = () => ["code", "error"].some((name) => new URLSearchParams(location.search).has(name));

export async function signInOnReturn() {
  const { state = "", code, error } = Object.fromEntries(new URLSearchParams(location.search));
  const { attempt, place = "" } = JSON.parse(sessionStorage.getItem(ATTEMPT_KEY)) ?? {};
  sessionStorage.removeItem(ATTEMPT_KEY);
  history.replaceState(null, "", location.pathname + place);
  if (!attempt) throw new Failure({ code: "forbidden", message: "this sign-in was not begun in this tab" });
  // Anyone can write an address, so only a short code from it is shown.
  const cause = /^\w{1,40}$/.test(error ?? "") ? ` (${error})` : "";
  if (!code) throw new Failure({ code: "forbidden", message: `the provider did not sign you in${cause}` });
  return signIn("/console/oidc/finish", { attempt, state, code });
}
