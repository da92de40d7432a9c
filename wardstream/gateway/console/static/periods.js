// The time that a search covers, and the steps of its chart.

import { now } from "./clock.js";

const STEPS = 60;
const LONGEST_STEP_SECONDS = 366 * 86_400;
const TIME = /^(\d{4}-\d\d-\d\d)(?:[T ](\d\d:\d\d(?::\d\d(?:\.\d+)?)?))? ?(?:Z|UTC|([+-]\d\d:\d\d))?$/i;

export const PRESETS = {
  "5m": { label: "Last 5 minutes", seconds: 300 },
  "1h": { label: "Last hour", seconds: 3600 },
  "24h": { label: "Last 24 hours", seconds: 86_400 },
  "7d": { label: "Last 7 days", seconds: 7 * 86_400 },
  "30d": { label: "Last 30 days", seconds: 30 * 86_400 },
};

/** In UTC unless it says, as for `logs`. It stays text, since a Date would drop its microseconds. */
function withZone(text) {
  const [, date, time = "00:00", zone = "Z"] = text.trim().match(TIME) ?? [];
  return `${date}T${time}${zone}`;
}

export function problemWithPeriod({ last, since, until }) {
  const unread = [since, until].find((text) => text && Number.isNaN(Date.parse(withZone(text))));
  if (unread) return `“${unread}” is not a time. Write it as 2026-03-01 or 2026-03-01 14:30.`;
  if (last && (since || until)) return "Give a period, or From and To, but not both.";
  const isBackwards = since && until && Date.parse(withZone(since)) > Date.parse(withZone(until));
  return isBackwards && "To must be later than From.";
}

/** `since` and `until` for the service. Either may be open. */
export function boundsOf({ last, since, until }) {
  if (last) return { since: new Date(now() - PRESETS[last].seconds * 1000).toISOString() };
  return { since: since && withZone(since), until: until && withZone(until) };
}

/** No record is outside these years, and the service refuses a chart of over a thousand. */
export function chartable(time) {
  const [first, last] = ["1970-01-01T00:00Z", "2300-01-01T00:00Z"];
  if (Date.parse(time) < Date.parse(first)) return first;
  return Date.parse(time) > Date.parse(last) ? last : time;
}

/** Steps start at multiples of their length, so the first and the last may be only partly within the bounds. */
export function stepsOver(since, until) {
  const [first, last] = [Date.parse(since), until ? Date.parse(until) : now()];
  const stepMs = 1000 * Math.min(Math.max(Math.round((last - first) / 1000 / STEPS), 1), LONGEST_STEP_SECONDS);
  return { first, last, stepMs };
}
