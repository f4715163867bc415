import json
import logging
import subprocess
import sys
import threading

import nbformat
import numpy as np
import pandas as pd
import pytest

import axiom_nb
from tests.graphs import act, chain, graph
from tests.jobs import START_PROCESSES, alive, eventually, started_processes, write_notebook


def start(ax, *nodes, subject="order/17", **inputs):
    ax.define(graph(*chain(*nodes)))
    return ax.start("flow", subject=subject, inputs=inputs)


def attempts(ax, columns="attempt, outcome"):
    return ax.sql(f"select {columns} from attempts order by n").fetchall()


def error_of(ax, step):
    return json.loads(ax.sql("select error from steps where name = ?", [step]).fetchall()[0][0])


def test_inputs_are_converted_and_a_mapping_merges_into_the_context(ax):
    @ax.action
    def score(cve_id: str, amount: float):
        return {"seen": [cve_id, amount], "mean": np.float64("nan")}

    inputs = {"CVE ID": "context.cve", "amount": "context.amount"}
    run = start(ax, act("score", inputs=inputs), cve="007", amount="2.5").wait(60)
    assert (run.context["seen"], run.context["mean"]) == (["007", 2.5], None)


def test_another_result_goes_under_the_one_declared_output_else_the_actions_name(ax):
    @ax.action
    async def count():
        return 3

    run = start(ax, act("a", "count", outputs=[{"name": "rows"}]), act("b", "count")).wait(60)
    assert (run.context["rows"], run.context["count"]) == (3, 3)


def test_tables_and_files_pass_between_actions_and_can_be_opened_from_the_run(ax):
    table = pd.DataFrame({"n": [1, 2]}, index=["a", "b"])

    @ax.action
    def train():
        path = axiom_nb.current_step().workspace / "model.txt"
        path.write_text("slope=2")
        return {"table": table, "model": axiom_nb.File(path)}

    @ax.action
    def predict(table: pd.DataFrame, model: axiom_nb.File):
        (axiom_nb.current_step().workspace / "model.txt").write_text("overwritten")
        return table * int(model.read_text()[-1])

    inputs = {"table": "context.table", "model": "context.model"}
    run = start(ax, act("train"), act("predict", inputs=inputs)).wait(60)
    assert run.context["predict"].equals(table * 2)
    assert run.context["model"].read_text() == "slope=2"


def test_a_value_that_cannot_be_stored_fails_the_step_with_its_path_and_type(ax):
    @ax.action
    def train():
        return {"models": [threading.Event()]}

    run = start(ax, act("train")).wait(60)
    assert run.status == "failed"
    assert "The output at ['models'][0] is an Event" in run.failure_reason


def test_a_failed_attempt_is_retried_after_its_delay_across_a_restart(home, clock):
    def flaky():
        if (attempt := axiom_nb.current_step().attempt) < 3:
            raise ConnectionError("refused")
        return attempt

    retry = axiom_nb.Retry(3, delay="PT1M", backoff="exponential")
    with axiom_nb.open(home, clock=clock) as ax:
        ax.action(retry=retry)(flaky)
        run_id = start(ax, act("flaky")).id
        ax.settle(60)
        clock.advance("PT1M")
        ax.settle(60)
    with axiom_nb.open(home, clock=clock) as ax:
        ax.action(retry=retry)(flaky)
        clock.advance("PT119S")
        ax.settle(60)
        assert attempts(ax) == [(1, "failed"), (2, "failed")]
        clock.advance("PT1S")
        assert ax.run(run_id).wait(60).context["flaky"] == 3


def test_the_step_fails_with_the_last_error_when_its_attempts_are_spent(ax):
    @ax.action(retry=2)
    def leave():
        sys.exit(f"attempt {axiom_nb.current_step().attempt}")

    assert start(ax, act("leave")).wait(60).status == "failed"
    error = error_of(ax, "leave")
    assert (error["type"], error["message"]) == ("SystemExit", "attempt 2")
    assert "in leave" in error["traceback"]


def test_a_timeout_is_per_attempt_and_a_late_result_is_discarded(ax, clock):
    @ax.action(timeout="PT1M", retry=2)
    def slow():
        step = axiom_nb.current_step()
        if step.attempt == 1:
            eventually(lambda: step.cancelled)
            print("told to stop")
            return {"late": True}
        return {"second": True}

    run = start(ax, act("slow"))
    eventually(lambda: attempts(ax, "started_at is not null") == [(True,)])
    clock.advance("PT1M")
    run.wait(60)
    eventually(lambda: attempts(ax, "log")[0] == ("told to stop\n",))
    assert attempts(ax) == [(1, "timed-out"), (2, "completed")]
    assert run.context["second"]
    assert "late" not in run.context


def test_cancelling_the_run_tells_the_action_to_stop(ax):
    begun, told = threading.Event(), threading.Event()

    @ax.action
    def slow():
        begun.set()
        eventually(lambda: axiom_nb.current_step().cancelled)
        told.set()

    run = start(ax, act("slow"))
    assert begun.wait(60)
    run.cancel()
    assert told.wait(60)
    assert attempts(ax) == [(1, "cancelled")]


def test_an_action_that_nobody_has_defined_blocks_the_run_until_somebody_does(ax):
    run = start(ax, act("later"))
    ax.settle(60)
    assert run.status == "blocked"
    assert "'later'" in run.blocked_reason

    @ax.action
    def later():
        return "done"

    assert run.wait(60).context["later"] == "done"


