"""Runs the seeds from FIRST up to LAST: `python -m tests.simulation FIRST LAST`."""

import sys
import traceback

from tests.simulation.story import simulate

first, last = map(int, sys.argv[1:])
crashes = commits = failures = 0
for seed in range(first, last + 1):
    try:
        world = simulate(seed)
        crashes, commits = crashes + world.crashes, commits + len(world.journal)
    except Exception:
        failures += 1
        print(f"Seed {seed} failed.\n{traceback.format_exc(-3)}", flush=True)
print(f"{last + 1 - first:,} seeds, {commits:,} commits, {crashes:,} crashes, {failures} failures")
sys.exit(bool(failures))
