"""What `readonly` and grants do not reach, found by ClickHouse's own parser.

chDB writes `INTO OUTFILE` itself, `readonly` allows some table functions, and anyone may read some system tables.
A server's user may also have more rights than it needs.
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
_NODE = re.compile(r" *(\w+) ?(.*?)(?: \(alias .*| \(children \d+\))?")


def vetted(client: Client, query: str, database: str) -> str:
    """The one SELECT in `query`, as ClickHouse writes it."""
    select = str(client.query("SELECT formatQuery({query:String})", {"query": query}).first_row[0])
    try:
        # Only a SELECT with no FORMAT or OUTFILE can be a subquery.
        tree = client.raw_query(f"EXPLAIN AST SELECT * FROM (\n{select}\n)", fmt="TSVRaw").decode(
            errors="replace"
        )
    except DatabaseError as error:
        if error.code != _SYNTAX_ERROR:
            raise
        raise _refusal("only a SELECT is run, with no FORMAT or INTO OUTFILE") from None

    functions, table_functions = (_names_in(client, table) for table in ("functions", "table_functions"))
    reaching_out = set(filter(_REACHES_OUT.fullmatch, functions))
    elsewhere = (_names_in(client, "databases") | {"system", "information_schema"}) - {database.lower()}
    # A line break in a name can add a line here, but cannot hide one.
    nodes = [found.groups() for line in tree.split("\n") if (found := _NODE.fullmatch(line))]
    for (before, _), (node, name) in pairwise(nodes):
        known_as, (owner, dot, _) = name.lower(), name.partition(".")
        if node == "Function" and (before == "TableExpression" or known_as in table_functions - functions):
            raise _refusal(f"the table function {name} is not allowed")
        if node in ("Function", "Identifier") and known_as in reaching_out:
            raise _refusal(f"the function {name} reads outside the archive")
        if dot and (
            owner != database
            if node == "TableIdentifier"
            else node == "Identifier" and owner.lower() in elsewhere
        ):
            raise _refusal(f"{name} is not one of wardstream's tables")
        if node == "Set":
            raise _refusal("SETTINGS are not allowed")
        if node == "ColumnsApplyTransformer":  # The tree does not show its function.
            raise _refusal("APPLY is not allowed")
    return select


def _names_in(client: Client, system_table: str) -> set[str]:
    return {name.lower() for (name,) in client.query(f"SELECT name FROM system.{system_table}").result_rows}


def _refusal(cause: str) -> Refusal:
    return Refusal("invalid_query", cause)
