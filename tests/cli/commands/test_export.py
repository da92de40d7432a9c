from click.testing import CliRunner

from wardstream.cli.commands import export


def test_an_export_names_the_folder_that_it_cannot_write(tmp_path):
    (tmp_path / "file").touch()
    output = tmp_path / "file/out"
    result = CliRunner().invoke(export.export, ["--output", str(output)])
    assert str(result.exception) == f"cannot write {output}: Not a directory"
