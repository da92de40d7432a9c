// The address after `#` names the page and its filters, so that a view can be bookmarked.

import { spelt } from "./text.js";

export function linkTo(page, parameters = {}) {
  const query = new URLSearchParams(Object.entries(parameters).map(([name, value]) => [name, spelt(value)]));
  return `#/${page}${String(query) && `?${query}`}`;
}

/** A bound token must name its agent exactly, and an address spells a lone surrogate out. */
export const exactAgent = ({ agent_id: own }, agent) => (own && spelt(own) === agent ? own : agent);

export function currentPlace() {
  const [, name, query] = location.hash.match(/^#\/(\w+)\??(.*)$/) ?? [];
  const given = new URLSearchParams(query);
  return { name, parameters: Object.fromEntries(given), filters: [...given.keys()] };
}
