// What the hosts' calls have in common.
import { resolve } from "node:path";
import { withHome } from "../../client/typescript/http.ts";

export type Arguments = Record<string, unknown>;

const PATCHED = /\*\*\* (?:Add File|Update File|Delete File|Move to):([^\n]*)/g;

/** With the files that a patch names, as an argument that a profile can point at. */
export function withPatchedFiles(
  given: Arguments,
  patch: unknown,
  asPath = (path: string) => path,
): Arguments {
  const named = [...String(patch).matchAll(PATCHED)];
  return { ...given, files: named.map(([, path = ""]) => asPath(path.trim())) };
}

/** Where a call's relative paths start. */
export function cwdOf(given: Arguments, folder: string | undefined): string | undefined {
  const { workdir } = given;
  return typeof workdir === "string" && workdir ? resolve(folder ?? "/", withHome(workdir)) : folder;
}

/** A map that forgets its oldest entries, since a host may run for months. */
export class Recent<Value> extends Map<string | undefined, Value> {
  override set(key: string | undefined, value: Value): this {
    if (key === undefined) return this;
    this.delete(key);
    if (this.size >= 10_000) this.delete(this.keys().next().value);
    return super.set(key, value);
  }
}
