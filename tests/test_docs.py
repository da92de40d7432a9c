"""The manual's examples work, and its links lead somewhere."""

import re
import subprocess
import sys

import pytest

from tests.support.deployments import ROOT
from wardstream.config import parse_config

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page, language):
    return re.findall(rf"(?ms)^```{language}\n(.*?)^```", page.read_text())


def test_the_readmes_example_holds_the_mail_to_the_stranger(embedded):
    embedded.publish({})
    (example,) = blocks(PAGES[0], "python")
    ran = subprocess.run(
        [sys.executable, "-c", example], env=embedded.environment, capture_output=True, text=True, check=True
    )
    assert [line.split()[:2] for line in ran.stdout.splitlines()] == [
        ["ann@example.com", "allow"],
        ["eve@example.net", "prompt_user"],
    ]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_configuration_examples_are_valid_and_links_resolve(page):
    for example in blocks(page, "yaml"):
        assert parse_config(example.encode()).model_fields_set
    targets = re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text())
    assert [target for target in targets if not (page.parent / target).exists()] == []
