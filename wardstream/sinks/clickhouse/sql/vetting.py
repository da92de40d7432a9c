"""What `readonly` and grants do not reach, found by ClickHouse's own parser.

chDB asks for no grant before `INTO OUTFILE` or the function `file`, `readonly` allows some table functions, and anyone
may read some system tables. A server's user may also have more rights than it needs.
"""

import re
from itertools import pairwise

from clickhouse_connect.driver.client import Client
from clickhouse_connect.driver.exceptions import DatabaseError

from wardstream.errors import Refusal

_SYNTAX_ERROR = 62
_REACHES_OUT = re.compile(
    r"file|filesystem\w+|dict\w+|joinget\w*|region\w+|ai[a-z]+|catboost\w+|naivebayes\w+|assigncentroid"
    r"|hascolumnintable|generateserialid|showcertificate|getmacro|get\w*setting\w*|current_setting"
    r"|getclienthttpheader|addressto\w+|logtrace"
)
# They evaluate SQL that is given as a text, which the tree does not show.
_RUNS_A_TEXT = re.compile(r"structureto\w+|arrayreduce\w*|initializeaggregation|__\w+")
# As ClickHouse writes a query: with no comments, and with one way to quote a text and one to quote a name.
_WORD = re.compile(r"'(?:[^'\\]|\\.)*'|`((?:[^`\\]|\\.)*)`|(\w+)", re.DOTALL)
_NODE = re.compile(r" *(\w+) ?(.*?)(?: \(alias .*| \(children \d+\))?")


def vetted(client: Client, query: str, database: str) -> str:
    """The one SELECT in `query`, as ClickHouse writes it."""
    # It writes some names unquoted, so what it has written need not be what it has read.
    select = _formatted(client, _formatted(client, query))
    if _formatted(client, select) != select:
        raise _refusal("ClickHouse does not read this query as it writes it")
    nodes = _nodes_of(client, select)

    words = {(quoted or bare).lower() for quoted, bare in _WORD.findall(select)}
    table_functions = _names_in(client, "table_functions")
    elsewhere = (_names_in(client, "databases") | {"system", "information_schema"}) - {database.lower()}
    for (before, _), (node, name) in pairwise(nodes):
        owner, dot, _ = name.partition(".")
        # Wherever it stands, since IN takes one too.
        if node == "Function" and (before == "TableExpression" or name.lower() in table_functions):
            raise _refusal(f"{name} is a table function, and none is allowed")
        is_foreign = owner != database if node == "TableIdentifier" else owner.lower() in elsewhere
        if dot and is_foreign and node.endswith("Identifier"):
            raise _refusal(f"{name} is not one of wardstream's tables")
        if node == "Set":
            raise _refusal("SETTINGS are not allowed")
        if node == "ColumnsApplyTransformer":  # The tree does not show its function.
            raise _refusal("APPLY is not allowed")
    for function in sorted(words & _names_in(client, "functions")):
        if _REACHES_OUT.fullmatch(function) or _RUNS_A_TEXT.fullmatch(function):
            raise _refusal(f"{function} is the name of a function that can read outside the archive")
    return select


def _formatted(client: Client, query: str) -> str:
    """ClickHouse refuses here whatever is not one statement."""
    return str(client.query("SELECT formatQuery({query:String})", {"query": query}).result_rows[0][0])


def _nodes_of(client: Client, select: str) -> list[tuple[str, str]]:
    """Each one's type and name, a parent before its children. A line break in a name can add one, but hides none."""
    try:
        # Only a SELECT with no FORMAT or OUTFILE can be a subquery.
        tree = client.raw_query(f"EXPLAIN AST SELECT * FROM (\n{select}\n)", fmt="TSVRaw")
    except DatabaseError as error:
        if error.code != _SYNTAX_ERROR:
            raise
        raise _refusal("only a SELECT is run, with no FORMAT or INTO OUTFILE") from None
    lines = tree.decode(errors="replace").split("\n")
    return [(found[1], found[2]) for found in map(_NODE.fullmatch, lines) if found]


def _names_in(client: Client, system_table: str) -> set[str]:
    return {name.lower() for (name,) in client.query(f"SELECT name FROM system.{system_table}").result_rows}


def _refusal(cause: str) -> Refusal:
    return Refusal("invalid_query", cause)
