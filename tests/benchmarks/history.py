"""Each plot over 10 million steps, and step latency meanwhile: `python -m tests.benchmarks.history`."""

import statistics
import sys
import tempfile
import threading
import time
import warnings
from itertools import count
from pathlib import Path
from random import Random

import duckdb

import axiom_nb
from axiom_nb.history.history import plots_by_title
from axiom_nb.history.plots.plot import vega_lite
from axiom_nb.testing import ManualClock
from tests.graphs import act, chain, default, edge, end, graph, on_timeout, receive, task, wait

TEMPLATE_RUNS, LATENCY_STEPS = 200, 50
NUMBERS = ("n", "run", "step_n", "ended_n")
TABLES = ("run_starts", "run_states", "contexts", "steps", "attempts", "tasks", "usage", "firings")


def orders(timeout):
    nodes = [
        *(act(name, "work") for name in "abcd"),
        task("check"),
        receive("paid", timeout=timeout),
        wait("pause"),
    ]
    choice = [edge("b", "check", "context.risky"), default("b", "c"), "check c"]
    return graph(*nodes, end("late"), "start a b", *choice, "c paid d pause end", on_timeout("paid", "late"))


def make_template(folder):
    """Real runs of two revisions, with tasks, timeouts, failures and a schedule."""
    clock, dice = ManualClock("2020-01-01"), Random(0)
    warnings.simplefilter("ignore", axiom_nb.AxiomWarning)  # That `dice` is not stored with the action.
    with axiom_nb.open(folder, clock=clock) as ax:

        @ax.action
        def work():
            if dice.random() < 0.01:
                raise ValueError(f"Item {dice.randrange(1000)} is broken.")
            return {"risky": dice.random() < 0.2}

        ax.workflow(lambda ctx: None, name="tick")
        ax.schedule("ticks", "0 * * * *", workflow="tick")
        for revision, timeout in enumerate(("PT1H", "PT2H")):
            ax.define(orders(timeout))
            refs = [f"order/{revision}/{n}" for n in range(TEMPLATE_RUNS // 2)]
            ax.subscribe("orders", on="placed", start="flow")
            ax.emit_many([{"type": "placed", "ref": ref} for ref in refs])
            clock.advance("PT30M")
            for each in ax.inbox():
                each.complete()
            ax.emit_many([{"type": "paid", "ref": ref} for ref in refs[10:]])
            clock.advance("PT3H")
        ax.remove("ticks")
        ax.remove("work")


def multiply(file, steps):
    """Copies the template's rows up to that many steps. Each copy has its own numbers, ids and times."""
    with duckdb.connect(file, config={"memory_limit": "2GB"}) as db:
        db.execute("""
            SET enable_progress_bar = false;
            INSERT INTO axiom.usage
            SELECT n, run, step_n, 'small', 1, 900, 90, 0.002, 0 FROM axiom.attempts WHERE step = 'a';
            UPDATE axiom.attempts SET notebook = 'b.ipynb', cells = '[[1,0],[2,0],[3,0]]' WHERE step = 'b'
        """)
        [(stride, have)] = db.execute(
            "SELECT n, (FROM axiom.steps SELECT count(*)) FROM axiom.watermark"
        ).fetchall()
        copies = -(-steps // have)
        for table in TABLES:
            db.execute(f"CREATE OR REPLACE TEMP TABLE template AS FROM axiom.{table}")
            columns = ", ".join(
                copied(table, name, stride) for name, *_ in db.execute("DESCRIBE template").fetchall()
            )
            for first in range(1, copies, 200):
                db.execute(f"""
                    INSERT INTO axiom.{table} SELECT {columns}
                    FROM range({first}, {min(first + 200, copies)}) r(copy), template
                    ORDER BY copy, template.rowid
                """)
        db.execute("UPDATE axiom.tasks SET ended_at = NULL, status = 'open' WHERE hash(n) % 50 = 0")
        db.execute(f"UPDATE axiom.watermark SET n = {stride * copies}")
        return have * copies


def copied(table, column, stride):
    if column in NUMBERS or (table, column) == ("tasks", "step"):
        return f"{column} + copy * {stride}"
    if column.endswith("_at"):
        spread = " + hash(copy, template.rowid) % 9000000" if column == "ended_at" else ""
        return f"{column} + copy * 25200000000{spread}"
    return {"id": "uuid()", "subject": "subject || '/' || copy"}.get(column, f'"{column}"')


def step_latency(ax, refs=count()):  # noqa: B008
    started = time.perf_counter()
    ax.start("lone", subject=f"lone/{next(refs)}").wait(600)
    return (time.perf_counter() - started) / LATENCY_STEPS


def latency_during(ax, plot):
    """Step latencies just before the plot is made, and while it is."""
    quiet = [step_latency(ax) for _ in range(3)]
    (plotting := threading.Thread(target=lambda: vega_lite(plot()))).start()
    busy = [step_latency(ax)]
    while plotting.is_alive():
        busy.append(step_latency(ax))
    return quiet, busy


def measure(folder):
    with axiom_nb.open(folder) as ax:
        ax.action(lambda: None, name="nothing")
        ax.define(
            graph(*chain(*(act(f"step{n}", "nothing") for n in range(LATENCY_STEPS))), id="lone", name="lone")
        )
        vega_lite(ax.history.inbox_age())  # Imports Altair.
        quiet, busy = [], []
        for title, plot in plots_by_title(ax.history).items():
            started, used = time.perf_counter(), time.process_time()
            vega_lite(plot())
            took, used = time.perf_counter() - started, time.process_time() - used
            before, during = latency_during(ax, plot)
            quiet, busy = quiet + before, busy + during
            ratio = statistics.mean(during) / statistics.mean(before)
            print(
                f"{title:24} {took:5.2f} s ({used:.2f} s of CPU), step latency {ratio:.2f} times", flush=True
            )
        quiet, busy = statistics.median(quiet), statistics.median(busy)
        print(f"A step: {quiet * 1e3:.1f} ms, and {busy * 1e3:.1f} ms under plots, {busy / quiet:.2f} times")


def main(steps=10_000_000):
    with tempfile.TemporaryDirectory() as folder:
        make_template(folder)
        print(f"{multiply(Path(folder, 'history.duckdb'), steps):,} steps")
        measure(folder)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
