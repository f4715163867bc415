"""The default mode converts as it always has, and says so. Some rules hold in both modes."""

import datetime as dt
import math
import os
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pydantic
import pytest

import axiom_nb
from axiom_nb import File, current_step
from tests.graphs import act, chain, graph
from tests.values import assert_same

DAY = dt.date(2026, 1, 2)
SALES = pd.DataFrame({"shop": ["a", "a", "b"], "year": [2024, 2025, 2025], "sales": [1.0, 2.0, 3.0]})


def returned(ax, value, times=1):
    @ax.action
    def make():
        return value

    @ax.workflow
    def flow(ctx):
        for _ in range(times):
            make()

    return ax.start(flow, subject="s").wait(60)


def given(ax, action, *arguments):
    action = ax.action(action)

    @ax.workflow
    def flow(ctx):
        action(*arguments)

    return ax.start(flow, subject="s").wait(60)


@pytest.mark.parametrize(
    ("value", "back", "change"),
    [
        (np.array([1, 2]), [1, 2], "was an ndarray, and came back as a list"),
        ({2025: 1.5}, {"2025": 1.5}, "had the key 2025, which came back as the text '2025'"),
        ({"days": [DAY]}, {"days": ["2026-01-02"]}, "at ['days'][0] was a date, and came back as text"),
        ([1, math.inf], [1, None], "at [1] was inf, and came back as None"),
        (
            pydantic.create_model("Score", value=(int, 1))(),
            {"value": 1},
            "was a Score, and came back as a dict",
        ),
    ],
    ids=["array", "key", "date", "infinity", "model"],
)
def test_a_conversion_warns_once_for_each_action_and_names_the_other_mode(ax, value, back, change):
    run = returned(ax, value, times=3)
    assert [step.output for step in run.steps] == [back] * 3
    warning = f"In the action 'make', the output {change}. With values=\"exact\", values come back unchanged."
    assert [step.warnings for step in run.steps] == [[warning], [], []]
    assert ax.start("flow", subject="s").wait(60).warnings == [warning]


def test_tuples_numpy_numbers_and_plain_tables_give_no_warning(ax):
    assert returned(ax, {"pair": (1, None), "mean": np.float64(0.5), "table": SALES}).warnings == []


def test_an_input_warns_unless_its_annotation_turns_it_back(ax):
    def annotated(day: dt.date, numbers: np.ndarray):
        pass

    def bare(day):
        pass

    assert given(ax, annotated, DAY, np.arange(3)).warnings == []
    [warning] = given(ax, bare, DAY).warnings
    assert warning.startswith("In the action 'bare', the input 'day' was a date, and came back as text.")


def test_a_runs_converted_input_warns_when_the_workflow_reads_it(ax):
    @ax.workflow
    def flow(ctx):
        return {"kind": type(ctx.payload["day"]).__name__}

    run = ax.start(flow, subject="s", inputs={"day": DAY}).wait(60)
    assert (run.context["kind"], run.inputs) == ("str", {"day": "2026-01-02"})
    assert run.warnings[0].startswith("The run's input at ['day'] was a date, and came back as text.")


def test_what_is_refused_names_the_other_mode(ax):
    for value in (object(), 2**70, SALES.assign(mixed=[1, "a", None])):
        assert 'values="exact"' in returned(ax, value).steps[0].error["message"]


@pytest.mark.parametrize(
    "table",
    [
        pd.crosstab(SALES.shop, SALES.sales > 1),
        pd.crosstab(SALES.year, pd.cut(SALES.sales, 2), margins=True),
        SALES.pivot_table(index="shop", columns="year", values="sales").reset_index(),
        SALES.groupby("shop").agg({"sales": ["min", "max"]}),
        SALES.assign(band=pd.cut(SALES.sales, 2)),
        SALES.set_index(pd.date_range("2026-01-01", periods=3, unit="s")).sales,
        pd.DataFrame({"id": pd.Series([2**60 + 1, None], dtype=object)}),
    ],
    ids=["crosstab", "margins", "pivot", "levels", "cut", "series", "long id"],
)
def test_a_table_comes_back_equal_whatever_its_labels(ax, table):
    run = returned(ax, table)
    assert_same(run.steps[0].output, table)
    assert run.warnings == []


def test_cells_that_parquet_changes_are_warned_of(ax):
    [warning] = returned(ax, pd.DataFrame({"a": [{"x": 1}, {"y": "b"}]})).warnings
    assert "was a table, and came back different in the column 'a'" in warning


@pytest.mark.parametrize("mode", ["json", "exact"])
def test_infinity_and_nan_never_become_a_parameters_default(ax, mode):
    axiom_nb.open(ax.home, values=mode)

    def clip(limit: float = 10, floor: float = 0, cuts: list[float] = ()):
        return repr([limit, floor, *cuts])

    def count(most: int = 3):
        return most

    assert given(ax, clip, math.inf, math.nan, [-math.inf]).steps[0].output == "[inf, nan, -inf]"
    assert "finite number" in given(ax, count, math.inf).failure_reason
    ax.action(name="bound")(lambda: {"limit": math.inf})
    ax.define(graph(*chain(act("bound"), act("clip", inputs={"limit": "context.limit"})), id="g", name="g"))
    assert ax.start("g", subject="s").wait(60).context["clip"] == "[inf, 0]"


def test_a_none_that_was_an_infinity_is_refused_rather_than_taken_for_the_default(ax):
    bound = ax.action(name="bound")(lambda: math.inf)

    @ax.action
    def clip(limit: float = 10):
        return limit

    @ax.workflow
    def flow(ctx):
        clip(bound())

    assert "may stand for an infinity" in ax.start(flow, subject="s").wait(60).failure_reason


