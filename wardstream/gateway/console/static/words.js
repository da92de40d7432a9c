// What the console calls things, and how it writes times and numbers.

export const DECISIONS = {
  pass: { label: "Passed", tone: "good" },
  allow: { label: "Allowed", tone: "good" },
  flag: { label: "Flagged", tone: "warn" },
  prompt_user: { label: "Held", tone: "held" },
  block: { label: "Blocked", tone: "bad" },
  deny: { label: "Denied", tone: "bad" },
  refused: { label: "Refused", tone: "neutral" },
};

export const KINDS = {
  classify: "Message",
  action_gate: "Action",
  action_confirm: "Answer",
  approval_expiry: "Expiry",
  session_clear: "Marks cleared",
  admission: "Component check",
  unscanned: "Unscanned text",
  evidence: "Inventory",
  tools: "Tools registered",
  tool_forget: "Tool forgotten",
  refusal: "Refusal",
  contact_block: "Contact blocked",
  contact_trust: "Contact trusted",
  contact_reset: "Contact reset",
  rule_revoke: "Rule revoked",
  receiver_trust: "Receiver trusted",
  receiver_revoke: "Receiver revoked",
  policy: "Policy change",
  erasure: "Erasure",
  export: "Export",
  access: "Access",
  hold: "Legal hold",
  hold_release: "Legal hold released",
  key_change: "Key change",
  key_revocation: "Key revoked",
  fresh_start: "Fresh start",
  migration: "Migration",
  clock_step: "Clock set back",
  snapshot: "Snapshot",
  checkpoint: "Checkpoint",
  log_recovery: "Log recovery",
  genesis: "Chain opened",
};

export const number = (count) => count.toLocaleString("en-US");
export const counted = (count, noun) => `${number(count)} ${noun}${count === 1 ? "" : "s"}`;
export const spaced = (code) => code.replaceAll("_", " ");

// Always UTC, as in the trail and on the command line.
export const clockTime = (time) => new Date(time).toISOString().slice(11, 19);
export const day = (time) =>
  new Date(time).toLocaleDateString("en-GB", { day: "numeric", month: "short", timeZone: "UTC" });
export const fullTime = (time) => `${new Date(time).toISOString().slice(0, 10)} ${clockTime(time)} UTC`;

export function span(ms) {
  const seconds = Math.max(Math.round(ms / 1000), 0);
  if (seconds < 120) return `${seconds} s`;
  if (seconds < 7200) return `${Math.floor(seconds / 60)} min`;
  return seconds < 172_800 ? `${Math.floor(seconds / 3600)} h` : `${Math.floor(seconds / 86_400)} days`;
}
