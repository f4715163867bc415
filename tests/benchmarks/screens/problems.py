"""How long `ax.problems()` takes, and what notices cost an idle engine.

Run it as `python -m tests.benchmarks.screens.problems [RUNS]`.
"""

import sys
import time
from statistics import median
from tempfile import TemporaryDirectory

import axiom_nb
from tests.benchmarks.figures import Targets, seconds
from tests.scripted_servers import Service

BATCH, CALLS = 10_000, 21


def fill(ax, runs, failing_share):
    def check(ctx):
        if ctx.event.payload["fails"]:
            ctx.fail("The order has no lines.")

    for n in range(10):
        ax.workflow(name=f"check {n}", on=f"order {n}")(check)
        ax.schedule(f"daily {n}", "0 7 1 1 *", workflow=f"check {n}", expect_within="PT2H")
    for first in range(0, runs, BATCH):
        ax.emit_many(
            {
                "type": f"order {n % 10}",
                "ref": f"order/{n}",
                "payload": {"fails": n // 10 % 100 < 100 * failing_share},
            }
            for n in range(first, min(first + BATCH, runs))
        )
    ax.settle()


def main(runs=100_000, idle_s=20):
    targets = Targets()
    for share in (0.01, 1):
        with TemporaryDirectory() as home, Service() as service, axiom_nb.open(home) as ax:
            ax.notify("team", service.url.replace("http", "json"))
            ax.heartbeat(service.url)
            fill(ax, runs, share)
            assert sum(problem.count for problem in ax.problems()) == len(ax.runs("failed")) > 0
            took_ms = 1000 * median(seconds(ax.problems) for _ in range(CALLS))
            targets.at_most(
                f"ms for ax.problems(), with {runs:,} runs of which {share:.0%} failed", took_ms, 100
            )
            # The stand-in for the services polls, and would be counted as the engine.
            service.shutdown()
            time.sleep(2)
            busy = time.process_time()
            time.sleep(idle_s)
            share_of_core = 100 * (time.process_time() - busy) / idle_s
            targets.at_most(
                "% of a core, idle, with a notice, a heartbeat and ten schedules", share_of_core, 1
            )
    return targets.missed


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))
