import importlib
import inspect
import json
import os
import shutil
import signal
import subprocess
import sys
import textwrap
import threading
import time
from uuid import uuid4

import nbformat
import pandas
import pytest

import axiom_nb
from tests.benchmarks.pruning import sizes
from tests.graphs import act, chain, graph, receive, task, wait


def everything(ax):
    return {name: ax.sql(f"FROM {name} ORDER BY ALL").fetchall() for (name,) in ax.sql("SHOW TABLES")}


def count(ax, view):
    return ax.sql(f"SELECT count(*) FROM {view}").fetchone()[0]


def event_ids(ax):
    return [id for (id,) in ax.sql("SELECT id FROM events ORDER BY n")]


def starts_on_go(ax, *nodes, **options):
    ax.define(graph(*chain(*nodes)))
    ax.subscribe("go", on="go", start="flow", **options)


def cli(*arguments):
    return subprocess.run(
        [sys.executable, "-m", "axiom_nb.cli", *map(str, arguments)], capture_output=True, text=True
    )


def test_a_restored_backup_has_everything_and_goes_on(ax, clock, tmp_path):
    @ax.action
    def load():
        (axiom_nb.current_step().workspace / "notes.txt").write_text("kept")
        return pandas.DataFrame({"a": [1, 2]})

    @ax.action
    def total(table):
        return int(table["a"].sum()) + len(axiom_nb.current_step().secret("KEY"))

    def order(ctx):
        table = ctx.execute("load")
        ctx.ask("Go on?")
        ctx.sleep("P1D")
        return {"total": ctx.execute("total", {"table": table})}

    ax.workflow(order, on="go")
    ax.secrets.set("KEY", "seven77")
    ax._services.home.settings.write_text("[limits]\nmoves = 77\n")
    ax.emit("go", ref="a", id="first")
    ax.settle()
    (ax.subject("a").workspace / "link").symlink_to(tmp_path)
    backup, before = ax.backup(tmp_path / "backups/monday"), everything(ax)
    ax.emit("go", ref="after")
    ax.close()
    shutil.rmtree(ax.home)
    backup.rename(ax.home)
    with axiom_nb.open(ax.home, clock=clock) as restored:
        assert everything(restored) == before
        assert restored._services.home.limits.moves == 77
        assert restored.home.stat().st_mode & 0o077 == 0
        assert (restored.subject("a").workspace / "notes.txt").read_text() == "kept"
        assert (restored.subject("a").workspace / "link").is_symlink()
        assert restored.emit("go", ref="a", id="first").duplicate
        restored.action(total)
        restored.workflow(order, on="go")
        restored.inbox()[0].complete()
        clock.advance("P1D")
        assert restored.runs()[0].wait(60).context["total"] == 10


def test_a_backup_of_a_busy_home_is_of_one_moment(ax, tmp_path):
    starts_on_go(ax, wait("pause"))
    busy, stop = threading.Event(), threading.Event()

    def emit():
        while not stop.is_set():
            ax.emit("go", ref=str(uuid4()))
            busy.set()

    (emitter := threading.Thread(target=emit)).start()
    busy.wait(30)
    acknowledged = count(ax, "events")
    ax.backup(tmp_path / "copy")
    stop.set()
    emitter.join()
    with axiom_nb.open(tmp_path / "copy") as copy:
        copy.settle()
        events = count(copy, "events")
        assert acknowledged <= events == len(copy.runs("completed")) == count(copy, "steps") / 3
        assert event_ids(copy) == event_ids(ax)[:events]


def test_a_backup_overwrites_nothing_and_leaves_nothing_when_it_fails(ax, tmp_path):
    (taken := tmp_path / "taken").mkdir()
    (taken / "mine.txt").write_text("mine")
    for folder, message in (
        (taken, "exists already"),
        (taken / "mine.txt", "exists already"),
        (taken / "mine.txt/below", "could not be written"),
        (ax.home, "exists already"),
        (ax.home / "workspaces/copy", "inside what would be copied"),
        ("", "not a path"),
    ):
        with pytest.raises(axiom_nb.AxiomError, match=message):
            ax.backup(folder)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["home", "taken"]
    assert list(taken.iterdir()) == [taken / "mine.txt"]


