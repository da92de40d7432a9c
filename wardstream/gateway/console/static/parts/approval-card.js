// One held call. The card keeps its size when the prompt ends, so the cards below it stay where they are.

import { call, newEventId } from "../api.js";
import { now } from "../clock.js";
import { button, el, fill } from "../dom.js";
import { linkTo } from "../links.js";
import { span } from "../words.js";
import { argumentList, disguiseWarnings, explanation, findingList, hasFolds, hasMask, longText } from "./call.js";
import { facts, identifier, riskBadge, timelineLink } from "./layout.js";
import { notify } from "./notices.js";
import { actionOf, addressOf, coverageOf } from "./receiver.js";

// Long enough that a click aimed at whatever was here before does nothing.
const SETTLE_MS = 800;
const ENDINGS = {
  approved: "Approved",
  trusted: "Approved and trusted",
  denied: "Denied",
  blocked: "Blocked by now, so denied",
  expired: "Expired, so denied",
  gone: "No longer waiting",
};
const NAMELESS = { tool_result: "a tool's output", unstated: "an unknown sender" };

export class ApprovalCard {
  ending = null;
  #isSending = false;
  #settling = null;
  #eventIds = { approve: newEventId(), deny: newEventId(), trust_receiver: newEventId() };
  #changes = [];
  #changeList = el("div.changes", { role: "alert", hidden: true });
  #status = el("span.status", { tabindex: -1 });
  #deny = button("Deny", () => this.#answer("deny"), "danger");
  #approve = button("Approve", () => this.#answer("approve"), "primary");
  #trust = button("Approve and trust", () => this.#answer("trust_receiver"));

  constructor(prompt, may, onEnd) {
    this.prompt = prompt;
    this.onEnd = onEnd;
    this.path = `/v1/approvals/${encodeURIComponent(prompt.approval_id)}`;
    this.element = el(
      "article.card.approval",
      { "aria-label": `Held call ${prompt.approval_id}` },
      described(prompt, may),
      prompt.receivers.length > 0 && trustOffer(prompt.receivers, this.#trust),
      this.#changeList,
      el("footer", this.#status, this.#deny, this.#approve),
    );
    this.showChanges(prompt.changes);
    this.settle();
  }

  /** What has got worse since the call was held. Says whether that differs from what was shown. */
  showChanges(changes) {
    if (this.ending || JSON.stringify(changes) === JSON.stringify(this.#changes)) return false;
    this.#changes = changes;
    // The answer now says something else, so it is another event.
    this.#eventIds.approve = newEventId();
    this.#eventIds.trust_receiver = newEventId();
    this.#changeList.hidden = changes.length === 0;
    fill(
      this.#changeList,
      el("h3", this.#isBlocked() ? "Blocked since it was held" : "Changed since it was held"),
      el("ul", changes.map(({ text }) => el("li", explanation(text)))),
    );
    return true;
  }

  #isBlocked() {
    return this.#changes.some(({ code }) => code === "blocked");
  }

  /** Call when the card has appeared or moved. */
  settle() {
    clearTimeout(this.#settling);
    this.#settling = setTimeout(() => {
      this.#settling = null;
      this.update();
    }, SETTLE_MS);
    this.update();
  }

  update() {
    const isFolded = hasFolds(this.element);
    this.#deny.disabled = this.ending !== null || this.#isSending || this.#settling !== null;
    this.#approve.disabled = this.#deny.disabled || isFolded || this.#isBlocked();
    // On changed grounds the answer would only approve.
    this.#trust.disabled = this.#approve.disabled || this.#changes.length > 0;
    const expiry = `Expires in ${span(Date.parse(this.prompt.expires) - now())}`;
    const waiting = isFolded ? `Show all of the call to approve it. ${expiry}` : expiry;
    fill(this.#status, ENDINGS[this.ending] ?? (this.#isSending ? "Sending…" : waiting));
  }

  /** The prompt has left the list, so ask how it ended. */
  async learnEnding() {
    const { status } = await call("GET", this.path).catch((failure) => {
      if (failure.code !== "not_found") throw failure;
      return { status: "gone" };
    });
    if (status !== "pending") this.#end(status);
  }

  #end(ending) {
    this.ending = ending;
    this.element.dataset.ending = ending;
    this.update();
    this.onEnd();
  }

  /** The approval met something that this card had not shown yet. */
  #overtaken(verdict) {
    this.showChanges(verdict.changes);
    if (verdict.is_still_pending) this.settle();
    else this.#end("blocked");
  }

  async #answer(decision) {
    this.#isSending = true;
    // A disabled button would drop the keyboard's place, and the next card's button must not get it.
    this.#status.focus({ preventScroll: true });
    this.update();
    try {
      const seen = decision === "deny" ? null : this.#changes.map(({ code }) => code);
      const verdict = await call("POST", `${this.path}/answer`, { decision, seen, event_id: this.#eventIds[decision] });
      if (decision === "deny") this.#end("denied");
      else if (verdict.decision === "allow") this.#end(verdict.receiver_ids.length > 0 ? "trusted" : "approved");
      else this.#overtaken(verdict);
      if (decision === "trust_receiver" && this.ending === "approved") notify(verdict.explanation);
    } catch (failure) {
      if (failure.code !== "unauthorized") notify(`Your answer was not confirmed. ${failure.message}`);
    }
    this.#isSending = false;
    this.update();
  }
}

function trustOffer(receivers, trust) {
  const item = (one) => el("li", el("b", addressOf(one)), ": ", coverageOf(one), ", for ", actionOf(one));
  return el(
    "section.trust",
    { "aria-label": "Receivers to trust" },
    el("div", el("h3", "Trust for this agent, in every session, until revoked"), el("ul", receivers.map(item))),
    trust,
  );
}

// In italics, so that a sender cannot pass for the owner by taking that name.
function asker({ source_id: sender, channel }) {
  if (sender || !channel) return sender ?? el("i", "no named sender");
  return el("i", NAMELESS[channel] ?? "the owner");
}

function described(prompt, may) {
  const { tool, action_type: type, source_id: sender, arguments: values, description, workspace, cwd } = prompt;
  const inSessions = linkTo("sessions", { find: prompt.session_id });
  const isMasked = hasMask(values);
  return [
    el("header", el("h2", el("code", identifier(tool ?? type))), riskBadge(prompt.risk)),
    el(
      "div.columns",
      el(
        "section.stack",
        el("h3", "The call"),
        disguiseWarnings([tool, type, sender, values, description, workspace, cwd]),
        Object.keys(values ?? {}).length > 0
          ? argumentList(values)
          : el(
              "p.muted",
              values
                ? "It has no arguments."
                : "No arguments are on record: the agent gave none, or the policy keeps none.",
            ),
        isMasked &&
          el("p.muted", "Secrets are masked here. The call itself carries them, so check that each mask belongs."),
        description && [el("h3", "As the agent describes it"), el("blockquote", longText(description))],
      ),
      el(
        "section.stack",
        el("h3", "Why it was held"),
        explanation(prompt.explanation ?? ""),
        findingList(prompt.findings),
        facts(
          {
            [prompt.is_asker_presumed ? "Presumably asked by" : "Asked by"]: asker(prompt),
            Channel: prompt.channel,
            Agent: prompt.agent_id,
            Session: may.audit ? timelineLink(prompt) : el("a", { href: inSessions }, identifier(prompt.session_id)),
            "Action type": type !== tool && type,
            Workspace: workspace,
            Folder: cwd,
          },
          "fields",
        ),
      ),
    ),
  ];
}
