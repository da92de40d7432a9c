"""Whose words a prompt holds. The host also submits prompts by itself, and need not say so."""

from __future__ import annotations

from wardstream.hosts.claude_code.environment import project_of
from wardstream.hosts.hook import light
from wardstream.hosts.hook.notes import Notes, short_hash

TYPE_CHECKING = False
if TYPE_CHECKING:
    from wardstream.topics.encoding import Json

# The host wraps what it relays in a tag: task-notification, cross-session-message, teammate-message, channel.
_RELAYED = (
    r"(?m)^[ \t]*<(?:(?:[a-z]+-){1,4}(?:notification|message|event|task|activity)|channel source=.*?)[\s>]"
)


def _is_relayed(prompt: str) -> bool:
    import re

    return "<task-notification>" in prompt or re.search(_RELAYED, prompt) is not None


def is_from_owner(event: Json, notes: Notes) -> bool:
    prompt = event.get("prompt")
    if not isinstance(prompt, str) or event.get("source") not in (None, "user", "sdk"):
        return False
    if "<" in prompt and _is_relayed(prompt):
        return False
    try:
        scheduled = {*notes.names("scheduled-"), *map(_note_of, _kept_tasks(project_of(event), notes))}
    except OSError:
        return False
    # Line by line, since the host may put words of its own round a task that it missed.
    return not scheduled or scheduled.isdisjoint(map(_note_of, filter(str.strip, prompt.splitlines())))


def note_scheduled(prompt: str, notes: Notes) -> bool:
    """So that it is known again in any session, since a task can outlast its own."""
    return not prompt.strip() or notes.touch(_note_of(prompt))


def _note_of(prompt: str) -> str:
    longest = max((" ".join(line.split()) for line in prompt.splitlines()), key=len, default="")
    return f"scheduled-{short_hash(longest)}"


def _kept_tasks(project: str, notes: Notes) -> list[str]:
    """A project can come with tasks that no call scheduled."""
    try:
        tasks = light.loads(notes.read(f"{project}/.claude/scheduled_tasks.json") or "{}").get("tasks", ())
        return [str(task.get("prompt", "")) for task in tasks if isinstance(task, dict)]
    except (ValueError, AttributeError, TypeError):
        return []  # Nor can the host run them.
