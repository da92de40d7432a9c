import type { ClassifyVerdict, GateVerdict } from "./schemas.ts";

export class WardstreamError extends Error {
  override name = "WardstreamError";
}

/** The service could not be reached, was late, or gave an answer that is not to be believed. */
export class NoVerdict extends WardstreamError {
  override name = "NoVerdict";
}

/** The request was turned down, with one of the HTTP API's error codes. */
export class Refusal extends WardstreamError {
  override name = "Refusal";
  readonly code: string;

  constructor(code: string, message: string) {
    super(message);
    this.code = code;
  }
}

/** The tool was not run. `reason` is that of whoever denied it. */
export class ActionDenied extends WardstreamError {
  override name = "ActionDenied";
  readonly verdict: GateVerdict;
  readonly status: "blocked" | "denied" | "expired" | "pending" | "superseded";
  readonly reason: string | null;

  constructor(verdict: GateVerdict, status: ActionDenied["status"], reason: string | null = null) {
    const why = reason ? ` The reason given: ${reason}` : "";
    super(`${verdict.explanation} The call was not run (${status}).${why}`);
    this.reason = reason;
    this.verdict = verdict;
    this.status = status;
  }
}

/** The tool ran, but what it gave back must not reach the model. */
export class ResultBlocked extends WardstreamError {
  override name = "ResultBlocked";
  readonly verdict: ClassifyVerdict;

  constructor(verdict: ClassifyVerdict, cause = verdict.explanation) {
    super(cause);
    this.verdict = verdict;
  }
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}
