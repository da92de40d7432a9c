"""Undoing the ways of writing a text that a language model sees through and a small classifier does not."""

from wardstream.classifier.disguises import encodings, letters, spacing
from wardstream.classifier.disguises.rewriting import Rewritten

_ROUNDS = 3


def reveal(text: str) -> Rewritten:
    """Return the text as a model would understand it. A disguise is never itself counted as suspicious."""
    revealed = Rewritten(text)
    for _ in range(_ROUNDS):  # disguises nest, as base64 of escaped JSON does
        before = revealed.text
        encodings.undo_escapes(revealed)
        letters.undo_hidden_characters(revealed)
        letters.undo_look_alikes(revealed)
        encodings.undo_comments(revealed)
        encodings.undo_base64(revealed)
        if revealed.text == before:
            break
    spacing.undo_spacing(revealed)
    return revealed
