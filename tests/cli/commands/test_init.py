import stat

from wardstream.config import Config, read_config


def test_init_writes_the_defaults_privately_and_overwrites_only_by_force(fresh):
    assert "--force" in fresh.fail("init")
    fresh.succeed("init", "--force")
    assert read_config(fresh.home.config).model_dump() == Config().model_dump()
    assert stat.S_IMODE(fresh.home.config.stat().st_mode) == 0o600
    fresh.succeed("init", "--force", "--owner", "+15550100", "--owner", 'a"]: #\U0001f600')
    assert read_config(fresh.home.config).trust.owners == ["+15550100", 'a"]: #\U0001f600']
