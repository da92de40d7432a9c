// wardstream inside OpenClaw.
import type { ClassifyRequest } from "../../client/typescript/schemas.ts";
import { type Arguments, cwdOf, Recent, withPatchedFiles } from "../plugin/calls.ts";
import { Judge, type Settings } from "../plugin/judge.ts";
import { blank } from "../plugin/wording.ts";
import { type Asker, askerOf, type Origin, UNKNOWN } from "./askers.ts";
import {
  apartFromAttachments,
  isOwnResult,
  withoutFraming,
  withoutOrders,
  withoutRelaying,
} from "./framing.ts";

type Context = Origin & { agentId?: string; sessionId?: string; runId?: string; workspaceDir?: string };
type Prompt = Origin & { prompt: string };
type ToolUse = { toolName: string; toolCallId?: string; toolKind?: string; params: Arguments };
type CallContext = Context & { requester?: Origin; abortSignal?: AbortSignal };
type Block = { type: string; text?: string };
type ToolResult = { toolName: string; toolCallId: string; result: { content: Block[] } };
type Budgets = { timeoutMs?: number; timeouts?: Record<string, number> };
/** `sending` is the text of a message that an allowed call is sending, which needs no second approval. */
type Turn = { session_id: string; asker: Asker; workspace?: string; sending?: unknown };
type Outgoing = { content?: string; metadata?: { mediaUrls?: string[] } };
type Entry = { sessionId?: string; spawnedBy?: string; forkSource?: object };
type Job = { payload?: { message?: string; text?: string } };
type Scheduler = { list(options: { includeDisabled: boolean }): Promise<Job[]> };

interface Api {
  config: { plugins?: { entries?: Record<string, { hooks?: Budgets }> } };
  pluginConfig?: { channels?: Record<string, string>; checkAnswers?: boolean };
  logger: { warn(text: string): void };
  runtime: {
    agent: {
      resolveAgentWorkspaceDir(config: object, agentId?: string): string;
      session: {
        getSessionEntry(of: { sessionKey?: string }): Entry | undefined;
      };
    };
  };
  on(name: string, handler: (event: never, context: never) => unknown, options: object): void;
  registerAgentToolResultMiddleware(
    handler: (event: never, context: never) => unknown,
    options: object,
  ): void;
}

const BUDGET_MS = 300_000;
/** They only look through the catalogue of tools, or start a call that is then gated by itself. */
const CATALOGUE = ["tool_search", "tool_describe", "tool_call"];

function newMemory() {
  return {
    turns: new Recent<Turn>(),
    /** By the key of a session, the turn whose answer is sent there. */
    answering: new Recent<Turn>(),
    cron: {} as { scheduler?: Scheduler },
    /** By the key of a session, the turn that its subagents act for. */
    spawners: new Recent<Turn>(),
    /** By session and call: what its result is scanned as, or null if it was refused. */
    calls: new Recent<{ tool: string; call_id?: string } | null>(),
  };
}

// OpenClaw loads a plugin several times in one process, and a turn's events may go to different copies.
const shared = globalThis as Record<symbol, ReturnType<typeof newMemory> | undefined>;
const MEMORY = Symbol.for("wardstream.openclaw");
shared[MEMORY] ??= newMemory();
const { turns, answering, cron, spawners, calls } = shared[MEMORY];

/** OpenClaw drops an `@` at the start of a path. */
function asPath(path: string): string {
  return path.replace(/^@/, "");
}

function argumentsOf({ toolName, params }: ToolUse): Arguments {
  if (toolName === "apply_patch") return withPatchedFiles(params, params.input, asPath);
  const { path } = params;
  return typeof path === "string" && path.startsWith("@") ? { ...params, path: asPath(path) } : params;
}

/** If the jobs cannot be listed, their texts are scanned. */
async function jobsOrders(): Promise<string[]> {
  const jobs = await cron.scheduler?.list({ includeDisabled: true }).catch(() => []);
  return (jobs ?? []).flatMap(({ payload }) => (payload?.message ?? payload?.text)?.trim() || []);
}

