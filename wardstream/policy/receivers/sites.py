"""When trust in a URL reaches its whole site."""


def site_to_trust(key: str) -> str | None:
    return None
