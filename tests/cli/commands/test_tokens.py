def test_a_token_works_until_it_is_revoked(embedded):
    token = embedded.succeed("token", "create", "soc", "--role", "auditor").strip()
    assert embedded.http("GET", "/v1/contacts", token=token).status_code == 200
    embedded.succeed("token", "revoke", "soc")
    assert embedded.http("GET", "/v1/contacts", token=token).status_code == 401
    assert "already" in embedded.fail("token", "create", "soc", "--role", "admin")
