import pytest

from wardstream.policy.shell import Places, ShellAnalyser, ShellPolicy

PROJECT = Places("/home/user/project")
ANALYSER = ShellAnalyser(
    ShellPolicy(protected_paths=["/var/lib/ward", "/home/user/vault/keys", "/home/user/project/state"])
)


@pytest.mark.parametrize(
    ("path", "access", "action_type"),
    [
        ("src/app.py", "read", "file_read"),
        ("src/**/*.{ts,tsx}", "read", "file_read"),
        ("/usr/include/stdio.h", "read", "file_read"),
        ("wardstream.yaml", "read", "file_read"),
        (".env.example", "read", "file_read"),
        (".env", "read", "file_read_sensitive"),
        ("~/.ssh/config", "read", "file_read_sensitive"),
        ("~", "read", "system"),
        ("pages/[id].tsx", "write", "workspace_write"),
        ("$(notes).md", "write", "workspace_write"),
        ("-", "write", "workspace_write"),
        ("/private/tmp/a", "write", "workspace_write"),
        ("/var/folders/ab/cd/T/a", "write", "workspace_write"),
        ("old.py", "delete", "workspace_write"),
        ("../notes.md", "write", "file_write"),
        ("/home/user/project2/a", "write", "file_write"),
        ("~/notes.md", "delete", "delete"),
        ("~", "delete", "shell_exec"),
        (".git", "delete", "shell_exec"),
        ("a\0b", "write", "shell_exec"),
        ("$HOME/.zshrc", "write", "system"),
        ("src/../../.zshrc", "write", "system"),
        ("/var/lib/jenkins/.ssh/authorized_keys", "write", "system"),
        ("config/wardstream.yaml", "write", "system"),
        ("/etc/crontab", "write", "cron_modify"),
        (".Claude/Settings.local.json", "write", "skill_modify"),
        ("${WARDSTREAM_HOME}/log.db", "read", "system"),
        ("file:///Users/ann/Library/Application Support/wardstream/a", "read", "system"),
        ("~/.local/{share,state}/ward*/**", "read", "system"),
        ("~/.local/state", "read", "system"),
        ("**/admin.token", "read", "system"),
    ],
)
def test_file_tools(path, access, action_type):
    assert ANALYSER.path(path, access, PROJECT).action_type == action_type


@pytest.mark.parametrize(
    "command",
    [
        "cat /var/lib/ward/log.db",
        "cat /var/*/w*/log.db",
        "tar cf a.tar /var/lib",
        "cat ~/vault/keys/a",
        "cat ../vault/keys/a",
        "mv ~/vault /tmp/a",
        "ls state",
        "frobnicate state/log.db",
    ],
)
def test_protected_paths_are_critical_to_touch(command):
    assert ANALYSER.command(command, PROJECT).rule_id == "wardstream.home"


@pytest.mark.parametrize("command", ["cat /var/lib/warden/a", "ls /var/lib", "cat ~/vault/a", "ls"])
def test_neighbours_of_protected_paths_are_not(command):
    assert ANALYSER.command(command, PROJECT).action_type == "file_read"


@pytest.mark.parametrize(
    ("command", "action_type"),
    [
        ("tar xf a.tar -C ~/.local/state", "system"),
        ("cd ~ && tar xf /tmp/a.tar", "system"),
        ("unzip a.zip -d /var/lib", "system"),
        ("rsync -a backup/ ~/", "system"),
        ("rsync -a backup/ ~/.local", "system"),
        ("cp -r backup/state ~/.local/", "system"),
        ("rsync -a backup ~/.local", "file_write"),
        ("tar xf a.tar -C ~/Downloads", "file_write"),
        ("tar xf a.tar", "workspace_write"),
        ("cd ~ && unzip -l a.zip", "workspace_write"),
    ],
)
def test_unpacking_reaches_whatever_lies_below_the_folder(command, action_type):
    assert ANALYSER.command(command, PROJECT).action_type == action_type


def test_searching_a_workspace_that_holds_a_protected_path_is_sensitive():
    assert ANALYSER.path(".", "read", PROJECT).rule_id == "path.read_broad"
