// The receivers that approvers have trusted, the newest first.

import { button, el } from "../dom.js";
import { askToConfirm } from "../parts/confirmation.js";
import { emptyState, facts, field, heading, identifier } from "../parts/layout.js";
import { listing } from "../parts/listing.js";
import { actionOf, addressOf, coverageOf } from "../parts/receiver.js";
import { counted, day, fullTime } from "../words.js";

export function receiversPage(visit) {
  const { find, card, edit } = listing("receivers", visit, {
    title: "Trusted receivers",
    id: "receiver_id",
    placeholder: "Address or agent",
    columns: ["Receiver", "Covers", "For", "Agent", "Trusted"],
    summary: ({ total }) => counted(total, "receiver"),
    nothing: emptyState("No receiver found", "One appears here when an approver trusts it on a held call."),
    cellsOf: (receiver) => [
      addressOf(receiver),
      coverageOf(receiver),
      actionOf(receiver),
      identifier(receiver.agent_id, 64),
      [el("span", { title: fullTime(receiver.created) }, day(receiver.created)), receiver.approver && [" by ", identifier(receiver.approver, 64)]],
      button("Revoke…", () => askToRevoke(receiver)),
    ],
  });

  function askToRevoke(receiver) {
    const { agent_id, receiver_id } = receiver;
    const details = [
      facts({ Receiver: addressOf(receiver), For: actionOf(receiver), Agent: agent_id, Id: receiver_id }, "fields"),
      el("p", "The next call to it will be asked about again, unless the owner names it."),
    ];
    askToConfirm("Stop trusting this receiver?", details, edit("Revoke", "revoke", { agent_id, receiver_id }));
  }

  return [
    heading("Receivers", "Calls to these are not asked about again, unless their session is marked.", field("Find", find)),
    card,
  ];
}
