"""The how-to's own code, with its mail caught and its link followed."""

import re
import smtplib
from unittest.mock import MagicMock

from tests.acceptance.graph_runs import rows, start
from tests.graphs import chain, graph, task
from tests.serving import ok, served
from tests.test_docs import ROOT, examples


def test_the_how_to_mails_a_link_that_answers_and_that_history_never_holds(ax, home, monkeypatch, tmp_path):
    monkeypatch.setenv("AXIOM_HOME", str(home))
    monkeypatch.setattr(smtplib, "SMTP", server := MagicMock())
    page = (ROOT / "docs/how-to/send-an-approver-a-link.md").read_text()
    (script := tmp_path / "how_to.py").write_text(*examples(page))
    exec(compile(script.read_text(), str(script), "exec"), {"__name__": "__main__"})
    people = {"candidateGroups": ["finance"], "excludedUsers": ["director@example.com"]}
    run = start(ax, graph(*chain(task("ask", title="'Pay\nit?'", **people))))
    [((mail,), _)] = server().__enter__().send_message.call_args_list
    assert (mail["To"], mail["Subject"]) == ("controller@example.com", "Pay it?")
    [(secret, id)] = re.findall(
        r"https://approvals\.example\.com/inbox#token=(\S+)&task=(\S+)", mail.get_content()
    )
    with served(ax) as api:
        client, bearer = api.client(), {"Authorization": f"Bearer {secret}"}
        assert ok(client.post(f"/inbox/{id}/approve", headers=bearer))["assignee"] == mail["To"]
    assert run.wait(30).status == "completed"
    assert secret not in str([rows(ax, f"from {view}") for view in ("steps", "attempts", "runs", "events")])