export default function register(settings: Settings, api: Api): void {
  const judge = new Judge(settings, (text) => api.logger.warn(text));

  /** Runs `work` with a signal that comes early enough to answer before OpenClaw gives up on the hook. */
  async function inTime<Answer>(
    hook: string,
    work: (signal: AbortSignal) => Promise<Answer>,
    stop?: AbortSignal,
  ) {
    const budgets = api.config.plugins?.entries?.wardstream?.hooks;
    const budget = budgets?.timeouts?.[hook] ?? budgets?.timeoutMs ?? BUDGET_MS;
    const late = new AbortController();
    const timer = setTimeout(() => late.abort(), Math.max(budget - 15_000, budget / 2));
    try {
      return await work(stop ? AbortSignal.any([stop, late.signal]) : late.signal);
    } finally {
      clearTimeout(timer);
    }
  }

  function entryOf({ sessionKey }: Context): Entry {
    return (sessionKey && api.runtime.agent.session.getSessionEntry({ sessionKey })) || {};
  }

  /** A subagent shares the session of its parent, and acts for whoever had it started. */
  function spawnerOf(context: Context): Turn | undefined {
    return spawners.get(entryOf(context).spawnedBy);
  }

  function turnOf(context: Context, origin: Origin): Turn {
    const workspace =
      context.workspaceDir ?? api.runtime.agent.resolveAgentWorkspaceDir(api.config, context.agentId);
    const session_id = context.sessionId ?? context.runId ?? "openclaw";
    const asker = askerOf({ ...context, ...origin }, api.pluginConfig?.channels);
    if (entryOf(context).forkSource) asker.exposed = true; // Its history may hold anything.
    return { session_id, asker, ...spawnerOf(context), workspace };
  }

  function noteSpawn({ sessionKey }: Context, turn: Turn): void {
    // A subagent does not say which turn started it, so it is nobody's if several people have started one.
    const earlier = spawners.get(sessionKey);
    const who = ({ asker }: Turn) => `${asker.channel_type} ${asker.source_id}`;
    const isShared = earlier?.session_id === turn.session_id && who(earlier) !== who(turn);
    const asker = isShared ? UNKNOWN : { ...turn.asker, exposed: true };
    spawners.set(sessionKey, { session_id: turn.session_id, asker });
  }

  function nameOf({ toolName, toolKind, params }: Omit<ToolUse, "toolCallId">): string {
    const tool = toolKind === "code_mode_exec" ? "code_mode" : toolName;
    const ofAction = typeof params.action === "string" ? judge.builtIn(tool, params.action) : undefined;
    return ofAction ?? judge.builtIn(tool) ?? (/^(?!mcp__).+__./.test(tool) ? `mcp__${tool}` : tool);
  }

  async function beforeRun({ prompt, senderId, senderIsOwner }: Prompt, context: Context) {
    const turn = turnOf(context, { senderId, senderIsOwner });
    turns.set(context.runId, turn);
    // A subagent's task is a model's own words, which are orders by nature and vouch for nothing.
    const reason = spawnerOf(context) ? undefined : await refusalOfPrompt(prompt, turn, context);
    // The sender is not told the score, by which to tune another try.
    if (reason) return { outcome: "block", reason, message: "wardstream held this message back." };
    answering.set(context.sessionKey, turn);
    return { outcome: "pass" };
  }

  async function refusalOfPrompt(prompt: string, { session_id, asker }: Turn, context: Context) {
    const { channel_type, source_id } = asker;
    const refusal = (message: Omit<ClassifyRequest, "session_id">) =>
      inTime("before_agent_run", (signal) => judge.refusalOfMessage({ session_id, ...message }, signal));
    if (!channel_type || asker === UNKNOWN) {
      const isScheduled = !channel_type && ["cron", "heartbeat"].includes(context.trigger ?? "");
      const orders = isScheduled ? await jobsOrders() : [];
      const text = withoutRelaying(prompt, context.inputProvenance?.sourceTool, orders);
      return refusal({ channel_type: "tool_result", tool: "openclaw__relayed", text });
    }
    // What a file says is not its sender's word, and must not vouch for an address.
    const [text, attached] = apartFromAttachments(prompt);
    const reason = await refusal({ channel_type, source_id, text });
    if (reason || !attached) return reason;
    return refusal({ channel_type: "tool_result", tool: "openclaw__attachment", text: attached });
  }

  async function beforeCall(use: ToolUse, context: CallContext) {
    if (CATALOGUE.includes(use.toolName)) return undefined;
    // Some harnesses start a turn with no hook.
    const turn = turns.get(context.runId) ?? turnOf(context, context.requester ?? {});
    turns.set(context.runId, turn);
    const { session_id, asker } = turn;
    const isExec = use.toolName === "exec";
    const workspace = isExec && (use.params.host === "node" || use.params.node) ? undefined : turn.workspace;
    const named = { tool: nameOf(use), call_id: use.toolCallId };
    const cwd = isExec ? cwdOf(use.params, workspace) : workspace;
    const call = { session_id, ...asker, ...named, arguments: argumentsOf(use), workspace, cwd };
    const blockReason = await inTime(
      "before_tool_call",
      (signal) => judge.refusalOf(call, signal),
      context.abortSignal,
    );
    calls.set(`${context.runId} ${use.toolCallId}`, blockReason ? null : named);
    // The result of a call from the catalogue comes as that of the `tool_call` round it.
    const outer = use.toolCallId?.match(/^tool_search_code:(.+):[^:]+:\d+$/)?.[1];
    if (outer) calls.set(`${context.runId} tool_call ${outer}`, blockReason ? null : named);
    if (blockReason) return { block: true, blockReason };
    if (use.toolName === "sessions_spawn") noteSpawn(context, turn);
    if (named.tool === "openclaw__message") turn.sending = use.params.message;
    return undefined;
  }

  async function afterCall({ toolName, toolCallId, result }: ToolResult, context: Context) {
    const key = `${context.runId} ${toolName === "tool_call" ? "tool_call " : ""}${toolCallId}`;
    const named = calls.get(key);
    calls.delete(key);
    if (named === null) return undefined;
    const turn = turns.get(context.runId) ?? turnOf(context, {});
    turn.sending = undefined;
    const call = {
      session_id: turn.session_id,
      ...(named ?? { tool: nameOf({ toolName, params: {} }), call_id: toolCallId }),
    };
    const withText = result.content.filter(({ type }) => type === "text");
    const texts = withText.map(({ text = "" }) => text);
    const orders = call.tool.startsWith("openclaw__automations") ? await jobsOrders() : [];
    const left = await judge.screen(call, texts, (text) =>
      isOwnResult(call.tool, text) ? blank(text) : withoutFraming(withoutOrders(text, orders)),
    );
    if (left === texts) return undefined;
    const content =
      typeof left === "string"
        ? [{ type: "text", text: left }]
        : result.content.map((block) =>
            block.type === "text" ? { ...block, text: left[withText.indexOf(block)] } : block,
          );
    // `details` may hold a copy of the text.
    return { result: { ...result, content, details: {} } };
  }

  async function refusalOfAnswer({ content = "", metadata }: Outgoing, context: Context) {
    // OpenClaw or the chat fetches these with no click, as a browser does an image.
    const media = metadata?.mediaUrls?.filter((url) => /^https?:/i.test(url)).map((url) => `![](<${url}>)`);
    const { session_id, asker, sending }: Turn = answering.get(context.sessionKey) ?? {
      session_id: entryOf(context).sessionId ?? "openclaw",
      asker: UNKNOWN,
    };
    if (content === sending) return undefined;
    const answer = { session_id, ...asker, action_type: "reply", arguments: { text: content, media } };
    return inTime("message_sending", (signal) => judge.refusalOf(answer, signal));
  }

  /** OpenClaw sends the answer as it is if this throws. */
  async function beforeSending(outgoing: Outgoing, context: Context) {
    const reason = await refusalOfAnswer(outgoing, context).catch((error) => `wardstream: ${error}`);
    if (!reason) return undefined;
    api.logger.warn(`${reason} The answer was withheld.`);
    // Its text can be replaced, but not its media.
    return outgoing.metadata?.mediaUrls?.length
      ? { cancel: true }
      : { content: "wardstream withheld this answer." };
  }

  function noteScheduler(_: unknown, context: { getCron?(): Scheduler }): void {
    cron.scheduler = context.getCron?.();
  }

  api.on("cron_reconciled", noteScheduler, {});
  // While a plugin has this hook, OpenClaw shows no preview of an answer.
  if (api.pluginConfig?.checkAnswers !== false)
    api.on("message_sending", beforeSending, { timeoutMs: BUDGET_MS });
  api.on("before_agent_run", beforeRun, { timeoutMs: BUDGET_MS });
  api.on("before_tool_call", beforeCall, { timeoutMs: BUDGET_MS });
  api.registerAgentToolResultMiddleware(afterCall, { runtimes: ["openclaw", "codex"] });
}
