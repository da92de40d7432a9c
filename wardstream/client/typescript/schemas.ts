// Written from schemas/ by `make schemas`. Do not edit.

export type Message =
  | ClassifyRequest
  | Finding
  | RecordRef
  | Thresholds
  | ClassifyVerdict
  | Selector
  | GateRequest
  | AdmissionNote
  | GateVerdict
  | ConfirmRequest
  | ChangedGround
  | ConfirmVerdict
  | ToolDefinition
  | ToolsRequest
  | ProfiledTool
  | ToolsVerdict
  | ApprovalState
  | ApprovalReply;

/**
 * A message that the agent is about to read.
 */
export interface ClassifyRequest {
  /**
   * Opaque and permanent. A repeat gets the same verdict.
   */
  event_id?: string | null;
  /**
   * One assistant, or one fleet that shares contacts.
   */
  agent_id?: string;
  /**
   * How `request_digest` is made. Any language can compute `rfc8785`.
   */
  digest_form?: "python" | "rfc8785";
  /**
   * The W3C trace context, for the record. It is no part of `request_digest`.
   */
  traceparent?: string | null;
  /**
   * At most 1 MiB of UTF-8.
   */
  text: string;
  session_id: string;
  /**
   * Where it came from; `tool_result` for a tool's output.
   */
  channel_type: string;
  /**
   * The sender; left out for the owner. For a tool's output, whom it is about.
   */
  source_id?: string | null;
  tool?: string | null;
  /**
   * For a tool's output, the `call_id` of the gated call.
   */
  call_id?: string | null;
}
/**
 * What one check found. `outcome` is the mildest answer that it leaves.
 */
export interface Finding {
  code: string;
  outcome: string;
  rule_id?: string | null;
  argument?: string | null;
}
/**
 * Where a verdict stands in the trail.
 */
export interface RecordRef {
  log_id: string;
  chain: number;
  seq: number;
  hash: string;
}
export interface Thresholds {
  block: number;
  flag: number;
}
/**
 * The verdict on a message.
 */
export interface ClassifyVerdict {
  kind: string;
  event_id: string;
  agent_id: string;
  request_digest: string;
  policy_revision: number;
  record: RecordRef;
  /**
   * True when this is the stored verdict of an earlier, equal request.
   */
  replayed: boolean;
  /**
   * One sentence that a person can act on.
   */
  explanation: string;
  decision: "pass" | "flag" | "block";
  /**
   * False in shadow mode, where everything passes.
   */
  enforced: boolean;
  /**
   * True only if this policy would stop no message and no call of this agent.
   */
  enforces_nothing?: boolean;
  would_be: "pass" | "flag" | "block";
  score: number | null;
  label: ("benign" | "injection") | null;
  model: string | null;
  trust_level: ("untrusted" | "low" | "medium" | "high") | "blocked";
  threshold_applied: Thresholds | null;
  is_first_contact: boolean;
  content_source_mismatch: boolean;
  elevated_scrutiny: boolean;
  reason: string | null;
  /**
   * Start and end, in characters, of the suspicious passage.
   */
  span: number[] | null;
  /**
   * Start and end, in characters, of each passage to cut out of a text that is flagged or blocked. It is the whole text unless `remainder_passed`.
   */
  removed?: number[][];
  /**
   * Whether the text passed a second scan, with a notice in the place of each cut.
   */
  remainder_passed?: boolean;
  findings: Finding[];
}
/**
 * A component as the host names it. Plugin contents are `plugin:name`, or `plugin:plugin:server`.
 */
export interface Selector {
  kind: "mcp_tool" | "skill" | "command" | "plugin_agent";
  name: string;
  /**
   * For an MCP server, the host's word for where it is configured.
   */
  source?: string;
  /**
   * Opaque. It says which bundle holds the evidence.
   */
  scope?: string | null;
}
/**
 * An action that the agent plans to take.
 */
