"""A cache hit beside an empty step, in many runs at once and in a row, and with a million entries."""

import sys
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import duckdb

import axiom_nb
from axiom_nb.model.home import Home
from tests.benchmarks.figures import Targets, seconds, spread

ROUNDS, RUNS, STEPS, IN_A_ROW, ENTRIES = 5, 1000, 5, 300, 1_000_000
# Copies of a real entry under other keys. They are numbered below the real ones, as older entries are.
FILL = """
INSERT INTO axiom.cache_entries
SELECT e.* REPLACE (-i AS n, md5(i::VARCHAR) AS digest)
FROM (FROM axiom.cache_entries LIMIT 1) e, range($count, 0, -1) t(i)
"""


def define(ax):
    ax.action(lambda n: n, name="empty")
    ax.action(lambda n: n, name="hit", cache=True, cache_scope="home")

    @ax.workflow(on="go")
    def flow(ctx):
        given = ctx.event["payload"]
        for n in range(given["first"], given["first"] + given["count"]):
            ctx.execute(given["action"], {"n": n})


def play(ax, action, runs, count, first=0):
    payloads = [{"action": action, "first": first + n * count, "count": count} for n in range(runs)]
    ax.emit_many([{"type": "go", "ref": n, "payload": payload} for n, payload in enumerate(payloads)])
    ax.settle()


def measure(folder):
    """The home is opened afresh for each round, so every hit is read from the database."""
    times = {(shape, action): [] for shape in ("at once", "in a row") for action in ("empty", "hit")}
    for _ in range(ROUNDS):
        with axiom_nb.open(folder) as ax:
            define(ax)
            play(ax, "empty", 100, 1), play(ax, "hit", 100, 1, first=RUNS * STEPS + IN_A_ROW)
            for action in ("empty", "hit"):
                row = seconds(play, ax, action, 1, IN_A_ROW, RUNS * STEPS) / IN_A_ROW
                times["in a row", action].append(row * 1e6)
                times["at once", action].append(seconds(play, ax, action, RUNS, STEPS) / (RUNS * STEPS) * 1e6)
            misses = "SELECT count(*) FROM attempts WHERE step LIKE 'hit%' AND outcome <> 'cached'"
            assert ax.sql(misses).fetchone() == (RUNS * STEPS + IN_A_ROW + 100,)
    return times


def main():
    targets = Targets()
    with TemporaryDirectory() as folder:
        with axiom_nb.open(folder) as ax:
            define(ax)
            play(ax, "hit", 1, RUNS * STEPS + IN_A_ROW + 100)
        for entries in (0, ENTRIES):
            with duckdb.connect(Home(Path(folder)).database) as database:
                database.execute(FILL, {"count": entries})
            times = measure(folder)
            for (shape, action), found in times.items():
                print(f"With {entries:,} more entries, µs for each {action} step {shape}: {spread(found)}")
            for shape in ("at once", "in a row"):
                ratio = median(times[shape, "hit"]) / median(times[shape, "empty"])
                targets.at_most(f"A hit's time {shape}, to an empty step's", ratio, 2)
    return targets.missed


if __name__ == "__main__":
    sys.exit(main())
