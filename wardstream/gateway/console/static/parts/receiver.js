// A receiver, and how far trust in it reaches.

import { el } from "../dom.js";
import { identifier } from "./layout.js";

export const addressOf = ({ address }) => (address === null ? el("i", "an address that is not kept") : identifier(address));

export function coverageOf({ covers, argument }) {
  if (covers === "mention") return ["only as a mention", argument && [" in ", el("code", identifier(argument))]];
  return { address: "this address only", site: "every page of this site", page: "this page only" }[covers];
}

export const actionOf = ({ action_type: type, tool }) => [
  el("code", identifier(type)),
  tool !== null && tool !== type && [" through ", el("code", identifier(tool))],
];
