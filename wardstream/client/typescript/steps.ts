// The steps round one tool call, which `guard` and the hosts' plugins share.
import { randomUUID } from "node:crypto";
import type { Client } from "./client.ts";
import { ActionDenied, NoVerdict, Refusal, ResultBlocked } from "./errors.ts";
import type { ApprovalState, ClassifyRequest, ClassifyVerdict, GateRequest, GateVerdict } from "./schemas.ts";
import { cutValue, jsonOf, merged, type Span, textOf } from "./values.ts";

const TEXT_SIZE = 1 << 20;
const RESULT_SIZE = 16 << 20;
/** In UTF-16 units, each three bytes at most. A passage across the end of a part is whole in the next. */
const PART_LENGTH = 340_000;
const OVERLAP = 8 << 10;
const WITHDRAWING_MS = 2000;

export interface Waiting {
  /** The most seconds to wait for an approval. By default, until the prompt expires. */
  wait?: number;
  /** Hears of a held call before the wait. By default a line goes to the console. */
  onPrompt?: (verdict: GateVerdict) => unknown;
  signal?: AbortSignal;
}

type Part = { heading: string; start: number; body: string };
export type Call = Pick<GateRequest, "session_id" | "agent_id" | "tool" | "call_id">;

export function waitingFor(verdict: GateVerdict): string {
  return `${verdict.explanation} Waiting for \`wardstream approvals approve ${verdict.approval_id}\`.`;
}

/** Of several tries that wait on one prompt, only the latest may run. */
function isSuperseded(verdict: GateVerdict, { status, gate_event_id }: ApprovalState): boolean {
  return ["pending", "approved"].includes(status) && (gate_event_id ?? verdict.event_id) !== verdict.event_id;
}

/** How the prompt then stands, since an answer may have come first. */
async function withdraw(client: Client, verdict: GateVerdict, id: string): Promise<ApprovalState> {
  const signal = AbortSignal.timeout(WITHDRAWING_MS);
  const state = await client.approval(id, 0, signal);
  if (state.status !== "pending" || isSuperseded(verdict, state)) return state;
  const { agent_id, session_id } = state;
  const answer = { decision: "withdraw", approval_id: id, agent_id, session_id };
  await client.confirm(answer, signal).catch(() => {});
  return client.approval(id, 0, signal);
}

/** Returns only if the tool may run. A call that `isExpectedBack`, or has no wait, leaves its prompt for another try. */
export async function admit(
  client: Client,
  call: GateRequest,
  waiting: Waiting & { isExpectedBack?: boolean },
): Promise<GateVerdict> {
  const { wait = Infinity, onPrompt = (held) => console.warn(waitingFor(held)), signal } = waiting;
  const judged = jsonOf(call.arguments);
  // Tools that run side by side would otherwise hold each other for a result that is still being scanned.
  await client.waitForScans(call);
  const exposed = call.exposed || "unless_asker_spoke";
  const verdict = await client.gate({ ...call, arguments: JSON.parse(judged), exposed }, signal);
  if (verdict.recommendation !== "allow") {
    const id = verdict.approval_id;
    if (!id) throw new ActionDenied(verdict, "blocked");
    // If this fails, the prompt expires in its time.
    const giveUp = () =>
      wait > 0 && !waiting.isExpectedBack ? withdraw(client, verdict, id).catch(() => null) : null;
    if (!waiting.isExpectedBack) await client.lease(verdict);
    await onPrompt(verdict);
    let state = await client.approval(id, wait, signal).catch(async (error) => {
      if (signal?.aborted) await giveUp();
      throw error;
    });
    if (state.status === "pending") state = (await giveUp()) ?? state;
    if (isSuperseded(verdict, state)) throw new ActionDenied(verdict, "superseded");
    if (state.status !== "approved") throw new ActionDenied(verdict, state.status, state.reason);
  }
  if (jsonOf(call.arguments) !== judged) {
    throw new Refusal("invalid_request", "the arguments changed while the call was being judged");
  }
  return verdict;
}

/** For a text that the model does not get to read without a verdict, so that a failure holds no later call. */
export async function classifyOrDiscard(client: Client, message: ClassifyRequest, signal?: AbortSignal) {
  const eventId = randomUUID();
  try {
    const verdict = await client.classify({ ...message, event_id: eventId }, signal);
    if (!["pass", "flag", "block"].includes(verdict.decision))
      throw new NoVerdict("the answer has no decision");
    return verdict;
  } finally {
    client.discardUnanswered(message, [eventId]);
  }
}

/** Under its heading a part is neither JSON nor YAML, so nothing in it can pass for a field that vouches. */
function* partsOf(text: string): Generator<Part> {
  const size = Buffer.byteLength(text);
  if (size > RESULT_SIZE) throw new Refusal("too_large", `it has over ${RESULT_SIZE >> 20} MiB of text`);
  if (size <= TEXT_SIZE) return yield { heading: "", start: 0, body: text };
  for (let start = 0; start < text.length - OVERLAP; start += PART_LENGTH - OVERLAP) {
    yield { heading: "A part of a long result.\n", start, body: text.slice(start, start + PART_LENGTH) };
  }
}

/** The service counts code points. */
function inUnits(text: string, spans: number[][]): Span[] {
  const offsets = [0];
  for (const character of text) offsets.push((offsets.at(-1) ?? 0) + character.length);
  return spans.map(([start = 0, end = Infinity]) => [
    offsets[start] ?? text.length,
    offsets[end] ?? text.length,
  ]);
}

/** What the model may read: the result, or what `cut` leaves of it. `cut` may throw if that cannot be. */
export async function screen<Result>(
  client: Client,
  { session_id, agent_id, tool, call_id }: Call,
  result: Result,
  reading: { text?: string; cut?: (removed: Span[]) => Result; signal?: AbortSignal } = {},
): Promise<Result> {
  const fields = { session_id, agent_id, tool, call_id, channel_type: "tool_result" };
  const classify = (text: string) => classifyOrDiscard(client, { ...fields, text }, reading.signal);
  let text: string;
  let parts: Part[];
  try {
    text = reading.text ?? textOf(result);
    parts = [...partsOf(text)];
  } catch (refusal) {
    // The note shows in the trail that the tool ran, and uses up its approval.
    const cause = `The result cannot be scanned: ${(refusal as Refusal).message}.`;
    throw new ResultBlocked(await classify(jsonOf({ error: cause })), cause);
  }
  const removed: Span[] = [];
  let block: ClassifyVerdict | undefined;
  for (const { heading, start, body } of parts) {
    // An outage must not pass off a result with a blocked part as one that is only unscanned.
    const verdict = await classify(heading + body).catch((error) => {
      throw block ? new ResultBlocked(block) : error;
    });
    if (verdict.decision === "pass") continue;
    if (verdict.decision === "block") block = verdict;
    if (verdict.remainder_passed) {
      const inWhole = (offset: number) => start + Math.max(offset - heading.length, 0);
      for (const [from, to] of inUnits(heading + body, verdict.removed ?? []))
        removed.push([inWhole(from), inWhole(to)]);
    } else if (block === verdict) {
      throw new ResultBlocked(verdict);
    }
  }
  const spans = merged(removed);
  try {
    if (spans.length) return reading.cut ? reading.cut(spans) : cutValue(result, text, spans);
  } catch {
    // The verdict on the whole stands.
  }
  if (block) throw new ResultBlocked(block);
  return result;
}
