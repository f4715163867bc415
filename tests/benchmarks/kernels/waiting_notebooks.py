"""A thousand notebook workflows that each wait for a person, and the processes that they hold."""

import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import psutil

import axiom_nb
from axiom_nb.actions.notebook import stop_idle_processes
from tests.benchmarks.figures import Targets, resident_mb, seconds
from tests.jobs import alive, write_notebook

CELLS = (
    "import os, axiom_nb\nctx = axiom_nb.context()\nn = 0",
    "squares = [k * k for k in range(n % 100)]\nprint(os.getpid(), file=open('kernels', 'a'), flush=True)",
    "answer = ctx.ask('Go on?', form={'ok': bool}, values={'n': n})",
    "axiom_nb.output(total=sum(squares))",
)
ANSWERED = 10


def helpers():
    return alive(child.pid for child in psutil.Process().children(recursive=True))


def main(runs=1000):
    runs, targets = int(runs), Targets()
    with TemporaryDirectory() as folder, axiom_nb.open(Path(folder, "home")) as ax:
        ax.notebook_workflow("weekly", write_notebook(Path(folder, "weekly.ipynb"), *CELLS))
        before_mb, began = resident_mb(), time.perf_counter()
        for n in range(runs):
            ax.start("weekly", subject=f"case/{n}", inputs={"n": n})
        ax.settle()
        print(f"{runs:,} notebooks began to wait, at {runs / (time.perf_counter() - began):.1f} a second.")
        assert len(ax.runs("waiting")) == len(ax.inbox()) == runs
        kernels = [int(pid) for pid in Path(folder, "kernels").read_text().split()]
        assert len(kernels) == runs
        print(f"{len(helpers())} idle processes are warm for the next notebook, for ten minutes.")
        targets.at_most(f"Kernels alive while {runs:,} notebooks wait", len(alive(kernels)), 0)
        stop_idle_processes()
        targets.at_most("Processes once the idle ones have expired", len(helpers()), 0)
        on_disk = sum(file.stat().st_size for file in ax.home.rglob("*") if file.is_file())
        print(f"Each run takes {on_disk / runs / 1000:.0f} kB of disk.")
        print(f"The host has grown by {resident_mb() - before_mb:.0f} MB.")

        def answer(task):
            task.complete({"ok": True})
            total = ax.run(task.run_id).wait(120).context["total"]
            assert total == sum(k * k for k in range(task.values["n"] % 100))

        times = sorted(seconds(answer, task) for task in list(ax.inbox())[-ANSWERED:])
        print(f"From an answer to the end of its run takes {times[len(times) // 2]:.2f} s.")
    return targets.missed


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
