"""`papermill --engine axiom` forks its kernel from a parent of the home's."""

import json
import os
import subprocess
import sys

import psutil
import pytest

from axiom_nb.actions.notebook.kernels.parents import parents
from tests.jobs import alive, eventually, write_notebook

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="Kernels are forked only on Linux.")

BORROWED = """
import json, os, psutil, sys
seen = ["fork_server" in " ".join(psutil.Process().cmdline()), "wave" in sys.modules, "marker" in sys.modules]
seen += [os.getcwd(), os.getenv("REGION"), os.getenv("TOKEN"), os.getenv("AXIOM_OUTPUT"), n]
unclosed = open("seen.json", "w")
unclosed.write(json.dumps(seen))
"""


def papermill(ax, folder, *cells, **variables):
    """Runs the notebook of an action, once that has a parent."""
    path = write_notebook(folder / "in.ipynb", "# parameters\nn = 0", *cells)
    (folder / "marker.py").touch()
    ax.notebook_action("n", path, preload=["wave", "marker"], environment={"TOKEN": "private"})
    eventually(lambda: parents._entries[0].process.facts)
    # As the driver does, this spares papermill an import that takes seconds.
    program = (
        "import sys; sys.modules['rfc3987_syntax'] = None; from papermill.cli import papermill; papermill()"
    )
    command = [sys.executable, "-c", program, "in.ipynb", "out.ipynb", "--engine", "axiom", "-p", "n", "7"]
    return subprocess.Popen(command, cwd=folder, env=os.environ | {"AXIOM_HOME": str(ax.home)} | variables)


def test_papermill_gets_a_forked_kernel_with_its_own_folder_and_variables(ax, tmp_path):
    assert papermill(ax, tmp_path, BORROWED, REGION="eu").wait() == 0
    assert json.loads((tmp_path / "seen.json").read_text()) == [True] * 3 + [
        str(tmp_path),
        "eu",
        None,
        None,
        7,
    ]


def test_papermill_starts_its_own_kernel_if_a_forked_one_would_differ(ax, tmp_path):
    assert papermill(ax, tmp_path, BORROWED, OMP_NUM_THREADS="3").wait() == 0
    assert json.loads((tmp_path / "seen.json").read_text())[:2] == [False, False]


def test_a_borrowed_kernel_outlives_the_home_but_not_its_borrower(ax, tmp_path):
    source = "import os, time\nopen(f'{os.getpid()}.began', 'w').close(); time.sleep(600)"
    with papermill(ax, tmp_path, source) as borrower:
        [kernel] = eventually(lambda: [int(file.stem) for file in tmp_path.glob("*.began")])
        is_forked = "fork_server" in " ".join(psutil.Process(kernel).cmdline())
        ax.close()
        survived = alive([kernel])
        borrower.kill()
    assert is_forked and survived
    eventually(lambda: not alive([kernel]))
