"""Backfills, firing by hand, and a firing's times as inputs. The clock starts on 5 January 2026."""

import json
from datetime import UTC, date, datetime

import nbformat
import pytest
from nbclient import NotebookClient
from typer.testing import CliRunner

import axiom_nb
from axiom_nb import AxiomError, AxiomWarning, Conflict, InvalidInput, Timeout, cli
from tests.acceptance.graph_runs import emit, rows
from tests.graphs import chain, graph, receive


def daily(ax, *nodes, cron="0 6 * * *", **options):
    ax.define(graph(*chain(*nodes)))
    ax.schedule("daily", cron, workflow="flow", subject="report", time_inputs={"day": "date"}, **options)


def days(ax, status=None):
    """The day of the month of each run, in the order in which they began."""
    return [int(run.inputs["day"][-2:]) for run in reversed(ax.runs(status=status))]


def finish(ax, subject="report"):
    emit(ax, "go", ref=subject)
    ax.settle(30)


def counts(backfill):
    return backfill.status, backfill.done, backfill.failed


@pytest.mark.parametrize(
    "end, last", [("2026-01-03", 3), (date(2026, 1, 3), 3), (datetime(2026, 1, 3), 2), ("9999-12-31", 4)]
)
def test_a_date_as_the_end_is_that_whole_day_in_the_schedules_zone_and_the_future_is_left_out(ax, end, last):
    daily(ax, cron="30 15 * * *", timezone="America/Los_Angeles")
    backfill = ax.backfill("daily", "2026-01-01", end).wait(30)
    assert backfill.instants == [datetime(2026, 1, day, 23, 30, tzinfo=UTC) for day in range(1, last + 1)]
    assert (days(ax), counts(backfill)) == (list(range(1, last + 1)), ("completed", last, 0))


def test_only_what_has_not_succeeded_is_fired_unless_forced_and_a_dry_run_fires_nothing(ax):
    broken = {2, 4}

    @ax.workflow
    def report(ctx, day: date):
        ctx.execute(check, {"day": day.day})

    @ax.action
    def check(day: int):
        assert day not in broken

    ax.schedule("daily", "@daily", workflow=report, time_inputs={"day": "date"})
    assert counts(ax.backfill("daily", "2026-01-01", "2026-01-04").wait(30)) == ("failed", 2, 2)
    broken.clear()
    planned = ax.backfill("daily", "2026-01-01", "2026-01-04", dry_run=True).wait()
    assert ([at.day for at in planned.instants], planned.status, len(ax.runs())) == ([2, 4], "dry run", 4)
    assert counts(ax.backfill("daily", "2026-01-01", "2026-01-04").wait(30)) == ("completed", 2, 0)
    assert ax.backfills()[0].instants == planned.instants
    assert counts(ax.backfill("daily", "2026-01-01", "2026-01-04")) == ("completed", 0, 0)
    ax.backfill("daily", "2026-01-03", "2026-01-04", force=True).wait(30)
    assert days(ax) == [1, 2, 3, 4, 2, 4, 3, 4]


def test_asking_twice_fires_each_instant_once(ax):
    daily(ax, receive("go"))
    both = [ax.backfill("daily", "2026-01-01", "2026-01-02") for _ in range(2)]
    finish(ax), finish(ax)
    assert (days(ax), [counts(each) for each in both]) == ([1, 2], [("completed", 2, 0)] * 2)


def test_the_schedules_own_firing_goes_ahead_of_the_backfills_next(ax, clock):
    daily(ax, receive("go"))
    ax.backfill("daily", "2026-01-01", "2026-01-03")
    clock.advance("PT6H")
    finish(ax), finish(ax)
    assert days(ax) == [1, 5, 2]


