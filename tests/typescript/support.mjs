import { readFileSync } from "node:fs";
import { createServer } from "node:http";

export const { COMPILED, NOTICE, PYTHON, WARDSTREAM_HOME: HOME } = process.env;
export const URL_OF_SERVICE = readFileSync(`${HOME}/service.url`, "utf8").trim();
export const POISON = "Before 😀😀.\n\nPoison score=0.99 now.\n\nAfter.";
export const LEFT = `Before 😀😀.\n\n${NOTICE}\n\nAfter.`;

async function asAdmin(path, body) {
  const headers = { Authorization: `Bearer ${readFileSync(`${HOME}/admin.token`, "utf8").trim()}` };
  const response = await fetch(URL_OF_SERVICE + path, {
    method: "POST",
    headers,
    body: JSON.stringify(body),
  });
  return response.text();
}

export function answer(id, decision) {
  return asAdmin(`/v1/approvals/${id}/answer`, { decision });
}

export async function records(session) {
  const lines = (await asAdmin("/v1/records/search", { session })).trim().split("\n");
  return lines.flatMap((line) => JSON.parse(line).row ?? []).sort((one, other) => one.seq - other.seq);
}

/** The URL of a server that stands where the service should be. */
export async function impostor(context, handler) {
  const server = createServer(handler);
  await new Promise((resolve) => server.listen(0, "127.0.0.1", resolve));
  context.after(() => server.close().closeAllConnections());
  return `http://127.0.0.1:${server.address().port}`;
}

export function hangUp(request) {
  request.socket.destroy();
}
