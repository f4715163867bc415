"""The `axiom-nb` command, in processes of its own, beside a home that this process hosts or on its own."""

import json
import os
import signal
import subprocess
import sys

import pytest

import axiom_nb
from tests.acceptance.graph_runs import returning, start
from tests.graphs import act, chain, graph, task
from tests.widgets import after, eventually, follow, shown

COMMAND = [sys.executable, "-m", "axiom_nb.cli"]
ASKING = graph(*chain(task("check", outputs=[{"name": "ok", "type": "boolean", "required": True}])))


@pytest.fixture
def cli(home):
    def call(*words, fails=False):
        done = subprocess.run([*COMMAND, *map(str, words), "--home", home], capture_output=True, text=True)
        assert bool(done.returncode) == fails, done.stderr
        assert "Traceback" not in done.stderr
        return done.stderr if fails else json.loads(done.stdout) if "--json" in words else done.stdout

    return call


def test_a_workflow_goes_from_its_file_to_an_answer_with_no_other_process(cli, tmp_path):
    (file := tmp_path / "asking.flow.json").write_text(json.dumps(ASKING))
    assert "errors 0" in cli("validate", file)
    cli("apply", file)
    id = cli("start", "flow", "--subject", "order/1", "--input", "amount=900", "--json")["id"]
    [open_task] = cli("inbox", "--json")
    assert "ok" in cli("answer", open_task["id"][:8], "ok=perhaps", fails=True)
    cli("answer", open_task["id"][:8], "ok=true", "--by", "ada")
    run = cli("show", id[:8], "--json")
    assert (run["status"], run["context"]["amount"], run["context"]["ok"]) == ("completed", 900, True)
    assert cli("sql", "select assignee from tasks", "--json") == [{"assignee": "ada"}]


def test_commands_work_beside_a_host(cli, ax, tmp_path):
    ax.define(ASKING)
    ax.subscribe("orders", on="placed", start="flow")
    ax.schedule("daily", "0 6 * * *", workflow="flow")
    cli("emit", "placed", "amount=5", "--ref", "007")
    (file := tmp_path / "orders.csv").write_text("kind;order\nplaced;008\nplaced;009\n")
    assert cli("ingest", file, "--type", "kind", "--ref", "order") == "2 accepted, 0 duplicates\n"
    cli("cancel", ax.runs(subject="008")[0].id)
    assert [run["subject"] for run in cli("runs", "--status", "active", "--json")] == ["009", "007"]
    assert "0 6 * * *" in cli("schedules")
    status = cli("status", "--json")
    assert (status["host_pid"], status["runs"]) == (os.getpid(), {"cancelled": 1, "waiting": 2})


def test_a_failed_run_is_retried_by_the_process_that_executes(cli, ax):
    run = start(returning(ax, work=ValueError("no rows")), graph(*chain(act("work"))))
    assert "ValueError: no rows" in cli("show", run.id)
    returning(ax, work=1)
    cli("retry", run.id)
    assert run.wait(60).status == "completed"


def works():
    return {"pid": os.getpid()}


def test_only_serve_executes_steps_and_it_stops_cleanly(cli, home):
    with axiom_nb.open(home, execute=False) as ax:
        ax.action(works)
        ax.define(graph(*chain(act("works"))))
    started = cli("start", "flow", "--subject", "case", "--json")
    assert "axiom-nb serve" in started["blocked_reason"]
    with subprocess.Popen(
        [*COMMAND, "serve", "--port", "0", "--home", home], stdout=subprocess.PIPE
    ) as serve:
        try:
            assert b"http://127.0.0.1:" in serve.stdout.readline()
            with axiom_nb.open(home, execute=False) as ax:
                ax.settle(60)
                assert ax.run(started["id"]).wait(60).context["pid"] != os.getpid()
        finally:
            serve.send_signal(signal.SIGTERM)
        assert serve.wait(60) == 0


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["validate", "absent.json"], "absent.json"),
        (["emit", "placed", "{amount: 5}"], "not JSON"),
        (["show", "nothing"], "no run 'nothing'"),
        (["sql", "delete from runs"], "SELECT"),
        (["runs", "--status", "faild"], "'failed'"),
    ],
)
def test_an_error_is_one_message_that_names_the_cause(cli, ax, words, cause):
    message = cli(*words, fails=True)
    assert message.startswith("Error: ") and cause in message


def test_looking_makes_no_home(cli, home):
    assert cli("runs", "--json") == []
    assert not home.exists()


def test_show_prints_the_warnings_of_a_run_and_its_steps(cli, ax):
    ax.action(name="count")(lambda: {"totals": {1: 2}})
    ax.define(graph(*chain(act("count"))))
    [warning] = (run := ax.start("flow", subject="order/1").wait(30)).warnings
    assert f"Warning from count: {warning}" in cli("show", run.id)
    found = cli("show", run.id, "--json")
    assert (found["warnings"], [step["warnings"] for step in found["steps"]]) == (
        [warning],
        [[], [warning], []],
    )


def test_show_and_the_views_say_that_an_action_runs_apart_after_a_crash(cli, home, tmp_path):
    (script := tmp_path / "crash.py").write_text(
        "import os, axiom_nb\n"
        f"ax = axiom_nb.open({str(home)!r})\n"
        "@ax.action\ndef crash():\n    os._exit(9)\n"
        f"ax.define({graph(*chain(act('crash')))!r})\n"
        "ax.start('flow', subject='order/1').wait(60)"
    )
    assert subprocess.run([sys.executable, script]).returncode == 9
    with axiom_nb.open(home, execute=False) as ax:
        widget = (run := ax.runs()[0]).widget()
        assert eventually(lambda: after(widget, "select", node=None)["run"]["quarantines"])
        [sentence] = shown(widget)["run"]["quarantines"]
        assert sentence.startswith("The action 'crash' was running when a process died")
        assert follow(widget, "action", name="crash")["quarantine"] == [sentence]
        assert sentence in cli("show", run.id)


def test_show_says_what_a_queued_step_waits_for(cli, ax):
    ax.action(name="fetch", rate="1/hour")(lambda: None)
    ax.define(graph(*chain(act("fetch"))))
    _, second = (ax.start("flow", subject=ref) for ref in ("order/1", "order/2"))
    ax.settle()
    [cause] = second.waiting_for
    assert f"Waiting for {cause}" in cli("show", second.id)
    assert [step["waiting_for"] for step in cli("show", second.id, "--json")["steps"]] == [None, cause]


def test_the_list_of_schedules_says_which_are_stale(cli, ax, tmp_path):
    (path := tmp_path / "watch.py").write_text("print(1)")
    ax.schedule("daily", "0 6 1 1 *", notebook=path)
    ax.schedule("live", "0 6 1 1 *", notebook=path, live=True)
    path.write_text("print(2)")
    assert [row["stale"] for row in cli("schedules", "--json")] == [True, False]


def test_start_with_refresh_ignores_the_cache(cli, ax):
    ax.action(lambda: 1, name="work", cache=True)
    ax.define(graph(*chain(act("work"))))
    ids = []
    for more in ([], [], ["--refresh"]):
        ids.append(cli("start", "flow", "--subject", "a", *more, "--json")["id"])
        ax.settle(60)
    assert [ax.run(id).steps["work"].cached for id in ids] == [False, True, False]
