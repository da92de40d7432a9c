"""Which secrets may sign an alert."""

import pytest

from wardstream.sinks.webhook.signing import SECRET_VARIABLE, BadSecret, keys_from_environment


@pytest.mark.parametrize("secret", ["", "hunter2", "whsec_c2hvcnQ=", "whsec_" + "!" * 44, "é" * 44])
def test_a_missing_short_or_malformed_secret_is_refused(monkeypatch, secret):
    monkeypatch.setenv(SECRET_VARIABLE, secret)
    with pytest.raises(BadSecret, match=SECRET_VARIABLE):
        keys_from_environment()
