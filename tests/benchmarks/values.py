"""A large array between steps, beside NumPy's own files; and plain JSON steps, beside the last release."""

import os
import sys
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import numpy as np

import axiom_nb
from tests.benchmarks.figures import Targets, in_turns, paired_ratio, seconds, spread
from tests.compat.releases import RELEASES, ROOT, python

ROUNDS, JSON_ROUNDS, MEGABYTES = 7, 21, 400

STEPS = """
import sys, tempfile, time, axiom_nb

with tempfile.TemporaryDirectory() as home, axiom_nb.open(home) as ax:
    @ax.action
    def step(order: dict, n: int) -> dict:
        return order | {"n": n + 1}

    @ax.workflow(on="go")
    def five(ctx):
        order = {"n": 0, "lines": [{"sku": "a", "price": 1.5, "note": None}] * 3}
        for _ in range(5):
            order = step(order, n=order["n"])
        return order

    def play(first, last):
        ax.emit_many([{"type": "go", "ref": n} for n in range(first, last)])
        ax.settle()

    play(0, 200)
    began = time.perf_counter()
    play(200, 5200)
    took = time.perf_counter() - began
    assert ax.sql("SELECT count(*) FROM runs WHERE (context->>'n') = '5'").fetchone() == (5200,)
print(25_000 / took)
"""


def by_numpy(array, path, sync):
    with path.open("wb") as file:
        np.save(file, array)
        if sync:
            os.fsync(file)
    assert np.load(path).sum() == array.size * array[0]


def by_steps(ax, array):
    run = ax.start("hand_over", subject="array").wait()
    assert run.context["total"] == array.size * array[0]


def arrays(folder):
    """Each round has new content, so that nothing is found in the home already."""
    array, times = np.zeros(MEGABYTES * 1_000_000 // 8), {"plain": [], "synced": [], "steps": []}
    with axiom_nb.open(folder / "home", values="exact") as ax:
        make = ax.action(name="make")(lambda: array)
        total = ax.action(name="total")(lambda given: float(given.sum()))
        ax.workflow(name="hand_over")(lambda ctx: {"total": total(make())})
        for _ in range(ROUNDS):
            array += 1
            for side in ("plain", "synced"):
                times[side].append(seconds(by_numpy, array, folder / "array.npy", side == "synced"))
                (folder / "array.npy").unlink()
                os.sync()
            times["steps"].append(seconds(by_steps, ax, array))
    return times


def steps_a_second(folder):
    (script := folder / "steps.py").write_text(STEPS)
    (old := folder / "release").mkdir()
    sides = {"release": RELEASES[-1].extract(old), "now": ROOT}
    rates = {side: [] for side in sides}
    for side, code in in_turns(sides, JSON_ROUNDS):
        rates[side].append(float(python(code, script, cwd=folder)))
    return rates


def main():
    with TemporaryDirectory() as folder:
        times = arrays(Path(folder))
    with TemporaryDirectory() as folder:
        rates = steps_a_second(Path(folder))
    print(f"Seconds for {MEGABYTES} MB by np.save and np.load: {spread(times['plain'])}")
    print(f"The same with fsync: {spread(times['synced'])}")
    print(f"From an action through a workflow to an action: {spread(times['steps'])}")
    print(f"JSON steps a second: {spread(rates['now'])}. In {RELEASES[-1]}: {spread(rates['release'])}\n")
    targets = Targets()
    targets.at_most("The array's time, to NumPy's", median(times["steps"]) / median(times["plain"]), 2)
    targets.at_most("The same, to NumPy's with fsync", median(times["steps"]) / median(times["synced"]), 2)
    targets.at_least(
        "JSON steps a second, to the release's", paired_ratio(rates["now"], rates["release"]), 0.97
    )
    return targets.missed


if __name__ == "__main__":
    sys.exit(main())
