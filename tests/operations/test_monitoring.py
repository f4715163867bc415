"""The heartbeat, the health check, metrics, and the problems in the HTTP API and on the command line."""

import json
import subprocess
import time

import httpx
import pytest
from prometheus_client.parser import text_string_to_metric_families

import axiom_nb
from axiom_nb import InvalidInput
from tests.api.test_serve import COMMAND
from tests.crash.peer import eventually
from tests.crash.test_full_disk import LIMIT
from tests.graphs import act, chain, graph
from tests.jobs import write_notebook
from tests.operations.trouble import command, define_load, finished, listed, titles
from tests.serving import ok, refused, served


def test_the_heartbeat_is_called_at_its_interval_only_while_something_executes(home, clock, service):
    with axiom_nb.open(home, clock=clock, execute=False) as ax:
        ax.secrets.set("PING", f"{service.url}/a-secret-path")
        ax.heartbeat("${secret:PING}")
        clock.advance("PT1H")
    assert service.requests == []
    with axiom_nb.open(home, clock=clock) as ax:
        clock.advance("PT14M")
        assert [(each.method, each.path) for each in service.requests] == [("GET", "/a-secret-path")] * 3
        service.replies = [(404, {}, {})]
        clock.advance("PT1M")
        assert listed(ax) == [("failing-heartbeat", "heartbeat", 1)] and "404" in ax.problems()[0].message
        service.replies = [{}]
        clock.advance("PT30S")
        assert listed(ax) == []
        ax.pause("heartbeat")
        clock.advance("PT1H")
        assert len(service.requests) == 5
        for url, every in [("hc-ping.com/x", 300), ("file:///etc/hosts", 300), (service.url, 0.001)]:
            with pytest.raises(InvalidInput):
                ax.heartbeat(url, every)


def test_the_heartbeat_stops_and_healthz_fails_when_the_engine_cannot_commit(peer, service):
    host = peer("ax = axiom_nb.open(); from axiom_nb.api import Server, listen")
    url = host("server = Server(ax, listen('127.0.0.1', 0)); server.url")
    host(f"ax.heartbeat({service.url!r}, every=0.1)")
    with httpx.Client(trust_env=False, verify=False, timeout=60) as nobody:
        eventually(lambda: len(service.requests) >= 3)
        assert nobody.get(f"{url}/healthz").text == "ok\n"
        host(LIMIT.format(4096))
        eventually(lambda: nobody.get(f"{url}/healthz").status_code == 503)
        calls = len(service.requests)
        time.sleep(1.5)
        assert len(service.requests) == calls
        assert nobody.get(f"{url}/healthz").text == "The engine cannot commit.\n"
        host(LIMIT.format(-1))
        eventually(lambda: len(service.requests) > calls and nobody.get(f"{url}/healthz").status_code == 200)


def test_metrics_need_a_token_and_are_parsed_by_prometheus_own_client(ax, clock):
    define_load(ax, name := 'say "hi"\\\n')
    finished(ax, name)
    ax.workflow(name="ask")(lambda ctx: ctx.ask("Well?"))
    finished(ax, "ask")
    ax.workflow(name="fine")(lambda ctx: None)
    ax.schedule("hourly", "0 * * * *", workflow="fine")
    ax.emit("anything")
    clock.advance("PT2H")
    with served(ax) as server:
        refused(server.client().get(f"{server.url}/metrics"), 401)
        response = server.client("monitor").get(f"{server.url}/metrics")
    families = text_string_to_metric_families(response.text)
    found = {(s.name, *sorted(s.labels.values())): s.value for family in families for s in family.samples}
    expected = {
        ("axiom_problems", "failed-run"): 1,
        ("axiom_problems", "low-disk"): 0,
        ("axiom_runs", "failed", name): 1,
        ("axiom_firings", "completed", "hourly"): 2,
        ("axiom_last_success_timestamp_seconds", "hourly"): clock.now().timestamp(),
        ("axiom_events_total",): 1,
        ("axiom_executing",): 1,
        ("axiom_open_tasks",): 1,
        ("axiom_oldest_task_age_seconds",): 7200,
    }
    assert {key: found[key] for key in expected} == expected


