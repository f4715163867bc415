"""Notebook steps with no options set, beside plain papermill, and a source's poll beside the last release."""

import argparse
import os
import subprocess
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import psutil

import axiom_nb
from tests.benchmarks.figures import Targets, seconds, spread
from tests.jobs import write_notebook

RELEASE = "574be0d"
CORES = len(os.sched_getaffinity(0))
PANDAS = [
    "# parameters\nrows = 1",
    "import pandas as pd",
    "total = int(pd.DataFrame({'n': range(rows)}).n.sum())",
    "import pathlib; pathlib.Path(f'{rows}.total').write_text(str(total))",
]
LEARNING = [
    *PANDAS,
    "from sklearn.linear_model import LinearRegression\nimport matplotlib.pyplot as plt",
    "x = pd.DataFrame({'x': range(9)})\nplt.plot(x.x, LinearRegression().fit(x, x.x * rows).predict(x));",
]
# Both versions run this. It prints the CPU seconds of a poll, in all the processes that take part.
POLLS = """
import sys, time, axiom_nb, pathlib, psutil

def cpu():
    time.sleep(0.5)  # Until the last kernel's time has been added to its parent's.
    return sum(sum(each.cpu_times()[:4]) for each in [psutil.Process(), *psutil.Process().children(True)])

def poll():
    ax.fire("folder")
    ax.settle(120)

pathlib.Path("incoming").mkdir()
pathlib.Path("incoming/old.csv").touch()
with axiom_nb.open("home") as ax:
    ax.source("folder", path="incoming", every="PT1H")
    ax.settle(120), poll()
    before, count = cpu(), int(sys.argv[1])
    for _ in range(count):
        poll()
    print((cpu() - before) / count)
    assert ax.sql("select count(*) from firings where outcome = 'completed'").fetchone()[0] > count
"""


def plain(path, rows):
    """Each process imports papermill once, and before the timing begins."""
    import papermill

    copy = path.with_name(f"copy-{os.getpid()}.ipynb")
    papermill.execute_notebook(path, copy, {"rows": rows}, cwd=path.parent, progress_bar=False)


def check(folder, numbers):
    for rows in numbers:
        file = folder / f"{rows}.total"
        assert file.read_text() == str(sum(range(rows)))
        file.unlink()


def sweep(ctx):
    for step in [ctx.start.execute(ctx.payload["action"], {"rows": n}) for n in ctx.payload["rows"]]:
        step.result()


def ours(ax, path, numbers):
    run = ax.start("sweep", subject="sweep", inputs={"action": path.stem, "rows": list(numbers)}).wait(3600)
    assert run.status == "completed", run.failure_reason


def timed(path, numbers, work):
    took = seconds(work, numbers)
    check(path.parent, numbers)
    return took


def memory_mb():
    """Of this process and its helpers, with shared pages counted once."""
    time.sleep(0.5)
    processes = [psutil.Process(), *psutil.Process().children(recursive=True)]
    return sum(each.memory_full_info().pss for each in processes) / 1e6


def beside_papermill(ax, paths, size, targets):
    with ProcessPoolExecutor(CORES, get_context("spawn")) as processes:

        def theirs(path, numbers):
            list(processes.map(partial(plain, path), numbers))

        short = paths[0]
        timed(short, range(2 * CORES), partial(theirs, short))
        # Ours begins with no warm process.
        our_rate = size.sweep / timed(short, range(size.sweep), partial(ours, ax, short))
        their_rate = size.papermill / timed(short, range(size.papermill), partial(theirs, short))
        print(f"A sweep on {CORES} cores: {our_rate:.1f} notebooks a second, and papermill {their_rate:.2f}")
        targets.at_least("A sweep, in times papermill's rate", our_rate / their_rate, 8)
        for path, what, target in zip(paths, ["pandas", "scikit-learn and a figure"], [8, 5], strict=True):
            sides = partial(ours, ax, path), partial(theirs, path)
            rounds = [[timed(path, [n], side) for side in sides] for n in range(size.rounds + 1)][1:]
            our_s, their_s = zip(*rounds, strict=True)
            print(f"One notebook with {what}: {spread(our_s)} s, and papermill {spread(their_s)} s")
            targets.at_least(
                f"One with {what}, in times papermill's speed", median(their_s) / median(our_s), target
            )


def memory(ax, path, count, targets):
    """The first tenth fills the caches. The history itself takes some room for each step."""
    levels, batch = [], count // 10
    for _ in range(10):
        timed(path, range(batch), partial(ours, ax, path))
        levels.append(memory_mb())
    print(f"MB after each {batch:,} notebooks:", ", ".join(f"{level:.0f}" for level in levels))
    targets.at_most(
        f"Memory after {10 * batch:,} notebooks, to that after {batch:,}", levels[-1] / levels[0], 1.1
    )


def polls(count, targets):
    def cpu_s(code):
        with TemporaryDirectory() as folder:
            environment = os.environ | {"PYTHONPATH": str(code)}
            command = [sys.executable, "-c", POLLS, str(count)]
            return float(subprocess.check_output(command, cwd=folder, env=environment))

    repository = Path(__file__).parents[3]
    with TemporaryDirectory() as release:
        archive = subprocess.check_output(["git", "archive", RELEASE, "axiom_nb"], cwd=repository)
        subprocess.run(["tar", "-x", "-C", release], input=archive, check=True)
        now, then = cpu_s(repository), cpu_s(release)
    print(f"A poll of a quiet folder: {now:.3f} s of CPU, and release {RELEASE} {then:.2f} s")
    targets.at_most("A poll's CPU, to the release's", now / then, 0.2)


def main():
    parser = argparse.ArgumentParser(description=f"{__doc__} A size of 0 leaves that part out.")
    parser.add_argument("--sweep", type=int, default=200, help="notebooks in our sweep")
    parser.add_argument(
        "--papermill", type=int, default=40, help="notebooks from which papermill's rate is taken"
    )
    parser.add_argument("--rounds", type=int, default=7, help="turns at a single notebook")
    parser.add_argument("--polls", type=int, default=8)
    parser.add_argument("--memory", type=int, default=2000, help="notebooks over which memory must be level")
    size, targets = parser.parse_args(), Targets()
    with TemporaryDirectory() as name, axiom_nb.open((folder := Path(name)) / "home") as ax:
        paths = [
            write_notebook(folder / "short.ipynb", *PANDAS),
            write_notebook(folder / "learning.ipynb", *LEARNING),
        ]
        for path in paths:
            ax.notebook_action(path.stem, path)
        ax.workflow(sweep)
        if size.sweep:
            beside_papermill(ax, paths, size, targets)
        if size.memory:
            memory(ax, paths[0], size.memory, targets)
    if size.polls:
        polls(size.polls, targets)
    return targets.missed


if __name__ == "__main__":
    sys.exit(main())
