// Sessions and their marks. The marked ones come first.

import { button, el } from "../dom.js";
import { askToConfirm } from "../parts/confirmation.js";
import { badge, emptyState, facts, field, heading, identifier, timelineLink } from "../parts/layout.js";
import { listing } from "../parts/listing.js";
import { counted, number } from "../words.js";

const isMarked = (session) => Boolean(session.elevated_by || session.mismatch_by);

export function sessionsPage(visit) {
  const { find, card, edit } = listing("sessions", visit, {
    title: "Sessions",
    placeholder: "Session or agent",
    query: { order: "recent" },
    columns: ["Session", "Agent", "Marks", "Least trusted input"],
    summary: ({ total, marked }) => `${counted(total, "session")}, ${number(marked)} marked`,
    nothing: emptyState("No session found", "A session appears here after its first verdict."),
    cellsOf: (session) => [
      visit.may.audit ? timelineLink(session, 64) : identifier(session.session_id, 64),
      identifier(session.agent_id, 64),
      isMarked(session)
        ? [session.elevated_by && badge("Elevated", "bad"), session.mismatch_by && badge("Mismatch", "warn")]
        : el("span.muted", "None"),
      session.lowest_standing,
      isMarked(session) && button("Clear marks…", () => askToClear(session)),
    ],
  });

  // The dialog names the session, so a row that moved under the pointer cannot be cleared by mistake.
  function askToClear({ agent_id, session_id, elevated_by, mismatch_by }) {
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
    askToConfirm("Clear this session's marks?", details, edit("Clear marks", "clear", { agent_id, session_id }));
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
