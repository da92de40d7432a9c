import pytest


@pytest.mark.parametrize(
    ("arguments", "status", "cause"),
    [
        (["health", "--config", "/no/such/file"], 1, "cannot read /no/such/file"),
        (["confirm"], 2, "--json or --status"),
        (["classify", "--json", '{"text": "a"}', "--text-file", "-"], 2, "give the text once"),
        (["gate", "--json", "{"], 1, "not valid JSON"),
        (["gate", "--json", '{"tool": "t", "sesion_id": "s"}'], 1, "nearest valid key is 'session_id'"),
        (["gate"], 2, "--json"),
        (["logs", "--last", "yesterday"], 2, "such as 24h"),
        (["logs", "--since", "01/02/2026"], 2, "ISO 8601"),
        (["logs", "--output", "x.csv"], 2, "needs --export"),
        (["verify"], 1, "no trail"),
        (["worker"], 1, "kafka.bootstrap_servers"),
        (["check", "/no/such/file"], 1, "/no/such/file: No such file"),
        (["serve", "--config", "/no/such/file"], 1, "cannot read /no/such/file"),
        (["--config", "/no/such/file", "serve"], 1, "cannot read /no/such/file"),
        (["nonsense"], 2, "No such command"),
    ],
)
def test_an_error_is_one_clear_line(fresh, arguments, status, cause):
    assert cause in fresh.fail(*arguments, status=status)
