"""Timing, and printing figures against their targets."""

import json
import subprocess
import sys
import time
from statistics import median

import psutil


def seconds(work, *arguments):
    began = time.perf_counter()
    work(*arguments)
    return time.perf_counter() - began


def resident_mb():
    return psutil.Process().memory_info().rss / 1e6


def apart(module, *arguments, python=sys.executable, **options):
    """What the module prints last, as JSON, when it is run in a new process."""
    command = [python, "-m", f"tests.benchmarks.{module}", *map(str, arguments)]
    return json.loads(subprocess.check_output(command, **options).splitlines()[-1])


def spread(values):
    def short(value):
        return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"

    return f"{short(median(values))} ({short(min(values))} to {short(max(values))})"


def in_turns(sides, rounds):
    """Each side's name and value, once a round. The order alternates, so that a drift favours neither."""
    for round in range(rounds):
        yield from list(sides.items())[:: -1 if round % 2 else 1]


def paired_ratio(ours, theirs):
    """The median of each round's ratio, since the machine's speed changes more between rounds than within."""
    return median(our / their for our, their in zip(ours, theirs, strict=True))


class Targets:
    """Prints each figure beside its target, and counts those that miss."""

    missed = 0

    def at_least(self, what, figure, target):
        self._judge(what, figure, f"at least {target}", figure >= target)

    def at_most(self, what, figure, target):
        self._judge(what, figure, f"at most {target}", figure <= target)

    def _judge(self, what, figure, target, met):
        self.missed += not met
        print(f"{what:68}{figure:9,.2f}  {target}{'' if met else '  MISSED'}", flush=True)