def test_a_none_that_only_may_have_been_a_nan_takes_the_default_and_warns(ax):
    stats = ax.action(name="stats")(lambda: {"mean": 1.0, "std": math.nan})

    @ax.action
    def top(n: int = 10):
        return n

    ax.workflow(name="flow")(lambda ctx: {"top": top(stats()["std"])})
    run = ax.start("flow", subject="s").wait(60)
    assert run.context["top"] == 10 and "'n' took its default for a None" in run.steps["top"].warnings[0]


def test_a_required_output_that_is_nan_is_missing(ax):
    ax.action(name="stats")(lambda: {"std": math.nan})
    ax.define(graph(*chain(act("stats", outputs=[{"name": "std", "type": "number", "required": True}]))))
    assert ax.start("flow", subject="s").wait(60).steps["stats"].error["type"] == "MissingOutput"


def test_a_time_series_whose_step_has_no_name_is_stored_with_a_warning(ax):
    months = pd.Series([1, 2], pd.date_range("2026-01-31", periods=2, freq=pd.DateOffset(months=1)))
    run = returned(ax, months)
    assert run.steps[0].output.equals(months) and "different in its index" in run.warnings[0]


def test_a_parameter_annotated_ndarray_gets_numbers(ax):
    def total(first: np.ndarray, second: np.ndarray | None, more: list[np.ndarray]):
        return [f"{each.dtype} {each.tolist()}" for each in (first, second, *more)]

    run = given(ax, total, np.array([1, np.nan, np.inf]), [1, None], [np.arange(2)])
    assert run.steps[0].output == ["float64 [1.0, nan, inf]", "float64 [1.0, nan]", "int64 [0, 1]"]


def alter(path):
    path.chmod(0o600)
    path.write_bytes(path.read_bytes()[:-9] + b"123456789")


@pytest.mark.parametrize(("damage", "fault"), [(Path.unlink, "is missing"), (alter, "has been altered")])
@pytest.mark.parametrize("reader", ["workflow", "action", "script"])
@pytest.mark.parametrize("kind", ["table", "array"])
def test_a_damaged_file_blocks_the_run_and_names_it_until_it_is_back(
    ax, tmp_path, damage, fault, reader, kind
):
    axiom_nb.open(ax.home, values="exact")
    ax.action(name="load")(lambda: {"rows": SALES if kind == "table" else np.arange(3)})
    ax.action(name="action")(lambda rows: {"count": len(rows)})
    ax.script_action("script", """echo '{"count": 3}'""")

    def flow(ctx):
        step = ctx.start.execute("load")
        ctx.sleep("PT1H")
        return {"count": len(step.result()["rows"])}

    if reader == "workflow":
        ax.workflow(flow)
    else:
        pause = {"id": "pause", "type": "wait", "name": "pause", "config": {"duration": "PT1H"}}
        ax.define(graph(*chain(act("load"), pause, act(reader, inputs={"rows": "context.rows"}))))
    run = ax.start("flow", subject="s")
    ax.settle(60)
    [path] = (ax.home / "files").iterdir()
    shutil.copy(path, tmp_path / "kept")
    damage(path)
    ax._services.connection.clock.advance("PT1H")
    assert run.status == "blocked" and str(path) in run.blocked_reason and fault in run.blocked_reason
    os.replace(tmp_path / "kept", path)
    assert run.retry().wait(60).context["count"] == 3


def test_a_dict_that_somebody_sends_is_never_taken_for_a_lost_file(ax):
    sent = {"$axiom": "pandas", "digest": "0" * 64, "rows": 3}

    @ax.workflow(on="sent")
    def flow(ctx):
        return {"same": ctx.event.payload == {"value": sent}}

    ax.emit("sent", {"value": sent}, ref="s")
    assert ax.runs()[0].wait(60).context["same"] is True


def test_parallel_attempts_each_get_an_empty_folder_of_their_own(ax):
    @ax.action(retry=2)
    def train(n: int):
        folder = current_step().folder
        assert list(folder.iterdir()) == []
        (path := folder / "model.txt").write_text(str(n))
        if current_step().attempt == 1:
            raise OSError("Once more.")
        return File(path)

    @ax.workflow
    def sweep(ctx):
        steps = [ctx.start.execute(train, {"n": n}) for n in range(20)]
        return {"models": [step.result().read_text() for step in steps]}

    assert ax.start(sweep, subject="s").wait(60).context["models"] == [str(n) for n in range(20)]
    assert list((ax.home / "attempts").iterdir()) == []


def test_a_bare_path_into_that_folder_warns(ax):
    def train():
        return str(current_step().folder / "model.txt")

    assert "Return axiom_nb.File(path)" in given(ax, train).warnings[0]


def test_a_steps_input_has_positional_arguments_under_their_names(ax):
    def add(a, /, b, *more, scale=1):
        return (a + b + sum(more)) * scale

    steps = given(ax, add, 1, 2, 3, 4).steps
    assert (steps["add"].input, steps["add"].output) == ({"a": 1, "b": 2, "*arguments": [3, 4]}, 10)
    assert ax.sql("SELECT input->>'b' FROM steps").fetchall() == [("2",)]
    assert "add" in steps and steps[0] is steps["add"]
    with pytest.raises(axiom_nb.NotFound, match="Did you mean 'add'"):
        steps["ad"]
