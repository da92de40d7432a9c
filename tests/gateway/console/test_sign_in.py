"""Sign-ins and the console's files, over HTTP."""

import httpx
import pytest

from wardstream.errors import Refusal
from wardstream.gateway.console.sign_ins import CSRF_HEADER, LIFETIME_SECONDS, SIGN_INS_A_TOKEN, SignIns


@pytest.fixture
def http(embedded):
    with httpx.Client(base_url=embedded.url, trust_env=False, timeout=60) as client:
        yield client


def sign_in(http, token, **headers):
    return http.post("/console/sign-in", json={"token": token}, headers={CSRF_HEADER: "none", **headers})


def test_a_request_needs_both_halves_of_one_sign_in_and_the_consoles_origin(http, service, agent_id):
    with service.client(agent_id=agent_id) as agent:
        approval_id = agent.gate(session_id="s", action_type="exec").approval_id
    earlier, own = ({CSRF_HEADER: sign_in(http, service.token("admin")).json()["csrf"]} for _ in range(2))

    def approve(headers):
        return http.post(f"/v1/approvals/{approval_id}/answer", json={"decision": "approve"}, headers=headers)

    assert approve({}).status_code == 401
    assert approve(earlier).status_code == 401
    assert approve(own | {"Cookie": "none=1"}).status_code == 401
    assert approve(own | {"Sec-Fetch-Site": "same-site"}).status_code == 403
    # The cookie alone, which every port of the host receives, does not fetch the other half.
    assert http.get("/console/sign-in", headers={CSRF_HEADER: "none"}).status_code == 401
    assert approve(own).json()["decision"] == "allow"


def test_no_other_page_can_sign_a_browser_in_or_get_a_preflight(http, embedded):
    token = embedded.token("admin")
    assert http.post("/console/sign-in", json={"token": token}).status_code == 403
    assert sign_in(http, token, **{"Sec-Fetch-Site": "cross-site"}).status_code == 403
    assert not http.cookies
    asking = {"Origin": "https://example.com", "Access-Control-Request-Method": "POST"}
    assert "access-control-allow-origin" not in http.options("/console/sign-in", headers=asking).headers


def test_the_cookie_is_hidden_from_scripts_and_is_secure_behind_tls(http, embedded):
    token = embedded.token("admin")
    plain = sign_in(http, token)
    assert set(plain.headers["set-cookie"].split("; ")[1:]) == {"HttpOnly", "Path=/", "SameSite=strict"}
    assert token not in plain.text + plain.headers["set-cookie"]
    assert "; Secure" in sign_in(http, token, Origin="https://example.com").headers["set-cookie"]


def test_signing_out_ends_the_sign_in_at_the_service(http, embedded):
    answer = sign_in(http, embedded.token("admin"))
    kept = {CSRF_HEADER: answer.json()["csrf"], "Cookie": answer.headers["set-cookie"].partition(";")[0]}
    assert http.get("/v1/allowlist", headers=kept).status_code == 200
    http.delete("/console/sign-in", headers=kept).raise_for_status()
    assert http.get("/v1/allowlist", headers=kept).status_code == 401


def test_a_sign_in_ends_with_its_lifetime():
    moments = iter([0, LIFETIME_SECONDS - 1, LIFETIME_SECONDS])
    sign_ins = SignIns(lambda: next(moments))
    halves = sign_ins.open("token")
    assert sign_ins.token_of(halves) == "token"
    with pytest.raises(Refusal, match="ended"):
        sign_ins.token_of(halves)


def test_too_many_sign_ins_end_only_that_tokens_oldest():
    sign_ins = SignIns()
    others = sign_ins.open("other")
    oldest, *rest = [sign_ins.open("busy") for _ in range(SIGN_INS_A_TOKEN + 1)]
    assert [sign_ins.token_of(halves) for halves in (others, rest[0])] == ["other", "busy"]
    with pytest.raises(Refusal):
        sign_ins.token_of(oldest)


def test_the_page_allows_nothing_inline_foreign_or_framed(http):
    page = http.get("/", follow_redirects=True)
    assert page.url.path == "/console"
    policy = dict(part.split(" ", 1) for part in page.headers["content-security-policy"].split("; "))
    assert policy["default-src"] == policy["frame-ancestors"] == "'none'"
    assert set(policy.values()) == {"'none'", "'self'", "'script'"}


@pytest.mark.parametrize("name", ["missing.js", "..%2Froutes.py", "pages", "%00"])
def test_only_the_consoles_own_files_are_served(http, name):
    assert http.get(f"/console/static/{name}").status_code == 404
