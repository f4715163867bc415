"""How stored values show: pictures, tables, objects and missing files. Looking never unpickles."""

import json
import subprocess
import sys
from base64 import b64decode
from datetime import date

import altair
import nbformat
import numpy
import pandas
import polars
import pytest
from matplotlib.figure import Figure
from PIL import Image

import axiom_nb
from axiom_nb import File, NotFound
from axiom_nb.widgets.dashboard import TABS
from axiom_nb.widgets.definitions.workflows import WorkflowPage
from axiom_nb.widgets.inbox import InboxPage
from axiom_nb.widgets.schedules import NotebookSchedules
from tests.graphs import act, chain, graph, task
from tests.schedule_screens import Screen
from tests.serving import ok, refused, served
from tests.widgets import after, follow, inbox_rows, result, shown, started

PNG = b"\x89PNG"


class Trap:
    """Loading its pickle writes a file."""

    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return numpy.savetxt, (str(self.path), [1])

    def __repr__(self):
        return "Trap()"


def asked(ax, value, values="json"):
    """A run in which the step `make` gave the value, and a task shows it."""
    ax.action(name="make", values=values)(lambda: {"it": value})
    return started(ax, *chain(act("make"), task("ask", inputs={"it": "context.it"})))


def output_of(widget):
    return after(widget, "select", node="make")["selected"]["visit"]["output"]


@pytest.mark.parametrize("values", ["json", "exact"])
def test_figures_charts_and_images_are_pictures_in_the_step_and_in_the_task(ax, values):
    (figure := Figure()).subplots().plot([1, 2])
    chart = altair.Chart(pandas.DataFrame({"x": [1, 2]})).mark_point().encode(x="x")
    # The list is longer than a view shows.
    value = {"scores": list(range(9000)), "curve": figure, "more": [chart, Image.new("RGB", (3, 3))]}
    names = ["it-curve.png", "it-more-1.png", "it-more-2.png"]
    files = output_of(widget := asked(ax, value, values).widget())["files"]
    assert [(file["name"], file["shows_as"]) for file in files] == [(name, "picture") for name in names]
    assert all(b64decode(result(widget, "read", path=file["path"], start=0))[:4] == PNG for file in files)
    [row] = inbox_rows(inbox := InboxPage(ax))
    assert [(file["name"], file["shows_as"]) for file in row["files"]] == [
        (name, "picture") for name in names
    ]
    assert all(b64decode(inbox.read(row["id"], file["digest"], 0))[:4] == PNG for file in row["files"])


SALES = pandas.DataFrame({"region": ["EU", "EU", "US"], "year": [2025, 2026, 2026], "amount": [1, 2, 3]})
TABLES = {
    "crosstab": (
        pandas.crosstab(SALES.region, SALES.year),
        [["region", "2025", "2026"], ["EU", "1", "1"], ["US", "0", "1"]],
    ),
    "levels on both sides": (
        SALES.groupby(["region", "year"]).agg({"amount": ["min", "max"]}).head(1),
        [["region", "year", "amount / min", "amount / max"], ["EU", "2025", "1", "1"]],
    ),
    "filtered rows": (SALES.iloc[1:, 2:], [["", "amount"], ["1", "2"], ["2", "3"]]),
    "repeated labels": (pandas.DataFrame([[1, None]], columns=["a", "a"]), [["a", "a"], ["1", ""]]),
    "dates": (
        pandas.Series([0.5], pandas.date_range("2026-01-01", periods=1)),
        [["", "value"], ["2026-01-01", "0.5"]],
    ),
    "periods": (
        pandas.Series([7], pandas.period_range("2026-01", periods=1, freq="M", name="month"), name="n"),
        [["month", "n"], ["2026-01", "7"]],
    ),
    "bins": (pandas.cut(SALES.amount, [0, 3]).value_counts(), [["amount", "count"], ["(0, 3]", "3"]]),
    "mixed labels": (
        pandas.DataFrame({1: [5], "b": [6]}, index=[("x", 1)]),
        [["", "1", "b"], ["('x', 1)", "5", "6"]],
    ),
    "polars": (
        polars.DataFrame({"day": [date(2026, 1, 2)], "who": ["é"]}),
        [["day", "who"], ["2026-01-02", "é"]],
    ),
    "polars series": (polars.Series("n", [1, None]), [["n"], ["1"], [""]]),
}


@pytest.mark.parametrize("values", ["json", "exact"])
def test_a_table_shows_under_its_own_labels(ax, values):
    asked(ax, [table for table, _ in TABLES.values()], values)
    [row] = inbox_rows(inbox := InboxPage(ax))
    previews = [inbox.preview(row["id"], file["digest"]) for file in row["files"]]
    found = [[each["table"]["columns"], *each["table"]["rows"]] for each in previews]
    assert dict(zip(TABLES, found, strict=True)) == {name: rows for name, (_, rows) in TABLES.items()}
    assert [each["table"].get("index") for each in previews[:4]] == [1, 2, 1, None]
    assert previews[0]["note"] == "2 of 2 rows. The columns are by year."


