"""Schedules, their form and calendar, and the reasons why an event did nothing, as a front end sees them."""

import json
import sys
from datetime import date

import numpy
import pytest

import axiom_nb
from axiom_nb.client import services_of
from axiom_nb.services.scheduling.times import in_words
from axiom_nb.widgets.dashboard import Dashboard
from axiom_nb.widgets.feed import Feed
from axiom_nb.widgets.schedules import NotebookSchedules, SchedulesPage
from tests.graphs import chain, graph, receive
from tests.schedule_screens import Screen, write
from tests.widgets import follow

TRIGGER = "import axiom_nb\nwith axiom_nb.open().trigger('watch') as t:\n    t.emit('seen', ref='a')"


def typed(**texts):
    return {"inputs": [{"name": name, "text": text} for name, text in texts.items()]}


def content(ax, kind, name):
    return services_of(ax).definitions.newest(kind, name).content.stored


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("0 9 * * MON-FRI", "At 09:00, Monday through Friday"),
        ("30 6 * * *", "At 06:30, every day"),
        ("0 9 15 * 1", "At 09:00, on day 15 of the month, or on Monday"),
        ("0 9 */2 * 1", "At 09:00, every 2 days, only on Monday"),
    ],
)
def test_a_cron_line_is_put_in_words_by_the_rules_that_it_fires_by(line, words):
    assert in_words(line) == words


def test_the_preview_is_when_the_schedule_then_fires(ax, clock):
    ax.define(graph("start end"))
    screen, cron = Screen(SchedulesPage(ax)), "0 6 * * MON,THU"
    screen.do("save", draft=screen.draft(workflow="flow") | {"cron": cron})
    preview = screen.do("preview", cron=cron, timezone="UTC")["next"]
    assert "Europe/Paris" in screen.reply("preview", cron=cron, timezone="Paris")["refusal"]["message"]
    clock.advance("P15D")
    assert [firing["local_time"] for firing in screen.rows()[0]["recent"]] == preview


def test_a_schedule_is_refused_with_a_fault_under_each_field_that_would_make_it_fail(ax, tmp_path):
    @ax.workflow
    def report(ctx, region: str, limit: int = 5):
        pass

    ax.schedule("taken", "0 6 * * *", workflow=report, inputs={"region": "EU"})
    screen = Screen(SchedulesPage(ax))
    draft = screen.draft(workflow="report") | {"name": "taken"} | typed(limit="many")
    assert set(screen.reply("save", draft=draft)["refusal"]["fields"]) == {
        "name",
        "input:region",
        "input:limit",
    }

    screen = Screen(NotebookSchedules(ax, write(tmp_path / "sales.ipynb", "day: str", "print(day)")))
    draft = screen.draft() | typed(**{"my-param": "1", "rows": "[1, 2"})
    faults = screen.reply("save", draft=draft)["refusal"]["fields"]
    assert set(faults) == {"input:day", "input:my-param", "input:rows"}
    assert {each.name for each in ax.definitions()} == {"dispatch", "report", "taken"}


def test_typed_parameters_keep_the_kind_that_the_notebook_gives_them(ax, tmp_path):
    path = write(tmp_path / "sales.ipynb", "code = 'A'\nlimit = 5\nfull = False\nrest = None", "locals()")
    screen = Screen(NotebookSchedules(ax, path))
    texts = typed(
        code="007", limit="9007199254740993", full="true", rest="['a', None]", more="1,000", id='"12"'
    )
    screen.do("save", draft=screen.draft() | texts)
    expected = {
        "code": "007",
        "limit": 2**53 + 1,
        "full": True,
        "rest": ["a", None],
        "more": "1,000",
        "id": "12",
    }
    assert content(ax, "schedule", "sales")["inputs"] == expected
    screen.do("save", draft=screen.draft("sales"))
    assert screen.rows()[0]["revision"] == 1


def test_only_a_notebook_that_calls_trigger_is_scheduled_without_a_workflow(ax, tmp_path):
    for name, source in {"watch": TRIGGER, "sales": "import axiom_nb  # ax.trigger('x')"}.items():
        screen = Screen(NotebookSchedules(ax, write(tmp_path / f"{name}.ipynb", source)))
        screen.do("save", draft=screen.draft() | {"retries": 2})
    assert ax.sql("SELECT name, workflow FROM schedules ORDER BY name").fetchall() == [
        ("sales", "sales"),
        ("watch", None),
    ]
    assert content(ax, "workflow", "sales")["retry"]["max_attempts"] == 3