export interface GateRequest {
  /**
   * Opaque and permanent. A repeat gets the same verdict.
   */
  event_id?: string | null;
  /**
   * One assistant, or one fleet that shares contacts.
   */
  agent_id?: string;
  /**
   * How `request_digest` is made. Any language can compute `rfc8785`.
   */
  digest_form?: "python" | "rfc8785";
  /**
   * The W3C trace context, for the record. It is no part of `request_digest`.
   */
  traceparent?: string | null;
  session_id: string;
  tool?: string | null;
  arguments?: {
    [k: string]: unknown;
  } | null;
  action_type?: string | null;
  action_description?: string | null;
  /**
   * The asker's channel. Left out, it is taken from who has spoken in the session.
   */
  channel_type?: string | null;
  /**
   * Who asked for the action. The owner needs none.
   */
  source_id?: string | null;
  /**
   * What the host has authenticated about the asker, for the rules. Never a model's word.
   */
  caller?: {
    [k: string]: unknown;
  } | null;
  workspace?: string | null;
  cwd?: string | null;
  /**
   * With the same arguments, it resumes a call that was held.
   */
  call_id?: string | null;
  /**
   * The `event_id`s of the session's unanswered messages.
   *
   * @maxItems 128
   */
  after?: string[];
  /**
   * Who asks the user about a prompt.
   */
  approval?: "service" | "host";
  /**
   * The MCP server, skill or plugin behind the call.
   */
  component?: Selector | null;
  /**
   * True if the agent may have read a stranger's words that were not submitted. `unless_asker_spoke` says so only if the session has no message from the asker. False changes nothing.
   */
  exposed?: boolean | "unless_asker_spoke";
}
/**
 * How the policy on components judged this one.
 */
export interface AdmissionNote {
  blocked: boolean;
  code: string;
  rules: string[];
  why: string;
  /**
   * The digest of the bundle that was used, if there is one.
   */
  evidence: string | null;
}
/**
 * The verdict on an action.
 */
export interface GateVerdict {
  kind: string;
  event_id: string;
  agent_id: string;
  request_digest: string;
  policy_revision: number;
  record: RecordRef;
  /**
   * True when this is the stored verdict of an earlier, equal request.
   */
  replayed: boolean;
  /**
   * One sentence that a person can act on.
   */
  explanation: string;
  recommendation: "allow" | "prompt_user" | "block";
  /**
   * False in shadow mode, where everything is allowed.
   */
  enforced: boolean;
  /**
   * True only if this policy would stop no message and no call of this agent.
   */
  enforces_nothing?: boolean;
  would_be: "allow" | "prompt_user" | "block";
  risk_level: "low" | "medium" | "high" | "critical";
  reason: string;
  trust_level: "untrusted" | "low" | "medium" | "high";
  effective_trust_level: "untrusted" | "low" | "medium" | "high";
  elevated_scrutiny: boolean;
  content_source_mismatch: boolean;
  allowlisted: boolean;
  allowlist_rule_id: string | null;
  allowlist_source: ("db" | "config") | null;
  approval_id: string | null;
  admission?: AdmissionNote | null;
  findings: Finding[];
  /**
   * For the model, from the rules that hold or block the call.
   */
  advice?: string | null;
  /**
   * After a host's own prompt, for /v1/receivers/trust.
   */
  offer_id?: string | null;
}
/**
 * The answer to one pending prompt.
 */
export interface ConfirmRequest {
  /**
   * Opaque and permanent. A repeat gets the same verdict.
   */
  event_id?: string | null;
  /**
   * One assistant, or one fleet that shares contacts.
   */
  agent_id?: string;
  /**
   * How `request_digest` is made. Any language can compute `rfc8785`.
   */
  digest_form?: "python" | "rfc8785";
  /**
   * The W3C trace context, for the record. It is no part of `request_digest`.
   */
  traceparent?: string | null;
  /**
   * approve (a), deny (d), always_allow (aa), always_allow_global (aag) or, from an approver, trust_receiver. In any case. An agent that no longer waits gives withdraw.
   */
  decision: string;
  session_id: string;
  approval_id?: string | null;
  action_type?: string | null;
  source_id?: string | null;
  channel_type?: string | null;
  action_description?: string | null;
  seen?: string[] | null;
  reason?: string | null;
}
/**
 * One way in which a held call has got worse since it was held.
 */
export interface ChangedGround {
  /**
   * `blocked` when the call may no longer run.
   */
  code: string;
  text: string;
}
/**
 * The record of an answer to a prompt.
 */
