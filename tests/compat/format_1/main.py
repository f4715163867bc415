"""A user's script. `main.py closed` and `main.py killed` also begin runs, and end in that way.

A release runs it in a copy of this folder. The current code later runs it with no argument, to define again.
"""

import os
import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd
import shop
import unfinished
from pydantic import BaseModel

import axiom_nb
from axiom_nb.testing import ManualClock
from tests.graphs import act, chain, graph, join, node, on_timeout, receive, region, split, task, wait

RATE = 3


class Verdict(BaseModel):
    stars: int


def scaled(amount):
    return amount * RATE


def define_actions(ax):
    @ax.action
    def price(amount: float) -> dict:
        return {"price": scaled(amount)}

    @ax.action(gate="Pay?")
    def pay(amount: float) -> dict:
        return {"paid": amount}

    @ax.action(gate={"when": "after"})
    def draft() -> dict:
        return {"attempts": note("draft")}

    @ax.action(retry=axiom_nb.Retry(max_attempts=2, delay="PT2H"))
    def flaky() -> dict:
        if (attempt := axiom_nb.current_step().attempt) == 1:
            raise OSError("The line is busy.")
        return {"attempt": attempt}

    @ax.action
    def count() -> dict:
        return {"count": note("count")}

    @ax.action
    def fragile() -> dict:
        return {"text": Path("mended.txt").read_text()}

    @ax.action
    def slow() -> dict:
        key = axiom_nb.current_step().idempotency_key
        if not Path("key.txt").exists():
            Path("key.tmp").write_text(key)
            os.rename("key.tmp", "key.txt")
            time.sleep(600)
        return {"key": key}

    @ax.action
    def make() -> dict:
        (path := axiom_nb.current_step().workspace / "model.txt").write_text("slope=2")
        table = pd.DataFrame({"qty": [1, 2, 3]}, index=pd.Index(["a", "b", "c"], name="sku"))
        return {"table": table, "model": axiom_nb.File(path), "array": np.arange(3), "years": {2025: 1.5}}

    @ax.action
    def read(table: pd.DataFrame, model: axiom_nb.File) -> dict:
        left = (axiom_nb.current_step().workspace / "model.txt").read_text()
        return {"b": int(table.loc["b", "qty"]), "text": model.read_text(), "left": left}

    @ax.action
    def unlock() -> dict:
        return {"reversed": axiom_nb.current_step().secret("SHOP_TOKEN")[::-1]}

    @ax.setup
    def load():
        global FEE
        FEE = int(Path("fee.txt").read_text())

    @ax.action
    def total(amount: float) -> dict:
        return {"total": shop.taxed(amount) + FEE}

    ax.action(shop.discounted)
    ax.notebook_action("tagged", "tagged.ipynb")
    ax.notebook_action("untagged", "untagged.ipynb")
    ax.script_action("shout", """printf '{"loud": "%s"}' "$(printf %s {{inputs.word}} | tr a-z A-Z)" """)


def note(what):
    """How many times this has been done for the subject."""
    with (axiom_nb.current_step().workspace / what).open("a+") as file:
        file.write("x")
        return file.tell()


