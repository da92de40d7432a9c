// One held call. The card keeps its size when the prompt ends, so the cards below it stay where they are.

import { call, newEventId } from "../api.js";
import { now } from "../clock.js";
import { button, el, fill } from "../dom.js";
import { linkTo } from "../links.js";
import { span } from "../words.js";
import { Background, unknownValue } from "./background.js";
import { argumentList, disguiseWarnings, explanation, findingList, hasFolds, hasMask, longText } from "./call.js";
import { endingOf, pathOf, reasonOf, stateOf, toldEnding } from "./ending.js";
import { facts, identifier, riskBadge, timelineLink } from "./layout.js";
import { notify } from "./notices.js";
import { actionOf, addressOf, coverageOf } from "./receiver.js";

// Long enough that a click aimed at whatever was here before does nothing.
const SETTLE_MS = 800;
const REASON_LENGTH = 500;
const NAMELESS = { tool_result: "a tool's output", unstated: "an unknown sender" };

export class ApprovalCard {
  ending = null;
  #isSending = false;
  #settling = null;
  #eventIds = { approve: newEventId(), deny: newEventId(), trust_receiver: newEventId() };
  #changes = [];
  #changeList = el("div.changes", { role: "alert", hidden: true });
  #status = el("span.status", { tabindex: -1 });
  #background;
  #reason = el("input", {
    "aria-label": "Reason for denying",
    placeholder: "Reason for denying, for the record and the agent",
    maxlength: REASON_LENGTH,
    // With another reason, it is another event.
    oninput: () => (this.#eventIds.deny = newEventId()),
  });
  #deny = button("Deny", () => this.#answer("deny"), "danger");
  #approve = button("Approve", () => this.#answer("approve"), "primary");
  #trust = button("Approve and trust", () => this.#answer("trust_receiver"));

  constructor(prompt, { may, signal }, onEnd = () => {}) {
    this.prompt = prompt;
    this.onEnd = onEnd;
    this.path = pathOf(prompt.approval_id);
    this.#background = new Background(this.path, signal);
    this.element = el(
      "article.card.approval",
      { "aria-label": `Held call ${prompt.approval_id}` },
      described(prompt, may),
      this.#background.element,
      prompt.receivers.length > 0 && trustOffer(prompt.receivers, this.#trust),
      this.#changeList,
      el("footer", this.#status, this.#reason, this.#deny, this.#approve),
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
    fill(this.#status, this.ending ? toldEnding(this.ending) : this.#isSending ? "Sending…" : waiting);
  }

  /** Asks the service, since another approver may have answered first. */
  async learnEnding() {
    const state = await stateOf(this.prompt.approval_id);
    if (state.status !== "pending") this.#end(state);
  }

  #end(state) {
    this.ending = state;
    this.element.dataset.ending = endingOf(state);
    this.#background.end(reasonOf(state));
    this.update();
    this.onEnd();
  }

  async #answer(decision) {
    this.#isSending = true;
    // A disabled button would drop the keyboard's place, and the next card's button must not get it.
    this.#status.focus({ preventScroll: true });
    this.update();
    try {
      const more = decision === "deny" ? { reason: this.#reason.value } : { seen: this.#changes.map(({ code }) => code) };
      const verdict = await call("POST", `${this.path}/answer`, { decision, ...more, event_id: this.#eventIds[decision] });
      // The approval met something that this card had not shown yet.
      if (decision !== "deny" && verdict.decision === "deny") this.showChanges(verdict.changes);
      else if (verdict.user_decision !== decision) notify(verdict.explanation);
      if (verdict.is_still_pending) this.settle();
    } catch (failure) {
      const outcome = failure.code === "no_pending_approval" ? "came too late" : "was not confirmed";
      if (failure.code !== "unauthorized") notify(`Your answer ${outcome}. ${failure.message}`);
    }
    // If this fails, the page's next poll asks again.
    await this.learnEnding().catch(() => {});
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
        prompt.unknown.length > 0 && el("ul.unknown", prompt.unknown.map((one) => el("li", unknownValue(one)))),
        facts(
          {
            [prompt.is_asker_presumed ? "Presumably asked by" : "Asked by"]: asker(prompt),
            Channel: prompt.channel,
            Agent: prompt.agent_id,
            Session: may.audit ? timelineLink(prompt) : el("a", { href: inSessions }, identifier(prompt.session_id)),
            "Action type": type !== tool && type,
            Workspace: workspace,
            Folder: cwd,
            Approval: el("code", prompt.approval_id),
          },
          "fields",
        ),
      ),
    ),
  ];
}
