"""Homes and exports that earlier versions wrote. They are never made again."""

import json
import tarfile

from tests.support.deployments import ROOT
from wardstream.ledger.records import Record

FIXTURES = ROOT / "tests" / "fixtures"


def restore(stored, fresh, tmp_path):
    with tarfile.open(stored / "home.tar.gz") as backup:
        backup.extractall(tmp_path, filter="tar")
    fresh.home.config.unlink()
    (tmp_path / "wardstream").replace(fresh.home.path)
    return fresh


def exported_records(stored):
    lines = (stored / "export" / "records.jsonl").read_text().splitlines()
    return [Record.from_row(json.loads(line)) for line in lines]
