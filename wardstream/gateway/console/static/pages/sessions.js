// Sessions and their marks. The marked ones come first.

import { button, el } from "../dom.js";
import { askToConfirm } from "../parts/confirmation.js";
import { badge, emptyState, facts, field, heading, identifier, timelineLink } from "../parts/layout.js";
import { listing } from "../parts/listing.js";
import { notify } from "../parts/notices.js";
import { counted, number } from "../words.js";

const isMarked = (session) => Boolean(session.elevated_by || session.mismatch_by);
const isMarkedAgain = (session) => Boolean(session.elevated_again_by || session.mismatch_again_by);

export function sessionsPage(visit) {
  const { find, card, edit } = listing("sessions", visit, {
    title: "Sessions",
    id: "session_id",
    placeholder: "Session or agent",
    query: { order: "recent" },
    columns: ["Session", "Agent", "Marks", "Least trusted input"],
    summary: ({ total, marked }) => `${counted(total, "session")}, ${number(marked)} marked`,
    nothing: emptyState("No session found", "A session appears here after its first verdict."),
    cellsOf: (session) => [
      visit.may.audit ? timelineLink(session, 64) : identifier(session.session_id, 64),
      identifier(session.agent_id, 64),
      isMarked(session)
        ? [session.elevated_by && badge("Elevated", "bad"), session.mismatch_by && badge("Mismatch", "warn"), isMarkedAgain(session) && badge("More than once")]
        : el("span.muted", "None"),
      session.lowest_standing,
      isMarked(session) && button("Clear marks…", () => askToClear(session)),
    ],
  });

  // The dialog names the session, so a row that moved under the pointer cannot be cleared by mistake.
  function askToClear({ agent_id, session_id, elevated_by, elevated_again_by, mismatch_by, mismatch_again_by }) {
    const events = {
      "Elevated by event": elevated_by,
      "Elevated again by event": elevated_again_by,
      "Mismatch by event": mismatch_by,
      "Mismatch again by event": mismatch_again_by,
    };
    const details = [
      facts({ Session: identifier(session_id), Agent: agent_id, ...events }, "fields"),
      el(
        "p",
        "Do this only for a false alarm. The session's actions will be judged as if nothing had been flagged, and the trail will record who cleared it.",
      ),
    ];
    const clearing = { agent_id, session_id, seen: Object.values(events).filter(Boolean) };
    const warnOfOthers = ({ marks, explanation }) => marks.length > 0 && notify(explanation);
    askToConfirm("Clear this session's marks?", details, edit("Clear marks", "clear", clearing, warnOfOthers));
  }

  return [
    heading(
      "Sessions",
      "A suspicious message marks its session, whose actions are then judged more strictly.",
      field("Find", find),
    ),
    card,
  ];
}
