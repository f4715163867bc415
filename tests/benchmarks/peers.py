"""Axiom NB beside DBOS, Prefect and Temporal: the same work, in turns, each in a new process and store."""

import sys
import time
from collections import defaultdict
from statistics import median
from tempfile import TemporaryDirectory

from tests.benchmarks.figures import Targets, apart, spread
from tests.benchmarks.sides import servers

US, SQLITE, POSTGRES, TEMPORAL = "Axiom NB", "DBOS, SQLite", "DBOS, PostgreSQL", "Temporal"
PREFECT = "Prefect, PostgreSQL"
STARTS = 5  # One start of Python varies by more than the sides differ.


def to_first_run(side, place):
    began = time.time()
    return {"s to a first run": apart(side, "first", place) - began}


def one_round(n, folder, postgres):
    yield US, apart("sides.lone", folder)
    yield US, apart("sides.axiom", "speed", folder)
    yield SQLITE, apart("sides.dbos", "speed", f"sqlite:///{folder}/speed.sqlite")
    yield POSTGRES, apart("sides.dbos", "speed", f"{postgres}/round{n}")
    with servers.temporal() as address:  # It is never idle, so it runs only in its own turn.
        yield TEMPORAL, apart("sides.temporal", "speed", address)
    with servers.prefect(postgres, f"prefect{n}") as options:
        yield PREFECT, apart("sides.prefect", **options)
    for start in range(STARTS):
        yield US, to_first_run("sides.axiom", f"{folder}/first{start}")
        yield SQLITE, to_first_run("sides.dbos", f"sqlite:///{folder}/first{start}.sqlite")


def main(rounds=3):
    found = defaultdict(lambda: defaultdict(list))
    with servers.postgres() as postgres:
        for n in range(int(rounds)):
            with TemporaryDirectory() as folder:
                for side, figures in one_round(n, folder, postgres):
                    for measure, figure in figures.items():
                        found[measure][side].append(figure)
    for measure, sides in found.items():
        for side, figures in sides.items():
            print(f"{measure:24}{side:20}{spread(figures)}")

    def of(measure, side=US):
        return median(found[measure][side])

    def best(pick, measure):
        return pick(of(measure, side) for side in found[measure] if side != US)

    print(f"\nMedians of {rounds} rounds")
    targets, step, first = Targets(), "ms a step", "s to a first run"
    for measure, times in (("steps/s", 10), ("steps/s, functions", 5), ("steps/s, attached", 3)):
        targets.at_least(f"{measure}, to the best peer's", of(measure) / best(max, "steps/s"), times)
    targets.at_most(
        "A lone function's time per step, to a lone graph's", of(f"{step}, functions") / of(step), 1.3
    )
    targets.at_most("One run's time per step, to DBOS's on SQLite", of(step) / of(step, SQLITE), 1)
    targets.at_most("One run's time per step, to a bare DuckDB commit", of(step) / of("ms a bare commit"), 2)
    targets.at_most("Time to wake, to the best peer's", of("ms to wake") / best(min, "ms to wake"), 0.5)
    targets.at_most("Time to a first run, to DBOS's on SQLite", of(first) / of(first, SQLITE), 1)
    return targets.missed


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