@pytest.mark.parametrize("where", [{"kernel": "other"}, {"python": sys.executable, "fork": False}])
def test_editing_a_schedule_keeps_what_its_form_does_not_show(ax, tmp_path, where):
    settings = {"timeout": "PT5M", "environment": {"A": "b"}, "live": True, "expect_within": "PT7M", **where}
    path = write(tmp_path / "watch.ipynb", "n = 1", "print(n)")
    ax.schedule("daily", "0 6 * * *", notebook=path, inputs={"n": 2**60}, enabled=False, **settings)
    before, screen = content(ax, "schedule", "daily"), Screen(SchedulesPage(ax))
    draft = screen.draft("daily") | {"cron": "0 7 * * *"}
    assert "was defined in" in screen.do("save", draft=draft)["question"]
    assert content(ax, "schedule", "daily") == before
    screen.do("save", draft=draft, replace=True)
    assert content(ax, "schedule", "daily") == before | {"cron": "0 7 * * *"}
    assert screen.rows()[0]["status"] == "paused"
    assert "has been changed since" in screen.do("save", draft=draft)["question"]
    assert "changed elsewhere" in screen.reply("remove", name="daily", revision=1)["refusal"]["message"]


def test_scheduling_or_renaming_a_notebook_workflow_keeps_its_other_settings(ax, tmp_path):
    path = write(tmp_path / "sales.ipynb", "n = 1")
    ax.notebook_workflow(
        "weekly", path, on="file.arrived", retry=axiom_nb.Retry(3, delay="PT1M"), timeout="P1D"
    )
    before, screen = content(ax, "workflow", "weekly"), Screen(NotebookSchedules(ax, path))
    screen.do("save", draft=screen.draft())
    assert (content(ax, "workflow", "weekly"), screen.rows()[0]["workflow"]) == (before, "weekly")

    services_of(ax).stored_notebooks.follow_rename(path, new := path.rename(tmp_path / "new.ipynb"))
    assert content(ax, "workflow", "weekly") == before | {"path": str(new)}
    assert content(ax, "action", "weekly/cells")["path"] == str(new)
    assert content(ax, "subscription", "weekly")["on"] == ["file.arrived"]


def test_a_schedule_whose_file_has_gone_says_so_and_takes_a_new_path(ax, tmp_path):
    ax.schedule("daily", "0 6 * * *", notebook=(path := write(tmp_path / "a.ipynb", "1")), live=True)
    path.rename(tmp_path / "b.ipynb")
    [row] = (screen := Screen(SchedulesPage(ax))).rows()
    assert row["status"] == "cannot run" and "moved or deleted" in row["fault"]
    assert "notebook" in screen.reply("save", draft=screen.draft("daily"))["refusal"]["fields"]
    screen.do("save", draft=screen.draft("daily") | {"notebook": str(tmp_path / "b.ipynb")}, replace=True)
    assert [(row["status"], row["fault"]) for row in screen.rows()] == [("active", None)]


def test_editing_a_schedule_keeps_the_types_of_its_inputs_or_says_that_it_does_not(home):
    inputs = {"day": date(2026, 1, 2), "weights": numpy.array([1.5]), "pair": (1, 2), "n": 1}
    with axiom_nb.open(home, values="exact") as ax:
        ax.define(graph("start end"))
        ax.schedule("daily", "0 6 1 1 *", workflow="flow", inputs=inputs)
    with axiom_nb.open(home) as ax:
        draft = (screen := Screen(SchedulesPage(ax))).draft("daily")
        texts = {each["name"]: each["text"] for each in draft["inputs"]}
        assert texts == {"day": "2026-01-02", "weights": "[1.5]", "pair": "[1, 2]", "n": "1"}
        texts |= {"day": "2026-03-04", "pair": "[3, 4]", "n": "true"}
        [warning] = screen.reply("save", draft=draft | typed(**texts), replace=True)["warnings"]
        assert "'pair' had a type that JSON lacks" in warning
        ax.fire("daily")
        ax.settle()
        assert repr(dict(ax.runs()[0].inputs)) == repr(
            inputs | {"day": date(2026, 3, 4), "pair": [3, 4], "n": True}
        )


def test_the_calendar_has_the_days_of_the_schedules_own_zone(ax, clock):
    ax.define(graph("start end"))
    ax.schedule("late", "30 23 * * MON-FRI", workflow="flow", timezone="America/New_York")
    clock.advance("P2D")
    screen = Screen(SchedulesPage(ax))
    month = screen.do("calendar", name="late", month=None)
    days = {day["date"][-2:]: (day["is_due"], day["counts"]) for day in month["days"]}
    assert month["today"] == "2026-01-06"
    assert [days[n] for n in ("02", "03", "05", "06")] == [
        (True, {}),
        (False, {}),
        (True, {"completed": 1}),
        (True, {}),
    ]

    chosen = {"name": "late", "first": "2026-01-01", "last": "2026-01-06"}
    plan = screen.do("plan", **chosen)
    assert (plan["due"], plan["succeeded"]) == (3, 1)
    for force, dates in [(False, ["01", "02"]), (True, ["01", "02", "05"])]:
        before = len(ax.runs())
        screen.do("backfill", **chosen, revision=1, force=force)
        ax.settle()
        new = list(ax.runs())[: len(ax.runs()) - before]
        assert [run.context["schedule"]["date"][-2:] for run in reversed(new)] == dates


