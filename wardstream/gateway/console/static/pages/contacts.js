// The senders that agents have heard from, and how far each is trusted.

import { button, el } from "../dom.js";
import { askToConfirm } from "../parts/confirmation.js";
import { badge, emptyState, facts, field, heading, identifier } from "../parts/layout.js";
import { listing } from "../parts/listing.js";
import { counted, day, fullTime, number } from "../words.js";

const STATUSES = {
  new: ["New", "neutral"],
  promoted: ["Promoted", "good"],
  owner: ["Owner", "good"],
  trusted: ["Trusted", "good"],
  blocked: ["Blocked", "bad"],
};

const isSetByPolicy = ({ status, by_approver }) => ["blocked", "trusted"].includes(status) && status !== by_approver;

const EDITS = [
  {
    label: "Block",
    isOffered: ({ status }) => status !== "blocked",
    effect: "This agent will block their messages, and the calls that they ask for.",
  },
  {
    label: "Trust",
    isOffered: (contact) => contact.status !== "trusted" && !isSetByPolicy(contact),
    effect: "They will need no promotion, and their messages will get the high-trust thresholds.",
  },
  {
    label: "Reset",
    isOffered: (contact) => contact.by_approver || contact.towards_promotion > 0,
    effect: "An approver's block or trust will end, and they will have to earn promotion again. What the policy says of them stays.",
  },
];

export function contactsPage(visit) {
  const { find, card, edit } = listing("contacts", visit, {
    title: "Contacts",
    id: "source_id",
    placeholder: "Sender or agent",
    columns: ["Sender", "Agent", "Status", "Messages", "Last seen"],
    summary: ({ total }) => counted(total, "contact"),
    nothing: emptyState("No contact found", "A sender appears here after their first message."),
    cellsOf: (contact) => [
      identifier(contact.source_id, 64),
      identifier(contact.agent_id, 64),
      [badge(...STATUSES[contact.status]), isSetByPolicy(contact) && el("span.muted", " by the policy")],
      `${number(contact.passed)} of ${number(contact.messages)} passed`,
      contact.last_seen ? el("span", { title: fullTime(contact.last_seen) }, day(contact.last_seen)) : el("span.muted", "Never"),
      EDITS.filter((one) => one.isOffered(contact)).map((one) => [button(`${one.label}…`, () => askTo(one, contact)), " "]),
    ],
  });

  function askTo({ label, effect }, { agent_id, source_id }) {
    const details = [facts({ Sender: identifier(source_id), Agent: agent_id }, "fields"), el("p", effect)];
    askToConfirm(`${label} this contact?`, details, edit(label, label.toLowerCase(), { agent_id, source_id }));
  }

  return [heading("Contacts", "A sender earns trust by messages that pass, and loses it by one that is blocked.", field("Find", find)), card];
}
