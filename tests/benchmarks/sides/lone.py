"""One run alone, in turns with DuckDB's bare commits, since the disk's speed changes by the second."""

import json
import sys
from statistics import median

import duckdb

from tests.benchmarks.figures import seconds
from tests.benchmarks.sides import LONE_RUNS, LONE_STEPS
from tests.benchmarks.sides.axiom import opened, step_seconds


def commit(database):
    for n in range(LONE_STEPS):
        database.execute("insert into journal values (?, ?)", [n, "{}"])


def speed(folder):
    with opened(f"{folder}/lone") as ax, duckdb.connect(f"{folder}/bare.duckdb") as database:
        database.execute("create table journal (n bigint, facts varchar)")
        measures = {
            "ms a bare commit": lambda: seconds(commit, database) / LONE_STEPS,
            "ms a step": lambda: step_seconds(ax, "lone", 1, LONE_STEPS),
            "ms a step, functions": lambda: step_seconds(ax, "function", 1, LONE_STEPS),
        }
        turns = [{name: measure() for name, measure in measures.items()} for _ in range(LONE_RUNS)]
    return {name: 1000 * median(turn[name] for turn in turns) for name in measures}


if __name__ == "__main__":
    print(json.dumps(speed(sys.argv[1])))