export interface ConfirmVerdict {
  kind: string;
  event_id: string;
  agent_id: string;
  request_digest: string;
  policy_revision: number;
  record: RecordRef;
  /**
   * True when this is the stored verdict of an earlier, equal request.
   */
  replayed: boolean;
  /**
   * One sentence that a person can act on.
   */
  explanation: string;
  status?: "recorded";
  decision: "allow" | "deny";
  user_decision: "approve" | "deny" | "trust_receiver" | "always_allow" | "always_allow_global" | "withdraw";
  approval_id: string;
  allowlist_created: boolean;
  allowlist_rule_id: string | null;
  guard_applied: boolean;
  guard_reason: string | null;
  changes?: ChangedGround[];
  /**
   * The approval did not cover `changes`: answer again.
   */
  is_still_pending?: boolean;
  /**
   * Those that `trust_receiver` has trusted.
   */
  receiver_ids?: string[];
}
/**
 * A tool as a model is told of it. Any other field, such as MCP's `title`, is only scanned.
 */
export interface ToolDefinition {
  /**
   * As a gate's `tool` gives it.
   */
  name: string;
  description?: string | null;
  /**
   * The JSON Schema of its arguments.
   */
  parameters?: {
    [k: string]: unknown;
  } | null;
  /**
   * MCP's name for `parameters`.
   */
  inputSchema?: {
    [k: string]: unknown;
  } | null;
  /**
   * MCP's hints. They can only raise its risk.
   */
  annotations?: {
    [k: string]: unknown;
  } | null;
}
/**
 * An agent's tools, so that a profile is inferred for each.
 */
export interface ToolsRequest {
  /**
   * Opaque and permanent. A repeat gets the same verdict.
   */
  event_id?: string | null;
  /**
   * One assistant, or one fleet that shares contacts.
   */
  agent_id?: string;
  /**
   * How `request_digest` is made. Any language can compute `rfc8785`.
   */
  digest_form?: "python" | "rfc8785";
  /**
   * The W3C trace context, for the record. It is no part of `request_digest`.
   */
  traceparent?: string | null;
  /**
   * At most 1 MiB of JSON.
   *
   * @maxItems 256
   */
  tools: ToolDefinition[];
}
/**
 * The profile that a tool's calls are judged by.
 */
export interface ProfiledTool {
  name: string;
  origin: "written" | "built_in" | "inferred" | "none";
  /**
   * Null where each call's command or path decides.
   */
  action_type: string | null;
  /**
   * The least that a call can have.
   */
  risk_level: ("low" | "medium" | "high" | "critical") | null;
  /**
   * Its other keys, as in the policy's `tools`.
   */
  profile: {
    [k: string]: unknown;
  };
  reasons: string[];
  /**
   * A definition of it looked like an injection, or was not scanned.
   */
  is_suspicious: boolean;
}
/**
 * The record of a registration.
 */
export interface ToolsVerdict {
  kind: string;
  event_id: string;
  agent_id: string;
  request_digest: string;
  policy_revision: number;
  record: RecordRef;
  /**
   * True when this is the stored verdict of an earlier, equal request.
   */
  replayed: boolean;
  /**
   * One sentence that a person can act on.
   */
  explanation: string;
  tools: ProfiledTool[];
  /**
   * The `argument` of each is a tool's name.
   */
  findings: Finding[];
}
export interface ApprovalState {
  approval_id: string;
  agent_id: string;
  session_id: string;
  status: "pending" | "approved" | "denied" | "expired";
  /**
   * Unix time in seconds.
   */
  expires_at: number;
  /**
   * The latest gate that was given this prompt. Only its sender may run the call.
   */
  gate_event_id?: string | null;
  /**
   * The answer that ended it, as it was granted.
   */
  answer?: ("approve" | "deny" | "trust_receiver" | "always_allow" | "always_allow_global" | "withdraw") | null;
  /**
   * The name of the token that gave that answer.
   */
  answered_by?: string | null;
  /**
   * Unix time in seconds.
   */
  answered_at?: number | null;
  /**
   * The answer came from the agent, and not from an approver.
   */
  is_relayed?: boolean;
  /**
   * Why it was denied, in the words of whoever denied it.
   */
  reason?: string | null;
}
/**
 * The reply to an `approval_status` event.
 */
export interface ApprovalReply {
  event_id: string;
  approval: ApprovalState;
}
