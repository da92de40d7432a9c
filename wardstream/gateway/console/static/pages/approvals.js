// The calls that wait for a person. Nothing here moves by itself: a new call goes at the end, and one that has
// ended keeps its place until the approver removes it. With `id` in its address, the page has that call alone.

import { call } from "../api.js";
import { button, el, fill } from "../dom.js";
import { linkTo } from "../links.js";
import { ApprovalCard } from "../parts/approval-card.js";
import { reasonOf, stateOf, toldEnding } from "../parts/ending.js";
import { emptyState, facts, heading, identifier, loading } from "../parts/layout.js";
import { keepFresh, repeat } from "../polling.js";
import { counted, number } from "../words.js";

const POLL_MS = 1500;
const ROWS = 100;

export const approvalsPage = (visit) => (visit.parameters.id ? oneCall(visit) : waitingCalls(visit));

function oneCall(visit) {
  const { id } = visit.parameters;
  const holder = el("div", el("div.card", loading()));
  let card = null;

  async function load() {
    if (card?.ending) return;
    const state = await stateOf(id);
    if (state.status !== "pending") return card ? card.learnEnding() : fill(holder, endedCall(id, state));
    const { approvals } = await call("GET", `/v1/approvals?${new URLSearchParams({ find: id })}`);
    const prompt = approvals.find((one) => one.approval_id === id);
    if (prompt && !card) fill(holder, (card = new ApprovalCard(prompt, visit)).element);
    if (prompt && card.showChanges(prompt.changes)) card.settle();
  }

  holder.addEventListener("unfolded", () => card.settle());
  keepFresh(load, POLL_MS, visit.signal);
  repeat(() => card?.ending || card?.update(), 1000, visit.signal);
  return [heading("Approvals", "One held call", el("a.button", { href: linkTo("approvals") }, "All waiting calls")), holder];
}

function endedCall(id, state) {
  if (!state.approval_id) {
    const causes = "The id is wrong, it ended long ago, or it is of an agent that your token is not for.";
    return el("div.card", emptyState("No such approval", identifier(id), causes));
  }
  const details = { Approval: el("code", id), Agent: state.agent_id, Session: identifier(state.session_id) };
  return el(
    "article.card",
    { "aria-label": `Held call ${id}` },
    el("header", el("h2", toldEnding(state))),
    el("div.body.stack", facts(details, "fields"), reasonOf(state)),
  );
}

function waitingCalls(visit) {
  const { signal } = visit;
  const cards = new Map();
  const settleAll = () => cards.forEach((card) => card.settle());
  const list = el("div.stack.roomy", { tabindex: -1, onunfolded: settleAll });
  const placeholder = el("div.card", loading());
  const summary = el("span", { role: "status" }, "Calls that need a person's answer");
  const tidy = button("Remove finished", removeFinished);
  tidy.disabled = true;
  const more = el(
    "div",
    button("Show more", () => (wanted += ROWS)),
  );
  more.hidden = true;
  let wanted = ROWS;
  let unshown = 0;

  function summarise() {
    if (signal.aborted) return;
    const waiting = [...cards.values()].filter((card) => !card.ending).length;
    const all = waiting + unshown;
    const words = `${counted(all, "call")} waiting${unshown ? `, ${number(waiting)} of them shown` : ""}`;
    if (summary.textContent !== words) fill(summary, words);
    document.title = `${all ? `(${all}) ` : ""}Approvals · wardstream`;
    tidy.disabled = waiting === cards.size;
    more.hidden = unshown === 0;
    placeholder.hidden = cards.size > 0;
    fill(placeholder, emptyState("No call is waiting", "When an agent's action needs a person, it appears here."));
  }

  function removeFinished() {
    for (const [id, card] of cards) {
      if (card.ending) {
        card.element.remove();
        cards.delete(id);
      }
    }
    settleAll();
    list.focus({ preventScroll: true });
    summarise();
  }

  /** The first to expire. A page may hold fewer than ROWS, if their calls are large. */
  async function firstPrompts() {
    const approvals = [];
    let page = null;
    do {
      page = await call("GET", `/v1/approvals${page ? `?cursor=${page.next}` : ""}`);
      approvals.push(...page.approvals);
    } while (page.next && approvals.length < wanted);
    return { approvals, total: page.next ? page.total : approvals.length };
  }

  async function load() {
    const { approvals, total } = await firstPrompts();
    for (const prompt of approvals.filter((one) => !cards.has(one.approval_id))) {
      const card = new ApprovalCard(prompt, visit, summarise);
      cards.set(prompt.approval_id, card);
      list.append(card.element);
    }
    // A card that grows moves those below it.
    if (approvals.filter((prompt) => cards.get(prompt.approval_id).showChanges(prompt.changes)).length) settleAll();
    unshown = Math.max(total - approvals.length, 0);
    summarise();
    const pending = new Set(approvals.map((prompt) => prompt.approval_id));
    for (const [id, card] of cards) if (!card.ending && !pending.has(id)) await card.learnEnding();
  }

  keepFresh(load, POLL_MS, signal);
  repeat(() => cards.forEach((card) => card.ending || card.update()), 1000, signal);
  return [heading("Approvals", summary, tidy), placeholder, list, more];
}
