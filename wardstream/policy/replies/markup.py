"""The URLs in an answer, and which of them a page loads with no click.

Renderers disagree, so this follows none of them. Every URL is found wherever it stands, and where the markup is
not plain enough to tell a link from an image, it is an image.
"""

import html
import re
from collections.abc import Iterator
from typing import NamedTuple

MOST_DESTINATIONS = 2048
LONGEST_DESTINATION = 1024
TAG_CHARACTERS = 500_000

_FENCE = re.compile(r"( {0,3})(`{3,}+(?!.*`)|~{3,}+)(.*)")
_HTML_BLOCK = re.compile(r"[ \t>*+\d.)-]*+(?:<[!?/a-zA-Z]|\$\$)")
_CODE_SPAN = re.compile(r"(?<![`\\])`([^`\n]++)`(?!`)")
_MARKUP_IN_CODE = re.compile(r"\][(:]|<|!\[")
_ESCAPE = re.compile(r"\\([!-/:-@\[-`{-~])")
_ENTITY = re.compile(r"&(?:#0*+\d{1,8}+;?|#[xX]0*+[0-9a-fA-F]{1,8}+;?|\w{1,32}+;)")
_PADDING = re.compile(r"(?<=#)0++")

_LABEL = r"[^\[\]`<\\]{0,999}+"
_IMAGE = re.compile(rf"!\[({_LABEL})\](?:\[({_LABEL})\])?")
_INLINE = re.compile(r"\]\([\s>]*+")
_INLINE_END = re.compile(r"\\[()\\]|[() \t\n]")
_ANGLED = re.compile(r"<((?:\\.|[^<>\n\\])*+)>")
_DEFINITION = re.compile(rf"(?:\[(?P<label>{_LABEL}))?\]:[\s>]*+")

_TAG = re.compile(r"""<([a-zA-Z][\w-]*+)(?=[\s/>])((?:=\s*+"[^"]*+"?|=\s*+'[^']*+'?|[^>])*+)>?""")
_ATTRIBUTE = re.compile(r"""([^\s=/"']*+)\s*+(?:=\s*+(?:"([^"]*+)"?|'([^']*+)'?|(\S*+)))?""")
_LOADING = re.compile(r"src|href|data$|poster|background|style|content|action|ping|values|^to$|^on")
_STYLE = re.compile(r"<(style|script)\b.*?(?:</\1\s*+>|\Z)", re.IGNORECASE | re.DOTALL)
_CSS_ESCAPE = re.compile(r"\\([0-9a-fA-F]{1,6}) ?")
_OPENS_TAG = re.compile(r"<[a-zA-Z][\w-]*+[\s/]")

_START = r"(?:(?:https?|ftp|wss?):[/\\]*+|[/\\]{2,}+)"
_REMOTE = re.compile(rf"[\x00-\x20]*+{_START}(?=\S)", re.IGNORECASE)
_WITHIN = re.compile(rf"""{_START}(?=[^\s"'])([^\s"')]*+)""", re.IGNORECASE)
_IN_TEXT = re.compile(r"""(?:(?:https?|ftp)://|\bwww\.|\bmailto:)[^\s<>"`|]++""", re.IGNORECASE)
_DROPPED_BY_BROWSERS = dict.fromkeys(b"\t\r\n")


class Shown(NamedTuple):
    url: str
    is_loaded: bool
    """With no click, as an image is."""


UNREADABLE = Shown("", True)
"""In place of the URLs of markup that would take too long to read."""


def urls_shown(text: str) -> Iterator[Shown]:
    """Only those that lead off the page. The same one may come more than once."""
    text = _without_fenced_code(text.replace("\r\n", "\n").replace("\r", "\n"))
    if text.count("](") + text.count("]:") > MOST_DESTINATIONS:
        yield UNREADABLE
        return
    yield from _in_html(text)
    images = list(_IMAGE.finditer(text))
    is_unclear = len(images) != text.count("![")
    image_ends = {image.end() for image in images}
    labels = {_label(image[2] or image[1]) for image in images if not text.startswith("(", image.end())}
    rest, position = [], 0
    for opening in _INLINE.finditer(text):
        is_image = is_unclear or opening.start() + 1 in image_ends
        # One within another's destination may be the only one that a renderer sees.
        if opening.start() < position and not is_image:
            continue
        destination, end = _destination(text, opening.end())
        if url := _remote(_decoded(destination)):
            yield Shown(url, is_image)
            rest.append(text[position : opening.start()])
            position = max(end, position)
    rest.append(text[position:])
    for definition in _DEFINITION.finditer(text):
        label = definition["label"]
        is_image = is_unclear or (bool(images) and (label is None or _label(label) in labels))
        if url := _remote(_decoded(_destination(text, definition.end())[0])):
            yield Shown(url, is_image)
    prose = _CODE_SPAN.sub(lambda span: span[0] if _MARKUP_IN_CODE.search(span[1]) else " ", " ".join(rest))
    for bare in _IN_TEXT.finditer(_decoded(prose)):
        url = _without_sentence_end(bare[0])
        yield Shown(_remote(url) or f"https://{url}", False)