def test_notices_and_problems_are_managed_over_http_and_no_address_is_given_back(ax, mail, service):
    define_load(ax)
    with served(ax) as server:
        owner = server.client("owner")
        made = ok(
            owner.post("/notices", json={"name": "a/b", "address": mail.address(), "workflows": ["load"]})
        )
        assert made["recipients"] == "Mail to team@example.com" and "mailto" not in str(made)
        ok(owner.post("/notices/a%2Fb/test"), 204)
        first, _ = finished(ax, "load", "a"), finished(ax, "load", "b")
        assert titles(mail) == ["A test of the notice 'a/b'", "The workflow 'load' failed"]
        assert [each["status"] for each in ok(owner.get("/notices/a%2Fb/messages"))["items"]] == ["sent"]
        ok(owner.post(f"/runs/{first.id}/dismiss"), 204)
        [problem] = ok(owner.get("/problems"))["items"]
        assert problem["count"] == 1
        ok(
            owner.post("/problems/dismiss", json={key: problem[key] for key in ("kind", "name", "run_id")}),
            204,
        )
        ok(owner.delete("/notices/a%2Fb"), 204)
        assert ok(owner.get("/problems"))["items"] == ok(owner.get("/notices"))["items"] == []

        made = ok(owner.post("/heartbeat", json={"url": f"{service.url}/hidden", "every": "PT1M"}))
        assert made["every_seconds"] == 60 and "hidden" not in str(made)
        ok(owner.delete("/heartbeat"), 204)
        refused(owner.get("/heartbeat"), 404)


def test_status_prints_the_problems_and_check_exits_1_while_there_is_any(ax, tmp_path):
    define_load(ax)
    run = finished(ax, "load")
    code, text = command(ax.home, "status")
    assert (
        code == 0 and "failed-run 'load'" in text and "no rows" in text and f"axiom-nb show {run.id}" in text
    )
    code, text = command(ax.home, "status", "--check", "--json")
    assert (code, [each["run_id"] for each in json.loads(text)["problems"]]) == (1, [run.id])
    command(ax.home, "dismiss", run.id[:8])
    assert command(ax.home, "status", "--check")[0] == 0
    assert command(tmp_path / "misspelt", "status", "--check")[0] == 1


def test_serve_logs_each_problem_and_its_end(ax):
    define_load(ax)
    finished(ax, "load")
    ax.tokens.make("monitor")
    with subprocess.Popen(
        [*COMMAND, "serve", "--port", "0", "--home", ax.home], stderr=subprocess.PIPE
    ) as serve:
        try:
            assert b"Problem: failed-run 'load'" in serve.stderr.readline()
            ax.dismiss("load")
            lines = iter(serve.stderr.readline, b"")
            assert b"No longer a problem: failed-run 'load'" in next(
                n for n in lines if not n.startswith(b"  ")
            )
        finally:
            serve.terminate()
    assert serve.returncode == 0


def test_show_leads_with_the_users_line_and_prints_the_logs_tail_and_the_executed_copy(ax, tmp_path):
    cells = "## Sales", "for n in range(50): print('row', n)", "import json\ntotal = json.loads('{')"
    ax.notebook_action("sales", write_notebook(tmp_path / "sales.ipynb", *cells))
    ax.define(graph(*chain(act("sales"))))
    run = ax.start("flow", subject="s").wait(120)
    executed = run.steps["sales"].notebook
    text = command(ax.home, "show", run.id)[1]
    assert text.startswith("Cell 3, line 2: total = json.loads('{')")
    assert "  row 49\n" in text and "row 5\n" not in text
    assert text.endswith(f"The executed copy: {executed}\n")
