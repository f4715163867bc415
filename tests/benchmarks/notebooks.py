"""A short pandas notebook as a step, against plain papermill."""

import sys
import time
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import papermill

import axiom_nb
from tests.benchmarks.figures import Targets, seconds, spread
from tests.graphs import act, chain, graph
from tests.jobs import write_notebook

ROUNDS, IN_A_ROW, REST_S = 7, 12, 4
CELLS = [
    "# parameters\nrows = 1",
    "import pandas as pd",
    "total = int(pd.DataFrame({'n': range(rows)}).n.sum())",
    "import pathlib; pathlib.Path(f'{rows}.total').write_text(str(total))",
]


def check(folder, rows):
    file = folder / f"{rows}.total"
    assert file.read_text() == str(sum(range(rows)))
    file.unlink()


def main():
    with TemporaryDirectory() as name, axiom_nb.open((folder := Path(name)) / "home") as ax:
        path = write_notebook(folder / "total.ipynb", *CELLS)
        ax.notebook_action("total", path, preload="pandas", concurrency=1)
        ax.define(graph(*chain(act("total", inputs={"rows": "context.rows"}))))

        def ours(rows):
            ax.start("flow", subject="total", inputs={"rows": rows}).wait(120)
            check(folder, rows)

        def plain(rows):
            """Papermill has been imported already, which spares it seconds."""
            papermill.execute_notebook(
                path, folder / "copy.ipynb", {"rows": rows}, cwd=name, progress_bar=False
            )
            check(folder, rows)

        rested = {ours: [], plain: []}
        for n in range(ROUNDS):
            time.sleep(REST_S)  # Until the next kernel has started.
            for side in (plain, ours):
                rested[side].append(seconds(side, 100 + n))
        time.sleep(REST_S)
        rates = {side: IN_A_ROW / sum(seconds(side, n) for n in range(IN_A_ROW)) for side in (plain, ours)}
    for side, label in ((ours, "Axiom NB"), (plain, "papermill")):
        print(
            f"{label:12}{spread(rested[side])} s after a rest; {rates[side]:.2f} a second, one after another"
        )
    targets = Targets()
    targets.at_least("Papermill's time, to a step's", median(rested[plain]) / median(rested[ours]), 4)
    return targets.missed


if __name__ == "__main__":
    sys.exit(main())
