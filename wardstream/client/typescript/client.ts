import { createHash, randomUUID } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import { messageOf, NoVerdict, Refusal } from "./errors.ts";
import { exchange, type Service, Unreachable } from "./http.ts";
import type * as schemas from "./schemas.ts";

const LONGEST_WAIT_SECONDS = 60;
const RENEWAL_MS = 15_000;
const RENEWALS_A_LEASE = 4;
const LEASE_ANSWER_MS = 2000;
const LONGEST_TIMER = 2 ** 31 - 1;
const SCAN_SECONDS_A_MIB = 240;
const AFTER_COUNT = 128;

export interface ClientOptions extends Service {
  agentId?: string;
  /** The seconds to wait for a verdict: by default 30, and more for a long text. */
  timeout?: number;
  /** Whether to keep trying, in that time, a service that cannot be reached. True by default. */
  resend?: boolean;
}

type Event = { event_id?: string | null; agent_id?: string };
type Session = { session_id: string; agent_id?: string };

function canonical(value: unknown): string {
  if (Array.isArray(value)) return `[${value.map(canonical).join(",")}]`;
  if (value === null || typeof value !== "object") return JSON.stringify(value);
  const members = Object.entries(value).sort(([one], [other]) => (one < other ? -1 : 1));
  return `{${members.map(([key, child]) => `${JSON.stringify(key)}:${canonical(child)}`).join(",")}}`;
}

function written(kind: string, event: object): { body: string; digest: string } {
  try {
    const body = JSON.stringify({ ...event, digest_form: "rfc8785" });
    const { event_id: _event, agent_id: _agent, ...rest } = JSON.parse(body);
    const covered = Object.entries({ ...rest, kind }).filter(([, value]) => value !== null);
    return {
      body,
      digest: createHash("sha256")
        .update(canonical(Object.fromEntries(covered)))
        .digest("hex"),
    };
  } catch (error) {
    throw new Refusal("invalid_request", `the request cannot be written as JSON: ${messageOf(error)}`);
  }
}

/** Asks for verdicts. It throws `NoVerdict` or `Refusal`, and never makes up an allow. */
export class Client {
  readonly #options: ClientOptions;
  /** By session, the messages that have no verdict yet, which a call must not overtake. */
  readonly #unanswered = new Map<string, Map<string, Promise<unknown>>>();

  constructor(options: ClientOptions = {}) {
    if (options.timeout !== undefined && !(options.timeout > 0)) {
      throw new RangeError("timeout must be a number of seconds above 0");
    }
    this.#options = options;
  }

  /** Judge a message before the model reads it. */
  async classify(message: schemas.ClassifyRequest, signal?: AbortSignal): Promise<schemas.ClassifyVerdict> {
    const eventId = message.event_id ?? randomUUID();
    const asked = this.#ask<schemas.ClassifyVerdict>("classify", { ...message, event_id: eventId }, signal);
    const key = this.#keyOf(message);
    this.#unanswered.set(key, (this.#unanswered.get(key) ?? new Map()).set(eventId, asked));
    try {
      const verdict = await asked;
      this.discardUnanswered(message, [eventId]);
      return verdict;
    } catch (error) {
      // A sender chooses how long its text is, so padding must not be a way to go unrecorded.
      const isCallersMistake =
        error instanceof Refusal && /invalid_request|required|conflict/.test(error.code);
      if (isCallersMistake) this.discardUnanswered(message, [eventId]);
      throw error;
    }
  }

  /** Judge an action before it is taken. */
  async gate(action: schemas.GateRequest, signal?: AbortSignal): Promise<schemas.GateVerdict> {
    const waiting = this.#unanswered.get(this.#keyOf(action))?.keys() ?? [];
    const after = [...new Set([...(action.after ?? []), ...waiting])];
    if (after.length > AFTER_COUNT) after.splice(AFTER_COUNT - 1, Infinity, "more-messages-than-fit");
    const verdict = await this.#ask<schemas.GateVerdict>("gate", { ...action, after }, signal);
    if (!verdict.findings.some(({ code }) => code === "message_undecided"))
      this.discardUnanswered(action, after);
    return verdict;
  }

  /** Answer a prompt: as an approver if the token has that role, else as the agent relaying its owner. */
  confirm(answer: schemas.ConfirmRequest, signal?: AbortSignal): Promise<schemas.ConfirmVerdict> {
    return this.#ask("confirm", answer, signal);
  }

  /** Have a profile inferred for each tool. */
  registerTools(request: schemas.ToolsRequest, signal?: AbortSignal): Promise<schemas.ToolsVerdict> {
    return this.#ask("tools", request, signal);
  }

  /** Say that the model has read a text that got no verdict, which marks the session. */
  async reportUnscanned(report: Session & { tool?: string }, signal?: AbortSignal): Promise<void> {
    await this.#ask("unscanned", report, signal);
  }

