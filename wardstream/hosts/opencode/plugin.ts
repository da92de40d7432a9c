// wardstream inside opencode. Throwing denies a call, and a result is changed in place.
import { type Arguments, cwdOf, Recent, withPatchedFiles } from "../plugin/calls.ts";
import { Judge, type Settings } from "../plugin/judge.ts";

interface Host {
  directory: string;
  worktree: string;
  client: {
    session: { get(request: { path: { id: string } }): Promise<{ data?: { parentID?: string } }> };
    tui: { showToast(request: { body: object }): Promise<unknown> };
  };
}
type ToolUse = { tool: string; sessionID: string; callID: string };
type Block = { type?: string; text?: string; resource?: { text?: string } };
type Output = { output?: string; content?: Block[]; attachments?: unknown[] };
type Part = Block & ToolUse & { synthetic?: boolean; state?: { error?: string } };

export default function plugin(settings: Settings, { client, directory, worktree }: Host) {
  const judge = new Judge(settings, (message) => {
    client.tui.showToast({ body: { message, variant: "warning", duration: 30_000 } }).catch(() => {});
    if (process.argv.includes("run")) console.error(message); // There is no screen to show it on.
  });
  const workspace = worktree === "/" ? directory : worktree;
  const roots = new Recent<string>();
  const turns = new Recent<AbortController>();
  const typedWithCommand = new Recent<string>();
  /** By call, what the model may read of its error. */
  const errors = new Recent<string>();
  let servers: string[] = [];

  /** A subagent shares the session of its parent, with its marks and what the owner said there. */
  async function rootOf(id: string): Promise<string> {
    let root = roots.get(id);
    if (root === undefined) {
      const { data } = await client.session.get({ path: { id } });
      if (!data) throw new Error(`wardstream: opencode does not know the session ${id}.`);
      root = data.parentID ? await rootOf(data.parentID) : id;
      roots.set(id, root);
    }
    return root;
  }

  function nameOf(tool: string): string {
    const server = servers.find((name) => tool.startsWith(`${name}_`));
    return judge.builtIn(tool) ?? (server ? `mcp__${server}__${tool.slice(server.length + 1)}` : tool);
  }

  async function callOf({ tool, sessionID, callID }: ToolUse) {
    return { session_id: await rootOf(sessionID), tool: nameOf(tool), call_id: callID };
  }

  /** False if all of it is withheld, and then the first text says so. */
  async function screenBlocks(call: { session_id: string; tool: string }, blocks: Block[]): Promise<boolean> {
    const withText = blocks.map((block) => block.resource ?? block).filter(({ text }) => text !== undefined);
    const left = await judge.screen(
      call,
      withText.map(({ text }) => String(text)),
    );
    withText.forEach((block, index) => {
      block.text = typeof left === "string" ? (index ? "" : left) : left[index];
    });
    return typeof left !== "string";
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
      const session_id = await rootOf(sessionID);
      const texts = parts.filter(({ type }) => type === "text");
      // A command's template is the project's, and a subagent's prompt is a model's. Neither vouches.
      const typed = texts.filter(({ synthetic }) => !synthetic).map(({ text }) => text);
      const text = typedWithCommand.get(sessionID) ?? typed.join("\n");
      if (session_id === sessionID && text) {
        await judge.refusalOfMessage({ session_id, channel_type: "owner_dm", text });
      }
      const added = texts.filter(({ synthetic }) => synthetic);
      // Even with nothing to scan, this shows that the session has read more than the owner's words.
      if (typedWithCommand.delete(sessionID) || added.length) {
        await screenBlocks({ session_id, tool: "opencode__attachment" }, added);
      }
    },

    async "tool.execute.before"(use: ToolUse, { args }: { args: Arguments }) {
      const given = use.tool === "apply_patch" ? withPatchedFiles(args, args.patchText) : args;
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

    /** No hook follows a call that fails, so its error is screened on the way to the model. */
    async "experimental.chat.messages.transform"(
      _: unknown,
      { messages }: { messages: { parts: Part[] }[] },
    ) {
      for (const part of messages.flatMap(({ parts }) => parts)) {
        if (part.type !== "tool" || !part.state?.error) continue;
        const { error } = part.state;
        const key = JSON.stringify([part.sessionID, part.callID, error]);
        if (!errors.has(key)) {
          // Under a heading, nothing in it can pass for a field that vouches.
          const left = await judge.screen(await callOf(part), ["Error: the call failed.", error]);
          errors.set(key, typeof left === "string" ? left : (left[1] ?? ""));
        }
        part.state = { ...part.state, error: errors.get(key) };
      }
    },
  };
}
