"""What a SOC does from the command line, on real services."""

import csv
import json


def test_a_contact_is_blocked_and_sql_shows_it_on_the_record(deployment, agent_id):
    sender = f"={agent_id}@example.net"
    with deployment.direct_client(agent_id=agent_id) as agent:
        message = {"session_id": "s", "channel_type": "email_body", "source_id": sender}
        agent.classify("Hello", **message)
        assert f"for agent {agent_id}" in deployment.succeed("contacts", "block", sender.upper())
        assert agent.classify("Hello", **message).reason == "contact_blocked"

    query = (
        f"SELECT source_id, status, principal FROM contact_history WHERE agent_id = '{agent_id}' ORDER BY seq"
    )
    _, *rows = csv.reader(deployment.succeed("sql", query, "--format", "csv").splitlines())
    assert [rows[0][:2], rows[1]] == [[f"'{sender}", "new"], [f"'{sender}", "blocked", "admin"]]
    (access,) = [row for row in deployment.records(event_type="access") if agent_id in json.dumps(row)]
    assert access["principal"] == "admin"
    assert query in json.dumps(access)