def test_deleting_takes_ended_runs_with_every_row_of_theirs(ax):
    ax.action(lambda: {"ok": True}, name="work")
    ax.define(graph(*chain(act("work"), task("check"))))
    runs = [ax.start("flow", subject=ref) for ref in ("done", "refused", "waiting")]
    ax.settle()
    tasks = {each.subject: each for each in ax.inbox()}
    tasks["done"].complete()
    tasks["refused"].reject("no")
    before = everything(ax)
    assert ax.runs().delete(dry_run=True) == 2
    assert everything(ax) == before
    assert (ax.runs("failed").delete(), ax.runs().delete(), ax.runs().delete()) == (1, 1, 0)
    assert ax.runs() == [runs[2]]
    for (table,) in ax.sql("SELECT table_name FROM duckdb_columns() WHERE column_name = 'run'"):
        assert {n for (n,) in ax.sql(f"SELECT run FROM axiom.{table}")} <= {runs[2]._start["n"]}
    for use in (runs[1].retry, lambda: runs[1].context, lambda: ax.run(runs[0].id)):
        with pytest.raises(axiom_nb.NotFound):
            use()
    assert "deleted" in repr(runs[1])
    assert ax.sql("SELECT runs FROM prunings").fetchall() == [(1,), (1,)]
    tasks["waiting"].complete()
    assert runs[2].wait(10).status == "completed"


def test_tables_and_notebooks_go_with_the_last_run_that_has_them(ax, tmp_path):
    nbformat.write(nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell("1")]), tmp_path / "one.ipynb")
    ax.notebook_action("report", tmp_path / "one.ipynb")
    ax.define(graph(*chain(act("report"))))
    ax.workflow(lambda ctx: None, name="nothing")
    shared, own = pandas.DataFrame({"a": [1]}), pandas.DataFrame({"a": [2]})
    notebook = (
        ax.start("flow", subject="a", inputs={"shared": shared, "own": own}).wait(120).steps[1].notebook
    )
    kept = ax.start("nothing", subject="b", inputs={"shared": shared}).wait(30)
    old, fresh, mine = (ax.home / "files" / name for name in ("0" * 64, "1" * 64, "mine.csv"))
    for path in (old, fresh, mine):
        path.touch()
        os.utime(path, None if path == fresh else (0, 0))
    assert notebook.exists()
    assert ax.runs(subject="a").delete() == 1
    assert (notebook.exists(), old.exists()) == (False, False)
    assert kept.inputs["shared"].equals(shared)
    assert ax.prune(0).files == 1
    assert set((ax.home / "files").iterdir()) == {fresh, mine}


def test_a_table_that_a_running_action_has_stored_again_stays(home):
    stored, finish = threading.Event(), threading.Event()
    table = pandas.DataFrame({"a": [1]})
    with axiom_nb.open(home) as ax:

        @ax.action
        def slow():
            time.sleep(0.05)  # A file's time is coarser than the clock.
            marker = ax._services.values.encode(
                table, "The output"
            )  # As axiom_nb.output() does early in a notebook.
            stored.set()
            finish.wait(60)
            return {"table": marker}

        ax.define(graph(*chain(act("slow"))))
        ax.workflow(lambda ctx: None, name="nothing")
        ax.start("nothing", subject="old", inputs={"table": table}).wait(30)
        run = ax.start("flow", subject="new")
        stored.wait(30)
        assert ax.runs().delete() == 1
        finish.set()
        assert run.wait(30).context["table"].equals(table)


def test_pruning_takes_what_is_old_and_a_pruned_event_never_counts_as_new(ax, clock):
    starts_on_go(ax, wait("pause"))
    ax.emit("go", ref="a", id="old")
    ax.emit("other", id="stray", source="elsewhere")
    clock.advance("P10D")
    ax.emit("go", ref="b", id="new")
    clock.advance("P1D")
    expected = {"runs": 1, "events": 2, "polls": 0, "files": 0, "note": None}
    assert (ax.prune("P5D", dry_run=True), count(ax, "events")) == (expected, 3)
    assert ax.prune("P5D") == expected
    assert (event_ids(ax), [run.subject for run in ax.runs()], count(ax, "axiom.ledger")) == (
        ["new"],
        ["b"],
        1,
    )
    assert ax.emit("go", ref="a", id="old").duplicate
    ax.close()
    with axiom_nb.open(ax.home, clock=clock) as ax:
        again = [{"type": "go", "ref": "a", "id": id} for id in ("old", "stray")]
        assert ax.emit_many(again) == {"accepted": 1, "duplicates": 1}


