"""What function workflows cost as they grow, and an action that outlives its kernel."""

import sys
import threading
import time
from contextlib import closing
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import axiom_nb
from tests.benchmarks.figures import Targets, resident_mb, seconds
from tests.jobs import eventually
from tests.kernels import Kernel

WAITING, SHORT, LONG, ROUNDS, TRAINING_S = 10_000, 200, 2000, 3, 60


def listens(ctx):
    for _ in range(ctx.event.payload["waits"]):
        ctx.wait_for_event("tick")


def added_by_waiting_runs(ax):
    def start(first, last):
        ax.emit_many([{"type": "listen", "ref": n, "payload": {"waits": 1}} for n in range(first, last)])
        ax.settle(600)
        return threading.active_count(), resident_mb()

    before, after = start(0, 1), start(1, WAITING)
    assert len(ax.runs("waiting")) == WAITING
    return after[0] - before[0], after[1] - before[1]


def loop(ax, waits):
    ax.emit("listen", {"waits": waits}, ref="loop")
    for _ in range(waits):
        ax.emit("tick", ref="loop")
        ax.settle(60)
    assert not ax.subject("loop").active


TRAINING = """
import axiom_nb, time
ax = axiom_nb.open()

@ax.action(executor="process")
def train():
    with open("starts", "a") as starts:
        starts.write("x")
    time.sleep({seconds})

@ax.workflow
def retrain(ctx):
    train()

ax.start(retrain, subject="model")
"""


def starts_across_a_restart(folder):
    starts = Path(folder, "starts")
    with closing(Kernel(Path(folder))) as kernel:
        kernel.run(TRAINING.format(seconds=TRAINING_S))
        eventually(starts.exists)
        time.sleep(TRAINING_S / 4)
        kernel.restart()
        kernel.run("import axiom_nb; assert axiom_nb.open().runs()[0].wait().status == 'completed'")
    return len(starts.read_text())


def main():
    with TemporaryDirectory() as home, axiom_nb.open(home) as ax:
        ax.workflow(listens, on="listen")
        rounds = [[seconds(loop, ax, waits) for waits in (SHORT, LONG)] for _ in range(ROUNDS)]
        short, long = map(median, zip(*rounds, strict=True))
        threads, megabytes = added_by_waiting_runs(ax)
    print(f"{SHORT} waits in a loop: {short:.2f} s. {LONG:,}: {long:.2f} s.")
    print(f"{WAITING:,} waiting runs: {megabytes:.0f} MB more.\n")
    targets = Targets()
    targets.at_most(f"A loop of {LONG:,} waits, to one of {SHORT}", long / short, 12)
    targets.at_most(f"Threads added by {WAITING:,} waiting runs", threads, 0)
    with TemporaryDirectory() as folder:
        starts = starts_across_a_restart(folder)
    targets.at_most(f"Starts of a {TRAINING_S} s process action whose kernel restarted", starts, 1)
    return targets.missed


if __name__ == "__main__":
    sys.exit(main())