def test_concurrency_limits_an_action_across_runs(ax):
    pair, inside, seen = threading.Barrier(2), set(), []

    @ax.action(concurrency=2)
    def busy():
        inside.add(subject := axiom_nb.current_step().subject)
        pair.wait(60)
        [(handed_out,)] = ax.sql("select count(*) from attempts where ended_at is null").fetchall()
        seen.append((len(inside), handed_out))
        pair.wait(60)
        inside.remove(subject)

    runs = [start(ax, act("busy"), subject=f"order/{n}") for n in range(6)]
    assert {run.wait(60).status for run in runs} == {"completed"}
    assert seen == [(2, 2)] * 6


def test_current_step_gives_the_run_the_subject_its_workspace_and_a_key_for_each_step(ax):
    seen = []

    @ax.action
    def look():
        seen.append(axiom_nb.current_step())

    run = start(ax, act("a", "look"), act("b", "look"), subject="../order 17").wait(60)
    assert [(step.run_id, step.step, step.subject, step.attempt) for step in seen] == [
        (run.id, name, "../order 17", 1) for name in "ab"
    ]
    assert seen[0].workspace == seen[1].workspace == ax.subject("../order 17").workspace
    assert seen[0].idempotency_key != seen[1].idempotency_key


def test_what_an_action_prints_or_logs_goes_only_to_its_log(ax, capfd):
    @ax.action
    def talk():
        print("printed")
        logging.getLogger("orders").warning("logged")

    start(ax, act("talk")).wait(60)
    assert attempts(ax, "log") == [("printed\nWARNING:orders:logged\n",)]
    assert capfd.readouterr() == ("", "")


CRASHING = """
import os, sys, axiom_nb
with axiom_nb.open(sys.argv[1]) as ax:
    @ax.action(on_crash=sys.argv[2])
    def charge():
        with open("keys", "a") as keys:
            print(axiom_nb.current_step().idempotency_key, axiom_nb.current_step().attempt, file=keys)
        os.kill(os.getpid(), 9)
    ax.settle(60)
"""


@pytest.mark.parametrize(
    ("on_crash", "runs", "kind"), [("retry", 3, "Crashed"), ("fail", 1, "Indeterminate")]
)
def test_an_attempt_cut_off_by_a_crash_runs_again_unless_that_is_forbidden(
    home, tmp_path, on_crash, runs, kind
):
    with axiom_nb.open(home) as ax:
        start(ax, act("charge"))
    (tmp_path / "crashing.py").write_text(CRASHING)
    command = [sys.executable, "crashing.py", home, on_crash]
    assert [subprocess.call(command, cwd=tmp_path) for _ in range(2)] == [-9, 0]
    keys = (tmp_path / "keys").read_text().splitlines()
    assert keys == [keys[0]] * runs
    with axiom_nb.open(home) as ax:
        assert error_of(ax, "charge")["type"] == kind


def test_a_notebook_runs_as_it_was_defined_unless_it_is_live(ax, home, tmp_path):
    def write(text):
        source = f"import axiom_nb\nprint(axiom_nb.current_step().step)\naxiom_nb.output(**{{key: {text!r}}})"
        return write_notebook(tmp_path / "report.ipynb", "## Report", "# parameters\nkey = ''", source)

    ax.notebook_action("pinned", write("old"))
    ax.notebook_action("live", write("old"), live=True)
    write("new")
    run = start(ax, act("pinned", inputs={"key": "'a'"}), act("live", inputs={"key": "'b'"})).wait(120)
    assert (run.context["a"], run.context["b"]) == ("old", "new")
    assert attempts(ax, "step, outcome, log") == [(s, "completed", f"{s}\n") for s in ("pinned", "live")]
    cells = ax.sql("select run_id, step, attempt, cell from cells where seconds > 0 order by all").fetchall()
    assert cells == [(run.id, step, 1, cell) for step in ("live", "pinned") for cell in (2, 3)]
    copy = nbformat.read(home / attempts(ax, "notebook")[0][0], as_version=4)
    assert copy.cells[2].source == "# Parameters\nkey = 'a'"


def test_a_notebook_that_times_out_is_killed_and_one_that_fails_names_its_cell(ax, home, clock, tmp_path):
    fail_on_retry = "import os\nif os.path.exists('pids'): raise ValueError('no rows')"
    path = write_notebook(tmp_path / "slow.ipynb", fail_on_retry, START_PROCESSES + "time.sleep(170)")
    ax.notebook_action("slow", path, timeout="PT1M", retry=2)
    run = start(ax, act("slow"))
    pids = started_processes(tmp_path)
    clock.jump("PT1M")
    ax.settle(120)
    assert not alive(pids)
    assert attempts(ax) == [(1, "timed-out"), (2, "failed")]
    assert "no rows (in cell 1 of slow.ipynb)" in run.failure_reason
    assert [(home / copy).is_file() for (copy,) in attempts(ax, "notebook")] == [True, True]


def test_a_file_that_is_no_notebook_is_refused_when_defined(ax, tmp_path):
    (tmp_path / "notes.ipynb").write_text("notes")
    with pytest.raises(axiom_nb.AxiomError, match=r"notes\.ipynb is not a notebook"):
        ax.notebook_action("notes", tmp_path / "notes.ipynb")
    assert not ax.sql("from definitions where kind = 'action'").fetchall()