def test_an_active_run_keeps_its_trigger_and_what_it_can_look_back_on(ax, clock):
    ax.emit("paid", ref="a", id="too early")

    @ax.workflow(on="go", if_active="queue")
    def order(ctx):
        ctx.ask("Go on?")
        return {"trigger": ctx.event.id, "paid": ctx.wait_for_event("paid").id}

    for kind, id in (("go", "first"), ("paid", "payment"), ("go", "second")):
        ax.emit(kind, ref="a", id=id)
    clock.advance("P100D")
    pruned, run = ax.prune("P1D"), ax.runs()[0]
    assert (pruned.events, run.id in pruned.note) == (1, True)
    ax.inbox()[0].complete()
    assert (run.wait(30).context["trigger"], run.context["paid"]) == ("first", "payment")
    clock.advance("P100D")
    assert (ax.prune("P1D").runs, event_ids(ax)) == (1, ["second"])


def test_a_queued_event_outlasts_the_run_that_it_waited_for(ax, clock):
    starts_on_go(ax, task("check"), if_active="queue")
    ax.emit_many([{"type": "go", "ref": "a", "id": id} for id in ("first", "second")])
    ax.pause("flow")
    ax.inbox()[0].complete()
    clock.advance("P2D")
    assert (ax.prune("P1D").runs, event_ids(ax)) == (1, ["second"])
    ax.resume("flow")
    assert ax.runs()[0].context["event"]["id"] == "second"


@pytest.mark.parametrize("style", ["graph", "cell", "module"])
def test_events_stay_as_long_as_a_wait_that_has_yet_to_open_can_look_back(
    ax, clock, style, tmp_path, monkeypatch
):
    def cell(ctx):
        return {"event": ctx.wait_for_event("paid", lookback="P30D")}

    if style == "graph":
        ax.define(graph(*chain(receive("paid", lookback="P30D"))))
    elif style == "cell":
        ax.workflow(cell, name="flow")
    else:
        (tmp_path / "looking_back.py").write_text(textwrap.dedent(inspect.getsource(cell)))
        monkeypatch.syspath_prepend(tmp_path)
        ax.workflow(importlib.import_module("looking_back").cell, name="flow")
    for id in ("too old", "in reach"):
        ax.emit("paid", ref="a", id=id)
        clock.advance("P20D")
    pruned = ax.prune("P1D")
    assert (pruned.events, "lookback of 'flow'" in pruned.note) == (1, True)
    assert ax.start("flow", subject="a").wait(30).context["event"]["id"] == "in reach"


def test_a_computed_lookback_keeps_every_event(ax, clock):
    @ax.workflow
    def flow(ctx):
        ctx.wait_for_event("paid", lookback=ctx.payload["reach"])

    ax.emit("paid")
    clock.advance("P900D")
    pruned = ax.prune("P1D")
    assert (pruned.events, "Every event is kept" in pruned.note) == (0, True)
    ax.remove("flow")
    assert ax.prune("P1D").events == 1


def test_a_late_event_about_a_pruned_run_wakes_no_other(ax, clock):
    starts_on_go(ax, receive("paid"))
    ax.emit_many([{"type": kind, "ref": "old"} for kind in ("go", "paid")])
    clock.advance("P2D")
    ax.emit("go", ref="new")
    assert ax.prune("P1D").runs == 1
    ax.emit("paid", ref="old")
    assert [run.status for run in ax.runs()] == ["waiting"]


def test_a_pruned_firing_is_not_fired_again_by_a_backfill(ax, clock):
    ax.define(graph(*chain(wait("pause"))))
    start = clock.now()
    ax.schedule("daily", "0 6 * * *", workflow="flow")
    clock.advance("P3D")
    assert ax.prune(0).runs == 3
    ax.backfill("daily", start, clock.now())
    ax.settle()
    assert (len(ax.runs()), ax.sql("SELECT DISTINCT outcome, run_id FROM firings").fetchall()) == (
        0,
        [("completed", None)],
    )


