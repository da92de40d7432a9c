"""What can be checked of the deployed files without a database."""

import re

import pytest

from devtools.dashboards.files import DASHBOARDS, RULES, generated
from devtools.dashboards.queries import Query, dashboards


def test_the_deployed_files_are_the_generated_ones():
    deployed = {path: path.read_text() for path in [*DASHBOARDS.iterdir(), *RULES.parent.iterdir()]}
    assert deployed == generated(), "run python -m devtools.dashboards"


@pytest.mark.parametrize("use", ["$v", "${v}", "[[v]]", "${v:singlequote}", "${v:sqlstring}", "$__unknown"])
def test_a_variable_that_is_not_percent_encoded_is_refused(use):
    with pytest.raises(ValueError, match="not percent-encoded"):
        Query("new", f"SELECT {use}", {"v": ""}).expanded(0, 1)


def test_links_stay_in_grafana_and_name_variables_that_exist():
    boards = dashboards()
    urls = [
        link["url"]
        for board in boards.values()
        for panel in board["panels"]
        for override in panel["fieldConfig"]["overrides"]
        for setting in override["properties"]
        if setting["id"] == "links"
        for link in setting["value"]
    ]
    assert urls
    for url in urls:
        parameter = r"&var-\w+=(?:id:)?\$\{__data\.fields\.\w+:percentencode\}"
        found = re.fullmatch(rf"/d/wardstream-(\w+)\?\$\{{__url_time_range\}}(?:{parameter})+", url)
        assert found, url
        variables = {variable["name"] for variable in boards[found[1]]["templating"]["list"]}
        assert set(re.findall(r"var-(\w+)", url)) <= variables


def test_no_panel_or_cell_renders_markup():
    for panel in (panel for board in dashboards().values() for panel in board["panels"]):
        assert panel["type"] in ("stat", "timeseries", "table")
        assert "$" not in panel["title"] + panel["description"]
        cells = re.findall(r"cellOptions'[^{]*\{'type': '([\w-]+)'", str(panel["fieldConfig"]))
        assert set(cells) <= {"auto", "color-text"}
        assert cells or panel["type"] != "table"
