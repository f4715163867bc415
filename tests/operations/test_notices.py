"""What a notice sends, and when, to real SMTP and HTTP servers."""

import json
import re
from datetime import timedelta
from pathlib import Path

import pytest

import axiom_nb
from axiom_nb import AxiomWarning, InvalidInput
from axiom_nb.testing import ManualClock
from tests.compat.releases import ROOT
from tests.examples import examples, run_examples
from tests.graphs import chain, graph, task
from tests.jobs import write_notebook
from tests.operations.trouble import (
    BASE_URL,
    body,
    command,
    define_blocked,
    define_load,
    finished,
    listed,
    set_base_url,
    titles,
)
from tests.serving import ok, served


def test_a_failure_is_told_with_its_cause_its_line_and_a_link(ax, mail):
    set_base_url(ax)
    ax.secrets.set("TEAM_MAIL", mail.address())
    ax.notify("team", "${secret:TEAM_MAIL}")
    define_load(ax)
    run = finished(ax, "load")
    [message] = mail.messages
    assert (message["To"], message["Subject"]) == ("team@example.com", "The workflow 'load' failed")
    assert re.search(r"trouble.py, line \d+, in read: raise ValueError\(faults\[0\]\)", body(message))
    assert "ValueError: no rows" in body(message) and f"{BASE_URL}/problems#run={run.id}" in body(message)
    assert ax.sql("SELECT notice, kind, status, run_id FROM notice_messages").fetchall() == [
        ("team", "failed", "sent", run.id)
    ]


def test_a_scheduled_notebook_that_fails_is_told_of_and_shown_with_its_cell(ax, clock, mail, tmp_path):
    path = write_notebook(tmp_path / "sales.ipynb", "rows = []\nprint('loaded')", "mean = 1 / len(rows)")
    ax.notify("team", mail.address())
    ax.schedule("daily sales", "0 7 * * *", notebook=path)
    clock.advance("P2D")
    cause, line = "ZeroDivisionError: division by zero", "Cell 2, line 1: mean = 1 / len(rows)"
    assert titles(mail) == ["The schedule 'daily sales' failed"] * 2
    text, [problem] = body(mail.messages[1]), ax.problems()
    assert text.startswith(cause) and text.count(line) == problem.message.count(line) == 1
    assert "It has failed 2 times" in text and f"axiom-nb status --home {ax.home}" in text
    assert "`axiom-nb show 'daily sales'` says more." in command(ax.home, "status")[1]
    shown = command(ax.home, "show", "daily sales")[1]
    assert shown.startswith(f"{line}\n{cause}") and "due at 2026-01-06 07:00 UTC" in shown
    assert "Traceback" in shown and "\n  loaded\n" in shown
    assert Path(shown.rpartition("The executed copy: ")[2].strip()).is_file()


def test_a_thousand_failing_runs_give_one_message_and_one_summary_and_then_recovery(ax, clock, mail):
    faults = define_load(ax)
    ax.subscribe("orders", on="order", start="load")
    ax.notify("team", mail.address())
    for minute in range(10):
        faults[0] = "no rows" if minute < 9 else "disk full"
        ax.emit_many({"type": "order", "ref": f"order/{minute}/{n}"} for n in range(100))
        clock.advance("PT1M")
    assert titles(mail) == ["The workflow 'load' failed"]
    clock.advance("P2D")
    assert titles(mail)[1:] == ["Summary: 999 more failures"]
    counts = re.findall(r"(\d+) like this: .*(no rows|disk full)", body(mail.messages[1]))
    assert counts == [("899", "no rows"), ("100", "disk full")] and "makes 1,000" in body(mail.messages[1])

    faults.clear()
    finished(ax, "load", "a")
    finished(ax, "load", "b")
    clock.advance("P2D")
    assert titles(mail)[2:] == ["The workflow 'load' has recovered"]


def test_a_success_among_failures_is_no_recovery(ax, clock, mail):
    faults = define_load(ax)
    ax.notify("team", mail.address())
    for n in range(7):
        faults[:] = [] if n % 2 else ["no rows"]
        finished(ax, "load", f"order/{n}")
        clock.advance("PT1M")
    clock.advance("P1D")
    assert titles(mail) == ["The workflow 'load' failed", "Summary: 3 more failures"]


def test_a_schedule_that_keeps_failing_is_told_of_less_and_less_often_with_every_failure_counted(
    ax, clock, mail
):
    faults = define_load(ax)
    ax.notify("team", mail.address())
    ax.schedule("often", "*/20 * * * *", workflow="load")
    clock.advance("P1D")
    faults.clear()
    clock.advance("PT1H")
    first, *summaries, last = titles(mail)
    assert (first, last) == ("The schedule 'often' failed", "The schedule 'often' has recovered")
    assert 3 <= len(summaries) <= 8 and sum(int(title.split()[1]) for title in summaries) == 71


