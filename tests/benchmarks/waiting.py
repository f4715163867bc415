"""A home with 1,000,000 waiting runs against one with 1,000; then the same home once they have all ended.

`python -m tests.benchmarks.waiting peak [RUNS]` measures only the memory that starting them takes.
"""

import json
import random
import resource
import sys
import time
from collections import defaultdict
from statistics import median
from tempfile import TemporaryDirectory

import axiom_nb
from tests.benchmarks.figures import Targets, apart, resident_mb, seconds, spread
from tests.benchmarks.peers import to_first_run
from tests.graphs import chain, graph, on_timeout, receive

FEW, BATCH, ROUNDS, WAKES, IDLE_S = 1000, 50_000, 5, 100, 10
KEYED = {"correlationKey": {"subscriptionKey": "context.ref", "eventKey": "event.payload.order"}}


def fill(home, runs):
    """Half of the runs wait on their subject and half on a key, and each has a timeout."""
    with axiom_nb.open(home) as ax:
        for name, config in (("subject", {}), ("key", KEYED)):
            wait = receive("paid", f"paid by {name}", timeout="P30D", **config)
            ax.define(graph(*chain(wait), on_timeout("paid", "end"), id=name, name=name))
            ax.subscribe(name, on=name, start=name)
        for first in range(0, runs, BATCH):
            numbers = range(first, min(first + BATCH, runs))
            ax.emit_many([{"type": ("subject", "key")[n % 2], "ref": f"order/{n}"} for n in numbers])
        assert len(ax.runs("waiting")) == runs
    return {"MB while filling": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1000}


def wake(home, runs, turn):
    began = time.perf_counter()
    with axiom_nb.open(home) as ax:
        figures = {"s to open": time.perf_counter() - began}
        chosen = random.Random(0).sample(range(0, runs, 2), ROUNDS * WAKES)[turn::ROUNDS]
        by_subject = [seconds(lambda n=n: ax.emit("paid by subject", ref=f"order/{n}")) for n in chosen]
        by_key = [seconds(ax.emit, "paid by key", {"order": f"order/{n + 1}"}) for n in chosen]
        figures |= {"ms by subject": 1000 * median(by_subject), "ms by key": 1000 * median(by_key)}
        figures["MB resident"] = resident_mb()
        assert len(ax.runs("completed")) == 2 * WAKES * (turn + 1)
        time.sleep(1)
        busy = time.process_time()
        time.sleep(IDLE_S)
        return figures | {"% of a core, idle": 100 * (time.process_time() - busy) / IDLE_S}


def end(home, runs):
    from axiom_nb.testing import ManualClock

    with axiom_nb.open(home, clock=ManualClock("2999-01-01T00:00:00Z")) as ax:
        ax.settle()
        assert len(ax.runs("completed")) == runs
    return {}


def samples(many):
    """Which home, and figures of it. They take turns, since the machine drifts by as much as they differ."""
    with TemporaryDirectory() as small, TemporaryDirectory() as large, TemporaryDirectory() as new:
        homes = {"few": (small, FEW), "lots": (large, many)}
        for side, home in homes.items():
            yield side, apart("waiting", "fill", *home)
        for turn in range(ROUNDS):
            for side, home in homes.items():
                yield side, apart("waiting", "wake", *home, turn)
        apart("waiting", "end", large, many)
        for turn in range(ROUNDS):
            yield "few", to_first_run("sides.axiom", f"{new}/{turn}")
            yield "lots", to_first_run("sides.axiom", large)


def peak(many=1_000_000):
    """Only the memory that starting them takes."""
    with TemporaryDirectory() as home:
        figures = apart("waiting", "fill", home, many)
    targets = Targets()
    targets.at_most(f"MB while starting {int(many):,} waiting runs", figures["MB while filling"], 1000)
    return targets.missed


def main(many=1_000_000):
    found = defaultdict(lambda: defaultdict(list))
    for side, figures in samples(int(many)):
        for what, figure in figures.items():
            found[what][side].append(figure)
    print(f"{'Runs':20}{FEW:>30,}{int(many):>30,}")
    for what, sides in found.items():
        print(f"{what:20}{spread(sides['few']):>30}{spread(sides['lots']):>30}")
    few, lots = ({what: median(found[what][side]) for what in found} for side in ("few", "lots"))
    print()
    targets = Targets()
    for what in ("ms by subject", "ms by key"):
        targets.at_most(f"Dispatching, {what[3:]}, many to few", lots[what] / few[what], 2)
    for what, most in (
        ("MB while filling", 1000),
        ("MB resident", 1000),
        ("s to open", 10),
        ("% of a core, idle", 1),
    ):
        targets.at_most(what, lots[what], most)
    what = "s to a first run"
    targets.at_most("Time to a first run, once they have ended, to a new home's", lots[what] / few[what], 1)
    return targets.missed


if __name__ == "__main__":
    match sys.argv[1:]:
        case ["fill" | "wake" | "end" as phase, home, *numbers]:
            print(json.dumps(globals()[phase](home, *map(int, numbers))))
        case ["peak", *sizes]:
            sys.exit(peak(*sizes))
        case sizes:
            sys.exit(main(*sizes))
