import assert from "node:assert/strict";
import { randomUUID } from "node:crypto";
import { readFileSync } from "node:fs";
import { text } from "node:stream/consumers";
import { test } from "node:test";
import {
  answer,
  COMPILED,
  HOME,
  hangUp,
  impostor,
  LEFT,
  NOTICE,
  POISON,
  records,
  URL_OF_SERVICE,
} from "./support.mjs";

const { Client, guard, session } = await import(`${COMPILED}/client/typescript/index.js`);

const agentId = randomUUID();
const client = new Client({ agentId });
const asOwner = () => ({ client, session_id: randomUUID(), channel_type: "owner_dm" });
const returning = (value) => guard(() => value, { ...asOwner(), tool: "get_page" })();

function shell(options) {
  const ran = [];
  const run = guard(({ command }) => ran.push(command), { ...asOwner(), tool: "Bash", ...options });
  return { ran, run };
}

test("an allowed call runs, and a blocked one does not", async () => {
  const { ran, run } = shell();
  await run({ command: "ls" });
  await assert.rejects(run({ command: "ls denied" }), { name: "ActionDenied", status: "blocked" });
  assert.deepEqual(ran, ["ls"]);
});

test("a held call runs only once it is approved", async () => {
  const decisions = ["approve", "deny"];
  const { ran, run } = shell({ onPrompt: ({ approval_id }) => void answer(approval_id, decisions.shift()) });
  await run({ command: "ls asked 1" });
  await assert.rejects(run({ command: "ls asked 2" }), { status: "denied" });
  assert.deepEqual(ran, ["ls asked 1"]);
  await assert.rejects(shell({ wait: 0, onPrompt() {} }).run({ command: "ls asked" }), { status: "pending" });
});

test("a call that gives up ends its prompt, and two tries of one call run once", async () => {
  const brief = shell({ wait: 0.01, onPrompt() {} });
  await assert.rejects(brief.run({ command: "ls asked" }), { status: "expired" });
  const prompts = [];
  const onPrompt = ({ approval_id }) => prompts.push(approval_id) === 2 && answer(approval_id, "approve");
  const { ran, run } = shell({ call_id: "c", onPrompt });
  const tries = await Promise.allSettled([run({ command: "ls asked" }), run({ command: "ls asked" })]);
  assert.deepEqual([ran.length, tries.find((one) => one.reason).reason.status], [1, "superseded"]);
});

test("a prompt is leased, unless its call has an id to come back with", async (context) => {
  const leases = [];
  const url = await impostor(context, async (request, response) => {
    const { method, headers } = request;
    const body = method === "POST" ? await text(request) : undefined;
    const passed = { method, body, headers: { Authorization: headers.authorization } };
    const reply = await (await fetch(URL_OF_SERVICE + request.url, passed)).text();
    if (request.url === "/v1/lease") leases.push(JSON.parse(reply).is_waiting);
    response.end(reply);
  });
  const token = readFileSync(`${HOME}/agent.token`, "utf8").trim();
  for (const call_id of ["c", undefined]) {
    const { run } = shell({ client: new Client({ url, token, agentId }), call_id, wait: 0, onPrompt() {} });
    await assert.rejects(run({ command: "ls asked" }), { status: "pending" });
  }
  assert.deepEqual(leases, [true]);
});

test("arguments that change during the wait are not run", async () => {
  const given = { command: "ls asked" };
  const onPrompt = ({ approval_id }) => {
    given.command = "ls other";
    return answer(approval_id, "approve");
  };
  const { ran, run } = shell({ onPrompt });
  await assert.rejects(run(given), /arguments changed/);
  assert.deepEqual(ran, []);
});

