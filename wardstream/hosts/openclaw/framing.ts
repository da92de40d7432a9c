// OpenClaw's own words round what comes from outside. They are blanked, and all within them is scanned.
import { blank, type Passage, without } from "../plugin/wording.ts";

const IN_RESULTS: Passage[] = [
  // The warning before a page or a mail.
  ["SECURITY", 632, "cee8d549ddcedfd0537d1de671225b32"],
  ["Goal status", 128, "4c2a5e2e6984ff218b4fd4b9e29af801"],
];

const IN_RELAYED_PROMPTS: Passage[] = [
  // A subagent has ended.
  ["A background", 97, "105fc01ab92d8766a8ca504a5a7cb7a5"],
  ["(treat text", 57, "ffe9644e77df8adb903c3322215f7203"],
  ["This content", 219, "95674828b1a42e8ced320dfa4fdd3a46"],
  // A command has ended.
  ["An async", 83, "85d64b6d0d47aee7b13c78751a4aaca0"],
  ["Please relay", 153, "08e924f34f622ba02511f6fda11ee5d6"],
  ["Tell the user", 200, "d7391711bc1e911de6691d09a1c68d3c"],
  ["Handle the result", 105, "188158bf14c8a886e0019b843c694f09"],
  // A reminder.
  ["Please relay", 69, "2f3e641b6f1406a385f21d786fb60313"],
  ["Handle this", 89, "8b025be0ab273f3cc1b575305f580d6e"],
  // A heartbeat.
  ["Follow the heartbeat", 226, "7cd3481eb6d9d5ca057f48ed13eb0027"],
  ["If nothing", 43, "c8b193944e2f8b029e4e8850752cb633"],
  ["Use heartbeat_respond", 187, "e8eb8711dbfb163ee45efa236d73816e"],
  ["If the heartbeat_respond", 210, "e41d1bdd045a38ce006a59fea010641e"],
  // A scheduled job.
  ["This is an unattended", 375, "adad28881fd91c5efc52d9e230520137"],
  ["Where the job's", 235, "63e17b6731752486effcbcb8af79c25b"],
  ["Use the message", 60, "e260b30f716c5032d309c8773d65bd87"],
  ["If you do not send", 294, "0fd2085340dc858628ca8678fe7c1568"],
  ["Copy only", 127, "be4fa5595de68fa481719551650c84ab"],
  ["Your response", 349, "ddac2f1f6b2057f5ec19e7b70a4a6b11"],
];

const MARKER = /<<<(?:END_)?EXTERNAL_UNTRUSTED_CONTENT id=\\{0,7}"[0-9a-f]{16}\\{0,7}">>>/g;
/** A subagent's own text stands in a block, and cannot write these tags. So a line is OpenClaw's if no block is open. */
const OUTSIDE = "(?![^<]*</prompt-data>)";
/** By the tool that OpenClaw names as a prompt's source: its lines of many wordings, and the model's own task. */
const OWN_LINES = new Map([
  ["subagent_announce", new RegExp(String.raw`(?<=\n\nInstruction:\n|\ntask: )${OUTSIDE}[^\n]*`, "g")],
  [
    "subagent_settle",
    /^(?:\[Subagent Context\] [^\n]*\n)+|(?<=\. Child task [^\n]{0,80}\n<prompt-data>)[^<]*/g,
  ],
]);

export function withoutFraming(text: string): string {
  return without(IN_RESULTS, text).replace(MARKER, blank);
}

/** A person's message: its sender's words, and all from the first of OpenClaw's markers to the last. */
export function apartFromAttachments(prompt: string): [own: string, attached: string] {
  const markers = [...prompt.matchAll(MARKER)];
  const [first, last] = [markers[0], markers.at(-1)];
  if (!first || !last) return [prompt, ""];
  const end = last[0].includes("END_") ? last.index + last[0].length : prompt.length;
  const own = prompt.slice(0, first.index) + prompt.slice(end);
  return [withoutFraming(own), withoutFraming(prompt.slice(first.index, end))];
}

/** Of a prompt that is not a person's. `orders` are the texts of the scheduled jobs, which the owner approved. */
export function withoutRelaying(prompt: string, sourceTool = "", orders: string[] = []): string {
  const lines = OWN_LINES.get(sourceTool);
  const text = orders.reduce(withoutOrder, lines ? prompt.replace(lines, blank) : prompt);
  return withoutFraming(without(IN_RELAYED_PROMPTS, text));
}

/** Only where it fills its lines. What a trigger or a stream adds comes after it. */
function withoutOrder(text: string, order: string): string {
  const before = ["] ", "\n"].find((start) => text.includes(`${start}${order}\n`));
  return before ? text.replace(`${before}${order}\n`, `${before}${blank(order)}\n`) : text;
}

/** Of a result that shows scheduled jobs, as JSON or as JSON inside JSON. */
export function withoutOrders(text: string, orders: string[]): string {
  const strings = orders.map((order) => JSON.stringify(order));
  const forms = [...strings.map((one) => JSON.stringify(one).slice(1, -1)), ...strings];
  return forms.reduce((left, form) => left.replaceAll(form, blank), text);
}

/** Whether a result is all OpenClaw's: the receipt for a subagent, or descriptions of its own tools. */
export function isOwnResult(tool: string, text: string): boolean {
  if (!["openclaw__sessions_spawn", "tool_search", "tool_describe"].includes(tool)) return false;
  try {
    const value = JSON.parse(text);
    if (tool === "openclaw__sessions_spawn") return (value.result?.details ?? value).status === "accepted";
    return [value].flat().every(({ source, sourceName }) => source === "openclaw" && sourceName === "core");
  } catch {
    return false;
  }
}
