"""The two distributions do not drift apart."""

import tomllib

from packaging.requirements import Requirement

from tests.support.deployments import ROOT
from tests.support.installs import CLIENT
from wardstream import __version__

FULL, LIGHT = (tomllib.loads((folder / "pyproject.toml").read_text()) for folder in (ROOT, CLIENT))


def test_the_version_the_command_and_the_licence_are_the_same():
    assert LIGHT["project"]["version"] == __version__
    assert LIGHT["build-system"] == FULL["build-system"]
    for key in ("requires-python", "license", "scripts"):
        assert LIGHT["project"][key] == FULL["project"][key]
    assert (CLIENT / "LICENSE").read_bytes() == (ROOT / "LICENSE").read_bytes()


def test_the_full_package_has_each_dependency_of_the_client_with_the_same_bounds():
    always, extras = FULL["project"]["dependencies"], FULL["project"]["optional-dependencies"]
    assert set(LIGHT["project"]["dependencies"]) <= set(always)
    for extra, needed in LIGHT["project"]["optional-dependencies"].items():
        assert set(needed) <= {*always, *extras.get(extra, ())}


def test_the_client_never_asks_an_index_for_either_distribution():
    project = LIGHT["project"]
    lists = [project["dependencies"], *project["optional-dependencies"].values()]
    assert [one for listed in lists for one in listed if Requirement(one).name.startswith("wardstream")] == []
