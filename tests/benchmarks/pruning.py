"""Whether a home's size levels off: `python -m tests.benchmarks.pruning [RUNS] [ROUNDS_KEPT]`."""

import sys
import tempfile
from random import Random
from uuid import UUID

import axiom_nb
from axiom_nb.testing import ManualClock
from tests.graphs import chain, graph, receive, wait


def sizes(folder, runs, kept, rounds=20):
    """The database's bytes after each round. Every run has a new subject and two events with UUIDs."""
    clock, dice = ManualClock(), Random(0)
    with axiom_nb.open(folder, clock=clock) as ax:
        ax.define(graph(*chain(receive("paid"), wait("pause"))))
        ax.subscribe("orders", on="placed", start="flow")
        for round in range(rounds):
            ax.emit_many(
                {
                    "type": kind,
                    "ref": f"order/{round * runs + n}",
                    "id": str(UUID(bytes=dice.randbytes(16))),
                    "payload": {"amount": dice.random(), "note": dice.randbytes(50).hex()},
                }
                for kind in ("placed", "paid")
                for n in range(runs)
            )
            clock.advance("P1D")
            assert ax.prune((kept + 0.5) * 86_400).runs == (runs if round >= kept else 0)
            yield sum(path.stat().st_size for path in ax.home.glob("history.duckdb*") if path.is_file())


def main(runs=3000, kept=3):
    with tempfile.TemporaryDirectory() as folder:
        found = list(sizes(folder, runs, kept))
    print(f"MiB after each round of {runs:,} runs: {' '.join(f'{size / 2**20:.1f}' for size in found)}")
    print(f"Last: {found[-1] / found[4]:.2f} times the fifth. Largest: {max(found) / found[4]:.2f}.")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