def test_a_missing_file_shows_as_missing_and_an_altered_one_is_not_given_out(ax, tmp_path):
    (tmp_path / "terms.txt").write_text("Pay 10")
    widget, inbox = asked(ax, File(tmp_path / "terms.txt")).widget(), InboxPage(ax)
    (stored := ax.home / output_of(widget)["files"][0]["path"]).unlink()
    output, [row] = output_of(widget), inbox_rows(inbox)
    assert json.loads(output["text"]) == {"it": "<missing file terms.txt>"}
    assert [file["missing"] for file in (*output["files"], *row["files"])] == [True, True]
    with served(ax) as server:
        [file] = ok((owner := server.client("owner")).get(f"/inbox/{row['id']}"))["files"]
        assert (file["name"], file["missing"]) == ("terms.txt", True)
        refused(owner.get(f"/inbox/{row['id']}/files/{file['digest']}"), 404, "terms.txt is missing")
    stored.write_text("Pay 99")
    with pytest.raises(NotFound, match="has been altered"):
        inbox.preview(row["id"], file["digest"])
    stored.write_text("Pay 10")
    assert not inbox.state().rows[0].contents.files[0]["missing"]
    assert inbox.preview(row["id"], file["digest"])["text"] == "Pay 10"


def test_no_view_route_panel_or_command_loads_a_stored_object(home, tmp_path):
    trap = Trap(loaded := tmp_path / "loaded")
    nbformat.write(nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell("model")]), tmp_path / "w.ipynb")
    # It executes and so trusts the home, as a user's own kernel does.
    with axiom_nb.open(home, values="exact") as ax, served(ax) as server:
        ax.action(name="make")(lambda: {"it": trap, "grid": numpy.zeros((500, 500)), "day": date(2026, 1, 2)})
        ax.define(graph(*chain(act("make"), task("ask", inputs={"it": "context.it", "day": "context.day"}))))
        run = ax.start("flow", subject="order/1", inputs={"model": trap})
        ax.schedule("daily", "0 6 1 1 *", workflow="flow", inputs={"model": trap})
        ax.schedule("watch", "0 6 1 1 *", notebook=tmp_path / "w.ipynb", inputs={"model": trap})
        ax.settle()
        loaded.unlink()  # Each pickle is tried before it is stored.

        widget = ax.dashboard()
        for tab in TABS:
            follow(widget, tab.kind)
            repr(widget)
        follow(widget, "subject", ref="order/1")
        follow(widget, "action", name="make")
        assert follow(widget, "firings", name="daily")["inputs"] == [("model", "<Trap()>")]
        follow(widget, "run", run_id=run.id)
        assert json.loads(output_of(widget)["text"]) == {
            "it": "<Trap()>",
            "grid": "<ndarray of shape (500, 500) float64>",
            "day": "2026-01-02",
        }
        for part in ("inputs", "context"):
            assert "<Trap()>" in after(widget, "show", part=part)["part"]["value"]["text"]
        assert shown(ax.inbox().widget())["rows"][0]["contents"]["values"]["entries"] == [
            ("it", "<Trap()>"),
            ("day", "2026-01-02"),
        ]
        for view in (WorkflowPage(ax, "flow"), NotebookSchedules(ax, tmp_path / "w.ipynb")):
            [row] = (screen := Screen(view)).rows()
            screen.do("save", draft=screen.draft(row["name"]) | {"cron": "0 7 1 1 *"}, replace=True)
            assert screen.rows()[0]["revision"] == 2

        owner, described = server.client("owner"), {"$axiom": "object", "description": "Trap()"}
        assert ok(owner.get(f"/runs/{run.id}"))["inputs"] == {"model": described}
        assert ok(owner.get(f"/runs/{run.id}/steps"))["items"][1]["output"]["it"] == described
        assert ok(owner.get("/inbox"))["items"][0]["values"] == {"it": described, "day": "2026-01-02"}
        assert ok(owner.get("/workflows/flow/triggers/schedules/daily"))["inputs"] == {"model": described}
        ok(owner.get("/runs"))
        ok(owner.get(f"{server.url}/inbox/state"))
        for words in (["show", run.id], ["inbox"]):
            command = [sys.executable, "-m", "axiom_nb.cli", *words, "--json", "--home", home]
            printed = subprocess.run(command, capture_output=True, text=True, check=True).stdout
            assert "Trap()" in printed and "$axiom-end" not in printed
        ok(owner.post(f"/inbox/{ax.inbox()[0].id}/approve"))
        assert run.wait(30).status == "completed"

        assert not loaded.exists()
        run.context["it"]
        assert loaded.exists()
