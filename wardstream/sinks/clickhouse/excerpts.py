"""Which part of a message its record's snippet is."""

import json

from wardstream.sinks.clickhouse.rows import column_text
from wardstream.topics.body import Content
from wardstream.topics.encoding import Json

CONTENT_OF_MESSAGE = "if(kind = 'classify' AND snippet != '', content, '') AS excerpt"


def excerpt_in(stored: str) -> Json | None:
    """Counted in characters. The snippet's place is known only where the verdict has a `span`."""
    try:
        content = Content.of(json.loads(stored))
        snippet, whole, span = content.snippet or "", content.text_length or 0, content.reply.get("span")
        excerpt: Json = {"length": len(snippet), "text_length": whole, "start": None, "passage": None}
        if span:
            start = min(span[0], whole - len(snippet))
            excerpt |= {"start": start, "passage": column_text(snippet[span[0] - start : span[1] - start])}
    except (ValueError, TypeError, AttributeError, LookupError):
        return None  # An altered row has to stay readable.
    return excerpt
