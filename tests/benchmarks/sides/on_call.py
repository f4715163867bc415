"""Keeps a home open, and takes one short measure for each line that it reads."""

import sys

from tests.benchmarks.sides import LONE_STEPS, PAUSES_S
from tests.benchmarks.sides.axiom import opened, sleeper, step_seconds, wake_seconds

MEASURES = {
    "ms to wake": lambda ax, n: wake_seconds(ax, n, PAUSES_S[n % len(PAUSES_S)]),
    "ms a step": lambda ax, _: step_seconds(ax, "lone", 1, LONE_STEPS),
    "ms a step, functions": lambda ax, _: step_seconds(ax, "function", 1, LONE_STEPS),
}

if __name__ == "__main__":
    with opened(sys.argv[1]) as ax:
        ax.workflow(sleeper)
        print(flush=True)
        for n, line in enumerate(sys.stdin):
            print(1000 * MEASURES[line.strip()](ax, n), flush=True)
