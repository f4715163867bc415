"""Mixed load for a long time: `python -m tests.benchmarks.soak [MINUTES]`. The default is an hour.

It fails unless memory, descriptors, threads and processes end level. It rests between rounds, so that it
takes about a fifth of a core.
"""

import gc
import os
import subprocess
import sys
import time
import warnings
from collections import Counter
from contextlib import suppress
from itertools import count
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import nbformat
import psutil

import axiom_nb
from tests.benchmarks.figures import Targets
from tests.graphs import act, chain, graph

SHARE_OF_A_CORE = 0.2
PLAIN_RUNS = 200
# How far the last quarter's median may be above the second's. The first is for warming up.
SLACK = {"host MB": 40, "all MB": 150, "descriptors": 4, "threads": 4, "processes": 1}
GUEST = """
import os, sys, axiom_nb
ax = axiom_nb.open(execute=False)
ax.emit("graph", ref=sys.argv[1])
ax.sql("select count(*) from runs").fetchall()
ax.close() if sys.argv[2] == "closes" else os._exit(0)
"""


def define(ax):
    @ax.action
    def pad():
        return {"padding": "x" * 2000}

    @ax.action
    def table():
        import pandas

        (axiom_nb.current_step().folder / "scratch.txt").write_text("It goes with its attempt.")
        return pandas.DataFrame({"at": [time.time()] * 1000})

    @ax.action(timeout=0.2)
    def slow():
        time.sleep(1)

    @ax.action(executor="process")
    def crashes_once():
        if not (flag := axiom_nb.current_step().workspace / "crashed").exists():
            flag.touch()
            os._exit(1)
        flag.unlink()

    @ax.workflow(on="function")
    def function(ctx):
        pad()
        ctx.sleep(0.05)
        return pad()

    @ax.workflow
    def waits(ctx):
        return {"got": ctx.wait_for_event("go").payload}

    @ax.workflow
    def asks(ctx):
        ctx.ask("Go on?")
        return {"table": table()}

    cell = nbformat.v4.new_code_cell("import axiom_nb; axiom_nb.output(total=sum(range(1000)))")
    nbformat.write(nbformat.v4.new_notebook(cells=[cell]), "sum.ipynb")
    ax.notebook_action("notebook", "sum.ipynb")
    ax.script_action("script", "seq 1000")
    for name in ("notebook", "script", "slow", "crashes_once"):
        ax.define(graph(*chain(act(name)), id=name, name=name))
    ax.define(graph(*chain(*(act(name, "pad") for name in "abc")), id="graph", name="graph"))
    ax.subscribe("graph", on="graph", start="graph")


def play_round(ax, number):
    """Returns how its runs ended. Subjects are never pruned, so the same ones come round again."""
    ax.emit_many([{"type": ("graph", "function")[i % 2], "ref": f"plain/{i}"} for i in range(PLAIN_RUNS)])
    costly = ["notebook", "crashes_once", None][number % 3]
    runs = [ax.start(name, subject=name) for name in ("script", "slow", "waits", "asks", costly) if name]
    ax.emit("go", {"number": number}, ref="waits")
    if not costly:
        subprocess.run([sys.executable, "-c", GUEST, "guest", ("closes", "dies")[number % 2]], check=True)
    ax.settle(600)
    for task in ax.inbox():
        task.approve()
    for run in runs:
        run.wait(600)
    while ax.runs(status="active"):
        time.sleep(0.1)
    ax.sql("select kind, status, count(*) from steps group by all").df()
    with suppress(axiom_nb.QueryError):
        ax.sql("from nowhere")
    ended = Counter(ax.sql("select workflow, status from runs").fetchall())
    ax.prune(0)
    return ended


def family():
    host = psutil.Process()
    return [host, *host.children(recursive=True)]


def total(measure):
    found = 0
    for process in family():
        with suppress(psutil.Error):
            found += measure(process)
    return found


def sample():
    gc.collect()
    host = psutil.Process()
    return {
        "host MB": host.memory_info().rss / 1e6,
        "all MB": total(lambda process: process.memory_info().rss / 1e6),
        "descriptors": total(psutil.Process.num_fds),
        "threads": total(psutil.Process.num_threads),
        "processes": len(family()),
    }


def main(minutes=60.0):
    warnings.simplefilter("ignore", axiom_nb.AxiomWarning)
    samples, ended, began = [], Counter(), time.monotonic()
    with TemporaryDirectory() as folder:
        os.chdir(folder)
        os.environ["AXIOM_HOME"] = str(Path(folder, "home"))
        with axiom_nb.open() as ax:
            define(ax)
            for number in count():
                if len(samples) >= 4 and time.monotonic() - began > minutes * 60:
                    break
                ended += play_round(ax, number)
                used = total(lambda process: sum(process.cpu_times()[:4]))
                time.sleep(min(max(used / SHARE_OF_A_CORE - (time.monotonic() - began), 1), 15))
                # Always at the same point among the costly kinds, so that samples compare.
                if number % 3 == 2:
                    samples.append(sample())
                    shown = ", ".join(f"{name} {value:,.0f}" for name, value in samples[-1].items())
                    print(f"{(time.monotonic() - began) / 60:5.1f} min: {shown}", flush=True)
    print(f"{ended.total():,} runs in {number} rounds, {used / (time.monotonic() - began):.0%} of a core")
    targets, quarter = Targets(), len(samples) // 4
    wrong = {
        pair: n for pair, n in ended.items() if pair[1] != ("failed" if pair[0] == "slow" else "completed")
    }
    targets.at_most(f"Runs that ended otherwise than planned {wrong or ''}", sum(wrong.values()), 0)
    for name, slack in SLACK.items():
        early, late = (
            median(s[name] for s in part) for part in (samples[quarter : 2 * quarter], samples[-quarter:])
        )
        targets.at_most(f"Growth in {name}, from {early:,.0f}", late - early, slack)
    return targets.missed


if __name__ == "__main__":
    sys.exit(main(*map(float, sys.argv[1:])))
