"""The long proof that a notebook gives the same if it is killed at every cell, or in every checkpoint."""

import argparse
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import axiom_nb
from axiom_nb.actions.notebook.checkpoints import CannotResume
from tests.benchmarks.figures import Targets
from tests.checkpoints import cases, obstacles, realistic
from tests.checkpoints.generated import random_notebook
from tests.checkpoints.notebooks import NUMPY, PLAIN, SCIENCE, Notebook, together

KILLS = (Notebook.killed_after_each_cell, Notebook.killed_in_each_checkpoint)


def differences(name, text, imported, kills=KILLS):
    count = 0
    for kill in kills:
        with TemporaryDirectory() as folder:
            notebook = Notebook(Path(folder), text, imported, cases.PROJECT)
            if (expected := notebook.uninterrupted()) != (shown := kill(notebook)):
                print(f"{name}, {kill.__name__}:\n{expected}\n{shown}", flush=True)
                count += 1
    return count


def blocks(text):
    """The notebook runs uninterrupted, and does not resume before its last cell."""
    with TemporaryDirectory() as folder:
        notebook = Notebook(Path(folder), text, PLAIN, cases.PROJECT)
        notebook.uninterrupted(), notebook.run(2)
        try:
            notebook.run()
        except CannotResume:
            return True
        return False


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("--seeds", type=int, default=100, help="how many random notebooks")
    parser.add_argument("--only", choices=["listed", "random", "realistic", "blocked", "torch"])
    options, targets = parser.parse_args(), Targets()
    if options.only in (None, "listed"):
        # A cell that is cut off has written to its log already.
        repeatable = {name: text for name, text in cases.PYTHON.items() if name != "logging"}
        wrong = differences("Python", together(cases.PYTHON), PLAIN, KILLS[:1])
        wrong += differences("Python", together(repeatable), PLAIN, KILLS[1:])
        wrong += differences("Data libraries", together(cases.SCIENCE), SCIENCE)
        targets.at_most(f"Differences in {len(cases.PYTHON) + len(cases.SCIENCE)} listed cases", wrong, 0)
    if options.only in (None, "random"):
        wrong = sum(
            differences(f"Seed {n}", random_notebook(n, 6), NUMPY, [KILLS[n % 2]])
            for n in range(options.seeds)
        )
        targets.at_most(f"Differences in {options.seeds} random notebooks", wrong, 0)
    if options.only in (None, "realistic"):
        wrong = sum(differences(name, text, SCIENCE, KILLS[1:]) for name, text in realistic.NOTEBOOKS.items())
        with TemporaryDirectory() as folder, axiom_nb.open(Path(folder, "home")) as ax:
            for name, text in realistic.NOTEBOOKS.items():
                plain, killed = (
                    realistic.outputs_of(ax, Path(folder, name, str(k)), text, k) for k in (False, True)
                )
                wrong += plain != killed
        targets.at_most(f"Differences in {len(realistic.NOTEBOOKS)} realistic notebooks", wrong, 0)
    if options.only in (None, "blocked"):
        texts = ["\n---\n".join(case[:3]) for case in (obstacles.NEEDED | obstacles.ALWAYS).values()]
        texts += ["# setup\n" + "\n---\n".join(case[:3]) for case in obstacles.NEEDED_DESPITE_SETUP.values()]
        targets.at_most(
            f"Of {len(texts)} that must block, those that resumed", sum(not blocks(t) for t in texts), 0
        )
    if options.only == "torch":  # PyTorch is not one of the project's requirements.
        targets.at_most("Differences with PyTorch", differences("PyTorch", cases.TORCH, NUMPY, KILLS[:1]), 0)
    return targets.missed


if __name__ == "__main__":
    sys.exit(main())
