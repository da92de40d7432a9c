"""Where an alert may go."""

import pytest

from wardstream.sinks.webhook.settings import url_fault


@pytest.mark.parametrize(
    "url",
    ["https://soc.example/in?k=1", "http://localhost:8/", "http://127.0.0.1", "HTTP://[::1]:8/a@b"],
)
def test_https_and_loopback_are_taken(url):
    assert url_fault(url) is None


@pytest.mark.parametrize(
    "url",
    [
        "",
        "soc.example/in",
        "http://soc.example/in",
        "http://localhost.soc.example/",
        "http://127.0.0.1.soc.example/",
        "http://127.0.0.1@soc.example/",
        "http://soc.example\\@127.0.0.1/",
        "http://192.0.2.1/",
        "ftp://localhost/",
        "https:///in",
        "https://ann:word@soc.example/",
        "https://soc.example/#part",
        "https://soc.example:port/",
        "https://soc.example/a b",
        "https://[soc.example/",
    ],
)
def test_other_urls_are_refused_without_being_quoted(url):
    assert "soc.example" not in url_fault(url)
