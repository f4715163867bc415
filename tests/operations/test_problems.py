"""What `ax.problems()` lists, and what takes an entry off the list."""

import pytest

import axiom_nb
from axiom_nb import Conflict, NotFound
from tests.jobs import write_notebook
from tests.operations.trouble import define_blocked, define_load, finished, listed


def test_failed_runs_are_a_problem_until_each_is_retried_or_dismissed(ax, clock):
    faults, began = define_load(ax), clock.now()
    first = finished(ax, "load", "a")
    clock.advance("PT1H")
    second = finished(ax, "load", "b")
    [problem] = ax.problems()
    assert (problem.kind, problem.name, problem.since, problem.run_id) == (
        "failed-run",
        "load",
        began,
        second.id,
    )
    assert problem.message.startswith("2 runs of 'load' failed.") and "ValueError: no rows" in problem.message
    second.dismiss()
    assert (listed(ax), ax.problems()[0].run_id, second.status) == (
        [("failed-run", "load", 1)],
        first.id,
        "failed",
    )
    faults.clear()
    first.retry().wait(60)
    assert listed(ax) == []
    with pytest.raises(Conflict, match="only a failed run"):
        first.dismiss()


def test_a_dismissed_run_that_fails_again_is_a_problem_again(ax):
    define_load(ax)
    ax.dismiss(run := finished(ax, "load"))
    assert listed(ax) == []
    run.retry().wait(60)
    assert listed(ax) == [("failed-run", "load", 1)]


def test_dismissing_a_problem_leaves_the_failures_that_came_after_it_was_listed(ax):
    define_load(ax)
    finished(ax, "load", "a"), finished(ax, "load", "b")
    [shown] = ax.problems()
    newer = finished(ax, "load", "c")
    ax.dismiss(shown)
    assert [(problem.count, problem.run_id) for problem in ax.problems()] == [(1, newer.id)]
    with pytest.raises(Conflict, match="have changed"):
        ax.dismiss(shown)
    ax.dismiss("load")
    assert listed(ax) == []
    finished(ax, "load", "d")
    with pytest.raises(NotFound, match="Did you mean 'load'"):
        ax.dismiss("laod")


def test_a_blocked_run_is_a_problem_that_cannot_be_dismissed(ax):
    define_blocked(ax)
    run = finished(ax, "flow")
    [problem] = ax.problems()
    assert (problem.kind, problem.run_id, problem.dismissable) == ("blocked-run", run.id, False)
    assert run.blocked_reason in problem.message
    with pytest.raises(Conflict, match="cannot be dismissed"):
        ax.dismiss(problem)
    run.cancel()
    assert listed(ax) == []


def test_a_schedule_that_fails_six_times_is_one_problem_and_its_runs_stay_one_after_it_recovers(ax, clock):
    faults = define_load(ax)
    ax.schedule("hourly", "0 * * * *", workflow="load")
    clock.advance("PT6H")
    [problem] = ax.problems()
    assert (listed(ax), problem.due_at) == ([("failing-schedule", "hourly", 6)], clock.now())
    faults.clear()
    ax.backfill("hourly", "2026-01-05T00:00", "2026-01-05T00:00")
    ax.settle(60)
    assert listed(ax) == [("failing-schedule", "hourly", 6)]
    clock.advance("PT1H")
    assert listed(ax) == [("failed-run", "load", 6)]
    ax.dismiss("load")
    clock.advance("PT1M")
    ax.prune("PT1S")
    assert listed(ax) == []


def test_a_firing_that_starts_no_run_is_a_problem_until_it_is_dismissed(ax, clock):
    define_load(ax)
    ax.schedule("hourly", "0 * * * *", workflow="load")
    ax.remove("load")
    clock.advance("PT2H")
    [problem] = ax.problems()
    assert (problem.kind, problem.count, problem.run_id) == ("failing-schedule", 2, None)
    assert "no workflow 'load'" in problem.message
    ax.dismiss(problem)
    assert listed(ax) == []
    clock.advance("PT1H")
    assert listed(ax) == [("failing-schedule", "hourly", 1)]
    ax.remove("hourly")
    assert listed(ax) == []


def test_a_schedule_with_nothing_to_execute_it_is_a_problem_and_becomes_late(home, clock):
    with axiom_nb.open(home, clock=clock, execute=False) as ax:
        define_blocked(ax)
        ax.schedule("daily", "0 7 * * *", workflow="flow", expect_within="PT1H")
        assert listed(ax) == [("no-executor", "daily", 1)]
        clock.advance("P2D")
        assert listed(ax) == [("late-schedule", "daily", 1), ("no-executor", "daily", 1)]
        ax.dismiss("daily")
        assert listed(ax) == [("no-executor", "daily", 1)]
        assert f"{ax.problems()[0].since:%d %H:%M}" == "05 07:00"
        clock.advance("P1D")
        assert len(listed(ax)) == 2
        ax.pause("daily")
        assert listed(ax) == []


def test_a_stored_notebook_that_differs_from_its_file_is_a_problem(ax, tmp_path):
    ax.notebook_action("sales", path := write_notebook(tmp_path / "sales.ipynb", "x = 1"))
    assert listed(ax) == []
    write_notebook(path, "x = 22")
    assert listed(ax) == [("stale-notebook", "sales", 1)] and "sales.ipynb" in ax.problems()[0].message
    ax.dismiss("sales")
    assert listed(ax) == []
    write_notebook(path, "x = 333")
    assert listed(ax) == [("stale-notebook", "sales", 1)]
    ax.notebook_action("sales", path)
    assert listed(ax) == []


def test_a_disk_that_is_nearly_full_is_a_problem(ax, clock):
    began = clock.now()
    (ax.home / "settings.toml").write_text("[disk]\nmin_free_mb = 1_000_000_000_000\n")
    assert listed(ax) == [("low-disk", str(ax.home), 1)]
    clock.advance("PT1H")
    assert ax.problems()[0].since == began
    (ax.home / "settings.toml").write_text("[disk]\nmin_free_mb = 1\n")
    assert listed(ax) == []


def test_a_firing_ahead_of_its_instant_hides_neither_lateness_nor_a_recovery(ax, clock):
    faults = define_load(ax)
    faults.clear()
    ax.schedule("daily", "0 7 * * *", workflow="load", expect_within="PT1H")
    ax.fire("daily", at="2026-02-01T07:00Z")
    ax.settle(60)
    faults.append("no rows")
    clock.advance("PT9H")
    assert listed(ax) == [("failing-schedule", "daily", 1), ("late-schedule", "daily", 1)]
    faults.clear()
    clock.advance("P1D")
    assert listed(ax) == [("failed-run", "load", 1)]
