"""How soon the others go on when the host of three processes is killed."""

import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

from tests.benchmarks.figures import Targets, spread
from tests.crash.peer import Peer

ROUNDS = 7


def seconds_to_next_run(folder):
    folder.mkdir()
    host, worker, caller = peers = [Peer(folder) for _ in range(3)]
    try:
        for peer in peers:
            peer("ax = axiom_nb.open()")
        worker(
            "work.define(ax); ax.emit_many([{'type': 'graph', 'ref': n} for n in range(200)]); ax.settle()"
        )
        began = time.perf_counter()
        host.kill()
        assert caller("ax.start('as_graph', subject='next').wait(60).status") == "completed"
        return time.perf_counter() - began
    finally:
        for peer in peers:
            peer.kill()


def main():
    with TemporaryDirectory() as folder:
        times = [seconds_to_next_run(Path(folder, str(n))) for n in range(ROUNDS)]
    print(f"From SIGKILL to the end of a new run: {spread(times)} s")
    targets = Targets()
    targets.at_most("The longest, in seconds", max(times), 2)
    return targets.missed


if __name__ == "__main__":
    sys.exit(main())
