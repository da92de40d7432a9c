// What a plugin leaves in the home: for `hooks status`, as hook/notes.py reads it, and for its own next start.
import { createHash } from "node:crypto";
import { appendFileSync, existsSync, mkdirSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";

export class Notes {
  readonly #folder: string;

  constructor(folder: string) {
    this.#folder = folder;
  }

  /** Whether it worked. A note is replaced whole, since several of a host's processes may be running. */
  save(name: string, fields: object = {}): boolean {
    return this.#attempt(() => {
      const temporary = join(this.#folder, `.${process.pid}`);
      const text = JSON.stringify({ at: Date.now() / 1000, ...fields });
      // Only a note that stands for a mark is worth the wait for the disk.
      writeFileSync(temporary, text, { mode: 0o600, flush: name.startsWith("unscanned") });
      renameSync(temporary, join(this.#folder, name));
    });
  }

  has(name: string): boolean {
    return existsSync(join(this.#folder, name));
  }

  remove(name: string): void {
    this.#attempt(() => rmSync(join(this.#folder, name), { force: true }));
  }

  countFailure(cause: string): void {
    this.#attempt(() => appendFileSync(join(this.#folder, "failures"), ".", { mode: 0o600 }));
    this.save("last-error", { cause: cause.slice(0, 500) });
  }

  #attempt(change: () => void): boolean {
    try {
      mkdirSync(this.#folder, { recursive: true, mode: 0o700 });
      change();
      return true;
    } catch {
      return false;
    }
  }
}

/** The name of the note that a session has read something that the service has not heard of. */
export function unscanned(sessionId: string): string {
  return `unscanned-${createHash("sha256").update(sessionId).digest("hex").slice(0, 32)}`;
}
