export { Client, type ClientOptions } from "./client.ts";
export { ActionDenied, NoVerdict, Refusal, ResultBlocked, WardstreamError } from "./errors.ts";
export { type GuardOptions, guard, session } from "./guard.ts";
export type * from "./schemas.ts";
