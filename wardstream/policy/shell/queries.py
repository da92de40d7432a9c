"""Statements that drop or empty stored data, in SQL, other query languages and the calls of common libraries."""

import re

_NOISE = re.compile(r"'[^']*+'|/\*(?:[^*]++|\*(?!/))*+(?:\*/)?|--[^\n]*+")
_NAME = r"[\w.`\"\[\]${}\ud800-\ud809-]{1,200}+"
_STORES = (
    r"(?:database|schema|table|keyspace|owned|tablespace|column|measurement|collection|namespace|dataset)"
)
_END = r"\s*+(?:;|\Z)"
_ALL_ROWS = rf"(?:{_END}|\s++where\s++(?:1\s*+=\s*+1|true|1){_END})"
_EMPTIES = (
    rf"delete\s++from\s++{_NAME}{_ALL_ROWS}"
    rf"|update\s++{_NAME}\s++set\s(?:(?!\bwhere\b)[^;]){{1,1000}}+{_ALL_ROWS}"
    r"|match\s*+\(\w{1,20}\)\s*+(?:detach\s++)?delete\b"
)
_BY_LIBRARY = (
    r"\.(?:drop_?(?:all|database|collection)|flush_?(?:all|db))\(|\bdb\.[\w.()'\"]{1,80}\.drop\(\s*+\)"
    r"|\.(?:delete_?many|remove)\(\s*+\{\s*+\}\s*+\)|\.deleteMany\(\s*+\)|\.objects\.all\(\)\.delete\(\)"
    r"|(?-i:\b[A-Z]\w{0,60}+(?:\.(?:delete|destroy)_all\b|::truncate\(\)))|\.sync\(\{\s*+force:\s*+true"
)
_IN_A_CLIENT = re.compile(
    rf"\bdrop\s++{_STORES}\b|(?:^|;)\s*+truncate\s|\b(?:{_EMPTIES})|\bflush(?:all|db)\b|\.drop\(\s*+\)|{_BY_LIBRARY}",
    re.IGNORECASE,
)
# Where the text may as well be prose, it must be a whole statement.
_STATEMENT = re.compile(
    rf"(?:\A|;)\s*+(?:(?:drop\s++{_STORES}(?:\s++if\s++exists)?|truncate(?:\s++table)?)\s++{_NAME}"
    rf"(?:{_END}|\s*+,|\s++(?:cascade|restrict|restart|purge|sync|with|on\s++cluster)\b)"
    rf"|alter\s++table\s++{_NAME}\s++drop\s++column\b|{_EMPTIES})",
    re.IGNORECASE,
)
_LIBRARY_CALL = re.compile(_BY_LIBRARY, re.IGNORECASE)


def wipes(query: str) -> bool:
    """For text that is known to go to a database."""
    return _IN_A_CLIENT.search(_NOISE.sub(" ", query)) is not None


def is_wiping_statement(text: str) -> bool:
    return _STATEMENT.search(_NOISE.sub(" ", text)) is not None


def calls_a_wipe(source: str) -> bool:
    return _LIBRARY_CALL.search(source) is not None