def _without_fenced_code(text: str) -> str:
    """The text stays whole if a renderer could find other fences in it."""
    if "```" not in text and "~~~" not in text:
        return text
    kept, opening = [], None
    for line in text.split("\n"):
        fence = _FENCE.fullmatch(line)
        if opening is None:
            if _HTML_BLOCK.match(line) or (fence is None and ("```" in line or "~~~" in line)):
                return text
            opening = fence
            kept.append("" if fence else line)
        elif line.lstrip().startswith(opening[2]):
            if fence is None or fence[1] != opening[1] or fence[3].strip(" \t"):
                return text
            opening = None
        elif line.strip(" \t") and not line.startswith(opening[1]):
            return text  # It may end a list's item, and the fence with it.
    return text if opening else "\n".join(kept)


def _destination(text: str, start: int) -> tuple[str, int]:
    """With where it ends. One that is cut short gets a blank, so that nothing vouches for it."""
    limit = start + LONGEST_DESTINATION
    if angled := _ANGLED.match(text, start, limit):
        return angled[1], angled.end()
    depth = 0
    for sign in _INLINE_END.finditer(text, start, limit):
        depth += {"(": 1, ")": -1}.get(sign[0], 0)
        if depth < 0 or sign[0] in " \t\n":
            written = text[start : sign.start()]
            return (f"{written[1:]} ..." if written.startswith("<") else written), sign.start()
    return text[start:limit].removeprefix("<") + " ..." * (limit < len(text)), min(limit, len(text))


def _in_html(text: str) -> Iterator[Shown]:
    for block in _STYLE.finditer(text):
        yield from _loaded_within(block[0])
    left = TAG_CHARACTERS
    # Also within another tag, which may be no tag at all.
    for tag in filter(None, (_TAG.match(text, opening.start()) for opening in _OPENS_TAG.finditer(text))):
        if (left := left - len(tag[0])) < 0:
            yield UNREADABLE
            return
        for name, *values in _ATTRIBUTE.findall(tag[2]):
            if not (value := _unescaped("".join(values))) or not _LOADING.search(name.lower()):
                continue
            if name.lower() in ("src", "href"):
                if url := _remote(value):
                    yield Shown(url, (tag[1].lower(), name.lower()) != ("a", "href"))
            else:
                yield from _loaded_within(value)


def _loaded_within(code: str) -> Iterator[Shown]:
    plain = _CSS_ESCAPE.sub(lambda escape: chr(min(int(escape[1], 16), 0x10FFFF)), code)
    for url in _WITHIN.finditer(plain.translate(_DROPPED_BY_BROWSERS)):
        yield Shown(f"https://{url[1]}", True)


def _remote(url: str) -> str | None:
    """In the form in which a browser reads it."""
    url = url.translate(_DROPPED_BY_BROWSERS).strip()
    if url[:7].lower() == "mailto:":
        return url
    start = _REMOTE.match(url)
    return start and f"https://{url[start.end() :]}"


def _decoded(text: str) -> str:
    return _unescaped(_ESCAPE.sub(r"\1", text))


def _unescaped(text: str) -> str:
    """Not `html.unescape` on the whole, which takes `&copy=1` for a sign and fails on a very long number."""
    return _ENTITY.sub(lambda entity: html.unescape(_PADDING.sub("", entity[0])), text)


def _label(label: str) -> str:
    """Without the marks of a quotation that it may run through."""
    return "".join(label.replace(">", "").upper().casefold().split())


def _without_sentence_end(url: str) -> str:
    url = url.rstrip(".,;:!?'*_~")
    for opening, closing in ("()", "[]"):
        if url.endswith(closing) and url.count(closing) > url.count(opening):
            url = url[:-1].rstrip(".,;:!?'*_~")
    return url