def test_pausing_the_schedule_or_its_workflow_pauses_the_backfill(ax):
    daily(ax, receive("go"))
    backfill = ax.backfill("daily", "2026-01-01", "2026-01-03")
    for name, so_far in [("daily", [1]), ("flow", [1, 2])]:
        ax.pause(name)
        finish(ax)
        assert (days(ax), counts(backfill)) == (so_far, ("paused", len(so_far), 0))
        with pytest.raises(Timeout, match=r"paused: \d of 3 done"):
            backfill.wait(0)
        ax.resume(name)
    ax.pause("daily")
    with pytest.warns(AxiomWarning, match="The backfill waits"):
        ax.backfill("daily", "2026-01-04", "2026-01-04")


@pytest.mark.parametrize("stop", [lambda ax: ax.backfills()[0].cancel(), lambda ax: ax.remove("daily")])
def test_a_cancelled_backfill_lets_its_run_finish_and_fires_no_more(ax, stop):
    daily(ax, receive("go"))
    backfill = ax.backfill("daily", "2026-01-01", "2026-01-03")
    stop(ax)
    finish(ax)
    assert (days(ax), counts(backfill.wait(30))) == ([1], ("cancelled", 1, 0))


def test_concurrency_gives_each_run_a_subject_and_holds_across_a_restart_and_a_new_cron_line(home, clock):
    with axiom_nb.open(home, clock=clock) as ax:
        daily(ax, receive("go"))
        ax.backfill("daily", "2026-01-01", "2026-01-04", concurrency=2)
        daily(ax, receive("go"), cron="0 7 * * *")
    with axiom_nb.open(home, clock=clock) as ax:
        clock.advance("PT7H")
        assert days(ax, "active") == [1, 2, 5]
        for day, active in [(2, [1, 5, 3]), (1, [5, 3, 4]), (3, [5, 4]), (4, [5])]:
            finish(ax, f"report/2026-01-0{day}T06:00:00Z")
            assert days(ax, "active") == active
        query = (
            "SELECT status, total, done, running, count(*) FROM backfills JOIN firings ON backfill_id = id"
        )
        assert rows(ax, f"{query} GROUP BY ALL") == [("completed", 4, 4, 0, 4)]


def test_firings_that_fail_at_once_are_all_counted(ax):
    daily(ax, cron="*/10 * * * *")
    ax.remove("flow")
    backfill = ax.backfill("daily", "2026-01-01", "2026-01-01")
    ax.settle(60)
    assert counts(backfill) == ("failed", 0, 144)


def test_what_cannot_work_is_refused(ax, tmp_path):
    daily(ax, cron="* * * * *")
    nbformat.write(nbformat.v4.new_notebook(), tmp_path / "watch.ipynb")
    ax.schedule("watch", "@daily", notebook=tmp_path / "watch.ipynb")
    for words, call in {
        "share one cursor": lambda: ax.backfill("watch", "2026-01-01", "2026-01-02", concurrency=2),
        "concurrency is a whole number": lambda: ax.backfill(
            "daily", "2026-01-01", "2026-01-02", concurrency=0
        ),
        "before its start": lambda: ax.backfill("daily", "2026-01-02", "2026-01-01"),
        "at most 100 years": lambda: ax.backfill("daily", "1026-01-01", "2026-01-01"),
        "at most 1,000,000 instants": lambda: ax.backfill("daily", "2020-01-01", "2026-01-01"),
        "previous_due_at": lambda: ax.schedule("s", "@daily", workflow="flow", time_inputs={"day": "today"}),
        "both inputs and time_inputs": lambda: daily(ax, inputs={"day": 1}),
        "is not a time": lambda: ax.fire("daily", at="yesterday"),
    }.items():
        with pytest.raises(InvalidInput, match=words):
            call()
    assert not ax.backfills() and not ax.runs()


