// Sessions and their marks. The marked ones come first.

import { call } from "../api.js";
import { button, el, fill } from "../dom.js";
import { askToConfirm } from "../parts/confirmation.js";
import {
  badge,
  emptyState,
  facts,
  field,
  heading,
  identifier,
  loading,
  table,
  tableRow,
  timelineLink,
} from "../parts/layout.js";
import { notify } from "../parts/notices.js";
import { Pager } from "../parts/pager.js";
import { keepFresh } from "../polling.js";
import { spelt } from "../text.js";
import { counted, number } from "../words.js";

const POLL_MS = 5000;
const TYPING_MS = 250;
const ROWS = 200;

const isMarked = (session) => Boolean(session.elevated_by || session.mismatch_by);

export function sessionsPage({ may, parameters, signal }) {
  const columns = ["Session", "Agent", "Marks", "Least trusted input", ...(may.approve ? ["Action"] : [])];
  const find = el("input", { type: "search", value: parameters.find, placeholder: "Session or agent", oninput: findSoon });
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

  function draw({ sessions: shown, total, marked, next }) {
    fill(count, `${counted(total, "session")}, ${number(marked)} marked`);
    pages.show(shown.length, total, next);
    if (JSON.stringify(shown) === drawn) return;
    drawn = JSON.stringify(shown);
    const nothing = emptyState("No session found", "A session appears here after its first verdict.");
    fill(list, shown.length ? table(columns, el("tbody", shown.map(rowOf))) : nothing);
  }

  function rowOf(session) {
    const cells = [
      may.audit ? timelineLink(session, 64) : identifier(session.session_id, 64),
      identifier(session.agent_id, 64),
      isMarked(session)
        ? [session.elevated_by && badge("Elevated", "bad"), session.mismatch_by && badge("Mismatch", "warn")]
        : el("span.muted", "None"),
      session.lowest_standing,
      isMarked(session) && button("Clear marks…", () => askToClear(session)),
    ];
    return tableRow(columns, cells.slice(0, columns.length));
  }

  // The dialog names the session, so a row that moved under the pointer cannot be cleared by mistake.
  function askToClear({ agent_id, session_id, elevated_by, mismatch_by }) {
    const act = async () => {
      await call("POST", "/v1/sessions/clear", { agent_id, session_id });
      await load();
    };
    const details = [
      facts(
        {
          Session: identifier(session_id),
          Agent: agent_id,
          "Elevated by event": elevated_by,
          "Mismatch by event": mismatch_by,
        },
        "fields",
      ),
      el(
        "p",
        "Do this only for a false alarm. The session's actions will be judged as if nothing had been flagged, and the trail will record who cleared it.",
      ),
    ];
    askToConfirm("Clear this session's marks?", details, { label: "Clear marks", act, focusAfter: find, signal });
  }

  async function load() {
    const query = new URLSearchParams({ order: "recent", limit: ROWS, find: spelt(find.value), ...pages.place });
    const asked = (latest = call("GET", `/v1/sessions?${query}`));
    const page = await asked;
    // The answer to an earlier search may come after a later one's.
    if (asked === latest) draw(page);
  }

  // Drawing the rows again would take the keyboard's place away.
  const isInUse = () => list.querySelector(":focus-visible") || document.querySelector("dialog[open]");
  keepFresh(() => (isInUse() ? call("GET", "/console/sign-in") : load()), POLL_MS, signal);
  return [
    heading(
      "Sessions",
      "A suspicious message marks its session, whose actions are then judged more strictly.",
      field("Find", find),
    ),
    el("section.card", el("header", el("h2", "Sessions"), el("span.aside", count)), list, pages.element),
  ];
}
