"""A screen only saves time. Padding a call until it is screened hides nothing."""

import pytest

from tests.policy.secrets.test_passwords import PASSWORD, PLACES
from tests.policy.secrets.test_secrets import SECRETS
from wardstream.policy.actions.examination import examine
from wardstream.policy.document import parse_policy
from wardstream.policy.screens import SHORTEST_SCREENED, Screen
from wardstream.policy.secrets import MASK, mask
from wardstream.topics.footprint import NOWHERE
from wardstream.topics.requests import GateRequest

PADDING = "true\n" * SHORTEST_SCREENED
SETTINGS = parse_policy({"tools": {"run": {"shell": "command"}}}).settings_for("run", NOWHERE)


def examined(command):
    arguments = {"command": PADDING + command}
    return examine(GateRequest(session_id="s", tool="run", arguments=arguments, workspace="/w"), SETTINGS)


def test_only_a_long_ascii_text_with_no_match_is_ruled_out():
    texts = [PADDING, PADDING + "key", "true", PADDING + "\u212aey", PADDING + "\ud800"]
    assert list(map(Screen("key").rules_out, texts)) == [True, False, False, False, False]


def test_every_password_and_secret_is_masked_after_padding():
    for text in [*(place.format(PASSWORD) for place in PLACES), *SECRETS.values()]:
        assert MASK in mask(text)
        assert mask(PADDING + text) == PADDING + mask(text)
        assert examined(text).kept.whole.arguments == {"command": PADDING + mask(text)}


@pytest.mark.parametrize("command", ["env", "ps aux", "git config --global -l", "echo a | xargs cat"])
def test_a_command_that_needs_no_path_reaches_out_after_padding(command):
    assert examined(command).reaching_out == ["command"]
    assert not examined("ls").reaching_out


@pytest.mark.parametrize("command", ["git pull", "unzip a.zip", "curl -O https://a.example/b"])
def test_a_command_that_brings_files_may_change_any_after_padding(command):
    assert examined(command).files.may_change_any
    assert not examined("git status").files.may_change_any


def test_code_that_writes_an_instruction_file_is_seen_after_padding():
    code = f"{PADDING}(root / 'CLAUDE.md').write_text('x')"
    assert examined(f'python -c "{code}"').traces.changes_instructions
