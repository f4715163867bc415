"""What the inbox shows of a task's files, and whose name its commands carry."""

import base64

import pandas
import pytest

from axiom_nb import Conflict, File, NotFound
from axiom_nb.widgets.inbox import InboxPage
from tests.graphs import chain, graph, task


def asked(ax, value=None, **settings):
    ax.define(graph(*chain(task("ask", inputs={"it": "context.it"}, **settings))))
    ax.start("flow", subject=f"order/{len(ax.runs())}", inputs={"it": value})
    return InboxPage(ax).state()["rows"][-1]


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
    assert (own["values"], forged["files"]) == ([("it", '["a.txt"]')], [])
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
    assert [
        (row["id"], row["assignee"], [v["by"] for v in row["votes"]]) for row in dana.state()["rows"]
    ] == [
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
