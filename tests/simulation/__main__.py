"""`python -m tests.simulation FIRST SEEDS [TOGETHER]` runs that many seeds, so many to a world."""

import sys
import traceback
from collections import Counter

from axiom_nb.engine.collector import collector_paused
from tests.simulation.play import simulate


def main(first, seeds, together=1):
    totals = Counter(failures=0)
    for seed in range(first, first + seeds, together):
        try:
            with collector_paused():
                world = simulate(seed, together)
        except Exception:
            totals["failures"] += 1
            print(f"The arguments {seed} {together} {together} fail.\n{traceback.format_exc(-3)}", flush=True)
        else:
            runs = sum(len(facts.get("run_starts", ())) for facts in world.journal)
            totals.update(seeds=together, runs=runs, commits=len(world.journal), crashes=world.crashes)
    print(", ".join(f"{number:,} {what}" for what, number in totals.items()))
    return bool(totals["failures"])


sys.exit(main(*map(int, sys.argv[1:])))
