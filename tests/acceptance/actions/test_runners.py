"""The processes that are started for stored source: few, and never for ever."""

import os
import subprocess
import sys
from pathlib import Path

import axiom_nb
from tests.acceptance.graph_runs import rows
from tests.jobs import alive, eventually

JOB = """
import os, axiom_nb
ax = axiom_nb.open(execute=False)

@ax.action(executor={executor!r})
def where():
    return [os.getpid(), os.getcwd()]

@ax.workflow
def flow(ctx):
    return {{"where": where()}}
"""


def define(home, folder, text, python=sys.executable):
    folder.mkdir(exist_ok=True)
    (folder / "job.py").write_text(text)
    subprocess.run([python, "job.py"], cwd=folder, env={**os.environ, "AXIOM_HOME": str(home)}, check=True)


def test_an_interpreter_that_is_named_by_a_relative_path_gets_one_runner(home, tmp_path):
    project = tmp_path / "project"
    define(home, project, JOB.format(executor="process"), os.path.relpath(sys.executable, project))
    with axiom_nb.open(home) as ax:
        assert ax.start("flow", subject="s").wait(60).context["where"][1] == str(project)
        assert rows(ax, "select outcome from attempts") == [("completed",)]


def test_a_link_to_a_project_that_has_moved_gets_one_runner(home, tmp_path):
    define(home, old := tmp_path / "old", JOB.format(executor=None))
    old.symlink_to(old.rename(tmp_path / "new"))
    with axiom_nb.open(home) as ax:
        found = [ax.start("flow", subject=subject).wait(60).context["where"] for subject in "ab"]
        assert found[0] == found[1] and Path(found[0][1]).name == "new"


def test_runners_that_get_nothing_done_are_tried_three_times_and_the_run_says_why(home, tmp_path):
    python = tmp_path / "python"
    python.write_text(f"#!/bin/sh\necho >> {tmp_path}/starts\necho 'no libpython' >&2\nexit 1\n")
    python.chmod(0o755)
    pretend = f"import sys; sys.executable = {str(python)!r}"
    define(home, tmp_path / "project", pretend + JOB.format(executor=None))
    with axiom_nb.open(home) as ax:
        run = ax.start("flow", subject="s")
        ax.settle(60)
        assert "no libpython" in run.blocked_reason
        assert (tmp_path / "starts").read_text() == "\n" * 3


def test_a_runner_with_an_older_import_is_replaced_and_ends(home, tmp_path):
    project = tmp_path / "project"
    project.mkdir()
    text = (
        JOB.format(executor=None)
        .replace("os.getcwd()", "prices.RATE")
        .replace("import os", "import os, prices")
    )
    with axiom_nb.open(home) as ax:
        found = []
        for rate in (1, 20):
            (project / "prices.py").write_text(f"RATE = {rate}")
            define(home, project, text)
            found.append(ax.start("flow", subject="s").wait(60).context["where"])
        assert [rate for _, rate in found] == [1, 20]
        eventually(lambda: not alive([found[0][0]]))
