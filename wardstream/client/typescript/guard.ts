import { AsyncLocalStorage } from "node:async_hooks";
import { randomUUID } from "node:crypto";
import { Client } from "./client.ts";
import { messageOf, WardstreamError } from "./errors.ts";
import type { GateRequest } from "./schemas.ts";
import { admit, screen, type Waiting } from "./steps.ts";

type Fields = Partial<Omit<GateRequest, "arguments" | "event_id" | "digest_form">>;

export interface GuardOptions extends Fields, Waiting {
  client?: Client;
  /** With `parameters`, a JSON Schema, it is registered so that the tool's profile is inferred. */
  description?: string;
  parameters?: object;
}

const sessions = new AsyncLocalStorage<Fields>();
const defaultClient = new Client();

/** Runs `work`, in which each guarded call has these fields: its session, and who asked. */
export function session<Result>(fields: Fields & { session_id: string }, work: () => Result): Result {
  return sessions.run(fields, work);
}

/**
 * Wraps a tool, whose first parameter holds what the model chose. Any others are passed on unjudged.
 * The wrapped tool throws `ActionDenied`, `ResultBlocked`, `NoVerdict` or `Refusal`.
 */
export function guard<Inputs extends unknown[], Result>(
  tool: (...inputs: Inputs) => Result,
  options: GuardOptions = {},
): (...inputs: Inputs) => Promise<Awaited<Result>> {
  const { client = defaultClient, description, parameters, wait, onPrompt, signal, ...own } = options;
  const name = own.tool || tool.name;
  if (!name) throw new TypeError("a guarded function needs a name: give it as `tool`");
  const registered = new Set<string | undefined>();

  return async function (this: unknown, ...inputs): Promise<Awaited<Result>> {
    const { session_id, ...fields } = { call_id: randomUUID(), ...own, ...sessions.getStore(), tool: name };
    if (!session_id)
      throw new WardstreamError("a guarded call needs a session: use `session({ session_id }, …)`");
    if (!registered.has(fields.agent_id)) {
      const tools = [{ name, description, parameters: parameters as Record<string, unknown> }];
      await client.registerTools({ agent_id: fields.agent_id, tools }, signal);
      registered.add(fields.agent_id);
    }
    const call = { ...fields, session_id, arguments: argumentsOf(inputs) };
    const isExpectedBack = (sessions.getStore()?.call_id ?? own.call_id) != null;
    await admit(client, call, { wait, onPrompt, signal, isExpectedBack });
    let result: Awaited<Result>;
    try {
      result = await tool.apply(this, inputs);
    } catch (error) {
      // A model is shown a tool's error, which can quote a page. As `error`, it vouches for nothing.
      const shown = { error: messageOf(error) };
      const left = await screen(client, call, shown, { signal });
      throw left === shown ? error : new Error(left.error);
    }
    return screen(client, call, result, { signal });
  };
}

function argumentsOf([given = {}, ...rest]: unknown[]): Record<string, unknown> {
  const isNamed = Object.prototype.toString.call(given) === "[object Object]";
  if (!isNamed || rest.some((one) => typeof one === "string")) {
    throw new TypeError("a guarded tool takes what the model chose as one object, such as `{ to, body }`");
  }
  return given as Record<string, unknown>;
}
