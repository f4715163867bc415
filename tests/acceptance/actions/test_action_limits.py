import subprocess
import sys
import threading
from collections import Counter

import pytest

import axiom_nb
from tests.acceptance.lone_actions import attempts, run_action
from tests.jobs import eventually


def start_many(ax, name, count):
    return [run_action(ax, name, wait=False) for _ in range(count)]


def starts_by_second(ax):
    query = "select epoch(started_at - timestamptz '2026-01-05 00:00:00Z')::int from attempts"
    return Counter(second for (second,) in ax.sql(query).fetchall())


@pytest.mark.parametrize("rate", ["3/minute", "3/PT60S", (3, 60)])
def test_a_rate_lets_so_many_attempts_begin_in_any_stretch_of_time(ax, clock, rate):
    ax.action(lambda: 1, name="limited", rate=rate)
    ax.action(lambda: 1, name="free")
    runs = start_many(ax, "limited", 1)
    clock.advance(20)
    runs += start_many(ax, "limited", 7)
    ax.settle(60)
    assert [run.status for run in runs] == ["completed"] * 3 + ["running"] * 5
    assert run_action(ax, "free").status == "completed"
    clock.advance("PT5M")
    assert starts_by_second(ax) - Counter({20: 1}) == {
        0: 1,
        20: 2,
        60: 1,
        80: 2,
        120: 1,
        140: 1,
    }  # Less "free".


def test_a_rate_counts_retries_and_outlasts_a_restart_and_a_redefinition(home, clock):
    with axiom_nb.open(home, clock=clock) as ax:
        ax.script_action("limited", "false", rate="2/hour", retry=3)
        [run] = start_many(ax, "limited", 1)
        ax.settle(60)
    clock.jump("PT30M")
    with axiom_nb.open(home, clock=clock) as ax:
        ax.script_action("limited", "true", rate="2/hour", retry=3)
        clock.advance("PT1H")
        assert ax.run(run.id).wait(60).status == "completed"
        assert starts_by_second(ax) == {0: 2, 3600: 1}


def test_attempts_that_queue_at_a_busy_worker_do_not_then_begin_in_a_burst(ax, clock):
    go = threading.Event()
    ax.action(lambda: go.wait(120), name="limited", rate="20/minute")
    runs = start_many(ax, "limited", 70)
    # A worker runs 32 at once.
    for begun in (20, 32, 32, 32):
        eventually(lambda begun=begun: starts_by_second(ax).total() - starts_by_second(ax)[None] == begun)
        clock.jump(60)
    go.set()
    ax.settle(60)
    clock.advance(60)
    assert starts_by_second(ax) == {0: 20, 60: 12, 240: 20, 300: 18}
    assert {run.status for run in runs} == {"completed"}


def test_dropping_a_rate_frees_what_waits(ax):
    ax.action(lambda: 1, name="limited", rate="1/day")
    runs = start_many(ax, "limited", 3)
    ax.action(lambda: 1, name="limited")
    ax.settle(60)
    assert [run.status for run in runs] == ["completed"] * 3


@pytest.mark.parametrize("rate", ["0/minute", "3/week", "3", (3, 0), (1.5, 60), -1, True, float("nan")])
def test_a_bad_rate_is_refused(ax, rate):
    with pytest.raises(axiom_nb.InvalidInput, match="rate"):
        ax.action(lambda: 1, name="limited", rate=rate)


def test_concurrency_holds_across_processes_and_a_dead_worker_frees_its_slot(ax, tmp_path):
    (tmp_path / "begun").mkdir()
    script = 'touch "$FOLDER/begun/$$"; until [ -e "$FOLDER/go" ]; do sleep 0.05; done'
    ax.script_action("held", script, concurrency=2, environment={"FOLDER": tmp_path})
    program = "import axiom_nb, sys; axiom_nb.open(sys.argv[1]); print(flush=True); sys.stdin.read()"
    words = [sys.executable, "-c", program, ax.home]
    with subprocess.Popen(words, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as other:
        other.stdout.readline()
        runs = start_many(ax, "held", 5)
        eventually(lambda: len(list((tmp_path / "begun").iterdir())) == 2)
        assert len({attempt["worker"] for attempt in attempts(ax)}) == len(attempts(ax)) == 2
        other.kill()
    eventually(lambda: len(list((tmp_path / "begun").iterdir())) == 3)
    assert Counter(attempt["outcome"] for attempt in attempts(ax)) == {"crashed": 1, None: 2}
    (tmp_path / "go").touch()
    assert [run.wait(60).status for run in runs] == ["completed"] * 5
