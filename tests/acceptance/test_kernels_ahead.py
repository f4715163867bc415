"""Kernels that are started before their job."""

import psutil

from tests.graphs import act, chain, graph
from tests.jobs import alive, eventually, write_notebook

REPORT = """
import axiom_nb, os, sys
fresh = "left_behind" not in globals()
left_behind = True
step = axiom_nb.current_step()
axiom_nb.output(pid=os.getpid(), fresh=fresh, about=step.subject, loaded="marker" in sys.modules)
"""


def define(ax, tmp_path):
    """Defines the action, and gives the process ids of the kernels that have preloaded."""
    (tmp_path / "marker.py").write_text("import os\nopen(f'{os.getpid()}.loaded', 'w').close()")
    ax.notebook_action("report", write_notebook(tmp_path / "report.ipynb", REPORT), preload="marker")
    return lambda: [int(file.stem) for file in tmp_path.glob("*.loaded")]


def report(ax, subject):
    ax.define(graph(*chain(act("report"))))
    run = ax.start("flow", subject=subject).wait(120)
    assert run.status == "completed", run.failure_reason
    return run.context


def test_each_job_takes_a_kernel_that_was_waiting_and_none_outlives_the_home(ax, tmp_path):
    waiting = define(ax, tmp_path)
    for subject in ("first", "second"):
        [ahead] = eventually(lambda: [pid for pid in waiting() if alive([pid])])
        found = report(ax, subject)
        assert [found[key] for key in ("pid", "fresh", "about", "loaded")] == [ahead, True, subject, True]
    eventually(lambda: alive(waiting()))
    ax.close()
    eventually(lambda: not alive(waiting()))


def test_a_waiting_kernel_that_has_died_costs_the_job_nothing(ax, tmp_path):
    waiting = define(ax, tmp_path)
    [ahead] = eventually(waiting)
    psutil.Process(ahead).kill()
    assert report(ax, "case")["pid"] != ahead
    assert ax.sql("select outcome from attempts").fetchall() == [("completed",)]


def test_a_kernel_from_before_the_environment_changed_is_not_used(ax, tmp_path, monkeypatch):
    waiting = define(ax, tmp_path)
    [ahead] = eventually(waiting)
    monkeypatch.setenv("REGION", "eu")
    assert report(ax, "case")["pid"] != ahead
