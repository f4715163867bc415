"""Code that lives in cells and scripts: restarts and edits strand no run."""

import pytest

import axiom_nb
from tests import kernels as real
from tests.acceptance.graph_runs import emit, rows
from tests.jobs import alive, eventually
from tests.kernels import OPEN, script

kernels = real.kernels

HELPERS = "import math\nRATE = 3\n\ndef priced(n):\n    return math.ceil(n * RATE)"
WORKFLOW = """
@ax.action
def invoice(n: float):
    return priced(n)

@ax.workflow(on="ordered")
def order(ctx):
    n = ctx.wait_for_event("counted").payload["n"]
    return {"total": invoice(n), "own": priced(n), "label": "old"}
"""


def test_a_killed_kernels_run_finishes_in_a_process_that_only_opens_the_home(kernels, home):
    kernel = kernels()
    setup = "@ax.setup\ndef load():\n    global TABLE\n    TABLE = {n: n * n for n in range(9)}"
    where = "import os\n@ax.action\ndef where():\n    return [os.getcwd(), TABLE[3]]"
    kernel.run(OPEN, HELPERS, setup, where, WORKFLOW.replace('"old"', "where()"))
    kernel.run("ax.emit('ordered', ref='case'); ax.settle()")
    kernel.kill()
    with axiom_nb.open(home) as ax:
        emit(ax, "counted", {"n": 1.5})
        context = ax.runs()[0].context
        assert (context["total"], context["own"], context["label"]) == (5, 5, [str(home.parent), 9])


def test_an_edited_cell_leaves_a_waiting_run_on_the_old_code_and_the_next_on_the_new(kernels, home):
    kernel = kernels()
    kernel.run(
        OPEN, HELPERS, WORKFLOW, WORKFLOW, "ax.emit_many([{'type': 'ordered', 'ref': r} for r in 'ab'])"
    )
    kernel.run("ax.settle()", HELPERS.replace("3", "10"), WORKFLOW.replace("old", "new"))
    kernel.run("ax.emit('ordered', ref='c'); ax.emit('counted', {'n': 1}, ref='a'); ax.settle()")
    kernel.restart()
    kernel.run(OPEN, "ax.emit('counted', {'n': 1}); ax.settle()")
    with axiom_nb.open(home, execute=False) as ax:
        found = {
            r.subject: (r.revision, r.context["label"], r.context["own"], r.context["total"])
            for r in ax.runs()
        }
    # Actions are looked up by name, so every run gets the newest.
    assert found == {"a": (1, "old", 3, 10), "b": (1, "old", 3, 10), "c": (2, "new", 10, 10)}


def test_a_computed_global_warns_and_without_its_kernel_blocks_until_the_cell_is_run(kernels, home):
    cells = [OPEN, HELPERS.replace("RATE = 3", "RATE = len(ax.definitions()) * 0 + 3"), WORKFLOW]
    kernel = kernels()
    assert "uses 'RATE', computed" in kernel.run(*cells)
    kernel.run("ax.emit('ordered', ref='case'); ax.settle()")
    kernel.restart()
    with axiom_nb.open(home) as ax:
        emit(ax, "counted", {"n": 1})
        [run] = ax.runs("blocked")
        assert (
            "Run the cell that defines 'order'" in run.blocked_reason and "work.ipynb" in run.blocked_reason
        )
        kernel.run(*cells)
        assert (run.wait(60).context["total"], run.revision) == (3, 1)
        workers = rows(ax, "select distinct split_part(worker, '-', 1) from attempts")
        assert workers == [("kernel",)]


def test_a_helper_defined_later_is_stored_too_and_makes_no_extra_revision(kernels, home):
    kernel = kernels()
    for _ in range(2):
        kernel.run(OPEN, WORKFLOW, HELPERS, WORKFLOW + HELPERS)
        kernel.restart()
    with axiom_nb.open(home) as ax:
        emit(ax, "ordered")
        emit(ax, "counted", {"n": 2})
        assert ax.runs()[0].context["total"] == 6
        assert {definition.revision for definition in ax.definitions()} == {1}


