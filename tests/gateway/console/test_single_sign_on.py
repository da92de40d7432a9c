"""People sign in with a real browser, through a TLS proxy that is not sticky."""

import json
import re
from contextlib import ExitStack
from urllib.parse import urlsplit

import pytest
from playwright.sync_api import expect

from tests.support.deployments import Deployment, eventually, kafka_section
from tests.support.sign_on import MockProvider, tls_proxy
from wardstream.config.oidc import SECRET_VARIABLE
from wardstream.gateway.console.sign_ins import CSRF_HEADER
from wardstream.gateway.tokens import Tokens


@pytest.fixture(scope="module")
def site(request, tmp_path_factory, authority):
    """The console's address, and the gateways behind it."""
    with ExitStack() as stack:
        stack.enter_context((mock := MockProvider()).running())
        gateways = []
        console = stack.enter_context(tls_proxy(authority, gateways)) + "/console"
        config = {"oidc": mock.section(console)}
        if is_on_kafka := request.param != "embedded":
            config["kafka"] = kafka_section(request.getfixturevalue("broker"), partitions=1)
        for _ in range(1 + is_on_kafka):
            gateway = stack.enter_context(Deployment(tmp_path_factory.mktemp("gateway"), **config))
            gateway.environment[SECRET_VARIABLE] = "made-up"
            if is_on_kafka and not gateways:
                gateway.succeed("topics", "create")
                gateway.start("worker")
            gateway.serve()
            gateways.append(gateway)
        yield console, gateways


@pytest.fixture
def tab(browser):
    with browser.new_context(ignore_https_errors=True) as context:
        # The provider's page names a style sheet on the web.
        context.route(re.compile(r"^https?://(?!(127\.0\.0\.1|localhost):)"), lambda route: route.abort())
        page, faults = context.new_page(), []
        page.on("pageerror", faults.append)
        yield page
        assert faults == []


def sign_on(tab, address, button):
    if tab.url != address:
        tab.goto(address)
    tab.get_by_role("button", name="Use single sign-on").click()
    tab.get_by_role("button", name=button).first.click()


def halves_in(tab):
    (cookie,) = [one for one in tab.context.cookies() if one["name"].startswith("wardstream-")]
    assert (cookie["secure"], cookie["httpOnly"], cookie["sameSite"]) == (True, True, "Strict")
    csrf = tab.evaluate("localStorage.getItem('wardstream-csrf')")
    return {CSRF_HEADER: csrf, "Cookie": f"{cookie['name']}={cookie['value']}"}


def statuses(gateways, headers, path="/v1/approvals"):
    return {gateway._http.get(gateway.url + path, headers=headers).status_code for gateway in gateways}


@pytest.mark.parametrize("site", ["embedded"], indirect=True)
def test_whoever_is_in_no_mapped_group_or_turns_back_gets_nothing(site, tab):
    console, gateways = site
    before = {grant.sha256 for grant in Tokens(gateways[0].home).grants()}
    for button, message in [("u-eve", "None of your groups has a role here"), ("Deny", "(access_denied)")]:
        sign_on(tab, console, button)
        expect(tab.get_by_text(message)).to_be_visible()
    tab.goto(f"{console}?code=1&state=2")
    expect(tab.get_by_text("This sign-in was not begun in this tab")).to_be_visible()
    assert [one for one in tab.context.cookies() if one["domain"] == urlsplit(console).hostname] == []
    assert {grant.sha256 for grant in Tokens(gateways[0].home).grants()} == before

    tab.goto(f"{gateways[0].url}/console")
    tab.get_by_role("button", name="Use single sign-on").click()
    expect(tab.get_by_text(f"open the console at {console}")).to_be_visible()


@pytest.mark.parametrize("site", ["embedded", "two gateways on kafka"], indirect=True)
def test_a_person_approves_under_a_pseudonym_that_only_an_erasable_record_explains(site, tab):
    console, gateways = site
    first = gateways[0]
    with first.client(agent_id="airline-1") as own, first.client(agent_id="bank-1") as other:
        held, _ = (client.gate(session_id="s", action_type="exec").approval_id for client in (own, other))
        sign_on(tab, f"{console}#/sessions", "u-ann")
        expect(tab.locator(".holder")).to_contain_text("ann@example.comapprover for airline-*")
        assert tab.url == f"{console}#/sessions"
        tab.get_by_role("link", name="Approvals").click()
        expect(approve := tab.get_by_role("button", name="Approve", exact=True)).to_have_count(1)
        approve.click()
        assert own.approval(held, wait=20).status == "approved"
    halves = halves_in(tab)
    assert statuses(gateways, halves) == {200}
    assert statuses(gateways, halves, "/v1/trail") == {403}
    assert statuses(gateways, {CSRF_HEADER: halves[CSRF_HEADER]}) == {401}

    (answer,) = first.records(agent="airline-1", event_type="action_confirm")
    principal = answer["principal"]
    assert re.fullmatch("oidc:[0-9a-f]{16}", principal)
    (sign_in,) = [row for row in first.records(subject=principal) if row["reasons"] == ["sign_in"]]
    details = json.loads(sign_in["arguments"])
    assert (sign_in["principal"], details["person"], details["group"]) == (
        principal,
        "ann@example.com",
        "air-desk",
    )

    tab.get_by_role("button", name="Sign out").click()
    expect(tab.get_by_label("Token")).to_be_visible()
    eventually(lambda: statuses(gateways, halves) == {401})
    sign_on(tab, tab.url, "u-ann")
    expect(tab.locator(".holder b")).to_have_attribute("title", principal)
    assert statuses(gateways, halves_in(tab)) == {
        200
    }  # The last gateway can only revoke what it has heard of.
    Tokens(gateways[-1].home).revoke(principal)
    expect(tab.get_by_text("The sign-in has ended.")).to_be_visible()

    erasure = {"source_id": "ann@example.com", "reason": "asked for"}
    first.http("POST", "/v1/erase", erasure).raise_for_status()
    kept = json.dumps(first.records() + first.records(event_type="access"))
    kept += "".join(one.home.token_registry.read_text() + one.output.read_text() for one in gateways)
    assert principal in kept
    assert "ann@" not in kept
    assert "u-ann" not in kept
