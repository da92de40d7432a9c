// A host's events, put to the service. Each method answers, whatever goes wrong.
import { execFile } from "node:child_process";
import { Client } from "../../client/typescript/client.ts";
import {
  ActionDenied,
  messageOf,
  NoVerdict,
  Refusal,
  ResultBlocked,
} from "../../client/typescript/errors.ts";
import type { ClassifyRequest, GateRequest, GateVerdict } from "../../client/typescript/schemas.ts";
import { admit, type Call, classifyOrDiscard, screen, waitingFor } from "../../client/typescript/steps.ts";
import { cutLines, jsonOf, type Span } from "../../client/typescript/values.ts";
import { Notes, unscanned } from "./notes.ts";

/** As `hooks install` writes them. */
export interface Settings {
  host: string;
  home: string;
  notes: string;
  url: string;
  tokenFile: string;
  agent: string;
  onFailure: "continue" | "ask" | "block";
  /** The names of the built-in profiles. */
  profiles: string[];
  /** The command that says whether a call is a plain read. */
  readCheck: [string, ...string[]];
}

const OWN_TOKEN = /wst_[\w-]{43}/;
/** Above this, a call that got no answer may have been padded so that it would not. */
const SLOW_SIZE = 32 << 10;
const CAUSED_BY_CONTENT = ["too_large", "invalid_request", "invalid_json", "repeated_key", "internal_error"];

/** A model chooses its call, and a stranger a text, so what these can cause must not count as an outage. */
function isOutage(error: unknown): boolean {
  return error instanceof Refusal ? !CAUSED_BY_CONTENT.includes(error.code) : error instanceof NoVerdict;
}

export class Judge {
  readonly #settings: Settings;
  readonly #tell: (text: string) => void;
  readonly #client: Client;
  readonly #notes: Notes;
  readonly #registered = new Set<string>();

  /** `tell` shows a line to whoever runs the host. */
  constructor(settings: Settings, tell: (text: string) => void) {
    const { home, url, tokenFile, agent } = settings;
    // A URL with no token file is a gateway elsewhere, for which the home has no token.
    const token = url && !tokenFile ? process.env.WARDSTREAM_TOKEN : undefined;
    this.#client = new Client({ home, url, token, tokenFile, agentId: agent || undefined, resend: false });
    this.#settings = settings;
    this.#notes = new Notes(settings.notes);
    this.#tell = (text) => tell(`wardstream: ${text}`);
  }