def test_many_workflows_that_fail_together_share_a_summary_that_names_each(ax, clock, mail):
    ax.notify("team", mail.address())
    for n in range(8):
        ax.workflow(name=f"w{n}")(lambda ctx: ctx.fail("down"))
        finished(ax, f"w{n}")
    clock.advance("PT1H")
    assert titles(mail) == [*(f"The workflow 'w{n}' failed" for n in range(5)), "Summary: 3 more failures"]
    assert re.findall(r"'(w\d)'", body(mail.messages[-1])) == ["w5", "w6", "w7"]


def test_a_blocked_run_is_told_of_and_so_is_its_going_on(ax, clock, mail):
    ax.notify("team", mail.address())
    define_blocked(ax)
    run = finished(ax, "flow")
    clock.advance("PT30M")
    assert titles(mail) == ["A run of 'flow' is blocked"] and "'missing'" in body(mail.messages[0])
    ax.action(name="missing")(lambda: None)
    clock.advance("PT30M")
    assert (run.status, titles(mail)[1:]) == ("completed", ["The workflow 'flow' has recovered"])


def test_a_run_that_was_blocked_while_nothing_executed_is_told_of_if_it_stays_so(home, clock, mail):
    with axiom_nb.open(home, clock=clock, execute=False) as ax:
        ax.notify("team", mail.address())
        define_blocked(ax)
        ax.start("flow", subject="s")
        clock.advance("PT1H")
    assert titles(mail) == []
    with axiom_nb.open(home, clock=clock):
        clock.advance("PT1H")
    assert titles(mail) == ["A run of 'flow' is blocked"]


def test_several_missed_firings_are_all_named_in_one_message(ax, clock, mail):
    ax.workflow(name="flow")(lambda ctx: None)
    ax.schedule("twice", "0 7,19 * * *", workflow="flow", timezone="Europe/Paris")
    ax.notify("team", mail.address())
    clock.jump("P2DT12H")
    clock.advance("PT1H")
    assert titles(mail) == ["The schedule 'twice' missed 4 firings"]
    assert "2026-01-05 07:00, 19:00 CET\n2026-01-06 07:00, 19:00 CET" in body(mail.messages[0])


def test_a_schedule_is_late_once_its_time_has_passed_with_no_success(ax, clock, mail):
    hours = [1]
    ax.workflow(name="slow")(lambda ctx: ctx.sleep(timedelta(hours=hours[0])))
    ax.schedule("daily", "0 7 * * *", workflow="slow", expect_within="PT2H")
    ax.notify("team", mail.address(), on="late", workflows="slow")
    clock.advance("P1D")
    hours[0] = 3
    clock.advance("PT8H59M")
    assert (titles(mail), listed(ax)) == ([], [])
    ax.schedule("daily", "0 7 * * *", workflow="slow", expect_within="PT2H")  # Its cell is run again.
    clock.advance("PT1M")
    assert (titles(mail), listed(ax)) == (["The schedule 'daily' is late"], [("late-schedule", "daily", 1)])
    assert "2026-01-06 07:00 UTC" in body(mail.messages[0])
    clock.advance("PT2H")
    assert (titles(mail)[1:], listed(ax)) == (["The schedule 'daily' has recovered"], [])


def test_a_source_that_fails_is_told_of_and_listed_until_it_recovers(ax, clock, mail, tmp_path):
    (folder := tmp_path / "incoming").mkdir()
    ax.notify("team", mail.address())
    ax.source("folder", name="files", path=folder, every="P1D", enabled=False)
    folder.rmdir()
    ax.resume("files")
    ax.settle(120)
    assert (titles(mail), listed(ax)) == (["The source 'files' failed"], [("failing-source", "files", 1)])
    assert "incoming" in body(mail.messages[0]) and "incoming" in ax.problems()[0].message
    folder.mkdir()
    clock.advance("P1DT1H")
    assert (titles(mail)[1:], listed(ax)) == (["The source 'files' has recovered"], [])