def test_another_notebook_needs_replace_to_change_a_definition(kernels):
    kernels().run(OPEN, HELPERS, WORKFLOW)
    scratch = kernels("scratch.ipynb")
    scratch.run(OPEN, HELPERS, WORKFLOW)
    with pytest.raises(RuntimeError, match=r"DefinitionConflict.*work\.ipynb.*replace=True"):
        scratch.run(WORKFLOW.replace("old", "new"))
    scratch.run(WORKFLOW.replace("old", "new").replace('on="ordered"', 'on="ordered", replace=True'))


TRAINING = """
import os, pathlib, time

@ax.action(executor="process")
def train():
    with open("trainers", "a") as trainers:
        print(os.getpid(), file=trainers)
    while not pathlib.Path("finish").exists():
        time.sleep(0.05)
    return os.getpid()

@ax.workflow
def retrain(ctx):
    return {"trainer": ctx.execute(train, timeout=ctx.payload.get("timeout"))}
"""


def trainers(folder):
    file = folder / "trainers"
    return [int(pid) for pid in eventually(lambda: file.exists() and file.read_text()).split()]


def test_a_process_action_runs_once_across_a_kernel_restart(kernels, home, tmp_path):
    kernel = kernels()
    kernel.run(OPEN, TRAINING, "ax.start(retrain, subject='model')")
    [pid] = trainers(tmp_path)
    kernel.restart()
    kernel.run(OPEN, TRAINING)
    (tmp_path / "finish").touch()
    assert kernel.run("print(ax.runs()[0].wait(60).context['trainer'])") == f"{pid}\n"
    assert trainers(tmp_path) == [pid]


def test_a_process_action_keeps_its_result_when_nobody_has_the_home_open(home, tmp_path):
    until_begun = "while not os.path.exists('trainers'): time.sleep(0.05)"
    script(tmp_path, TRAINING, "ax.start(retrain, subject='model')", until_begun)
    (tmp_path / "finish").touch()
    eventually(lambda: not alive(trainers(tmp_path)))
    with axiom_nb.open(home) as ax:
        assert [ax.runs()[0].wait(60).context["trainer"]] == trainers(tmp_path)


def test_a_process_action_that_times_out_is_killed(ax, clock, tmp_path):
    script(tmp_path, TRAINING, "ax.start(retrain, subject='model', inputs={'timeout': 60})")
    pids = trainers(tmp_path)
    eventually(lambda: rows(ax, "from attempts where started_at is not null"))
    clock.jump(60)
    assert "timed out" in ax.runs()[0].wait(60).failure_reason
    eventually(lambda: not alive(pids))


def test_a_scripts_action_serves_a_graph_after_the_script_has_ended(ax, tmp_path):
    from tests.graphs import act, chain, graph

    script(tmp_path, WORKFLOW, HELPERS)
    ax.define(graph(*chain(act("invoice", inputs={"n": 2}))))
    assert ax.start("flow", subject="case").wait(60).context["invoice"] == 6


def test_a_function_in_a_module_runs_as_the_module_now_stands(home, tmp_path):
    (module := tmp_path / "orders.py").write_text(f"{OPEN}\n{HELPERS}\n{WORKFLOW}")
    script(tmp_path, "import orders", "ax.emit('ordered', ref='case'); ax.settle()")
    module.write_text(module.read_text().replace('"old"', '"edited"'))
    with axiom_nb.open(home) as ax:
        emit(ax, "counted", {"n": 1})
        assert ax.runs()[0].context["label"] == "edited"


def test_a_function_with_no_source_lives_as_long_as_its_process(home):
    names = {}
    exec("def flow(ctx): ctx.wait_for_event('go')", names)
    with axiom_nb.open(home) as ax:
        ax.workflow(names["flow"])
        for subject in ("early", "late"):
            ax.start("flow", subject=subject)
        emit(ax, "go", ref="early")
    with axiom_nb.open(home) as ax:
        emit(ax, "go", ref="late")
        assert [run.status for run in ax.runs()] == ["blocked", "completed"]
