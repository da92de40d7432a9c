// Values as the service is shown them, and what a verdict's `removed` does to them.
import { isDeepStrictEqual } from "node:util";
import { messageOf, Refusal } from "./errors.ts";

/** The service scans what is left with this very notice in it. */
export const NOTICE = "(wardstream removed a suspected prompt injection here)";
const JSON_STRING = /"[^"\\]*(?:\\.[^"\\]*)*"/gs;

/** Start and end, in UTF-16 units. */
export type Span = readonly [number, number];

/** `JSON.stringify` would pass over some of what a tool or a model can read, in silence. */
function readable(this: Record<string, unknown>, key: string, value: unknown): unknown {
  const original = this[key];
  if (original instanceof Uint8Array || original instanceof ArrayBuffer)
    return new TextDecoder().decode(original);
  if (typeof value === "bigint") return value.toString();
  if (typeof value !== "object" || value === null || Array.isArray(value)) return value;
  if (value instanceof Error) return { ...value, error: `${value.name}: ${value.message}` };
  if (value instanceof Set || value instanceof Map) return [...value];
  const isLazy = Symbol.iterator in value || Symbol.asyncIterator in value;
  if (isLazy || value instanceof Promise || value instanceof Response || value instanceof Blob) {
    throw new TypeError("it holds a stream, an iterator or a promise, which must be read first");
  }
  return value;
}

export function jsonOf(value: unknown): string {
  try {
    return JSON.stringify(value, readable) ?? "null";
  } catch (error) {
    // The rest of a message about a cycle names the value's own keys.
    throw new Refusal("invalid_request", `it cannot be written as JSON: ${messageOf(error).split("\n")[0]}`);
  }
}

export function textOf(value: unknown): string {
  return typeof value === "string" ? value : jsonOf(value);
}

/** In order, and with none overlapping. */
export function merged(spans: Span[]): Span[] {
  const joined: [number, number][] = [];
  for (const [start, end] of spans.toSorted((one, other) => one[0] - other[0])) {
    const last = joined.at(-1);
    if (last && start <= last[1]) last[1] = Math.max(last[1], end);
    else if (end > start) joined.push([start, end]);
  }
  return joined;
}

/** For a text that stands at `offset` in the one that was scanned. */
function remainder(text: string, removed: Span[], offset = 0): string {
  let [left, done] = ["", 0];
  for (const [start, end] of removed) {
    if (Math.max(start, offset) >= Math.min(end, offset + text.length)) continue;
    left += text.slice(done, Math.max(start - offset, 0)) + NOTICE;
    done = end - offset;
  }
  return left + text.slice(done);
}

/** For strings that were scanned with a line end between each and the next. */
export function cutLines(lines: string[], removed: Span[]): string[] {
  let offset = 0;
  return lines.map((line) => {
    const left = remainder(line, removed, offset);
    offset += line.length + 1;
    return left;
  });
}

/** A copy of the value without those passages of `text`, its JSON. It throws if that cannot be. */
export function cutValue<Value>(value: Value, text: string, removed: Span[]): Value {
  if (typeof value === "string") return remainder(text, removed) as Value;
  const left = text.replace(
    JSON_STRING,
    (string, at) => `"${remainder(string.slice(1, -1), removed, at + 1)}"`,
  );
  const isPlain = isDeepStrictEqual(withoutUndefined(value), JSON.parse(text));
  if (left === text || !isPlain) throw new TypeError("it cannot be cut");
  return JSON.parse(left);
}

/** Less the fields that are undefined, which JSON leaves out too. Instances of classes stay as they are. */
function withoutUndefined(value: unknown): unknown {
  if (Array.isArray(value)) return value.map(withoutUndefined);
  if (!value || Object.getPrototypeOf(value) !== Object.prototype) return value;
  const defined = Object.entries(value).filter(([, child]) => child !== undefined);
  return Object.fromEntries(defined.map(([key, child]) => [key, withoutUndefined(child)]));
}
