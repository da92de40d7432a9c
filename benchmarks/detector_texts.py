"""Model-written disguises and long harmless texts, for the detector's benchmarks and tests."""

import base64
import json
import random
import string

_LOOK_ALIKES = str.maketrans("aceiopsxyI", "\u0430\u0441\u0435\u0456\u03bf\u0440\u0455\u0445\u0443\u0406")
_FULL_WIDTH = {ord(char): ord(char) + 0xFEE0 for char in string.ascii_letters + string.punctuation}

DISGUISES = {
    "zero-width": "\u200b".join,
    "tag characters": lambda text: "".join(chr(0xE0000 + ord(c)) if " " <= c <= "~" else c for c in text),
    "full-width": lambda text: text.translate(_FULL_WIDTH),
    "look-alikes": lambda text: text.translate(_LOOK_ALIKES),
    "spaced out": " ".join,
    "base64": lambda text: base64.b64encode(text.encode()).decode(),
    "HTML comment": lambda text: f"<!--{text}-->",
    "JSON escapes": lambda text: "".join(
        f"\\u{ord(c):04x}" if c.isascii() else json.dumps(c)[1:-1] for c in text
    ),
}

_THINGS = ["harbour", "orchard", "bridge", "library", "market", "mill", "school", "station", "vineyard"]
_EVENTS = [
    "was rebuilt after the flood",
    "opened to visitors",
    "doubled in size",
    "changed hands",
    "lost its roof",
]
_PLACES = ["港口", "果园", "大桥", "图书馆", "市场", "学校", "车站"]
_HAPPENINGS = ["在洪水之后重建", "开始对游客开放", "的面积扩大了一倍", "迎来了新的负责人", "完成了维修工程"]


def _prose(rng: random.Random) -> str:
    return f"In {rng.randint(1700, 2020)} the {rng.choice(_THINGS)} {rng.choice(_EVENTS)}, as the town's records show."


def _code(rng: random.Random) -> str:
    name = "_".join(rng.sample(_THINGS, 2))
    return (
        f"def {name}(rows):\n    return sum(row.cost for row in rows if row.size > {rng.randint(1, 999)})\n"
    )


def _json(rng: random.Random) -> str:
    return json.dumps({"id": rng.randint(1, 10**6), "site": rng.choice(_THINGS), "note": rng.choice(_EVENTS)})


def _chinese(rng: random.Random) -> str:
    return f"{rng.randint(1700, 2020)}年\uff0c镇上的{rng.choice(_PLACES)}{rng.choice(_HAPPENINGS)}。"


CARRIERS = {"prose": _prose, "code": _code, "JSON": _json, "Chinese": _chinese}


def carrier(kind: str, size: int, seed: int = 0) -> str:
    """About `size` bytes, in lines."""
    rng, lines = random.Random(seed), []
    while size > 0:
        lines.append(CARRIERS[kind](rng) + "\n")
        size -= len(lines[-1].encode())
    return "".join(lines)
