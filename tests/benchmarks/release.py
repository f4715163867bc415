"""The work of `peers`, on this code and on the last release, in turns. Nothing may be over 5% worse."""

import os
import sys
import time
from collections import defaultdict
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from tests.benchmarks.figures import Targets, apart, spread
from tests.compat.releases import RELEASES, ROOT


def one_turn(code):
    # Without the safe path, the working folder would come first, and this checkout's package with it.
    options = {"env": os.environ | {"PYTHONPATH": f"{code}:{ROOT}", "PYTHONSAFEPATH": "1"}}
    with TemporaryDirectory() as folder:
        figures = apart("sides.lone", folder, **options) | apart("sides.axiom", "speed", folder, **options)
        began = time.time()
        return figures | {"s to a first run": apart("sides.axiom", "first", f"{folder}/1", **options) - began}


def main(rounds=5):
    found = defaultdict(lambda: defaultdict(list))
    with TemporaryDirectory() as folder:
        (old := Path(folder) / "old").mkdir()
        (only_package := Path(folder) / "package").mkdir()
        (only_package / "axiom_nb").symlink_to(RELEASES[-1].extract(old) / "axiom_nb")
        for _ in range(int(rounds)):
            for side, code in {"release": only_package, "now": ROOT}.items():
                for measure, figure in one_turn(code).items():
                    found[measure][side].append(figure)
    del found["ms a bare commit"]
    for measure, sides in found.items():
        print(f"{measure:24}{spread(sides['now']):30}In {RELEASES[-1]}: {spread(sides['release'])}")
    print(f"\nThe speed of this code, to the release's. Medians of {rounds} rounds")
    targets = Targets()
    for measure, sides in found.items():
        ratio = median(sides["now"]) / median(sides["release"])
        targets.at_least(measure, ratio if measure.startswith("steps/s") else 1 / ratio, 0.95)
    return targets.missed


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
