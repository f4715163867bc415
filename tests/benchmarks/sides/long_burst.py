"""Does the sustained burst when it reads a line, and then prints its number of steps. The caller times it."""

import sys

from tests.benchmarks.sides import STEPS
from tests.benchmarks.sides.axiom import SUSTAINED_RUNS, opened, step_seconds

if __name__ == "__main__":
    with opened(sys.argv[1]) as ax:
        step_seconds(ax, "graph", 100, STEPS)
        print(flush=True)
        input()
        step_seconds(ax, "graph", SUSTAINED_RUNS, STEPS)
        print(SUSTAINED_RUNS * STEPS, flush=True)
