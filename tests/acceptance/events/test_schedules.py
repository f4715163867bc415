"""Cron schedules of workflows. The clock starts at midnight UTC on Monday 5 January 2026."""

from datetime import UTC

import pytest

import axiom_nb
from axiom_nb.testing import ManualClock
from tests.acceptance.graph_runs import emit, returning, rows
from tests.graphs import act, chain, graph, receive, wait


def hourly(ax, *nodes, **options):
    ax.define(graph(*chain(*nodes)))
    ax.schedule("hourly", "0 * * * *", workflow="flow", subject="report", **options)


def firings(ax, form="%H"):
    found = rows(ax, "select due_at, outcome from firings order by due_at")
    return [f"{due_at.astimezone(UTC):{form}} {outcome}" for due_at, outcome in found]


def test_a_schedule_makes_its_subject_once_and_gives_its_run_the_inputs_and_the_firing(ax, clock):
    hourly(ax, inputs={"region": "eu"}, timezone="America/Los_Angeles")
    assert ax.subjects() == []
    clock.advance("PT2H")
    assert ([s.ref for s in ax.subjects()], firings(ax)) == (["report"], ["01 completed", "02 completed"])
    context = ax.runs()[0].context
    assert context["region"] == "eu"
    assert context["schedule"] == {"name": "hourly", "dueAt": "2026-01-05T02:00:00Z", "date": "2026-01-04"}
    assert rows(ax, "select hour(next_run_at) from schedules") == [(3,)]


def test_a_firing_is_skipped_while_the_last_run_is_active(ax, clock):
    hourly(ax, receive("done"))
    clock.advance("PT2H")
    assert firings(ax) == ["01 started", "02 skipped"]
    emit(ax, "done", ref="report")
    clock.advance("PT1H")
    assert firings(ax) == ["01 completed", "02 skipped", "03 started"]


def test_a_firing_happens_once_whatever_restarts_or_is_redefined(home, clock):
    with axiom_nb.open(home, clock=clock) as ax:
        hourly(ax)
        clock.advance("PT1H")
    for cron in ("0 * * * *", "0 */1 * * *"):
        with axiom_nb.open(home, clock=ManualClock("2026-01-05T00:59:00Z")) as ax:
            ax.remove("hourly")
            ax.schedule("hourly", cron, workflow="flow", subject="report")
            ax._services.connection.clock.advance("PT30M")
            assert (firings(ax), len(ax.runs())) == (["01 completed"], 1)


def test_redefining_keeps_the_paused_state_unless_enabled_is_given(ax, clock):
    hourly(ax)
    ax.pause("hourly")
    hourly(ax, inputs={"changed": True})
    clock.advance("PT2H")
    assert firings(ax) == []
    hourly(ax, enabled=True)
    clock.advance("PT1H")
    assert firings(ax) == ["03 completed"]


@pytest.mark.parametrize(
    ("catch_up", "outcomes"),
    [
        ("latest", ["missed", "missed", "completed"]),
        ("all", ["completed", "completed", "completed"]),
        ("none", ["missed", "missed", "missed"]),
    ],
)
def test_catching_up_after_downtime_records_what_was_missed(home, clock, catch_up, outcomes):
    with axiom_nb.open(home, clock=clock) as ax:
        hourly(ax, wait("work", "PT1M"), catch_up=catch_up)
    clock.jump("PT3H30M")
    with axiom_nb.open(home, clock=clock) as ax:
        clock.advance("PT10M")
        assert firings(ax) == [f"0{hour} {outcome}" for hour, outcome in enumerate(outcomes, 1)]
        minutes = rows(ax, "select minute(started_at) from runs order by context->'schedule'->>'dueAt'")
        assert minutes == [(30 + n,) for n in range(outcomes.count("completed"))]


@pytest.mark.parametrize(
    ("day", "cron", "expected"),
    [
        ("2026-11-01", "30 1 * * *", ["05:30"]),
        ("2026-03-08", "30 2 * * *", ["07:00"]),
        ("2026-11-01", "0 * * * *", ["05:00", "06:00", "07:00", "08:00"]),
        ("2026-03-08", "0 * * * *", ["05:00", "06:00", "07:00", "08:00"]),
    ],
)
def test_a_local_time_fires_once_when_clocks_change_and_hourly_means_every_real_hour(day, cron, expected):
    with axiom_nb.open(":memory:", clock=(clock := ManualClock(f"{day}T04:10:00Z"))) as ax:
        ax.define(graph("start end"))
        ax.schedule("nightly", cron, workflow="flow", timezone="America/New_York")
        clock.advance("PT4H")
        assert firings(ax, "%H:%M") == [f"{time} completed" for time in expected]


@pytest.mark.parametrize(
    ("cron", "zone", "cause"),
    [
        ("0 0 31 2 *", "UTC", "never"),
        ("0 25 * * *", "UTC", "25"),
        ("0 0 * *", "UTC", "five"),
        ("0 0 * * *", "Europe/Pariss", "Europe/Paris'"),
    ],
)
def test_a_schedule_that_cannot_fire_is_refused(ax, cron, zone, cause):
    ax.define(graph("start end"))
    with pytest.raises(axiom_nb.AxiomError, match=cause):
        ax.schedule("bad", cron, workflow="flow", timezone=zone)
    assert rows(ax, "from schedules") == []


def test_schedules_fire_only_while_an_executing_process_has_the_home(home, clock):
    with axiom_nb.open(home, clock=clock, execute=False) as ax:
        hourly(ax)
        clock.advance("PT1H")
        assert firings(ax) == []
        axiom_nb.open(home, execute=True).settle(30)
        assert firings(ax) == ["01 completed"]


def test_defining_a_schedule_with_only_a_kernel_says_how_to_keep_it_running(home):
    with axiom_nb.open(home, execute=False) as ax:
        ax._services.execution.start("kernel")
        with pytest.warns(axiom_nb.AxiomWarning, match="axiom-nb serve"):
            hourly(ax)


def test_backfill_fires_what_has_not_succeeded_in_order(ax, clock):
    fired = []

    @ax.action
    def work(due: str):
        fired.append(due[11:13])
        if fired == ["01", "02"]:
            raise ConnectionError

    hourly(ax, act("work", inputs={"due": "context.schedule.dueAt"}))
    clock.advance("PT3H")
    assert firings(ax) == ["01 completed", "02 failed", "03 completed"]
    ax.backfill("hourly", "2026-01-04T23:00", "2026-01-06")
    ax.settle(30)
    assert fired[3:] == ["23", "00", "02"]
    assert {firing[3:] for firing in firings(ax)} == {"completed"}


def test_failed_skipped_and_missed_firings_are_events_for_those_who_ask(ax, clock):
    ax.define(graph("start end", id="notice", name="notice"))
    ax.subscribe("notices", on=[f"axiom.firing.{w}" for w in ("failed", "missed", "skipped")], start="notice")
    hourly(returning(ax, boom=ValueError()), wait("long", "PT90M"), act("boom"), catch_up="none")
    clock.advance("PT2H45M")
    clock.jump("PT1H")
    assert rows(ax, "select type, payload->>'dueAt' from events order by n") == [
        ("axiom.firing.skipped", "2026-01-05T02:00:00Z"),
        ("axiom.firing.failed", "2026-01-05T01:00:00Z"),
        ("axiom.firing.missed", "2026-01-05T03:00:00Z"),
    ]
    assert len(ax.runs("completed", "notice")) == 3