  /** How a prompt stands, after waiting up to `wait` seconds for it to be answered or to expire. */
  async approval(id: string, wait = 0, signal?: AbortSignal): Promise<schemas.ApprovalState> {
    const deadline = performance.now() + wait * 1000;
    let state: schemas.ApprovalState | undefined;
    for (;;) {
      // The first answer comes at once, and tells for how long an outage is worth sitting out.
      const left = state
        ? Math.min(Math.max(deadline - performance.now(), 0) / 1000, LONGEST_WAIT_SECONDS)
        : 0;
      const path = `/v1/approvals/${encodeURIComponent(id)}?wait=${left.toFixed(3)}`;
      try {
        state = (await this.#call(path, undefined, left + this.#seconds(), signal)) as schemas.ApprovalState;
      } catch (error) {
        const isOver = signal?.aborted || !(performance.now() < deadline);
        if (!(error instanceof Unreachable && state) || isOver || Date.now() >= state.expires_at * 1000)
          throw error;
        await sleep(1000);
        continue;
      }
      if (state.approval_id !== id) throw new NoVerdict("the answer is about another approval");
      if (state.status !== "pending" || !(performance.now() < deadline)) return state;
    }
  }

  /** Has a held call's prompt expire within a minute of this process's end. If this fails, it waits out its time. */
  async lease({ agent_id, approval_id, event_id: gate_event_id }: schemas.GateVerdict): Promise<void> {
    const lease = { agent_id, approval_id, gate_event_id };
    let failures = 0;
    const renew = async () => {
      const reply = await this.#ask<{ is_waiting: boolean }>(
        "lease",
        lease,
        AbortSignal.timeout(LEASE_ANSWER_MS),
      ).catch(() => null);
      failures = reply ? 0 : failures + 1;
      if (reply?.is_waiting ?? failures < RENEWALS_A_LEASE) setTimeout(renew, RENEWAL_MS).unref();
    };
    await renew();
  }

  /** Returns once the session's messages that are under way have their verdicts, or have failed. */
  async waitForScans(session: Session): Promise<void> {
    await Promise.allSettled(this.#unanswered.get(this.#keyOf(session))?.values() ?? []);
  }

  /** Say that the model never saw these messages that got no verdict, or any such, so they hold no call. */
  discardUnanswered(session: Session, eventIds?: string[]): void {
    const key = this.#keyOf(session);
    const waiting = this.#unanswered.get(key);
    for (const eventId of eventIds ?? []) waiting?.delete(eventId);
    if (!eventIds || !waiting?.size) this.#unanswered.delete(key);
  }

  #keyOf(session: Session): string {
    return JSON.stringify([session.agent_id ?? this.#options.agentId, session.session_id]);
  }

  #seconds(scanned = 0): number {
    return this.#options.timeout ?? 30 + (SCAN_SECONDS_A_MIB * scanned) / 2 ** 20;
  }

  async #ask<Verdict, Fields extends Event = Event & Record<string, unknown>>(
    kind: string,
    fields: Fields | Event,
    signal?: AbortSignal,
  ): Promise<Verdict> {
    const ids = {
      event_id: fields.event_id ?? randomUUID(),
      agent_id: fields.agent_id ?? this.#options.agentId,
    };
    const { body, digest } = written(kind, { ...fields, ...ids });
    const scanned = kind === "classify" || kind === "tools" ? body.length : 0;
    const verdict = await this.#call(`/v1/${kind}`, body, this.#seconds(scanned), signal);
    const isAgents = verdict.agent_id === (ids.agent_id ?? verdict.agent_id);
    if (verdict.event_id !== ids.event_id || verdict.request_digest !== digest || !isAgents) {
      throw new NoVerdict("the verdict is for another request");
    }
    return verdict;
  }

  /** Sends the same bytes until they are answered or refused, or the time is up. */
  async #call(path: string, body: string | undefined, seconds: number, signal?: AbortSignal) {
    const stop = new AbortController();
    const abort = () => stop.abort();
    const timer = setTimeout(abort, Math.min(seconds * 1000, LONGEST_TIMER));
    signal?.addEventListener("abort", abort);
    try {
      if (signal?.aborted) throw new NoVerdict("the request was given up");
      for (let pause = 50; ; pause = Math.min(2 * pause, 1000)) {
        try {
          return await exchange(this.#options, path, body, stop.signal);
        } catch (error) {
          if (!(error instanceof Unreachable) || this.#options.resend === false) throw error;
          await sleep(pause, undefined, { signal: stop.signal }).catch(() => Promise.reject(error));
        }
      }
    } finally {
      clearTimeout(timer);
      signal?.removeEventListener("abort", abort);
    }
  }
}
