"""The work of `peers`, on this code and on the last release, in turns. Nothing may be over 5% worse.

The machine's speed changes by more than that within seconds, so the turns are as short as the work allows.
"""

import os
import select
import signal
import subprocess
import sys
import time
from collections import defaultdict
from contextlib import ExitStack, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from tests.benchmarks.figures import Targets, apart, in_turns, paired_ratio, spread
from tests.compat.releases import RELEASES, ROOT

SLICE_S = 0.5
# For each measure, the turns that one pair of processes takes.
SHORT_TURNS = {"ms to wake": 60, "ms a step": 10, "ms a step, functions": 10}


def part(name, home, environment):
    began = time.time()
    found = apart("sides.axiom", name, home, env=environment)
    return {"s to a first run": found - began} if name == "first" else found


def by_process(sides, name, rounds):
    for side, environment in in_turns(sides, rounds):
        with TemporaryDirectory() as home:
            for measure, figure in part(name, home, environment).items():
                yield measure, side, figure


@contextmanager
def started(sides, module):
    """A process for each side, once both have said that they are ready."""
    with ExitStack() as stack:
        processes = {}
        for side, environment in sides.items():
            home = stack.enter_context(TemporaryDirectory())
            command = [sys.executable, "-m", f"tests.benchmarks.sides.{module}", home]
            process = subprocess.Popen(command, env=environment, stdin=-1, stdout=-1, text=True, bufsize=1)
            processes[side] = stack.enter_context(process)
            process.stdout.readline()
        yield processes


def by_call(sides, measure, pairs):
    for _ in range(pairs):
        with started(sides, "on_call") as processes:
            for side, process in in_turns(processes, SHORT_TURNS[measure]):
                print(measure, file=process.stdin)
                yield measure, side, float(process.stdout.readline())


def by_slice(sides, rounds):
    """Both do the long burst, but only one is let run at a time. Each is timed while it runs."""
    for _ in range(rounds):
        with started(sides, "long_burst") as processes:
            seconds = dict.fromkeys(processes, 0.0)
            for process in processes.values():
                process.send_signal(signal.SIGSTOP)
                print(file=process.stdin)
            while processes:
                for side, process in list(processes.items()):
                    began = time.perf_counter()
                    process.send_signal(signal.SIGCONT)
                    is_done = select.select([process.stdout], [], [], SLICE_S)[0]
                    seconds[side] += time.perf_counter() - began
                    if is_done:
                        yield "steps/s, sustained", side, int(process.stdout.readline()) / seconds[side]
                        processes.pop(side).kill()
                    else:
                        process.send_signal(signal.SIGSTOP)


def main():
    found = defaultdict(lambda: defaultdict(list))
    with TemporaryDirectory() as folder:
        (old := Path(folder) / "old").mkdir()
        (only_package := Path(folder) / "package").mkdir()
        (only_package / "axiom_nb").symlink_to(RELEASES[-1].extract(old) / "axiom_nb")
        codes = {"release": only_package, "now": ROOT}
        # Without the safe path, the working folder would come first, and this checkout with it.
        sides = {
            side: os.environ | {"PYTHONPATH": f"{code}:{ROOT}", "PYTHONSAFEPATH": "1"}
            for side, code in codes.items()
        }
        for figures in (
            by_process(sides, "first", 61),
            *(by_call(sides, measure, 24) for measure in SHORT_TURNS),
            by_process(sides, "bursts", 11),
            by_process(sides, "attached", 11),
            by_slice(sides, 3),
        ):
            for measure, side, figure in figures:
                found[measure][side].append(figure)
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
