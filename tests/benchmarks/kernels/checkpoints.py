"""Twenty one-second cells over a 450 MB table, with and without checkpoints, and a resumption."""

import argparse
import os
import sys
import time
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import axiom_nb
from axiom_nb.platform import folders
from tests.acceptance.notebook_runs import completed
from tests.benchmarks.figures import Targets, seconds, spread
from tests.graphs import act, chain, graph
from tests.jobs import write_notebook

COLUMNS, NEW_COLUMN_EVERY = 20, 5
FIRST = """\
import os, time
import numpy as np, pandas as pd
began = time.perf_counter()
table = pd.DataFrame(np.random.default_rng().random(({columns}, {rows})).T, copy=False).add_prefix('c')"""
# Each cell works for one second, whatever the machine's speed.
REST = "while time.perf_counter() < began + 1: pass"


def cells(rows, count):
    """Each one reads the table, and some add a column to it."""
    yield f"{FIRST.format(columns=COLUMNS, rows=rows)}\n{REST}"
    for n in range(1, count):
        work = (
            f"table['new{n}'] = table.c0 * {n}"
            if n % NEW_COLUMN_EVERY == 0
            else f"mean{n} = table.c{n}.mean()"
        )
        yield f"began = time.perf_counter()\n{work}\n{REST}"


def define(ax, path, checkpoint):
    ax.notebook_action(path.stem, path, checkpoint=checkpoint)
    return ax.define(graph(*chain(act(path.stem)), id=path.stem, name=path.stem))


def start(ax, workflow):
    return ax.start(workflow, subject="table")


def finish(run):
    completed(run.wait(600))


def saving(ax, folder, rows, count, repeats, targets):
    plain = define(ax, write_notebook(folder / "plain.ipynb", *cells(rows, count)), checkpoint=False)
    saved = ax.notebook_workflow("saved", write_notebook(folder / "saved.ipynb", *cells(rows, count)))
    warm_up(ax, folder)
    ratios, growths = [], []
    for _ in range(repeats):
        without = seconds(lambda: finish(start(ax, plain)))
        before = folders.size_bytes(ax.home)
        ratios.append((took := seconds(lambda: finish(start(ax, saved)))) / without)
        growths.append(folders.size_bytes(ax.home) - before)
        print(f"{count} cells: {without:.1f} s without checkpoints, and {took:.1f} s with them.", flush=True)
        ax.runs().delete(dry_run=False)
    distinct = 8 * rows * (COLUMNS + (count - 1) // NEW_COLUMN_EVERY)
    targets.at_most("Time with checkpoints, to the time without", median(ratios), 1.15)
    targets.at_most(
        f"Growth of the home, to the {distinct / 1e6:.0f} MB of distinct data", max(growths) / distinct, 1.2
    )


def warm_up(ax, folder):
    """Both kinds of notebook get their warm parent before the timing begins."""
    for checkpoint in (False, True):
        path = write_notebook(folder / f"warm{checkpoint}.ipynb", FIRST.format(columns=1, rows=1))
        finish(start(ax, define(ax, path, checkpoint)))


def resuming(ax, folder, rows, repeats, targets):
    """Both are timed from the call to the moment that a cell has the table, and both read from the disk."""
    first, mark = FIRST.format(columns=COLUMNS, rows=rows), "open('has_table', 'w').write(repr(time.time()))"
    fails = write_notebook(
        folder / "fails.ipynb", f"{first}\ntable.to_pickle('table.pickle')", f"{mark}\ntable.no"
    )
    run = start(ax, ax.notebook_workflow("fails", fails)).wait(600)
    imports = "\n".join(first.splitlines()[:2])
    reads = write_notebook(folder / "reads.ipynb", imports, f"table = pd.read_pickle('table.pickle')\n{mark}")
    reading, times = define(ax, reads, checkpoint=False), {"read": [], "resume": []}
    for _ in range(repeats):
        for name, begin in (("read", lambda: start(ax, reading)), ("resume", run.retry)):
            forget([folder / "table.pickle", *(ax.home / "chunks").iterdir()])
            began = time.time()
            begin().wait(600)
            times[name].append(float((folder / "has_table").read_text()) - began)
            assert times[name][-1] > 0
    print(
        f"Seconds to read the table's pickle: {spread(times['read'])}. To resume: {spread(times['resume'])}."
    )
    targets.at_most("Time to resume, to the time to read", median(times["resume"]) / median(times["read"]), 2)


def forget(paths):
    """Drops the files from the system's cache, as a night's wait would."""
    for path in paths:
        with path.open("rb") as file:
            os.fsync(file.fileno())
            os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("--megabytes", type=int, default=450)
    parser.add_argument("--cells", type=int, default=20)
    parser.add_argument("--repeats", type=int, default=3)
    options, targets = parser.parse_args(), Targets()
    rows = options.megabytes * 1_000_000 // 8 // COLUMNS
    with TemporaryDirectory() as folder, axiom_nb.open(Path(folder, "home")) as ax:
        saving(ax, Path(folder), rows, options.cells, options.repeats, targets)
        resuming(ax, Path(folder), rows, options.repeats + 2, targets)
    return targets.missed


if __name__ == "__main__":
    sys.exit(main())
