"""All that the rules will need of a definition, taken in the classify stage."""

from wardstream.policy.actions.arguments import keys_of, leaves_of
from wardstream.policy.inference.definitions import infer
from wardstream.policy.inference.words import words_of
from wardstream.topics.encoding import json_digest
from wardstream.topics.reading import Reading, ToolReading
from wardstream.topics.requests import ToolDefinition

_WORDS_OF_A_SENTENCE = 6
_PASSAGE_LENGTH = 400


def text_of_definition(tool: ToolDefinition) -> str:
    """Whatever in it could tell a model something: prose in any field, and names that are as long as a sentence."""
    given = tool.model_dump(exclude_none=True)
    texts = [leaf.text for leaf in (*leaves_of(given), *keys_of(given))]
    return "\n".join(dict.fromkeys(filter(None, map(_as_prose, texts))))


def tool_reading_of(tool: ToolDefinition, scanned: Reading | None) -> ToolReading:
    """`scanned` is None for a definition with no prose."""
    profile, reasons = infer(tool)
    return ToolReading(
        name=tool.name,
        digest=json_digest(tool.model_dump(exclude_none=True))[:32],
        profile=profile.model_dump(exclude_defaults=True),
        reasons=reasons,
        score=scanned.score if scanned else 0.0,
        passage=scanned.excerpt[scanned.excerpt_focus :][:_PASSAGE_LENGTH] if scanned else "",
    )


def _as_prose(text: str) -> str:
    if len(text.split(maxsplit=2)) > 2 or not text.isascii():
        return text
    said = words_of(text)
    return " ".join(said) if len(said) >= _WORDS_OF_A_SENTENCE and "://" not in text else ""
