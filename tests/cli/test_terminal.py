import pytest
from rich.cells import cell_len

from wardstream.cli.output.terminal import column_widths, table_line


@pytest.mark.parametrize("text", ["ann", "東京", "e\u0301", "\uff21", "\U0001f600", "Жук"])
def test_a_cell_is_padded_by_the_columns_that_it_takes(text):
    assert column_widths([[text]]) == [cell_len(text)]
    assert cell_len(table_line([text, "x"], [6, 1])) == 9
