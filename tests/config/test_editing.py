from importlib.resources import files

import pytest

from wardstream.config import ConfigError
from wardstream.config.editing import save_setting, with_setting

URL = "https://soc.example/in?a=b&c=d"
QUOTED = f'"{URL}"'
SECTION = f"webhook:\n  url: {QUOTED}\n"


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("", SECTION),
        ("# é only", f"# é only\n\n{SECTION}"),
        ("a: 1  # one\n# end\n", f"a: 1  # one\n# end\n\n{SECTION}"),
        ("---\na: 1\n...\n", f"---\na: 1\n\n{SECTION}...\n"),
        ("  a: 1\n", f"  a: 1\n\n  webhook:\n    url: {QUOTED}\n"),
        ("\ufeffa: 1\r\n", f"\ufeffa: 1\r\n\r\nwebhook:\r\n  url: {QUOTED}\r\n"),
        ('{"a": 1}', f'{{"webhook": {{"url": {QUOTED}}}, "a": 1}}'),
        ("{}\n", f'{{"webhook": {{"url": {QUOTED}}}}}\n'),
        ("# 😀\nwebhook:\n  url: 'old'  # why\na: 1\n", f"# 😀\nwebhook:\n  url: {QUOTED}  # why\na: 1\n"),
        ("webhook:\n  url:  # none\n", f"webhook:\n  url: {QUOTED}  # none\n"),
        ("webhook:\n  url: >-\n    old\na: 1\n", f"webhook:\n  url: {QUOTED}\na: 1\n"),
        ("webhook: {url: null}\n", f"webhook: {{url: {QUOTED}}}\n"),
        ("webhook:\n  # url: old\na: 1\n", f'webhook: {{"url": {QUOTED}}}\n  # url: old\na: 1\n'),
        ("clawstrike:\n  webhook:\n    url: old\n", f"clawstrike:\n  webhook:\n    url: {QUOTED}\n"),
    ],
)
def test_only_the_value_changes(before, after):
    assert with_setting(before, "webhook", "url", URL) == after


def test_the_shipped_file_keeps_every_comment():
    before = files("wardstream.config").joinpath("starter.yaml").read_text()
    after = with_setting(before, "webhook", "url", URL)
    assert [line for line in after.splitlines() if "#" in line] == [
        line for line in before.splitlines() if "#" in line
    ]


@pytest.mark.parametrize(
    "content",
    [
        b"a: &shared old\nwebhook: {url: *shared}\n",
        b"webhook: {other: 1}\n",
        b"a: [",
        "a: 1".encode("utf-16"),
    ],
)
def test_a_file_that_cannot_be_edited_safely_is_left_alone(tmp_path, content):
    path = tmp_path / "wardstream.yaml"
    path.write_bytes(content)
    with pytest.raises(ConfigError):
        save_setting(path, "webhook", "url", URL)
    assert path.read_bytes() == content


def test_a_link_and_a_mode_stay_and_a_new_file_is_private(tmp_path):
    real, link, new = tmp_path / "real", tmp_path / "link", tmp_path / "new"
    real.touch()
    real.chmod(0o640)
    link.symlink_to(real)
    for path in (link, new):
        save_setting(path, "webhook", "url", URL)
    assert link.is_symlink()
    assert [(path.read_text(), path.stat().st_mode & 0o777) for path in (real, new)] == [
        (SECTION, 0o640),
        (SECTION, 0o600),
    ]
