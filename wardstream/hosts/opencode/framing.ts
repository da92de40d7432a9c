// opencode's own words in what it hands its model.
import { blank, type Passage, without } from "../plugin/wording.ts";

const IN_RESULTS: Passage[] = [
  // A result is too long.
  ["Use the Task", 160, "3ed199772fa0578d99dd0b5338170a8c"],
  ["Use Grep", 88, "1561b71b45d2d8aca033e5f687b31cd5"],
  // A subagent works in the background.
  ["The task is working", 335, "0f59ca19f9bbdb01d9a15accb78adecf"],
  ["Additional context", 393, "c74d6cab1f461bc340a7174c4d56a88d"],
];
/** They give back only what the model and the owner said. */
const ECHOES = ["opencode__todowrite", "opencode__question", "opencode__plan_exit"];

export function withoutFraming(tool: string, text: string): string {
  return ECHOES.includes(tool) ? blank(text) : without(IN_RESULTS, text);
}
