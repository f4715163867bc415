"""What the processes in these tests run. Each action leaves a line in a file, outside the engine's reach."""

import os
import time
from collections import Counter
from pathlib import Path

import axiom_nb
from tests.graphs import act, chain, graph

STEPS = ["a", "b", "c"]


def note(line):
    with open(Path(os.environ["AXIOM_TEST_FOLDER"], "effects"), "a") as file:
        file.write(f"{line}\n")


def effects(folder):
    file = Path(folder, "effects")
    return Counter(file.read_text().splitlines() if file.exists() else ())


def touch():
    step = axiom_nb.current_step()
    note(f"{step.subject} {step.step}")
    return {step.step: step.subject}


def hold():
    """Runs until the file `go` exists."""
    touch()
    while not Path(os.environ["AXIOM_TEST_FOLDER"], "go").exists():
        time.sleep(0.01)
    return {"pid": os.getpid()}


def as_function(ctx):
    for name in STEPS:
        ctx.execute("touch", name=name, merge=True)


def define(ax):
    """An event of the type `graph` or `function` starts three steps."""
    ax.action(touch)
    ax.workflow(as_function, on="function")
    ax.define(graph(*chain(*(act(name, "touch") for name in STEPS)), id="as_graph", name="as_graph"))
    ax.subscribe("as_graph", on="graph", start="as_graph")


def define_hold(ax, **options):
    ax.action(hold, **options)
    ax.define(graph(*chain(act("hold")), id="held", name="held"))


def count(ax, rows):
    return ax.sql(f"select count(*) from {rows}").fetchall()[0][0]
