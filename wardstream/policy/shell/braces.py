"""Brace expansion, which comes before every other expansion."""

import re

from wardstream.policy.shell.budget import Budget
from wardstream.policy.shell.syntax import Part, Text, Word
from wardstream.policy.shell.values import NAME

_PUNCTUATION = re.compile(r"([{,}])")
_NUMBERS = re.compile(r"(-?[0-9]{1,18})\.\.(-?[0-9]{1,18})(\.\.-?[0-9]+)?")
_LETTERS = re.compile(r"([A-Za-z])\.\.([A-Za-z])(?:\.\.-?[0-9]+)?")
_MAX_NUMBERS = 8


def expand_braces(word: Word, budget: Budget) -> list[Word]:
    if not any(isinstance(part, Text) and not part.quoted and "{" in part.text for part in word):
        return [word]
    atoms: list[Part] = []
    for part in word:
        if isinstance(part, Text) and not part.quoted:
            budget.spend(sum(map(part.text.count, "{,}")))
            atoms.extend(Text(piece, False) for piece in _PUNCTUATION.split(part.text) if piece)
        else:
            atoms.append(part)
    finished: list[Word] = []
    waiting = [tuple(atoms)]
    while waiting:
        current = waiting.pop()
        budget.spend(len(current))
        if (alternatives := _expand_one_group(current, budget)) is None:
            finished.append(current)
        else:
            waiting.extend(reversed(alternatives))
    return finished


def _expand_one_group(atoms: Word, budget: Budget) -> list[Word] | None:
    open_groups: list[list[int]] = []
    for position, atom in enumerate(atoms):
        symbol = atom.text if isinstance(atom, Text) and not atom.quoted else ""
        if symbol == "{":
            open_groups.append([position])
        elif symbol == "," and open_groups:
            open_groups[-1].append(position)
        elif symbol == "}" and open_groups:
            cuts = [*open_groups.pop(), position]
            if len(cuts) > 2:
                choices = [atoms[cuts[index] + 1 : cuts[index + 1]] for index in range(len(cuts) - 1)]
            else:
                items = _sequence(atoms[position - 1]) if position == cuts[0] + 2 else []
                choices = [(Text(item, False),) for item in items]
            if choices:
                budget.spend(len(choices) * len(atoms) // 8)
                return [atoms[: cuts[0]] + choice + atoms[position + 1 :] for choice in choices]
    return None


def _sequence(part: Part) -> list[str]:
    text = part.text if isinstance(part, Text) and not part.quoted else ""
    if match := _LETTERS.fullmatch(text):
        low, high = sorted(map(ord, match.groups()))
        return [chr(code) for code in range(low, high + 1)]
    if match := _NUMBERS.fullmatch(text):
        low, high = sorted((int(match[1]), int(match[2])))
        return [str(number) for number in range(low, high + 1)] if high - low < _MAX_NUMBERS else [NAME]
    return []
