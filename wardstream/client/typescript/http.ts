// Finding the service, and one exchange with it. Not by `fetch`, which a host may have pointed at a proxy.
import { readFileSync } from "node:fs";
import { request as plainRequest } from "node:http";
import { request as tlsRequest } from "node:https";
import { homedir } from "node:os";
import { isAbsolute, join } from "node:path";
import { messageOf, NoVerdict, Refusal, WardstreamError } from "./errors.ts";

const DEFAULT_URL = "http://127.0.0.1:8019";
const LARGEST_BODY = 8 << 20;
const WORTH_ANOTHER_TRY = [429, 502, 503, 504];

export interface Service {
  /** By default `WARDSTREAM_URL`, or else where the service of this machine's home listens. */
  url?: string;
  /** By default `WARDSTREAM_TOKEN`, or else the home's `agent.token`. */
  token?: string;
  tokenFile?: string;
  /** Given a home, the client reads none of the environment's variables. */
  home?: string;
}

/** The same request may be sent again. */
export class Unreachable extends NoVerdict {}

export function withHome(path: string): string {
  return path.replace(/^~(?=\/|$)/, () => homedir());
}

function defaultHome(): string {
  const { WARDSTREAM_HOME: named, XDG_STATE_HOME: state = "" } = process.env;
  const usual = process.platform === "darwin" ? "~/Library/Application Support" : "~/.local/state";
  return withHome(named || join(isAbsolute(state) ? state : usual, "wardstream"));
}

function textIn(path: string): string {
  try {
    return readFileSync(path, "utf8").trim();
  } catch {
    return "";
  }
}

/** Anew for each request, since a restarted service may have written another address. */
function located(service: Service): { url: string; token: string } {
  const home = service.home ?? defaultHome();
  const variables = service.home === undefined ? process.env : {};
  const url =
    service.url || variables.WARDSTREAM_URL?.trim() || textIn(join(home, "service.url")) || DEFAULT_URL;
  if (!/^https?:\/\//.test(url) || !URL.canParse(url)) {
    throw new WardstreamError(
      `the service's URL must look like http://HOST:PORT, not ${JSON.stringify(url)}`,
    );
  }
  const file = service.tokenFile || join(home, "agent.token");
  const token = (service.token || (!service.tokenFile && variables.WARDSTREAM_TOKEN) || textIn(file)).trim();
  if (!token) throw new NoVerdict(`no token can be read from ${file}: start \`wardstream serve\``);
  if (/[^ -~]/.test(token))
    throw new WardstreamError("the token has characters that no wardstream token has");
  return { url: url.replace(/\/+$/, ""), token };
}

function send(url: string, token: string, body: string | undefined, signal: AbortSignal) {
  return new Promise<{ status: number; text: string }>((resolve, reject) => {
    const headers = { Authorization: `Bearer ${token}`, "Content-Type": "application/json" };
    const options = { method: body === undefined ? "GET" : "POST", headers, agent: false, signal };
    const request = (url.startsWith("https") ? tlsRequest : plainRequest)(url, options, (response) => {
      let text = "";
      response.setEncoding("utf8").on("error", reject);
      response.on("data", (part) => {
        text += part;
        if (text.length > LARGEST_BODY) request.destroy(new Error("the answer has no end"));
      });
      response.on("end", () => resolve({ status: response.statusCode ?? 0, text }));
    });
    // Bun gives no error for a request that is aborted.
    request.on("error", reject).on("close", () => signal.aborted && reject(signal.reason));
    request.end(body);
  });
}

function parsed(text: string) {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}

export async function exchange(
  service: Service,
  path: string,
  body: string | undefined,
  signal: AbortSignal,
) {
  if (body !== undefined && Buffer.byteLength(body) > LARGEST_BODY) {
    throw new Refusal("too_large", `the request is over the limit of ${LARGEST_BODY} bytes`);
  }
  const { url, token } = located(service);
  const { status, text } = await send(url + path, token, body, signal).catch((error) => {
    const cause = error?.code === "ECONNREFUSED" ? "nothing is listening" : messageOf(error);
    throw new Unreachable(`${url}: ${signal.aborted ? "no answer in time" : cause}`);
  });
  const reply = parsed(text);
  if (status === 200 && reply) return reply;
  const message = reply?.error?.message ?? `${url} answered HTTP ${status}, and not as wardstream does`;
  if (WORTH_ANOTHER_TRY.includes(status)) throw new Unreachable(message);
  throw reply?.error?.code ? new Refusal(reply.error.code, message) : new NoVerdict(message);
}
