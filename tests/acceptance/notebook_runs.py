"""Notebook workflows whose cells count how often they run. A module's tests share one home."""

import json
from collections import Counter

import nbformat
import psutil
import pytest

import axiom_nb
from axiom_nb.testing import ManualClock
from tests.jobs import eventually, write_notebook

START = """import os, axiom_nb
ctx = axiom_nb.context()
def ran(name):
    with open("ran", "a") as file:
        print(name, file=file)
    with open("kernels", "a") as file:
        print(os.getpid(), file=file)
ran("start")"""


def write_cells(path, *cells):
    """A cell that begins with `# setup` gets that tag."""
    notebook = json.loads(write_notebook(path, *cells).read_text())
    for cell in notebook["cells"]:
        if cell["source"].startswith("# setup"):
            cell["metadata"]["tags"].append("setup")
    path.write_text(json.dumps(notebook))
    return path


class Flow:
    """Its notebook begins with `START`, so the first cell that a test gives is cell 2."""

    def __init__(self, ax, folder, clock=None):
        self.clock = clock
        self.ax, self.folder, self.name, self.path = ax, folder, folder.name, folder / "weekly.ipynb"

    def write(self, *cells):
        write_cells(self.path, START, *cells)

    def define(self, *cells, **options):
        self.write(*cells)
        return self.ax.notebook_workflow(self.name, self.path, **options)

    def start(self, subject=None, **inputs):
        return self.settled(self.ax.start(self.name, subject=subject or self.name, inputs=inputs))

    def run(self, *cells, **options):
        self.define(*cells, **options)
        return self.start()

    def settled(self, run):
        self.ax.settle(120)
        return run

    def task(self, run):
        [task] = [task for task in self.ax.inbox() if task.run_id == run.id]
        return task

    def answer(self, run, **answers):
        self.task(run).complete(answers)
        return self.settled(run)

    def is_asking(self, run):
        return any(task.run_id == run.id for task in self.ax.inbox())

    @property
    def ran(self):
        return Counter((self.folder / "ran").read_text().split())

    @property
    def kernels(self):
        return list(dict.fromkeys(map(int, (self.folder / "kernels").read_text().split())))

    def wait_for_no_kernel(self):
        eventually(lambda: not any(map(psutil.pid_exists, self.kernels)))


def printed(run):
    """What each code cell of the run's one executed copy has printed."""
    [copy] = {step.notebook for step in run.steps if step.notebook}
    nbformat.validate(notebook := nbformat.read(copy, 4))
    cells = (cell for cell in notebook.cells if cell.cell_type == "code" and cell.id.startswith("cell-"))
    return ["".join(output.get("text", "") for output in cell.outputs) for cell in cells]


def completed(run):
    assert run.status == "completed", run.failure_reason or run.blocked_reason
    return run.context


@pytest.fixture(scope="module")
def shared_clock():
    return ManualClock("2026-01-05T00:00:00Z")


@pytest.fixture(scope="module")
def shared(tmp_path_factory, shared_clock):
    with axiom_nb.open(tmp_path_factory.mktemp("shared") / "home", clock=shared_clock) as ax:
        yield ax


@pytest.fixture
def flow(shared, shared_clock, tmp_path):
    yield Flow(shared, tmp_path, shared_clock)
    for run in shared.runs("active"):
        run.cancel()
