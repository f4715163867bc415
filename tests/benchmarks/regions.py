"""A region of 10,000 elements against one of 1,000: `python -m tests.benchmarks.regions`."""

import sys
import time
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import psutil

import axiom_nb
from tests.graphs import act, chain, graph, region

SMALL, LARGE, MOST_RATIO, ROUNDS = 1_000, 10_000, 12, 3

SWEEP = graph(
    *chain(
        region(
            "each",
            *chain(act("double", inputs={"n": "context.item"})),
            forEach="context.items",
            concurrency=8,
            collect={"contextKey": "results", "expression": "context.double"},
        )
    )
)


def double(n: int) -> int:
    return 2 * n


def bytes_written():
    """By this process. Unlike a file's size, it also counts what was later overwritten or compacted."""
    return psutil.Process().io_counters().write_chars


def measure(elements):
    with TemporaryDirectory() as home:
        with axiom_nb.open(home) as ax:
            ax.action(double)
            ax.define(SWEEP)
            ax.start("flow", subject="warm-up", inputs={"items": [0]}).wait(60)
            began, written = time.perf_counter(), bytes_written()
            run = ax.start("flow", subject="sweep", inputs={"items": list(range(elements))}).wait(600)
            seconds, written = time.perf_counter() - began, bytes_written() - written
            assert run.context["results"] == [double(n) for n in range(elements)]
        stored = sum(file.stat().st_size for file in Path(home).rglob("*") if file.is_file())
    return {"seconds": seconds, "bytes written": written, "bytes stored": stored}


def main():
    rounds = [(measure(SMALL), measure(LARGE)) for _ in range(ROUNDS)]
    print(f"{'Median of ' + str(ROUNDS):14}{SMALL:>16,}{LARGE:>16,}   ratio (at most {MOST_RATIO})")
    ratios = []
    for what in rounds[0][0]:
        small, large = (median(figures[what] for figures in size) for size in zip(*rounds, strict=True))
        ratios.append(large / small)
        print(f"{what:14}{small:>16,.2f}{large:>16,.2f}{ratios[-1]:>8.1f}")
    return max(ratios) > MOST_RATIO


if __name__ == "__main__":
    sys.exit(main())
