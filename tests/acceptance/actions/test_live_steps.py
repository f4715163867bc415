"""A step's log, progress, cell and executed copy show while it runs, from any process, and take no commit."""

import json
import subprocess
import sys
import time
from pathlib import Path

import pytest

import axiom_nb
from axiom_nb import current_step
from tests.jobs import eventually, write_notebook

LOOK = """
import json, sys, axiom_nb
step = axiom_nb.open(sys.argv[1], execute=False).runs()[0].steps[0]
print(json.dumps([step.status, step.log, step.progress, step.cell]))
"""


def work(go: str):
    print("begun", current_step().secret("TOKEN"))
    current_step().progress(3, 4)
    while not Path(go).exists():
        time.sleep(0.02)


def define(ax, kind, go):
    if kind == "python":
        ax.action(work)
    elif kind == "script":
        script = "echo begun $TOKEN; until [ -e {{inputs.go}} ]; do sleep 0.05; done"
        ax.script_action("work", script, environment={"TOKEN": "${secret:TOKEN}"})
    else:
        begin = (
            "import axiom_nb, os, time\nstep = axiom_nb.current_step()\nprint('begun', step.secret('TOKEN'))"
        )
        wait = "step.progress(3, 4)\nwhile not os.path.exists(go): time.sleep(0.02)"
        ax.notebook_action(
            "work", write_notebook(go.with_name("n.ipynb"), begin, "## Text", wait, "done = 1")
        )


@pytest.mark.parametrize(
    ("kind", "progress", "cell"), [("python", (3, 4), None), ("script", None, None), ("notebook", (3, 4), 3)]
)
def test_a_running_step_shows_how_far_it_has_got(ax, tmp_path, kind, progress, cell):
    ax.secrets.set("TOKEN", "hunter2-hunter2")
    define(ax, kind, go := tmp_path / "go")
    ax.workflow(name="flow")(lambda ctx: ctx.execute("work", {"go": str(go)}))
    run = ax.start("flow", subject="s")
    wanted = ["running", "begun ***\n", progress, cell]
    eventually(lambda: [[s.status, s.log, s.progress, s.cell] for s in run.steps] == [wanted])
    if kind == "notebook":
        eventually(lambda: "begun ***" in run.steps[0].notebook.read_text())
    elsewhere = subprocess.check_output([sys.executable, "-c", LOOK, ax.home])
    assert json.loads(elsewhere) == json.loads(json.dumps(wanted))
    assert ax.sql("SELECT log FROM attempts").fetchall() == [(None,)]
    go.touch()
    assert [run.wait(120).status, run.steps[0].log, run.steps[0].progress] == [
        "completed",
        "begun ***\n",
        None,
    ]
    eventually(lambda: not list(ax.home.glob("attempts/*")))


@pytest.mark.parametrize("numbers", [(-1, 2), (1, float("nan")), ("1", 2)])
def test_progress_takes_two_numbers(ax, numbers):
    ax.action(name="work")(lambda: axiom_nb.current_step().progress(*numbers))
    ax.workflow(name="flow")(lambda ctx: ctx.execute("work"))
    assert "progress takes two numbers" in ax.start("flow", subject="s").wait(60).failure_reason
