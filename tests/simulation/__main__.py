"""`python -m tests.simulation FIRST SEEDS [TOGETHER]` runs that many seeds, so many to a world."""

import gc
import sys
import traceback
from collections import Counter
from functools import partial
from multiprocessing import get_context

from tests.simulation.play import simulate


def count(first, seeds):
    gc.disable()  # The process lasts for one world.
    try:
        world = simulate(first, seeds)
    except Exception:
        print(f"The arguments {first} {seeds} {seeds} fail.\n{traceback.format_exc(-3)}", flush=True)
        return {"failures": 1}
    runs = sum(len(facts.get("run_starts", ())) for facts in world.journal)
    return {"seeds": seeds, "runs": runs, "commits": len(world.journal), "crashes": world.crashes}


def main(first, seeds, together=1):
    totals = Counter(failures=0)
    with get_context("fork").Pool(maxtasksperchild=1) as pool:
        for found in pool.imap(partial(count, seeds=together), range(first, first + seeds, together)):
            totals.update(found)
            print(", ".join(f"{number:,} {what}" for what, number in totals.items()), flush=True)
    return bool(totals["failures"])


sys.exit(main(*map(int, sys.argv[1:])))
