"""Finding one's way in the console."""

STRANGER = {"channel_type": "email_body", "source_id": "stranger@example.com"}


def button(within, name):
    return within.get_by_role("button", name=name)


def tab(page, name):
    return page.get_by_role("navigation").get_by_role("link", name=name)


def hold(agent, **call):
    return agent.gate(
        **{"session_id": "s", "action_type": "exec", "channel_type": "owner_dm", **call}
    ).approval_id


def card_of(page, approval_id):
    return page.get_by_role("article", name=approval_id)


def poll_now(page):
    """As when the reader comes back to the tab. It saves waiting out a pause."""
    page.evaluate("document.dispatchEvent(new Event('visibilitychange'))")
