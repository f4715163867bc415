"""Kernels that are started before their job."""

import json
import os
import subprocess
import sys

import psutil

from axiom_nb.workers.notebook.running import spares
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
        eventually(lambda: on_offer(ax))
        [ahead] = [pid for pid in waiting() if alive([pid])]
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


UNTIDY = """
import atexit
def ties_the_globals_in_a_cycle(): pass
plain = open("plain.txt", "w")
plain.write("kept")
atexit.register(lambda: open("exit.txt", "w").close())
"""


def test_a_kernel_flushes_its_files_and_runs_its_exit_handlers_before_the_step_ends(ax, tmp_path):
    ax.notebook_action("report", write_notebook(tmp_path / "report.ipynb", UNTIDY), preload="json")
    report(ax, "case")
    assert (tmp_path / "plain.txt").read_text() == "kept" and (tmp_path / "exit.txt").exists()


def test_a_job_that_comes_before_its_kernel_is_ready_has_a_second_one_started(ax, tmp_path):
    (tmp_path / "slow.py").write_text(
        "import os, time\nopen(f'{os.getpid()}.loading', 'w').close()\n"
        "while not os.path.exists('go'): time.sleep(0.01)"
    )
    ax.notebook_action("report", write_notebook(tmp_path / "report.ipynb", "pass"), preload="slow")
    ax.define(graph(*chain(act("report"))))
    run = ax.start("flow", subject="case")
    eventually(lambda: len(list(tmp_path.glob("*.loading"))) == 2)
    (tmp_path / "go").touch()
    assert run.wait(120).status == "completed"


BORROWED = """
import json, os, sys
seen = [os.getpid(), "marker" in sys.modules, os.getcwd(), os.getenv("REGION"), os.getenv("AXIOM_OUTPUT"), n]
unclosed = open("seen.json", "w")
unclosed.write(json.dumps(seen))
"""


def papermill(folder, home, *cells, **variables):
    folder.mkdir(exist_ok=True)
    write_notebook(folder / "in.ipynb", "# parameters\nn = 0", *cells)
    # As the notebooks' own process does, this spares papermill an import that takes seconds.
    program = (
        "import sys; sys.modules['rfc3987_syntax'] = None; from papermill.cli import papermill; papermill()"
    )
    command = [sys.executable, "-c", program, "in.ipynb", "out.ipynb", "--engine", "axiom", "-p", "n", "7"]
    return subprocess.Popen(command, cwd=folder, env=os.environ | {"AXIOM_HOME": str(home)} | variables)


def on_offer(ax):
    return any(launch.scratch.ready.exists() for launch in list(spares._waiting))


def test_papermill_borrows_a_waiting_kernel_as_if_it_were_its_own_and_another_is_started(ax, home, tmp_path):
    waiting, folder = define(ax, tmp_path), tmp_path / "elsewhere"
    eventually(lambda: on_offer(ax))
    [ahead] = waiting()
    assert papermill(folder, home, BORROWED, REGION="eu").wait() == 0
    assert json.loads((folder / "seen.json").read_text()) == [ahead, True, str(folder), "eu", None, 7]
    assert not alive([ahead])
    [following] = eventually(lambda: [pid for pid in waiting() if pid != ahead])
    assert report(ax, "case")["pid"] == following


def test_papermill_starts_its_own_kernel_if_the_waiting_one_would_differ(ax, home, tmp_path):
    define(ax, tmp_path)
    eventually(lambda: on_offer(ax))
    assert papermill(tmp_path, home, BORROWED, OMP_NUM_THREADS="3").wait() == 0
    assert json.loads((tmp_path / "seen.json").read_text())[1] is False


def test_a_kernel_with_an_environment_of_its_own_is_not_lent(ax, home, tmp_path):
    path = write_notebook(tmp_path / "report.ipynb", REPORT)
    (tmp_path / "marker.py").touch()
    ax.notebook_action("report", path, preload="marker", environment={"TOKEN": "private"})
    eventually(lambda: on_offer(ax))
    assert papermill(tmp_path, home, BORROWED).wait() == 0
    assert json.loads((tmp_path / "seen.json").read_text())[1] is False


def test_a_borrowed_kernel_outlives_the_home_but_not_its_borrower(ax, home, tmp_path):
    waiting = define(ax, tmp_path)
    eventually(lambda: on_offer(ax))
    with papermill(tmp_path, home, "open('began', 'w').close(); __import__('time').sleep(600)") as borrower:
        eventually((tmp_path / "began").exists)
        ax.close()
        survived = alive(waiting())
        borrower.kill()
    assert survived
    eventually(lambda: not alive(waiting()))
