// A host tells its model what to do, which reads like an injection. Its own words are blanked before a scan.
import { createHash } from "node:crypto";

/** Its first words, its length, and the first half of its SHA-256. Only the whole of it matches. */
export type Passage = readonly [opening: string, length: number, digest: string];

/** A text can repeat an opening without end. Past this many, the rest is scanned as it is. */
const TRIES = 512;
// In JSON, or in JSON inside JSON, line ends and quotes are escaped.
const ESCAPE = /\\{1,7}([n"])/g;

/** At the same length, so that a verdict's offsets hold. */
export function blank(found: string): string {
  return " ".repeat(found.length);
}

export function without(passages: readonly Passage[], text: string): string {
  return passages.reduce(withoutPassage, text);
}

function withoutPassage(text: string, [opening, length, digest]: Passage): string {
  const candidate = new RegExp(`(?:${ESCAPE.source}|[^]){0,${length}}`, "y");
  let [left, done, at] = ["", 0, text.indexOf(opening)];
  for (let tries = 0; at >= 0 && tries < TRIES; tries++) {
    candidate.lastIndex = at;
    const found = candidate.exec(text)?.[0] ?? "";
    const plain = found.replace(ESCAPE, (_, sign) => (sign === "n" ? "\n" : sign));
    if (createHash("sha256").update(plain).digest("hex").slice(0, 32) === digest) {
      left += text.slice(done, at) + blank(found);
      done = at + found.length;
    }
    at = text.indexOf(opening, Math.max(at + 1, done));
  }
  return left + text.slice(done);
}
