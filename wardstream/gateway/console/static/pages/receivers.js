// The receivers that approvers have trusted, the newest first.

import { call } from "../api.js";
import { button, el, fill } from "../dom.js";
import { askToConfirm } from "../parts/confirmation.js";
import { emptyState, facts, field, heading, identifier, loading, table, tableRow } from "../parts/layout.js";
import { notify } from "../parts/notices.js";
import { Pager } from "../parts/pager.js";
import { actionOf, addressOf, coverageOf } from "../parts/receiver.js";
import { keepFresh } from "../polling.js";
import { spelt } from "../text.js";
import { counted, day, fullTime } from "../words.js";

const POLL_MS = 5000;
const TYPING_MS = 250;
const ROWS = 200;

export function receiversPage({ may, parameters, signal }) {
  const columns = ["Receiver", "Covers", "For", "Agent", "Trusted", ...(may.approve ? ["Action"] : [])];
  const find = el("input", { type: "search", value: parameters.find, placeholder: "Address or agent", oninput: findSoon });
  const count = el("span.muted");
  const list = el("div", loading());
  const pages = new Pager(() => load().catch((failure) => notify(failure.message)));
  let drawn = null;
  let latest = null;
  let typing = null;

  function findSoon() {
    clearTimeout(typing);
    typing = setTimeout(() => signal.aborted || pages.restart(), TYPING_MS);
  }

  function draw({ receivers: shown, total, next }) {
    fill(count, counted(total, "receiver"));
    pages.show(shown.length, total, next);
    if (JSON.stringify(shown) === drawn) return;
    drawn = JSON.stringify(shown);
    const nothing = emptyState("No receiver found", "One appears here when an approver trusts it on a held call.");
    fill(list, shown.length ? table(columns, el("tbody", shown.map(rowOf))) : nothing);
  }

  function rowOf(receiver) {
    const cells = [
      addressOf(receiver),
      coverageOf(receiver),
      actionOf(receiver),
      identifier(receiver.agent_id, 64),
      [el("span", { title: fullTime(receiver.created) }, day(receiver.created)), receiver.approver && [" by ", identifier(receiver.approver, 64)]],
      button("Revoke…", () => askToRevoke(receiver)),
    ];
    return tableRow(columns, cells.slice(0, columns.length));
  }

  function askToRevoke(receiver) {
    const { agent_id, receiver_id } = receiver;
    const act = async () => {
      await call("POST", "/v1/receivers/revoke", { agent_id, receiver_id });
      await load();
    };
    const details = [
      facts({ Receiver: addressOf(receiver), For: actionOf(receiver), Agent: agent_id, Id: receiver_id }, "fields"),
      el("p", "The next call to it will be asked about again, unless the owner names it."),
    ];
    askToConfirm("Stop trusting this receiver?", details, { label: "Revoke", act, focusAfter: find, signal });
  }

  async function load() {
    const query = new URLSearchParams({ limit: ROWS, find: spelt(find.value), ...pages.place });
    const asked = (latest = call("GET", `/v1/receivers?${query}`));
    const page = await asked;
    // The answer to an earlier search may come after a later one's.
    if (asked === latest) draw(page);
  }

  // Drawing the rows again would take the keyboard's place away.
  const isInUse = () => list.querySelector(":focus-visible") || document.querySelector("dialog[open]");
  keepFresh(() => (isInUse() ? call("GET", "/console/sign-in") : load()), POLL_MS, signal);
  return [
    heading("Receivers", "Calls to these are not asked about again, unless their session is marked.", field("Find", find)),
    el("section.card", el("header", el("h2", "Trusted receivers"), el("span.aside", count)), list, pages.element),
  ];
}