def define_functions(ax):
    @ax.workflow
    def timer(ctx):
        drawn = [ctx.random(), str(ctx.uuid()), ctx.now().isoformat()]
        ctx.publish("drawn", {"drawn": drawn})
        ctx.sleep("PT1H")
        return {"drawn": drawn, **ctx.execute("price", {"amount": 5})}

    @ax.workflow
    def waits(ctx):
        return {"got": ctx.wait_for_event(**ctx.payload["wait"]).payload["n"]}

    @ax.workflow
    def keyed(ctx):
        return {"got": ctx.wait_for_event("keyed", key=("event.payload.order", 17)).payload["n"]}

    @ax.workflow
    def asks(ctx):
        return {"stars": ctx.ask("How good?", form=Verdict, groups=["editors"]).stars}

    @ax.workflow
    def votes(ctx):
        return {"approved": bool(ctx.ask("Release?", quorum=(2, 3)))}

    @ax.workflow
    def does(ctx):
        """Runs actions in turn. None stands for a wait."""
        results = []
        for step in ctx.payload["steps"]:
            results.append(ctx.execute(*step) if step else ctx.wait_for_event("go").type)
        return {"results": results}

    @ax.workflow
    def side_by_side(ctx):
        steps = [ctx.start.execute("price", {"amount": 1}), ctx.start.wait_for_event("go")]
        return {"price": steps[0].result()["price"], "woke": steps[1].result().type}

    @ax.workflow
    def values(ctx):
        made = ctx.execute("make")
        ctx.wait_for_event("go")
        stored = {"table": made["table"], "model": made["model"]}
        return {
            "doubled": made["array"] * 2,
            "keys": list(made["years"]),
            "again": ctx.execute("make")["array"] * 2,
            "read": ctx.execute("read", stored),
            "notebook": ctx.execute("tagged", {"table": made["table"]}),
        }

    @ax.workflow
    def regional(ctx, region="EU"):
        ctx.publish(f"before.{region}")
        ctx.wait_for_event("go")
        return {"reported": region}

    @ax.workflow(on="parcel", if_active="queue")
    def queue(ctx):
        ctx.wait_for_event("go", lookback="none")
        return {"n": ctx.event.payload["n"]}

    @ax.workflow
    def daily(ctx):
        return {"day": ctx.payload["schedule"]["date"]}


def define_graphs(ax):
    def define(name, *parts):
        ax.define(graph(*parts, id=name, name=name))

    got = [{"contextKey": "got", "expression": "event.payload.n"}]
    key = {"subscriptionKey": "context.order", "eventKey": "event.payload.order"}
    stars = [{"name": "stars", "type": "number", "required": True}]
    price = act("price", inputs={"amount": "context.amount"})
    define("graph-timer", *chain(wait("nap", "PT1H"), price))
    define("graph-subject", *chain(receive("paid", outputs=got)))
    define("graph-key", *chain(receive("graph-keyed", correlationKey=key, outputs=got)))
    define("graph-match", *chain(receive("graph-matched", match=["event.payload.n > 5"], outputs=got)))
    define("graph-task", *chain(task("rate", outputs=stars, candidateGroups=["editors"])))
    define(
        "graph-deadline",
        *chain(task("late", timeout="PT3H")),
        price,
        on_timeout("late", "price"),
        "price end",
    )
    define("graph-quorum", *chain(task("vote", quorum={"required": 2, "of": 3})))
    define("graph-gate-before", *chain(act("pay", inputs={"amount": "context.amount"})))
    define("graph-gate-after", *chain(act("draft")))
    define("graph-retry", *chain(act("flaky")))
    define("graph-blocked", *chain(act("undefined")))
    define("graph-failed", *chain(act("count"), act("fragile")))
    define("graph-fork", price, receive("go"), wait("both"), "start price both end", "start go both")
    teams = [task(team) for team in ("legal", "finance", "security")]
    paths = [f"ask {team['id']} enough" for team in teams]
    define("graph-split", split("ask"), *teams, join("enough", "ask", 2), "start ask", *paths, "enough end")
    inner = chain(act("price", inputs={"amount": "context.item"}), task("check"))
    collect = {"contextKey": "prices", "expression": "context.price"}
    define(
        "graph-region",
        *chain(region("each", *inner, forEach="context.amounts", concurrency=2, collect=collect)),
    )
    define(
        "graph-publish", *chain(receive("go"), node("tell", "publish", eventType="told", payload={"n": "7"}))
    )


def define(ax):
    define_actions(ax)
    define_functions(ax)
    define_graphs(ax)
    ax.schedule("morning", "30 6 * * *", workflow="daily", timezone="Europe/Berlin")
    ax.schedule("watch", "0 0 1 1 *", notebook="watch.ipynb")
    ax.source("folder", name="uploads", path="incoming", quiet=0, every=None)


if __name__ == "__main__":
    unfinished.write_files()
    ax = axiom_nb.open(clock=ManualClock("2026-01-05T00:00:00Z"), execute=len(sys.argv) > 1)
    define(ax)
    if len(sys.argv) > 1:
        unfinished.leave(ax, sys.argv[1])