def test_a_sources_old_polls_go_and_its_cursor_stays(ax, clock, tmp_path):
    (incoming := tmp_path / "incoming").mkdir()
    ax.source("folder", name="files", path=incoming, every="P30D")
    ax.settle(120)
    clock.advance("P2D")
    cursors, pruned = everything(ax)["cursors"], ax.prune("P1D")
    assert (pruned.polls, pruned.files, count(ax, "firings"), count(ax, "axiom.attempts")) == (1, 1, 0, 0)
    assert everything(ax)["cursors"] == cursors != []


def test_the_setting_prunes_by_itself_and_views_hear_of_it(home, clock):
    home.mkdir()
    (home / "settings.toml").write_text("[history]\nkeep_days = 7\n")
    with axiom_nb.open(home, clock=clock) as ax:
        starts_on_go(ax, wait("pause"))
        ax.emit("go", ref="old")
        clock.advance("P5D")
        ax.emit("go", ref="new")
        ax.settle()
        pruned = threading.Event()
        ax._services.connection.watch(lambda: count(ax, "prunings") and pruned.set())
        clock.advance("P3D")
        assert pruned.wait(60)
        assert [run.subject for run in ax.runs()] == ["new"]
        assert ax.prune(dry_run=True).runs == 0


def test_pruning_needs_an_age_that_makes_sense(ax, tmp_path):
    for age, message in ((None, "Say what is old"), (-1, "negative"), ("P3M", "not a duration")):
        with pytest.raises(axiom_nb.InvalidInput, match=message):
            ax.prune(age)
    (tmp_path / "settings.toml").write_text("[history]\nkeep_days = 0\n")
    with pytest.raises(axiom_nb.HomeError, match="keep_days must be a number above zero"):
        axiom_nb.open(tmp_path)


def test_a_kill_in_the_middle_of_pruning_leaves_a_whole_home(ax, clock):
    starts_on_go(ax, wait("pause"))
    ax.emit_many([{"type": "go", "ref": n, "id": n} for n in range(30)])
    ax.settle()
    ax.close()
    script = """
import os, signal, sys, axiom_nb
from axiom_nb.host.upkeep import pruning
pruning._BATCH_RUNS = 10
removal, calls = pruning._delete, []
def dying(*arguments):
    if calls:
        os.kill(os.getpid(), signal.SIGKILL)
    calls.append(1)
    return removal(*arguments)
pruning._delete = dying
axiom_nb.open(sys.argv[1], clock=axiom_nb.testing.ManualClock("2027-01-01")).prune("P1D")
"""
    assert subprocess.run([sys.executable, "-c", script, ax.home]).returncode == -signal.SIGKILL
    with axiom_nb.open(ax.home, clock=clock) as ax:
        assert (len(ax.runs()), count(ax, "axiom.steps")) == (20, 60)
        assert (ax.prune(0).runs, count(ax, "events")) == (20, 0)


def test_the_size_levels_off(tmp_path):
    found = list(sizes(tmp_path, runs=150, kept=3))
    assert found[-1] <= 1.5 * found[4]


def test_the_commands_work_beside_a_running_engine(ax, clock, tmp_path):
    starts_on_go(ax, wait("pause"))
    ax.emit("go", ref="a")
    clock.advance("P2D")
    assert cli("backup", tmp_path / "copy", "--home", ax.home).stdout == f"Backed up to {tmp_path}/copy\n"
    dry = cli("prune", "--older-than", "P1D", "--dry-run", "--home", ax.home)
    assert dry.stdout == "Would remove runs: 1, events: 1, polls: 0.\n"
    assert json.loads(cli("prune", "--older-than", "P1D", "--json", "--home", ax.home).stdout)["runs"] == 1
    missing = cli("backup", tmp_path / "other", "--home", tmp_path / "nowhere")
    assert (missing.returncode, "There is no home" in missing.stderr) == (1, True)
    with axiom_nb.open(tmp_path / "copy", execute=False) as copy:
        assert (len(ax.runs()), len(copy.runs())) == (0, 1)