def test_each_approvers_mail_has_only_their_own_link(ax, clock, mail):
    set_base_url(ax)
    ax.notify("team", mail.address() + "&cc=boss@example.com&bcc=audit@example.com", on="task")
    users = ["ana@example.com", "ben@example.com", "cy", "maker@example.com"]
    ax.workflow(name="pay")(lambda ctx: ctx.ask("Pay 900", users=users, excluded=["maker@example.com"]))
    finished(ax, "pay")
    secrets = {m["To"]: re.findall(r"axiom_[\w-]{43}", body(m)) for m in mail.messages}
    assert {to: len(found) for to, found in secrets.items()} == {
        f"{name}@example.com": count
        for name, count in [("ana", 1), ("ben", 1), ("team", 0), ("boss", 0), ("audit", 0)]
    }
    assert [envelope for envelope in mail.envelopes if len(envelope) != 1] == []
    [open_task], [secret] = ax.inbox(), secrets["ana@example.com"]
    assert f"{BASE_URL}/inbox#token={secret}&task={open_task.id}" in body(mail.messages[0])
    assert not any(secret.encode() in path.read_bytes() for path in ax.home.rglob("history.duckdb*"))
    with served(ax) as server:
        client = server.client()
        for person in users[:2]:
            me = ok(client.get("/me", headers={"Authorization": f"Bearer {secrets[person][0]}"}))
            assert (me["role"], me["name"]) == ("person", person)
        clock.advance("P7D")
        assert client.get("/me", headers={"Authorization": f"Bearer {secret}"}).status_code == 401


def test_a_chat_gets_no_link_of_an_approver_and_nobody_is_asked_for_a_task_that_has_ended(
    ax, clock, mail, service
):
    set_base_url(ax)
    mail.stop()
    ax.notify("mail", mail.address(), on="task")
    ax.notify("chat", service.url.replace("http", "json"), on="task")
    ax.workflow(name="pay")(lambda ctx: ctx.ask("Pay 900", users=["ana@example.com"]))
    run = finished(ax, "pay")
    [request] = service.requests
    assert b"Pay 900" in request.body and b"axiom_" not in request.body and ax.tokens.list() == []
    run.cancel()
    mail.start()
    clock.advance("PT1H")
    assert (titles(mail), listed(ax)) == ([], [])


def test_a_flood_of_tasks_gives_each_person_ten_messages_and_a_summary_with_their_link(ax, clock, mail):
    set_base_url(ax)
    ax.notify("team", mail.address(), on="task")
    ax.workflow(name="pay")(lambda ctx: ctx.ask("Pay", users=["ana@example.com"]))
    for n in range(25):
        ax.start("pay", subject=f"order/{n}")
    clock.advance("PT1H")
    own = [message for message in mail.messages if message["To"] == "ana@example.com"]
    assert [m["Subject"] for m in own] == ["Please answer: Pay"] * 10 + ["Summary: 15 more tasks"]
    assert "#token=axiom_" in body(own[-1])


def test_messages_outlast_an_outage_in_order_and_are_a_problem_meanwhile(ax, clock, mail):
    faults = define_load(ax)
    mail.stop()
    ax.notify("team", mail.address())
    run = finished(ax, "load")
    faults.clear()
    run.retry()
    clock.advance("PT30M")
    assert listed(ax) == [("unsent-notice", "team", 2)] and "refused" in ax.problems()[0].message
    mail.start()
    clock.advance("PT5M")
    assert (titles(mail), listed(ax)) == (
        ["The workflow 'load' failed", "The workflow 'load' has recovered"],
        [],
    )


def test_a_recipient_who_cannot_be_reached_holds_up_nobody_and_causes_no_repeats(ax, clock, mail, service):
    mail.unknown.add("gone@example.com")
    service.replies = [(503, {}, {})]
    chat = service.url.replace("http", "json") + "/hook"
    ax.notify("team", f"{mail.address('gone@example.com,team@example.com')} {chat}")
    for name in ("a", "b"):
        ax.workflow(name=name)(lambda ctx: ctx.fail("down"))
        finished(ax, name).dismiss()
    clock.advance("PT1M")
    assert [message["To"] for message in mail.messages] == ["team@example.com"] * 2
    service.replies, service.requests[:] = [{}], []
    clock.advance("PT10M")
    assert [json.loads(request.body)["title"] for request in service.requests] == titles(mail)
    [problem] = ax.problems()
    assert "gone@example.com" in problem.message
    ax.dismiss(problem)
    mail.unknown.clear()
    clock.advance("PT10M")
    assert (len(mail.messages), listed(ax)) == (2, [])


def test_a_message_and_its_summary_survive_a_kill_and_an_outage_and_wait_for_a_process_that_executes(
    peer, home, mail
):
    mail.stop()
    host = peer(f"ax = axiom_nb.open(); ax.notify('team', {mail.address()!r})")
    host("ax.workflow(name='load')(lambda ctx: ctx.fail('no rows'))")
    host("[ax.start('load', subject=str(n)).wait(60) for n in range(3)]")
    host.kill()
    mail.start()
    clock = ManualClock("2999-01-01T00:00:00Z")
    with axiom_nb.open(home, execute=False, clock=clock) as ax:
        ax.settle(60)
        assert titles(mail) == [] and ("unsent-notice", "team", 2) in listed(ax)
    for _ in range(2):
        with axiom_nb.open(home, clock=clock) as ax:
            ax.settle(60)
    assert titles(mail) == ["The workflow 'load' failed", "Summary: 2 more failures"]


