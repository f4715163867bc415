"""A backtest of the permit log, beside ingesting it into a home: `python -m tests.benchmarks.backtest`."""

import tempfile
import time

import axiom_nb
from tests.conftest import DATA

COLUMNS = {
    "type": "concept:name",
    "ref": "case:concept:name",
    "id": "concept:instance",
    "time": "time:timestamp",
}
START = "Confirmation of receipt"


def main():
    workflow, log = DATA / "permits/deadline.json", DATA / "permits/receipt.csv"
    with tempfile.TemporaryDirectory() as folder, axiom_nb.open(folder) as ax:
        started, used = time.perf_counter(), time.process_time()
        print(ax.backtest(workflow, log, on=START, until="2013-01-01", **COLUMNS))
        took, used = time.perf_counter() - started, time.process_time() - used
        ax.subscribe("permits", on=START, start=ax.define(workflow).name)
        started = time.perf_counter()
        ax.emit_many(log, **COLUMNS)
        ratio = took / (time.perf_counter() - started)
    print(f"{took:.2f} s ({used:.2f} s of CPU), {ratio:.1f} times as long as ingesting the file")


if __name__ == "__main__":
    main()
