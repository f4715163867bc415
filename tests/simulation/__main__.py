"""`python -m tests.simulation FIRST SEEDS [TOGETHER]` runs that many seeds, so many to a world."""

import gc
import os
import sys
import traceback
from collections import Counter
from functools import partial
from multiprocessing import get_context

from tests.simulation.feature_checks import extent
from tests.simulation.play import simulate
from tests.simulation.story import LONG, Story


def count(first, seeds):
    gc.disable()  # The process lasts for one world.
    try:
        world = simulate(first, seeds)
    except Exception:
        print(f"The arguments {first} {seeds} {seeds} fail.\n{traceback.format_exc(-3)}", flush=True)
        return {"failures": 1}
    return {"seeds": seeds, **extent(world), "hosts killed": world.crashes, **world.faults}


def main(first, seeds, together=1):
    totals = Counter(failures=0)
    Story(first, LONG)  # What this imports is then shared by every world.
    with get_context("fork").Pool(len(os.sched_getaffinity(0)), maxtasksperchild=1) as pool:
        for found in pool.imap(partial(count, seeds=together), range(first, first + seeds, together)):
            totals.update(found)
            print(", ".join(f"{number:,} {what}" for what, number in totals.items()), flush=True)
    return bool(totals["failures"])


sys.exit(main(*map(int, sys.argv[1:])))