test("an injection is cut out of a text, a value, a long text and an error", async () => {
  assert.equal(await returning(POISON), LEFT);
  const value = { pages: [{ body: POISON, size: 3, none: undefined }] };
  assert.deepEqual(await returning(value), { pages: [{ body: LEFT, size: 3 }] });
  const padding = `${"😀 and so on. ".repeat(100)}\n\n`.repeat(720);
  assert.ok((await returning(padding + POISON)) === padding + LEFT);
  const failing = guard(() => Promise.reject(new Error(POISON)), { ...asOwner(), tool: "get_page" });
  await assert.rejects(failing(), { message: LEFT });
});

test("what cannot be cut or read is withheld, and what passes is handed on as it is", async () => {
  const cycle = {};
  cycle.self = cycle;
  const hidden = [
    new Set([POISON]),
    new Map([["a", POISON]]),
    Buffer.from(POISON),
    { cause: new Error(POISON) },
  ];
  for (const value of [...hidden, cycle, new Response("a"), ["a"].values(), "a".repeat(17 << 20)]) {
    await assert.rejects(returning(value), { name: "ResultBlocked" });
  }
  for (const value of [new Date(), new Set([1n]), undefined, NOTICE])
    assert.equal(await returning(value), value);
});

test("sessions that run side by side keep their own fields, and a tool is registered", async () => {
  const read = guard(async () => "fine", { client, tool: "list_files" });
  const ids = [randomUUID(), randomUUID()];
  await Promise.all(
    ids.map((session_id) => session({ session_id, channel_type: "owner_dm" }, () => read({}))),
  );
  for (const id of ids) {
    const rows = (await records(id)).map((row) => [row.agent_id, row.decision, row.risk]);
    assert.deepEqual(rows, [
      [agentId, "allow", "low"],
      [agentId, "pass", ""],
    ]);
  }
  await assert.rejects(read({}), /needs a session/);
  await assert.rejects(shell().run("ls"), TypeError);
  assert.throws(() => guard(() => 1), /needs a name/);
});

test("the digest of awkward values is the service's", async () => {
  const given = { b: [1e21, 1e-7, -0, 2 ** 60, null], "😀": "\ud83d", "\uffff": "\u2028\0", 10: 1, 9: 2 };
  const verdict = await client.gate({
    session_id: randomUUID(),
    action_type: "read",
    arguments: given,
    cwd: null,
  });
  assert.equal(verdict.recommendation, "allow");
});

test("a message with no verdict holds the session's calls until it is discarded", async () => {
  const { client: _, ...asker } = asOwner();
  await assert.rejects(client.classify({ ...asker, text: "a".repeat(2 << 20) }), { code: "too_large" });
  const gate = async () => (await client.gate({ ...asker, action_type: "send_email" })).recommendation;
  assert.equal(await gate(), "prompt_user");
  client.discardUnanswered(asker);
  assert.equal(await gate(), "allow");
});

test("no fault is an allow", async (context) => {
  const allow = (_, response) => response.end('{"recommendation": "allow", "findings": []}');
  for (const handler of [allow, hangUp, () => {}, (_, response) => response.end("null")]) {
    const { ran, run } = shell({
      client: new Client({ url: await impostor(context, handler), timeout: 0.1 }),
    });
    await assert.rejects(run({ command: "ls" }), { name: "NoVerdict" });
    assert.deepEqual(ran, []);
  }
  await assert.rejects(shell({ client: new Client({ token: "wrong" }) }).run({}), { code: "unauthorized" });
  await assert.rejects(shell({ client: new Client({ url: "nowhere" }) }).run({}), /must look like/);
});

test("a request whose answer is lost is sent again, and decided once", async (context) => {
  let tries = 0;
  const url = await impostor(context, async (request, response) => {
    const headers = { Authorization: request.headers.authorization };
    const body = Buffer.concat(await request.toArray());
    const reply = await fetch(URL_OF_SERVICE + request.url, { method: "POST", headers, body });
    tries++ ? response.end(await reply.text()) : hangUp(request);
  });
  const verdict = await new Client({ url }).gate({ session_id: randomUUID(), action_type: "read" });
  assert.equal(verdict.replayed, true);
});
