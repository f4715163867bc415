"""What the inbox shows and finds, whose name its commands carry, and how a form's faults are named."""

import base64
from datetime import date, datetime, time, timedelta
from typing import Annotated
from uuid import UUID

import pandas
import pytest
from pydantic import BaseModel, BeforeValidator, Field, NaiveDatetime

from axiom_nb import Conflict, File, InvalidAnswer, NotFound
from axiom_nb.widgets.inbox import InboxPage
from tests.graphs import chain, graph, task
from tests.widgets import inbox_rows


def asked(ax, value=None, **settings):
    ax.define(graph(*chain(task("ask", inputs={"it": "context.it"}, **settings))))
    ax.start("flow", subject=f"order/{len(ax.runs())}", inputs={"it": value})
    return inbox_rows(InboxPage(ax))[-1]


def preview(ax, value):
    row = asked(ax, value)
    return InboxPage(ax).preview(row["id"], row["files"][0]["digest"])


def test_a_file_is_shown_as_what_it_is_or_not_at_all(ax, tmp_path):
    unshown = {"note": "This file cannot be shown here. Download it to open it."}
    for name, content, expected in [
        ("excel.txt", "é\t1".encode("utf-16"), {"text": "é\t1", "note": None}),
        ("drawing.svg", b"<svg onload=alert(1)>", {"text": "<svg onload=alert(1)>", "note": None}),
        ("photo.JPG", b"\xff\xd8", {"image": "data:image/jpeg;base64,/9g="}),
        ("terms.pdf", b"%PDF-1.7", unshown),
        ("book.xlsx", b"PK\3\4\0", unshown),
        ("broken.parquet", b"PAR1", unshown),
    ]:
        (tmp_path / name).write_bytes(content)
        assert preview(ax, File(tmp_path / name)) == expected, name


def test_a_long_text_and_a_large_table_say_what_is_left_out(ax, tmp_path):
    (tmp_path / "log").write_text("€" * 100_000)
    shown = preview(ax, File(tmp_path / "log"))
    assert (set(shown["text"]), shown["note"]) == ({"€"}, "This is the beginning. Download it for the rest.")
    shown = preview(ax, pandas.DataFrame({f"c{n}": range(2**60, 2**60 + 1000) for n in range(40)}))
    assert shown["note"] == "50 of 1,000 rows, and 30 of 40 columns"
    assert shown["table"]["rows"][1] == [str(2**60 + 1)] * 30
    assert preview(ax, pandas.DataFrame({"n": []}))["table"] == {"columns": ["n"], "rows": []}


def test_a_task_opens_only_its_own_files_and_a_forged_marker_opens_none(ax, tmp_path):
    (tmp_path / "a.txt").write_text("own")
    own = asked(ax, [File(tmp_path / "a.txt")])
    forged = asked(ax, {"$axiom": "file", "digest": "../settings", "name": "a.toml"})
    view, [file] = InboxPage(ax), own["files"]
    assert (own["values"]["entries"], forged["files"]) == ([("it", {"kind": "list", "items": ["a.txt"]})], [])
    assert base64.b64decode(view.read(own["id"], file["digest"], 1)) == b"wn"
    with pytest.raises(NotFound):
        view.read(forged["id"], file["digest"], 0)


def test_a_views_commands_are_its_users_and_an_owners_view_ends_any_claim(ax):
    id, dana = asked(ax)["id"], InboxPage(ax, "dana")
    dana.claim(id)
    with pytest.raises(Conflict, match="dana has claimed"):
        InboxPage(ax, "lee").release(id)
    InboxPage(ax).release(id)
    dana.approve(vote := asked(ax, quorum={"required": 2, "of": 2})["id"])
    assert [(row["id"], row["assignee"], [v["by"] for v in row["votes"]]) for row in inbox_rows(dana)] == [
        (id, None, []),
        (vote, None, ["dana"]),
    ]


def test_outcomes_take_the_place_of_a_field_named_outcome(ax):
    row = asked(
        ax, outcomes=["pay", "hold"], outputs=[{"name": "outcome", "label": "Verdict"}, {"name": "note"}]
    )
    assert [(field["label"], field["control"]) for field in row["form"]] == [
        ("note", "text"),
        ("Verdict", "choice"),
    ]
    InboxPage(ax).complete(row["id"], {"outcome": "hold"})
    assert ax.task(row["id"]).outcome == "hold"


def test_a_person_holds_and_finds_only_their_own_tasks_and_answers(ax):
    others = asked(ax, "secret", candidateUsers=["lee"])["id"]
    by_lee, by_dana, waiting = (asked(ax, f"Acme {n}")["id"] for n in range(3))
    InboxPage(ax, "lee").approve(by_lee)
    (dana := InboxPage(ax, "dana", task=others)).approve(by_dana)
    assert (dana.state().held, dana.state().others) == ([others], [])

    def found(view, **filters):
        view.filter(**{"search": "", "show": "open"} | filters)
        return [row.id for row in view.state().rows]

    assert (found(dana, search="secret"), found(dana, search=" ACME ")) == ([], [waiting])
    assert found(dana, show="ended") == [by_dana]
    assert found(InboxPage(ax), show="ended") == [by_dana, by_lee]
    assert found(dana, show="claimed") == []
    dana.claim(waiting)
    assert found(dana, show="claimed") == [waiting]
    assert InboxPage(ax, "dana", **dana.place()).state() == dana.state()


class Line(BaseModel):
    day: date | None = None
    count: int = Field(ge=1)


class Plan(BaseModel):
    day: date | None = None
    at: time | None = None
    when: datetime | None = None
    local: NaiveDatetime | None = None
    takes: timedelta | None = None
    id: UUID | None = None
    lines: list[Line] = []
    loose: Annotated[date, BeforeValidator(lambda text: text.replace("today", "2026-01-05"))] | None = None


def test_what_a_forms_types_would_refuse_is_refused_at_once_and_by_field(ax):
    @ax.workflow
    def flow(ctx):
        plan = ctx.ask("Plan it", form=Plan)
        return {"days": [str(plan.loose), str(plan.day)]}

    run = ax.start(flow, subject="order/1")
    ax.settle()
    [opened] = ax.inbox()
    wrong = dict.fromkeys(["day", "at", "when", "takes", "id"], "tomorrow") | {"local": "2026-01-05T10:00Z"}
    with pytest.raises(InvalidAnswer) as refusal:
        opened.complete(wrong | {"lines": [{"count": 1}, {"day": "2026-02-30", "count": 0}, {}]})
    faults = refusal.value.fields
    assert faults.keys() == {*wrong, "lines"}
    assert faults["day"] == "must be a date such as 2026-01-31, not 'tomorrow'"
    assert faults["lines"].splitlines() == [
        "item 2: day: must be a date such as 2026-01-31, not '2026-02-30'",
        "item 2: count: must be at least 1",
        "item 3: count: is required",
    ]
    opened.complete({"loose": "today", "day": date(2026, 1, 6)})
    assert run.wait(30).context["days"] == ["2026-01-05", "2026-01-06"]