def test_a_backfill_shows_its_days_as_queued_until_it_is_cancelled_and_takes_no_day_twice(home, clock):
    with axiom_nb.open(home, clock=clock, execute=False) as ax:
        ax.define(graph("start end"))
        ax.schedule("daily", "@daily", workflow="flow")
        screen, days = Screen(SchedulesPage(ax)), {"name": "daily", "revision": 1, "force": False}
        screen.do("fire", name="daily")
        screen.do("cancel_queued", name="daily")
        screen.do("backfill", **days, first="2026-01-02", last="2026-01-03")
        assert (
            "is waiting"
            in screen.reply("backfill", **days, first="2026-01-03", last="2026-01-04")["refusal"]["message"]
        )

        def queued():
            return [
                day["date"][-2:]
                for day in screen.do("calendar", name="daily", month=None)["days"]
                if day["counts"]
            ]

        [row] = screen.rows()
        [backfill] = row["backfills"]
        assert (row["in_words"], backfill["days"], queued()) == (
            "At 00:00, every day",
            "2026-01-02 to 2026-01-03",
            ["02", "03"],
        )
        screen.do("cancel_backfill", id=backfill["progress"]["id"])
        assert (screen.rows()[0]["backfills"][0]["progress"]["status"], queued()) == ("cancelled", [])
        clock.advance("PT2H")
        assert screen.rows()[0]["backfills"] == []


def test_an_input_gets_the_date_of_each_firing_until_the_form_gives_it_a_value(ax, clock):
    @ax.workflow
    def report(ctx, day: str):
        return {"seen": day}

    screen = Screen(SchedulesPage(ax))
    screen.do(
        "save",
        draft=screen.draft(workflow="report") | {"inputs": [{"name": "day", "text": "", "time": "date"}]},
    )
    screen.do("save", draft=screen.draft("report") | {"cron": "0 7 * * *"})
    clock.advance("P1D")
    screen.do("save", draft=screen.draft("report") | typed(day="never"))
    clock.advance("P1D")
    assert [run.context["seen"] for run in ax.runs()] == ["never", "2026-01-05"]


def test_an_event_is_explained_by_each_subscription_as_it_was_when_the_event_came(ax, clock):
    ax.define(graph("start end"))
    ax.define(graph(*chain(receive("paid"))) | {"id": "other", "name": "other"})
    for name, settings in {
        "large": {"filter": "event.payload.amuont > 500 && event.payload.region == 'EU'"},
        "edited": {"filter": "event.payload.amount > 1000"},
        "resumed": {"enabled": False},
        "removed": {"filter": "false"},
        "typo": {"on": "order.palced"},
        "unrelated": {"on": "file.arrived"},
        "works": {},
    }.items():
        ax.subscribe(name, **{"on": "order.placed", "start": "flow"} | settings)
    clock.advance("PT1M")
    ax.emit("order.placed", {"amount": 900, "region": "EU"}, ref="order/1")
    clock.advance("PT1M")
    ax.subscribe("edited", on="order.placed", start="flow")
    ax.subscribe("later", on="order.placed", start="flow")
    ax.resume("resumed")
    ax.remove("removed")

    [[number]] = ax.sql("SELECT n FROM events").fetchall()
    misses = {miss["subscription"]: miss for miss in follow(ax.dashboard(), "event", n=number)["misses"]}
    assert {name: miss["reason"] for name, miss in misses.items()} == {
        **dict.fromkeys(["large", "edited", "removed"], "filter"),
        "resumed": "paused",
        "typo": "near-miss",
        "later": "newer",
        "dispatch": "no-wait",
        "unrelated": "other-type",
    }
    assert misses["large"]["reads"] == [
        {"path": "event.payload.amuont", "value": None, "meant": "event.payload.amount"},
        {"path": "event.payload.region", "value": '"EU"', "meant": None},
    ]
    assert (misses["edited"]["filter"], misses["edited"]["has_changed"]) == (
        "event.payload.amount > 1000",
        True,
    )


def test_a_dashboard_returns_to_its_place_and_skips_pages_that_have_gone(ax):
    ax.define(graph("start end"))
    ax.schedule("daily", "0 6 * * *", workflow="flow")
    old = Dashboard(ax)
    old.switch("events")
    old.shown.show("sources")
    old.open("firings", {"name": "daily"})
    state = Feed(old, print).snapshot["state"]
    assert Feed(Dashboard(ax, place=state["place"]), print).snapshot["state"] == state

    place = json.loads(json.dumps(state["place"]).replace("daily", "gone"))
    assert Dashboard(ax, place=place).state().page.state.part == "sources"
    assert Dashboard(ax, place={"tab": 5}).state().tab == "runs"
    with pytest.raises(axiom_nb.Conflict, match="closed"):
        Dashboard(ax).within(old.state().place.trails["runs"][0].key, "turn", {"offset": 0})
