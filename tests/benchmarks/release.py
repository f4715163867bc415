"""The work of `peers`, on this code and on the last release, in turns. Nothing may be over 5% worse."""

import os
import sys
import time
from collections import defaultdict
from pathlib import Path
from tempfile import TemporaryDirectory

from tests.benchmarks.figures import Targets, apart, in_turns, paired_ratio, spread
from tests.compat.releases import RELEASES, ROOT


def lone(folder, options):
    return apart("sides.lone", folder, **options)


def first(folder, options):
    began = time.time()
    return {"s to a first run": apart("sides.axiom", "first", folder, **options) - began}


def part(name):
    return lambda folder, options: apart("sides.axiom", name, folder, **options)


# Each with its rounds. The turns are short, so that the two sides meet the machine in the same state.
MEASURES = {first: 21, lone: 9, part("wake"): 31, part("bursts"): 11, part("attached"): 11, part("long"): 5}


def main():
    found = defaultdict(lambda: defaultdict(list))
    with TemporaryDirectory() as folder:
        (old := Path(folder) / "old").mkdir()
        (only_package := Path(folder) / "package").mkdir()
        (only_package / "axiom_nb").symlink_to(RELEASES[-1].extract(old) / "axiom_nb")
        for measure, rounds in MEASURES.items():
            for side, code in in_turns({"release": only_package, "now": ROOT}, rounds):
                # Without the safe path, the working folder would come first, and this checkout with it.
                options = {"env": os.environ | {"PYTHONPATH": f"{code}:{ROOT}", "PYTHONSAFEPATH": "1"}}
                with TemporaryDirectory() as home:
                    for name, figure in measure(home, options).items():
                        found[name][side].append(figure)
    del found["ms a bare commit"]
    for measure, sides in found.items():
        print(f"{measure:24}{spread(sides['now']):30}In {RELEASES[-1]}: {spread(sides['release'])}")
    print("\nThe speed of this code, to the release's")
    targets = Targets()
    for measure, sides in found.items():
        ratio = paired_ratio(sides["now"], sides["release"])
        targets.at_least(measure, ratio if measure.startswith("steps/s") else 1 / ratio, 0.95)
    return targets.missed


if __name__ == "__main__":
    sys.exit(main())
