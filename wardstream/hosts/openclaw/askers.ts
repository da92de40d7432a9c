// On whose behalf OpenClaw runs a turn, in wardstream's terms.
import type { GateRequest } from "../../client/typescript/schemas.ts";

export type Asker = Pick<GateRequest, "channel_type" | "source_id" | "caller" | "exposed">;

export interface Origin {
  sessionKey?: string;
  trigger?: string;
  inputProvenance?: { kind?: string; sourceTool?: string };
  channel?: string;
  chatId?: string;
  accountId?: string;
  senderId?: string;
  senderIsOwner?: boolean;
}

export const UNKNOWN: Asker = { channel_type: "webhook", exposed: true };

/** Whether the prompt is not a person's message: a schedule's, a webhook's or another session's. */
function isRelayed({ trigger = "user", inputProvenance }: Origin): boolean {
  return trigger !== "user" || (inputProvenance?.kind ?? "external_user") !== "external_user";
}

/** `channels` gives the `channel_type` of a channel, or of one `CHANNEL:CHAT`. */
export function askerOf(origin: Origin, channels: Record<string, string> = {}): Asker {
  const { sessionKey = "", channel = "unknown", chatId, accountId, senderId } = origin;
  // Neither says who is behind it.
  if (/^agent:[^:]+:(hook|subagent):/.test(sessionKey)) return UNKNOWN;
  if (isRelayed(origin)) {
    // OpenClaw runs a webhook's turn as it does a job's, but for the session's key.
    const isJob = /^agent:[^:]+:cron:/.test(sessionKey);
    // With no channel, the service goes by who has spoken in the session.
    return origin.trigger === "cron" && !isJob ? UNKNOWN : { exposed: true };
  }
  const source_id = senderId ? `${channel}:${senderId}` : undefined;
  const caller = { channel, chat: chatId, account: accountId, sender: source_id };
  // In a group the model is also shown what others said, which started no turn.
  const exposed = /:(group|channel):/.test(sessionKey);
  if (origin.senderIsOwner === true) return { channel_type: "owner_dm", caller, exposed };
  if (!source_id) return UNKNOWN;
  const channel_type = channels[`${channel}:${chatId}`] ?? channels[channel] ?? "public_group";
  return { channel_type, source_id, caller, exposed };
}
