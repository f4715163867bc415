"""Leaves a home with unfinished runs of every kind. Each run's subject names its case."""

import json
import os
import signal
import time
from pathlib import Path

WAIT = None
TRIGGER = """
with axiom_nb.open().trigger("watch") as t:
    t.cursor += 1
    t.emit("watched", {"n": t.cursor})
"""


def write_notebook(name, *sources, tagged=False):
    cells = [
        {"cell_type": "code", "source": source, "metadata": {}, "outputs": [], "execution_count": None}
        for source in sources
    ]
    cells[0]["metadata"]["tags"] = ["parameters"] if tagged else []
    Path(name).write_text(json.dumps({"nbformat": 4, "nbformat_minor": 4, "metadata": {}, "cells": cells}))


def write_files():
    write_notebook(
        "tagged.ipynb", "table = None", "import axiom_nb\naxiom_nb.output(qty=table.qty.sum())", tagged=True
    )
    write_notebook(
        "untagged.ipynb", "region = 'EU'", "import axiom_nb\naxiom_nb.output(region=region, day=day)"
    )
    write_notebook("watch.ipynb", "import axiom_nb", TRIGGER)
    Path("fee.txt").write_text("4")
    Path("incoming").mkdir(exist_ok=True)


def do(ax, subject, *steps):
    return ax.start("does", subject=subject, inputs={"steps": steps})


def task_of(ax, run):
    ax.settle()
    return next(task for task in ax.inbox() if task.run_id == run.id)


def ask_people(ax):
    for kind, asks, votes in [("function", "asks", "votes"), ("graph", "graph-task", "graph-quorum")]:
        ax.start(asks, subject=f"{kind}/task")
        task_of(ax, ax.start(asks, subject=f"{kind}/claimed")).claim(by="editor")
        task_of(ax, ax.start(votes, subject=f"{kind}/quorum")).approve(by="first")
    task_of(ax, ax.start("graph-split", subject="graph/split")).complete({})
    task_of(ax, ax.start("graph-region", subject="graph/region", inputs={"amounts": [1, 2, 3]})).complete({})


def take_in(ax):
    Path("incoming/first.csv").write_text("1")
    ax.fire("uploads")
    with ax.trigger("watch") as trigger:
        trigger.cursor = 41
    ax.emit("once", id="only", source="till", actor="clerk", time="2025-12-31T10:00:00Z")
    Path("monday.csv").write_text("type,ref,qty\nrestock,sku-1,5\nrestock,sku-2,7\n")
    ax.emit_many("monday.csv")
    ax.secrets.set("SHOP_TOKEN", "an-example-value")
    Path("token.txt").write_text(ax.tokens.make("owner").secret)
    ax.settle()


def start_functions(ax):
    for name in ["timer", "keyed", "side_by_side", "values"]:
        ax.start(name, subject=f"function/{name}")
    ax.start("regional", subject="function/regional", inputs={"region": "US"})
    ax.start("waits", subject="function/subject", inputs={"wait": {"type": "paid"}})
    match = {"type": "matched", "match": "event.payload.n > 5", "scope": "any"}
    ax.start("waits", subject="function/match", inputs={"wait": match})
    do(ax, "function/gate-before", ["pay", {"amount": 12}])
    do(ax, "function/gate-after", ["draft"])
    do(ax, "function/retry", ["flaky"])
    do(ax, "function/blocked", ["undefined"])
    do(ax, "function/failed", ["count"], ["fragile"])
    do(ax, "function/forked", ["count"], ["fragile"])
    do(ax, "function/script", ["shout", {"word": "then"}], WAIT, ["shout", {"word": "now"}])
    do(ax, "function/untagged", WAIT, ["untagged", {"region": "US", "day": 3}])
    do(ax, "function/secret", WAIT, ["unlock"])
    do(ax, "function/modules", WAIT, ["total", {"amount": 10}], ["discounted", {"amount": 10}])
    do(ax, "function/completed", ["price", {"amount": 2}])
    for n in range(3):
        ax.emit("parcel", {"n": n}, ref="function/queue")


def start_graphs(ax):
    names = "timer subject key match deadline gate-before gate-after retry blocked failed fork publish"
    for name in names.split():
        ax.start(f"graph-{name}", subject=f"graph/{name}", inputs={"amount": 12, "order": 17})
    ax.start("graph-failed", subject="graph/forked")


def leave(ax, ending):
    # Nothing folds the journal now but a query, so a kill leaves all that follows the last one unfolded.
    from axiom_nb.engine import folder  # Only that release has it, and the newest imports this file too.

    folder._QUIET_S = 3600
    ask_people(ax)
    take_in(ax)
    start_functions(ax)
    start_graphs(ax)
    ax.subject("graph/timer").comment("A remark.", by="clerk")
    ax.settle()
    do(ax, "function/cut-off", ["slow"])
    while not Path("key.txt").exists():
        time.sleep(0.01)
    if ending == "killed":
        os.kill(os.getpid(), signal.SIGKILL)
    ax.close()
    os._exit(0)
