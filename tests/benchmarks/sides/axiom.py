import json
import subprocess
import sys
import time
from statistics import median

import axiom_nb
from tests.benchmarks.sides import LONE_STEPS, PAUSES_S, RUNS, STEPS
from tests.graphs import act, chain, graph

SUSTAINED_RUNS = 50_000


def add(n: int) -> dict:
    return {"n": n + 1}


def as_function(ctx):
    n = ctx.event.payload["n"]
    for _ in range(ctx.event.payload["steps"]):
        n = ctx.execute("add", {"n": n})["n"]
    return {"n": n}


def sleeper(ctx):
    return {"n": ctx.wait_for_event("wake").payload["n"] + 1}


def as_graph(name, steps):
    inputs = ["context.event.payload.n", *["context.n"] * (steps - 1)]
    nodes = [act(f"add{i}", "add", inputs={"n": n}) for i, n in enumerate(inputs)]
    return graph(*chain(*nodes), id=name, name=name)


def opened(home):
    ax = axiom_nb.open(home)
    ax.action(add)
    ax.workflow(as_function, on="function")
    for name, steps in (("graph", STEPS), ("lone", LONE_STEPS)):
        ax.define(as_graph(name, steps))
        ax.subscribe(name, on=name, start=name)
    return ax


def step_seconds(ax, type, runs, steps):
    batch = f"{type}-{time.time_ns()}"
    events = [{"type": type, "ref": f"{batch}/{n}", "payload": {"n": n, "steps": steps}} for n in range(runs)]
    began = time.perf_counter()
    ax.emit_many(events)
    ax.settle(600)
    took = time.perf_counter() - began
    right = "status = 'completed' and (context->'n')::int = split_part(subject, '/', 2)::int + ?"
    found = ax.sql(f"select count(*) from runs where starts_with(subject, ?) and {right}", [batch, steps])
    assert found.fetchall() == [(runs,)]
    return took / runs / steps


def throughput(ax, type):
    step_seconds(ax, type, 100, STEPS)
    return 1 / step_seconds(ax, type, RUNS, STEPS)


def sustained(ax):
    """The clock also covers the query that checks the results, and so the folding of every commit."""
    began = time.perf_counter()
    step_seconds(ax, "graph", SUSTAINED_RUNS, STEPS)
    return SUSTAINED_RUNS * STEPS / (time.perf_counter() - began)


def wake_seconds(ax, n, pause):
    run = ax.start("sleeper", subject=f"sleeper/{n}")
    time.sleep(pause)
    began = time.perf_counter()
    ax.emit("wake", {"n": n}, ref=run.subject)
    run.wait(60)
    took = time.perf_counter() - began
    assert run.context["n"] == n + 1
    return took


def wake(home):
    with opened(f"{home}/wake") as ax:
        ax.workflow(sleeper)
        return {"ms to wake": 1000 * median(wake_seconds(ax, *pair) for pair in enumerate(PAUSES_S))}


def bursts(home):
    with opened(f"{home}/bursts") as ax:
        return {"steps/s": throughput(ax, "graph"), "steps/s, functions": throughput(ax, "function")}


def long(home):
    with opened(f"{home}/long") as ax:
        step_seconds(ax, "graph", 100, STEPS)
        return {"steps/s, sustained": sustained(ax)}


def attached(home):
    hosting = f"import axiom_nb; ax = axiom_nb.open({home + '/shared'!r}); print(flush=True); input()"
    with subprocess.Popen([sys.executable, "-c", hosting], stdin=-1, stdout=-1) as host:
        host.stdout.readline()
        with opened(f"{home}/shared") as ax:
            assert "attached" in repr(ax)
            rate = throughput(ax, "graph")
        host.communicate(b"\n")
    return {"steps/s, attached": rate}


def speed(home):
    return wake(home) | bursts(home) | long(home) | attached(home)


def first(home):
    """The time of day at which a first run has finished."""
    ax = axiom_nb.open(home)
    ax.action(add)

    @ax.workflow
    def once(ctx):
        return ctx.execute("add", {"n": 1})

    assert ax.start(once, subject="first").wait(60).context["n"] == 2
    return time.time()


if __name__ == "__main__":
    measures = {each.__name__: each for each in (wake, bursts, long, attached, speed, first)}
    print(json.dumps(measures[sys.argv[1]](sys.argv[2])))