def test_a_script_that_ends_just_after_a_failure_still_sends_its_message(ax, mail):
    ax.notify("team", mail.address())
    define_load(ax)
    ax.start("load", subject="s").wait(60)
    ax.close()
    assert titles(mail) == ["The workflow 'load' failed"]


def test_users_text_stays_text(ax, mail, service):
    text = "<b>x</b> *y* @everyone =?utf-8?q?z?= ${secret:KEY}\r\nBcc: spy@example.com"
    ax.secrets.set("KEY", "a-real-secret-value")
    chat = service.url.replace("http", "json")
    with pytest.warns(AxiomWarning, match="base_url"):
        ax.notify("all", f"{mail.address()}&format=html {chat}?format=markdown", on="task")
    ax.define(graph(*chain(task("check") | {"name": text})))
    finished(ax, "flow")
    [message], sent = mail.messages, json.loads(service.requests[0].body)
    assert mail.envelopes == [["team@example.com"]] and message["Bcc"] is None
    assert message["Subject"].replace("\u200b", "") == f"Please answer: {' '.join(text.split())}"
    html = message.get_body(["html"]).get_content()
    assert "&lt;b&gt;x" in html and "<b>" not in html and "a-real-secret" not in html + str(sent)
    assert r"\*y\*" in sent["message"] and "@everyone" not in sent["message"] + sent["title"]


def test_a_notice_tells_only_of_what_it_names_and_nothing_while_it_is_paused(ax, clock, mail):
    define_load(ax)
    define_load(ax, "other")
    define_blocked(ax)
    ax.notify("team", mail.address(), on="failed", workflows=["load", "flow"])
    finished(ax, "other"), finished(ax, "flow")
    ax.pause("team")
    finished(ax, "load", "a")
    ax.resume("team")
    clock.advance("PT1H")
    assert titles(mail) == []
    finished(ax, "load", "b"), finished(ax, "load", "c")
    ax.remove("team")
    clock.advance("PT1H")
    assert titles(mail) == ["The workflow 'load' failed"]


def test_a_backtest_tells_nobody(ax, mail, service):
    ax.workflow(name="load", on="order")(lambda ctx: ctx.fail("no rows"))
    ax.notify("team", mail.address())
    ax.heartbeat(service.url)
    ax.settle(60)
    with ax.backtest("load", [{"type": "order", "ref": "order/1", "time": "2026-01-01T00:00:00Z"}]) as test:
        assert [run.status for run in test.runs()] == ["failed"]
    assert (titles(mail), len(service.requests)) == ([], 1)


def test_a_notice_and_the_heartbeat_are_applied_from_a_file_and_seen_in_sql(ax, mail, service, tmp_path):
    notice = {"name": "team", "address": mail.address(), "on": ["late", "failed"], "summaryAfter": "PT1M"}
    (file := tmp_path / "told.json").write_text(
        json.dumps([notice, {"heartbeat": service.url, "enabled": False}])
    )
    assert [(each.kind, each.change) for each in ax.apply(file)] == [
        ("notice", "created"),
        ("heartbeat", "created"),
    ]
    assert {each.change for each in ax.apply(file)} == {"unchanged"}
    address = f"${{secret:{ax.secrets.names()[0]}}}"
    assert ax.sql("FROM notices").fetchall() == [("team", True, address, ["failed", "late"], None, 60)]
    file.write_text(json.dumps(notice | {"workflow": "x"}))
    with pytest.raises(InvalidInput, match="Did you mean 'workflows'"):
        ax.apply(file)


def test_the_examples_in_the_docs_run_and_the_how_to_sends_its_mail(mail, tmp_path):
    how_to, manual = (
        examples((ROOT / "docs" / page).read_text())
        for page in ("how-to/get-told-of-failures.md", "operations.md")
    )
    store = f"import axiom_nb; axiom_nb.open().secrets.set('TEAM_MAIL', {mail.address()!r})"
    run_examples([store, *how_to, *(re.sub('mailtos://[^"]+', mail.address(), b) for b in manual)], tmp_path)
    assert titles(mail) == ["A test of the notice 'team'", "The schedule 'nightly' failed"]
    assert "sum(rows) / len(rows)" in body(mail.messages[1])
