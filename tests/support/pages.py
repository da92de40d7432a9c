"""The project's Markdown files, parsed."""

import re
from collections import Counter
from dataclasses import dataclass
from itertools import pairwise
from urllib.parse import unquote, urlsplit

from markdown_it import MarkdownIt

_PARSER = MarkdownIt("commonmark").enable("table")


@dataclass(frozen=True)
class Block:
    language: str
    title: str | None
    text: str


def pages_under(folder):
    """Without hidden folders and build outputs, which hold other projects' files."""
    for path in sorted(folder.iterdir()):
        if path.suffix == ".md":
            yield path
        elif path.is_dir() and not _is_foreign(path):
            yield from pages_under(path)


def _is_foreign(folder):
    is_hidden = folder.name.startswith(".") and folder.name != ".github"
    is_built = folder.name in ("build", "dist", "node_modules") or (folder / "pyvenv.cfg").exists()
    return is_hidden or is_built or folder.is_symlink()


def blocks(page):
    for token in _PARSER.parse(page.read_text()):
        if token.type == "fence":
            title = re.search(r'title="(.*)"', token.info)
            yield Block(token.info.partition(" ")[0], title and title[1], token.content)


def code(page, language):
    return [block.text for block in blocks(page) if block.language == language]


def anchors(page):
    """As GitHub makes them from the headings."""
    tokens, seen = _PARSER.parse(page.read_text()), Counter()
    for opening, heading in pairwise(tokens):
        if opening.type == "heading_open":
            words = "".join(part.content for part in heading.children if part.type in ("text", "code_inline"))
            anchor = re.sub(r"[^\w -]", "", words.lower()).replace(" ", "-")
            yield f"{anchor}-{seen[anchor]}" if seen[anchor] else anchor
            seen[anchor] += 1


def links(page):
    for token in _PARSER.parse(page.read_text()):
        for part in token.children or ():
            if target := part.attrGet("href") or part.attrGet("src"):
                yield target


def broken_links(page):
    """Links to other sites are not followed."""
    return [link for link in links(page) if not urlsplit(link).scheme and not _resolves(page, link)]


def _resolves(page, link):
    path, _, anchor = unquote(link).partition("#")
    target = page.parent / path if path else page
    if not anchor:
        return target.exists()
    return target.is_file() and target.suffix == ".md" and anchor in anchors(target)
