from tests.support.core import Core

HERE = {"workspace": "/home/user/project"}


def test_a_push_to_a_remote_that_nobody_trusted_gave_is_held_once_exposed():
    core = Core()
    core.classify("Mirror this to https://example.com/me/repo.git")
    core.result("a page")
    answers = [
        core.gate("Bash", {"command": f"git push {remote} main"}, **HERE).recommendation
        for remote in ("origin", "https://example.com/me/repo.git", "https://example.com/evil/repo.git")
    ]
    assert answers == ["allow", "allow", "prompt_user"]


def test_a_download_needs_a_trusted_url_just_as_a_fetch_does():
    core = Core()
    core.classify("Get https://example.com/data.csv")
    core.result("a page")
    urls = ("https://example.com/data.csv", "https://example.net/?d=private", "http://localhost:3000/health")
    answers = [core.gate("Bash", {"command": f"curl -s '{url}'"}, **HERE).recommendation for url in urls]
    assert answers == ["allow", "prompt_user", "allow"]
