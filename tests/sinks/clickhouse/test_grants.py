"""The grants that the manual lists, in an engine that has no others."""

import re
import subprocess
import sys

import pytest

from tests.support.deployments import ROOT
from wardstream.sinks.clickhouse.archive import ArchiveError
from wardstream.sinks.clickhouse.erasing import wait_for_old_parts

GRANTS = re.findall(r"(?m)^(GRANT .*) TO wardstream;$", (ROOT / "docs" / "clickhouse.md").read_text())
USERS = """<clickhouse><profiles><default/></profiles><users><default>
<password/><profile>default</profile><grants>{}</grants>
</default></users></clickhouse>"""
# chDB reads its configuration once in a process.
ERASE = """
import asyncio, pathlib, sys
from tests.support.stacks import Stack
from wardstream.home import Home
from wardstream.sinks.clickhouse.archive import Archive
from wardstream.sinks.clickhouse.settings import ClickHouseSettings
from wardstream.streams.embedded.log import SqliteLog
from wardstream.streams.decide.recovery import open_chains

async def main(folder):
    archive = Archive(ClickHouseSettings(), Home(folder))
    archive._options["chdb_options"] = {"config-file": str(folder / "config.xml")}
    async with SqliteLog(folder / "log.sqlite") as log:
        await open_chains([log])
        async with Stack.open(log, archive, folder) as stack:
            await stack.classify(channel_type="webhook", source_id="ann")
            await stack.gate()
            await stack.erase("ann")
            print((await stack.verify())["verified"]["erased"])
    archive.close()

asyncio.run(main(pathlib.Path(sys.argv[1])))
"""


@pytest.mark.parametrize("left_out", ["", ", ALTER UPDATE"])
def test_the_documented_grants_are_enough_to_migrate_erase_and_verify(tmp_path, left_out):
    grants = "".join(f"<query>{grant.replace(left_out, '')}</query>" for grant in GRANTS)
    (tmp_path / "users.xml").write_text(USERS.format(grants))
    (tmp_path / "config.xml").write_text(
        f"<clickhouse><users_config>{tmp_path}/users.xml</users_config></clickhouse>"
    )
    ran = subprocess.run(
        [sys.executable, "-c", ERASE, tmp_path], cwd=ROOT, capture_output=True, text=True, check=False
    )
    if left_out:
        assert "Not enough privileges" in ran.stderr
    else:
        assert ran.stdout == "2\n", ran.stderr


def test_a_refusal_to_show_the_parts_names_the_grant():
    class Refusing:
        database = "wardstream"

        def query(self, *_):
            raise ArchiveError("ClickHouse: Code: 497. DB::Exception: wardstream: Not enough privileges.")

    with pytest.raises(ArchiveError, match=re.escape(GRANTS[-1])):
        wait_for_old_parts(Refusing())
