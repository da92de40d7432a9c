// wardstream inside opencode. Throwing denies a call, and a result is changed in place.
import { existsSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";
import { type Arguments, cwdOf, Recent, withPatchedFiles } from "../plugin/calls.ts";
import { Judge, type Settings } from "../plugin/judge.ts";
import { withoutFraming } from "./framing.ts";

type Session = { parentID?: string; metadata?: { wardstream?: unknown } };

interface Host {
  directory: string;
  worktree: string;
  client: {
    session: {
      get(request: { path: { id: string } }): Promise<{ data?: Session }>;
      update(request: { path: { id: string }; body: Session }): Promise<{ data?: Session }>;
    };
    tui: { showToast(request: { body: object }): Promise<unknown> };
  };
}
type ToolUse = { tool: string; sessionID: string; callID: string };
type Block = { type?: string; text?: string; resource?: { text?: string } };
type Output = { output?: string; content?: Block[]; attachments?: unknown[] };
type State = { error?: string; metadata?: { interrupted?: boolean; output?: string } };
type Part = Block & ToolUse & { synthetic?: boolean; state?: State };

/** So that its text is judged as instructions are. Its bare name stands for one that is anywhere else. */
function skillFile(name: string, workspace: string): string {
  const folders = [workspace, homedir()].flatMap((root) =>
    [".opencode", ".agents", ".claude"].map((own) => join(root, own)),
  );
  return folders.map((folder) => join(folder, "skills", name, "SKILL.md")).find(existsSync) ?? name;
}

function argumentsOf(tool: string, given: Arguments, workspace: string): Arguments {
  if (tool === "skill") return { ...given, file: skillFile(String(given.name), workspace) };
  return tool === "apply_patch" ? withPatchedFiles(given, given.patchText) : given;
}

export default function plugin(settings: Settings, { client, directory, worktree }: Host) {
  const judge = new Judge(settings, (message) => {
    client.tui.showToast({ body: { message, variant: "warning", duration: 30_000 } }).catch(() => {});
    if (process.argv.includes("run")) console.error(message); // There is no screen to show it on.
  });
  const workspace = worktree === "/" ? directory : worktree;
  const places = new Recent<{ session_id: string; isSubagent: boolean }>();
  const turns = new Recent<AbortController>();
  const typedWithCommand = new Recent<string>();
  /** By call, what the model may read of its error. */
  const errors = new Recent<string>();
  let servers: string[] = [];

  /** A subagent or a fork shares the session that it came from, with its marks and what the owner said there. */
  async function placeOf(id: string): Promise<{ session_id: string; isSubagent: boolean }> {
    let place = places.get(id);
    if (place === undefined) {
      const { data } = await client.session.get({ path: { id } });
      if (!data) throw new Error(`wardstream: opencode does not know the session ${id}.`);
      const session_id = data.parentID ? (await placeOf(data.parentID)).session_id : id;
      place = { session_id: await stamp(id, data, session_id), isSubagent: Boolean(data.parentID) };
      places.set(id, place);
    }
    return place;
  }

  /** A fork does not name its origin, but gets a copy of its metadata. So the first stamp stays. */
  async function stamp(id: string, { metadata }: Session, session_id: string): Promise<string> {
    if (typeof metadata?.wardstream === "string") return metadata.wardstream;
    const body = { metadata: { ...metadata, wardstream: session_id } };
    const { data } = await client.session.update({ path: { id }, body });
    if (!data)
      throw new Error(`wardstream: the session ${id} cannot be stamped, so a fork would lose its marks.`);
    return session_id;
  }

  function nameOf(tool: string): string {
    const server = servers.find((name) => tool.startsWith(`${name}_`));
    return judge.builtIn(tool) ?? (server ? `mcp__${server}__${tool.slice(server.length + 1)}` : tool);
  }

  async function callOf({ tool, sessionID, callID }: ToolUse) {
    return { session_id: (await placeOf(sessionID)).session_id, tool: nameOf(tool), call_id: callID };
  }

  /** False if all of it is withheld, and then the first text says so. */
  async function screenBlocks(call: { session_id: string; tool: string }, blocks: Block[]): Promise<boolean> {
    const withText = blocks.map((block) => block.resource ?? block).filter(({ text }) => text !== undefined);
    const left = await judge.screen(
      call,
      withText.map(({ text }) => String(text)),
      (text) => withoutFraming(call.tool, text),
    );
    withText.forEach((block, index) => {
      block.text = typeof left === "string" ? (index ? "" : left) : left[index];
    });
    return typeof left !== "string";
  }

  async function leftOfError(use: ToolUse, error: string): Promise<string> {
    const key = JSON.stringify([use.sessionID, use.callID, error]);
    if (!errors.has(key)) {
      // Under a heading, nothing in it can pass for a field that vouches.
      const left = await judge.screen(await callOf(use), ["Error: the call failed.", error]);
      errors.set(key, typeof left === "string" ? left : (left[1] ?? ""));
    }
    return errors.get(key) ?? "";
  }

  return {
    async config({ mcp }: { mcp?: object }) {
      servers = Object.keys(mcp ?? {}).map((name) => name.replace(/[^\w-]/g, "_"));
      servers.sort((one, other) => other.length - one.length);
    },

    /** A turn that the user stops takes its held calls with it. */
    async event({ event }: { event: { type: string; properties?: { sessionID?: string } } }) {
      if (event.type !== "session.idle") return;
      turns.get(event.properties?.sessionID)?.abort();
      turns.delete(event.properties?.sessionID);
    },

    async "command.execute.before"(command: { sessionID: string; arguments: string }) {
      typedWithCommand.set(command.sessionID, command.arguments);
    },

    async "chat.message"({ sessionID }: { sessionID: string }, { parts }: { parts: Part[] }) {
      const { session_id, isSubagent } = await placeOf(sessionID);
      // After each agent that is named with @, opencode adds its own order to call it.
      const isOrder = (part: Part, index: number) => part.synthetic && parts[index - 1]?.type === "agent";
      const texts = parts.filter((part, index) => part.type === "text" && !isOrder(part, index));
      // A command's template is the project's, and a subagent's prompt is a model's. Neither vouches.
      const typed = texts.filter(({ synthetic }) => !synthetic).map(({ text }) => text);
      const text = typedWithCommand.get(sessionID) ?? typed.join("\n");
      if (!isSubagent && text) {
        await judge.refusalOfMessage({ session_id, channel_type: "owner_dm", text });
      }
      const added = texts.filter(({ synthetic }) => synthetic);
      // Even with nothing to scan, this shows that the session has read more than the owner's words.
      if (typedWithCommand.delete(sessionID) || added.length) {
        await screenBlocks({ session_id, tool: "opencode__attachment" }, added);
      }
    },

    async "tool.execute.before"(use: ToolUse, { args }: { args: Arguments }) {
      const given = argumentsOf(use.tool, args, workspace);
      const cwd = use.tool === "bash" ? cwdOf(args, directory) : directory;
      const turn = turns.get(use.sessionID) ?? new AbortController();
      turns.set(use.sessionID, turn);
      const call = { ...(await callOf(use)), channel_type: "owner_dm", arguments: given, workspace, cwd };
      const refusal = await judge.refusalOf(call, turn.signal);
      if (refusal === undefined) return;
      errors.set(JSON.stringify([use.sessionID, use.callID, refusal]), refusal);
      throw new Error(refusal);
    },

    async "tool.execute.after"(use: ToolUse, result: Output | undefined) {
      if (!result) return;
      const own = { text: result.output };
      const isShown = await screenBlocks(await callOf(use), [own, ...(result.content ?? [])]);
      if (own.text !== undefined) result.output = own.text;
      if (isShown) return;
      result.attachments = undefined;
      result.content &&= result.content.filter((block) => (block.resource ?? block).text);
    },

    async "experimental.text.complete"({ sessionID }: { sessionID: string }, { text }: { text: string }) {
      const { session_id, isSubagent } = await placeOf(sessionID);
      if (!isSubagent && text.trim()) await judge.warnOf(session_id, text);
    },

    /** No hook follows a call that fails, so its error is screened on the way to the model. */
    async "experimental.chat.messages.transform"(
      _: unknown,
      { messages }: { messages: { parts: Part[] }[] },
    ) {
      for (const part of messages.flatMap(({ parts }) => parts)) {
        if (part.type !== "tool" || part.state?.error === undefined) continue;
        const { error, metadata } = part.state;
        // Of a call that was interrupted, the model is shown what it had printed instead.
        part.state =
          metadata?.interrupted && metadata.output
            ? { ...part.state, metadata: { ...metadata, output: await leftOfError(part, metadata.output) } }
            : { ...part.state, error: await leftOfError(part, error) };
      }
    },
  };
}