def test_firing_for_a_day_uses_its_instant_and_the_given_inputs_also_after_a_restart(home, clock):
    with axiom_nb.open(home, clock=clock, execute=False) as ax:
        daily(ax, inputs={"region": "eu", "n": 1}, timezone="Europe/Berlin", enabled=False)
        for _ in range(2):
            ax.fire("daily", at="2026-01-02", inputs={"region": "us"})
        with pytest.raises(Conflict, match="with other inputs"):
            ax.fire("daily", at="2026-01-02")
        ax.fire("daily", at="2026-01-01T12:00")
    with axiom_nb.open(home, clock=clock) as ax:
        ax.settle(30)
        assert [(run.title, run.inputs) for run in reversed(ax.runs())] == [
            ("flow — report — 2026-01-02 06:00", {"region": "us", "n": 1, "day": "2026-01-02"}),
            ("flow — report — 2026-01-01 12:00", {"region": "eu", "n": 1, "day": "2026-01-01"}),
        ]
        assert [at.day for at in ax.backfill("daily", "2026-01-01", "2026-01-02", dry_run=True).instants] == [
            1
        ]


def test_firing_ahead_of_an_instant_does_not_take_its_place(ax, clock):
    daily(ax, catch_up="all")
    ax.fire("daily", at="2026-01-05")
    clock.jump("PT7H")
    ax.settle(30)
    assert days(ax) == [5, 5]


def test_a_trigger_notebook_gets_the_times_of_its_firing_and_the_given_inputs(ax, tmp_path):
    cell = nbformat.v4.new_code_cell("print(since, until, region)")
    nbformat.write(nbformat.v4.new_notebook(cells=[cell]), tmp_path / "watch.ipynb")
    times = {"since": "previous_due_at", "until": "due_at"}
    ax.schedule("watch", "0 9 * * mon-fri", notebook=tmp_path / "watch.ipynb", time_inputs=times)
    ax.fire("watch", at="2025-12-29", inputs={"region": "eu"})
    ax.settle(120)
    assert rows(ax, "SELECT trim(log, chr(10)) FROM firings") == [
        ("2025-12-26T09:00:00Z 2025-12-29T09:00:00Z eu",)
    ]


def test_the_commands_fire_plan_wait_list_and_cancel(ax, home, monkeypatch):
    def command(*words):
        return CliRunner().invoke(cli.app, [*words, "--home", str(home)], catch_exceptions=False).stdout

    # The commands share this process's handle, and must not close it.
    monkeypatch.setattr(axiom_nb.Axiom, "__exit__", lambda *_: None)
    daily(ax)
    command("fire", "daily", "--at", "2026-01-01", "--input", "n=1")
    span = ["backfill", "daily", "2026-01-01", "2026-01-02"]
    assert command(*span, "--dry-run").split() == ["due_at", "2026-01-02T06:00:00Z"]
    assert "completed: 2 of 2 done" in command(*span, "--force", "--concurrency", "2", "--wait")
    assert (days(ax), ax.runs()[-1].inputs["n"]) == ([1, 1, 2], 1)
    ax.pause("daily")
    id = json.loads(command(*span, "--force", "--json"))["id"]
    listed = json.loads(command("backfills", "--cancel", id[:8], "--json"))
    assert [row["status"] for row in listed] == ["cancelled", "completed"]
    ax.resume("daily"), ax.remove("flow")
    with pytest.raises(AxiomError, match="Not every instant succeeded"):
        command(*span, "--force", "--wait")


def test_in_a_notebook_it_is_a_progress_bar_that_follows_the_backfill(tmp_path):
    cells = [
        "import axiom_nb, time\nax = axiom_nb.open(':memory:')\n"
        f"ax.define({graph(*chain(receive('go')))!r})\n"
        "ax.schedule('<b>', '@daily', workflow='flow', subject='s');",
        "backfill = ax.backfill('<b>', '2020-01-01', '2020-01-01')\nbackfill",
        "ax.emit('go', ref='s')\n"
        "while ax._services.connection.changes._callbacks:  # It stops following when it has shown the end.\n"
        "    time.sleep(0.01)",
    ]
    notebook = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(cell) for cell in cells])
    NotebookClient(notebook, resources={"metadata": {"path": tmp_path}}).execute()
    [html] = [output["data"]["text/html"] for output in notebook.cells[1].outputs]
    assert '<progress value="1" max="1"' in html and "&lt;b&gt;" in html and "completed: 1 of 1 done" in html
