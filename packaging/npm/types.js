// Writes the SDK's types from schemas/. With --check, it only says whether they are current.
import { readFileSync, writeFileSync } from "node:fs";
import { compile } from "json-schema-to-typescript";

const TARGET = new URL("../../wardstream/client/typescript/schemas.ts", import.meta.url);
const KINDS = ["classify", "gate", "confirm", "tools"];
const FILES = [...KINDS.flatMap((kind) => [`${kind}.event`, `${kind}.reply`]), "approval_status.reply"];
const ONLY_ON_TOPICS = ["v", "kind", "sent_at", "reply_partition", "principal"];

/** A field's title would become a type of its own, and an open object would let any misspelling pass. */
function plain(_key, value) {
  if (!value?.properties || value.type !== "object") return value;
  const properties = Object.entries(value.properties).map(([name, { title, ...field }]) => [name, field]);
  return { ...value, properties: Object.fromEntries(properties), additionalProperties: false };
}

const $defs = {};
for (const file of FILES) {
  const text = readFileSync(new URL(`../../schemas/${file}.json`, import.meta.url), "utf8");
  const { $schema, $defs: parts, anyOf, ...schema } = JSON.parse(text, plain);
  if (file.endsWith(".event")) {
    for (const name of ONLY_ON_TOPICS) delete schema.properties[name];
    schema.required = schema.required.filter((name) => name !== "after" && name in schema.properties);
  }
  Object.assign($defs, parts, { [schema.title]: schema });
}
const anyOf = Object.keys($defs).map((name) => ({ $ref: `#/$defs/${name}` }));
const types = await compile({ $defs, anyOf }, "Message", {
  bannerComment: "// Written from schemas/ by `make schemas`. Do not edit.",
  ignoreMinAndMaxItems: true,
});

if (!process.argv.includes("--check")) {
  writeFileSync(TARGET, types);
} else if (readFileSync(TARGET, "utf8") !== types) {
  console.error("The TypeScript types are behind schemas/: run `make schemas`.");
  process.exitCode = 1;
}