  /** The name of a tool's built-in profile, if it has one. */
  builtIn(...words: unknown[]): string | undefined {
    const name = [this.#settings.host, ...words].join("__");
    return this.#settings.profiles.includes(name) ? name : undefined;
  }

  /** Why the call must not run, if it must not. The answer comes soon after `signal`, at the latest. */
  async refusalOf(call: GateRequest, signal: AbortSignal): Promise<string | undefined> {
    let held: GateVerdict | undefined;
    const onPrompt = (verdict: GateVerdict) => {
      held = this.#noted(verdict);
      this.#tell(waitingFor(verdict));
    };
    this.#notes.save("last-call", { event: "call" });
    try {
      await this.#prepare(call, signal);
      this.#noted(await admit(this.#client, call, { onPrompt, signal }));
      return undefined;
    } catch (error) {
      if (error instanceof ActionDenied) {
        this.#noted(error.verdict);
        return `wardstream: ${error.message}`;
      }
      if (held) return `wardstream: ${held.explanation} The call was not run (it got no approval in time).`;
      const cause = this.#failed(error);
      if (isOutage(error) && !signal.aborted && (await this.#runsInOutage(call))) return undefined;
      return `wardstream: ${cause} The call was not run. See \`wardstream hooks status --host ${this.#settings.host}\`.`;
    }
  }

  /** For an answer that the owner has seen as it was written. It is too late to hold, but not to warn of a click. */
  async warnOf(session_id: string, text: string): Promise<void> {
    const asker = { channel_type: "owner_dm", approval: "host", exposed: "unless_asker_spoke" } as const;
    try {
      await this.#prepare({ session_id });
      const verdict = await this.#client.gate({
        session_id,
        ...asker,
        action_type: "reply",
        arguments: { text },
      });
      if (this.#noted(verdict).recommendation === "allow") return;
      const cause = verdict.explanation.replace(/^.*?: /, "");
      this.#tell(`Open no link in this answer, and do not pass it on: ${cause}`);
    } catch (error) {
      this.#failed(error);
    }
  }

  /** Why the model must not read a message, if it must not. The owner's own always goes on. */
  async refusalOfMessage(message: ClassifyRequest, signal?: AbortSignal): Promise<string | undefined> {
    const isOwners = message.channel_type === "owner_dm" && !message.source_id;
    this.#notes.save("last-call", { event: "message" });
    try {
      const verdict = this.#noted(await classifyOrDiscard(this.#client, message, signal));
      if (!isOwners) return verdict.decision === "block" ? `wardstream: ${verdict.explanation}` : undefined;
      if (verdict.decision !== "pass") {
        const remedy = `If it is all your own words, run \`wardstream sessions clear ${message.session_id}\`.`;
        this.#tell(`Your message goes on, but did not pass its scan, so the session is marked. ${remedy}`);
      }
      return undefined;
    } catch (error) {
      const cause = this.#failed(error);
      // The owner's words need no mark: unread, they only vouch for nothing.
      return isOwners || this.#showsUnscanned(message, message.text, error)
        ? undefined
        : `wardstream: ${cause}`;
    }
  }

  /**
   * What the model may read of a result's texts: themselves, what a cut leaves of each, or one notice for all.
   * `blank` may overwrite the host's own words, but keeps the length.
   */
  async screen(call: Call, texts: string[], blank = (text: string) => text): Promise<string[] | string> {
    try {
      const cut = (removed: Span[]) => cutLines(texts, removed);
      return await screen(this.#client, call, texts, { text: blank(texts.join("\n")), cut });
    } catch (error) {
      if (error instanceof ResultBlocked) return `[wardstream withheld this result. ${error.message}]`;
      const cause = this.#failed(error);
      const isShown = this.#showsUnscanned(call, texts.join("\n"), error);
      return isShown ? texts : `[wardstream withheld this result. ${cause}]`;
    }
  }

  async #prepare({ session_id, tool }: Call, signal?: AbortSignal): Promise<void> {
    if (this.#notes.has(unscanned(session_id))) {
      await this.#client.reportUnscanned({ session_id }, signal);
      this.#notes.remove(unscanned(session_id));
    }
    if (!tool || this.#settings.profiles.includes(tool) || this.#registered.has(tool)) return;
    // By its name, since a plugin is shown no definition. The service reads the rest from each call.
    await this.#client.registerTools({ tools: [{ name: tool }] }, signal);
    this.#registered.add(tool);
  }

  async #runsInOutage(call: GateRequest): Promise<boolean> {
    const { onFailure, readCheck } = this.#settings;
    const payload = jsonOf(call);
    if (onFailure === "block" || payload.length > SLOW_SIZE) return false;
    // A bot with no voice could not even say that the service is down.
    if (call.action_type === "reply") return !OWN_TOKEN.test(payload);
    if (onFailure === "continue") return true;
    if (call.channel_type !== "owner_dm") return false;
    const [program, ...words] = readCheck;
    return new Promise((resolve) => {
      const check = execFile(program, words, { timeout: 10_000 }, (error, said) =>
        resolve(!error && said.includes('"go on"')),
      );
      check.stdin?.on("error", () => resolve(false)).end(payload);
    });
  }

  /** It is shown only once a note is saved that will mark its session. */
  #showsUnscanned({ session_id }: Call, text: string, error: unknown): boolean {
    const mayShow = this.#settings.onFailure !== "block" && isOutage(error) && !OWN_TOKEN.test(text);
    return mayShow && this.#notes.save(unscanned(session_id));
  }

  #noted<Verdict extends { policy_revision: number }>(verdict: Verdict): Verdict {
    this.#notes.save("last-verdict", { policy_revision: verdict.policy_revision });
    return verdict;
  }

  #failed(error: unknown): string {
    const cause = `There is no verdict (${messageOf(error).slice(0, 500)}).`;
    this.#notes.countFailure(messageOf(error));
    if (this.#settings.onFailure !== "continue") this.#tell(cause);
    return cause;
  }
}
