// How a prompt ended, and who ended it.

import { call } from "../api.js";
import { el } from "../dom.js";
import { clockTime } from "../words.js";
import { identifier } from "./layout.js";

const ENDINGS = {
  approved: "Approved",
  trusted: "Approved and trusted",
  learned: "Approved with a rule for such calls",
  denied: "Denied",
  blocked: "Blocked by now, so denied in spite of an approval",
  expired: "Expired, so denied",
  withdrawn: "Expired, as the agent stopped waiting",
  gone: "No longer waiting",
};
const BY_ANSWER = { trust_receiver: "trusted", always_allow: "learned", always_allow_global: "learned", withdraw: "withdrawn" };

export const pathOf = (id) => `/v1/approvals/${encodeURIComponent(id)}`;

/** A prompt that the service has forgotten, or that is not for this token, is `gone`. */
export function stateOf(id) {
  return call("GET", pathOf(id)).catch((failure) => {
    if (failure.code !== "not_found") throw failure;
    return { status: "gone" };
  });
}

export function endingOf({ status, answer }) {
  return status === "denied" && answer && answer !== "deny" ? "blocked" : (BY_ANSWER[answer] ?? status);
}

export function toldEnding(state) {
  const { status, answered_by: name, answered_at: time, is_relayed: isRelayed } = state;
  const who = isRelayed ? ", as relayed by the agent," : name && [" by ", identifier(name, 64)];
  return [ENDINGS[endingOf(state)], status !== "expired" && time && [who, ` at ${clockTime(time * 1000)} UTC`]];
}

export const reasonOf = ({ reason }) => reason && el("div.stack", el("h3", "The reason given"), el("blockquote.value", reason));
