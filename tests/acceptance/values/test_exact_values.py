"""With values="exact", a value comes back equal and of the same type, wherever it goes."""

import copy
import dataclasses
import datetime as dt
import math
import shutil
import sys
import threading
import types
from collections import Counter, OrderedDict
from decimal import Decimal

import altair
import numpy as np
import pandas as pd
import polars as pl
import pydantic
import pytest
from matplotlib.figure import Figure
from PIL import Image
from scipy import sparse
from sklearn.linear_model import Ridge

import axiom_nb
from axiom_nb import File
from axiom_nb.values.equality import same as same_value
from tests.graphs import act, chain, default, edge, end, graph, region
from tests.kernels import Kernel
from tests.values import Order, assert_same

DAY = dt.date(2026, 1, 2)
PNG = b"\x89PNG"


@pytest.fixture
def ax(ax):
    return axiom_nb.open(ax.home, values="exact")


def passed_on(ax, value):
    """The run in which one action returns the value, and the workflow gives it to another."""

    @ax.action
    def make():
        return value

    @ax.action
    def take(given):
        return {"given": given}

    @ax.workflow
    def flow(ctx):
        return take(make())

    return ax.start(flow, subject="s").wait(60)


class Tripwire:
    """Loading it leaves a file."""

    def __init__(self, path):
        self.path = path

    def __setstate__(self, state):
        self.__dict__.update(state)
        self.path.touch()


def test_an_array_is_still_an_array_and_a_key_still_a_number(ax):
    @ax.action
    def totals():
        return np.array([1, 2, 3]), {2025: 1.5, "day": DAY}

    @ax.workflow
    def flow(ctx):
        array, by_year = totals()
        return {"doubled": array * 2, "found": by_year.get(2025, 0), "next": by_year["day"] + dt.timedelta(1)}

    run = ax.start(flow, subject="s").wait(60)
    assert_same(run.context["doubled"], np.array([2, 4, 6]))
    assert (run.context["found"], run.context["next"], run.warnings) == (1.5, dt.date(2026, 1, 3), [])


def test_a_fitted_model_predicts_in_the_next_action(ax):
    model = Ridge(alpha=1e-9).fit([[0], [1]], [1, 3])
    assert passed_on(ax, model).context["given"].predict([[2]]) == pytest.approx([5])


def test_everyday_pandas_results_are_kept(ax):
    frame = pd.DataFrame({"sales": [1.0, 2.0, 3.0], "at": pd.date_range("2026-01-01", periods=3)})
    tables = [
        frame.describe(),
        frame.assign(band=pd.cut(frame.sales, 2)),
        pd.DataFrame({"a": [{"x": 1}, [2]]}),
    ]
    assert_same(passed_on(ax, tables).context["given"], tables)


def test_open_formats_are_used_where_they_are_exact(ax):
    passed_on(ax, [np.eye(2), pd.DataFrame({2024: [1]}), pl.DataFrame({"a": [1]}), (DAY, math.inf)])
    endings = sorted(path.name.partition("-")[2] for path in (ax.home / "files").iterdir())
    assert endings == ["array.npy", "pandas.parquet", "polars.parquet"]
    assert_same(np.load(next(ax.home.glob("files/*.npy"))), np.eye(2))


def test_arrays_and_objects_do_not_count_against_value_bytes(ax):
    large = [np.arange(5_000_000), Counter({str(n): "x" * 1000 + str(n) for n in range(5000)})]
    array, counter = passed_on(ax, large).context["given"]
    assert np.array_equal(array, large[0]) and counter == large[1]
    array[0] = 7  # It is mapped, and the stored file must not change with it.
    assert ax.runs()[0].context["given"][0][0] == 0


def test_many_objects_in_one_list_share_a_file(ax):
    orders = [Order(number=n, due=DAY) for n in range(500)]
    assert passed_on(ax, orders).context["given"] == orders
    assert len(list((ax.home / "files").iterdir())) <= 2


def test_a_list_that_contains_itself_and_a_very_deep_one_are_kept(ax):
    cycle, deep = [DAY], DAY
    cycle.append(cycle)
    for _ in range(150):
        deep = (deep,)
    got = passed_on(ax, {"cycle": cycle, "deep": deep}).steps["make"].output
    assert got["cycle"][1] is got["cycle"] and got["deep"] == deep


def test_a_file_inside_an_object_is_copied_and_outlives_pruning(ax, tmp_path):
    (path := tmp_path / "weights.bin").write_text("first")
    run = passed_on(ax, types.SimpleNamespace(weights=File(path)))
    path.write_text("second")
    backup = ax.backup(tmp_path / "backup")
    ax.close()
    shutil.rmtree(ax.home)
    with axiom_nb.open(backup) as copy:
        assert copy.run(run.id).context["given"].weights.read_text() == "first"


@pytest.mark.parametrize("value", [threading.Lock(), (n for n in [1]), ValueError.with_traceback], ids=type)
def test_what_cannot_be_pickled_fails_the_step_with_its_place(ax, value):
    if callable(value):

        class Unreadable(Exception):
            def __init__(self, first, second):
                super().__init__(first)

        value = Unreadable(1, 2)
    error = passed_on(ax, {"part": [value]}).steps["make"].error
    assert error["type"] == "UnstorableValue"
    assert error["message"].startswith("The output at ['part'][0] is a") and "pickling" in error["message"]


def test_an_exact_action_takes_exact_inputs_from_a_json_workflow(ax):
    @ax.action
    def kind(given: float):
        return type(given).__name__

    @ax.action
    def make():
        return np.float32(1)

    @ax.workflow(values="json")
    def flow(ctx):
        return {"kind": kind(make())}

    assert ax.start(flow, subject="s").wait(60).context["kind"] == "float32"


def test_the_mode_is_stored_with_the_revision_and_a_wrong_one_is_refused(ax):
    def act():
        pass

    ax.action(act)
    ax.action(values="json")(act)
    modes = ax.sql("SELECT content->>'values' FROM revisions WHERE name = 'act' ORDER BY revision")
    assert modes.fetchall() == [("exact",), (None,)]
    with pytest.raises(axiom_nb.InvalidInput, match="values must be one of 'json', 'exact'"):
        ax.action(values="pickle")


def test_inputs_merges_payloads_and_tasks_keep_their_types(ax):
    @dataclasses.dataclass
    class Result:
        due: dt.date

    @ax.action
    def result():
        return Result(DAY)

    @ax.workflow
    def flow(ctx, span):
        ctx.execute(result, merge=True)
        ctx.modify_payload(lambda payload: payload | {"later": payload["due"] + span})
        ctx.ask("Go?", values={"at": ctx.payload["later"], "weights": ctx.payload["weights"]})

    run = ax.start(flow, subject="s", inputs={"span": dt.timedelta(2), "weights": np.ones(2)})
    ax.settle(60)
    assert_same(ax.inbox()[0].values, {"at": dt.date(2026, 1, 4), "weights": np.ones(2)})
    assert_same(dict(run.inputs), {"span": dt.timedelta(2), "weights": np.ones(2)})


def test_sql_gets_the_json_form_or_a_description(ax):
    value = {"day": DAY, "pair": (1, np.int8(2)), "keys": {2025: math.nan}, "order": Order(number=1, due=DAY)}
    passed_on(ax, value | {"small": np.eye(1), "large": np.zeros((1000, 1000)), "model": Ridge(alpha=2)})
    [(output, context)] = ax.sql("SELECT output, context->'given' FROM steps, runs WHERE name = 'make'")
    assert (
        output
        == context
        == (
            '{"day":"2026-01-02","pair":[1,2],"keys":{"2025":null},"order":{"number":1,"due":"2026-01-02"},'
            '"small":[[1.0]],'
            '"large":{"$axiom":"object","description":"ndarray of shape (1000, 1000) float64"},'
            '"model":{"$axiom":"object","description":"Ridge(alpha=2)"}}'
        )
    )


def test_a_graph_reads_the_json_form_and_passes_the_value_itself(ax):
    @ax.action
    def train():
        return {"model": Ridge(alpha=2), "score": np.float32(0.75), "days": (DAY, DAY + dt.timedelta(1))}

    @ax.action
    def use(model, day):
        return {"used": (model.alpha, day.isoweekday())}

    each = region(
        "each",
        *chain(act("use", inputs={"model": "context.model", "day": "context.item"})),
        forEach="context.days",
        collect={"contextKey": "all", "expression": "context.used"},
    )
    good = "context.score > 0.5 && context.days[0] == '2026-01-02' && context.model != null"
    parts = [
        act("train"),
        each,
        end("bad"),
        "start train",
        edge("train", "each", good),
        default("train", "bad"),
    ]
    ax.define(graph(*parts, edge("each", "end", "context.all.contains([2, 6])")))
    assert ax.start("flow", subject="s").wait(60).context["all"] == [(2, 5), (2, 6)]


@dataclasses.dataclass
class Fit:
    weights: object


def through_a_graph(ax, result, *nodes):
    ax.action(name="make")(lambda: result)
    ax.action(name="use")(lambda given: {"got": given})
    ax.define(graph(*chain(act("make"), *nodes)))
    run = ax.start("flow", subject="s").wait(60)
    assert run.failure_reason is None
    return run.context


def test_an_expression_that_only_picks_or_gathers_passes_values_themselves(ax):
    row = np.array([1, 2])
    made = {"fit": Fit(row), "grid": np.stack([row, row]), "by": {2025: row}, "w": row, "loss": math.inf}
    picked = "[context.fit.weights, context.grid[1], context.by[2025], context.loss > 100 ? context.w : null]"
    context = through_a_graph(
        ax, made, act("use", inputs={"given": f"{{'all': {picked}, 'loss': context.loss}}"})
    )
    assert_same(context["got"], {"all": [row] * 4, "loss": math.inf})


@pytest.mark.parametrize(
    "elements",
    [[np.arange(n) for n in range(40)], [Order(number=n, due=DAY) for n in range(40)], np.eye(2)],
    ids=["arrays", "objects", "rows"],
)
def test_each_element_of_a_region_keeps_its_type_however_many_there_are(ax, elements):
    use = chain(act("use", inputs={"given": "context.item"}))
    each = region(
        "each", *use, forEach="context.all", collect={"contextKey": "back", "expression": "context.got"}
    )
    assert_same(through_a_graph(ax, {"all": elements}, each)["back"], list(elements))


class Scored(pydantic.BaseModel):
    when: dt.date = pydantic.Field(serialization_alias="day")

    @pydantic.computed_field
    def n(self) -> int:
        return 7


@pytest.mark.parametrize(
    "result", [Scored(when=DAY), OrderedDict({"day": DAY, "n": 7, **dict.fromkeys(range(20_000))})], ids=type
)
def test_every_field_of_a_result_merges_into_a_graphs_context_with_its_type(ax, result):
    assert through_a_graph(ax, result, act("use", inputs={"given": "[context.day, context.n]"}))["got"] == [
        DAY,
        7,
    ]


def test_an_annotation_converts_what_does_not_fit_it_and_leaves_the_rest(ax):
    @ax.action
    def take(price: float, pair: list, counts: dict[str, int], small: list[float]):
        return [price, pair, counts, small]

    ax.workflow(name="flow")(
        lambda ctx: take(Decimal("19.5"), (1, 2), Counter("a"), [np.float32(1)]) and None
    )
    got = ax.start("flow", subject="s").wait(60).steps["take"].output
    assert_same(got, [19.5, [1, 2], Counter("a"), [np.float32(1)]])


def test_what_json_would_store_is_never_too_large_for_its_wrappers(ax):
    pairs = [(n, np.float64(n)) for n in range(25_000)]
    assert passed_on(ax, pairs).context["given"] == pairs


def test_the_parts_of_a_figure_that_is_passed_on_follow_one_another(ax):
    """With Matplotlib's own pickles this copy never follows, and now and then the figure's parts do not."""
    figure = passed_on(ax, a_figure()).context["given"]
    twin = copy.copy(box := figure.axes[0].bbox)
    before = twin.bounds
    figure.set_size_inches(9, 9)
    assert twin.bounds == box.bounds != before


def test_only_figures_are_compared_by_how_they_draw():
    left, right = Figure().subplots(1, 2)
    assert same_value(a_figure(), a_figure()) and not same_value(left, right)
    assert not same_value(*(Image.new("F", (2, 2), shade) for shade in (0.1, 0.4)))
    assert same_value(*(altair.Chart({"values": []}).encode(x="a:Q") for _ in range(2)))


def test_a_figure_that_is_passed_on_is_the_same_on_replay(ax):
    draw, show = ax.action(name="draw")(a_figure), ax.action(name="show")(lambda figure: None)
    ax.workflow(name="flow")(lambda ctx: [show(draw()), show(a_figure()), ctx.wait_for_event("go")])
    run = ax.start("flow", subject="s")
    ax.settle(60)
    run.upgrade()
    ax.emit("go", ref="s")
    assert [text for text in run.wait(60).warnings if "other inputs" in text] == []


def test_an_expression_cannot_compute_with_an_object(ax):
    ax.action(name="train")(lambda: {"model": Ridge()})
    ax.action(name="use")(lambda size: size)
    ax.define(graph(*chain(act("train"), act("use", inputs={"size": "context.model.size()"}))))
    assert "the stored object Ridge()" in ax.start("flow", subject="s").wait(60).failure_reason


def test_a_script_gets_an_array_as_a_list_however_long(ax):
    ax.script_action("count", 'echo "{\\"commas\\": $(tr -cd , <<< {{inputs.numbers}} | wc -c)}"')

    @ax.workflow
    def flow(ctx):
        return ctx.execute("count", {"numbers": np.arange(50_000)})

    assert ax.start(flow, subject="s").wait(60).context["commas"] == 49_999


def test_nothing_is_unpickled_until_user_code_asks_for_that_value(ax, tmp_path):
    wire = tmp_path / "loaded"

    @ax.action
    def make():
        return {"object": Tripwire(wire), "score": 0.9}

    @ax.workflow
    def flow(ctx):
        ctx.start.execute(make, merge=True)
        ctx.wait_for_event("go")
        return {"seen": ctx.payload["score"]}

    run = ax.start(flow, subject="s")
    ax.settle(60)
    wire.unlink()  # The worker has checked that it loads.
    ax.emit("go", ref="s")
    assert run.wait(60).context["seen"] == 0.9
    assert "Tripwire" in repr(run.context)
    ax.sql("FROM runs, steps").df()
    ax.close()
    with axiom_nb.open(ax.home, execute=False) as browsing:
        context = browsing.run(run.id).context
        assert context["score"] == browsing.run(run.id).steps["make"].output["score"] == 0.9
        with pytest.raises(axiom_nb.Conflict, match=r"a Tripwire.*open\(trust=True\)"):
            context["object"]
    assert not wire.exists()
    with axiom_nb.open(ax.home, execute=False, trust=True) as trusting:
        assert dict(trusting.run(run.id).context)["object"].path == wire
    assert wire.exists()


def test_a_pickle_that_no_longer_loads_blocks_the_run_and_names_its_libraries(ax, monkeypatch):
    library = types.ModuleType("forecasting")
    exec("__version__ = '1.4'\nclass Model: pass", vars(library))
    monkeypatch.setitem(sys.modules, "forecasting", library)

    @ax.action
    def train():
        return sys.modules["forecasting"].Model()

    @ax.workflow
    def flow(ctx):
        step = ctx.start.execute(train)
        ctx.wait_for_event("go")
        return {"kind": type(step.result()).__name__}

    run = ax.start(flow, subject="s")
    ax.settle(60)
    model, library.__version__ = vars(library).pop("Model"), "2.0"
    ax.emit("go", ref="s")
    ax.settle(60)
    assert run.status == "blocked"
    assert "stored with forecasting 1.4, and this process has forecasting 2.0" in run.blocked_reason
    library.Model = model
    assert run.retry().wait(60).context["kind"] == "Model"


@pytest.mark.parametrize("hide", [lambda s: Counter([s]), lambda s: np.array([s]), lambda s: pd.Series([s])])
def test_a_secret_inside_an_object_fails_the_attempt(ax, hide):
    ax.secrets.set("TOKEN", "hunter2-hunter2")
    run = passed_on(ax, hide("hunter2-hunter2"))
    assert run.status == "failed" and "holds a secret" in run.failure_reason
    assert not list(ax.home.glob("files/*"))


def a_figure():
    (figure := Figure()).subplots().plot([1, 2])
    return figure


PICTURES = [
    a_figure,
    lambda: altair.Chart(pd.DataFrame({"x": [1]})).mark_bar(),
    lambda: Image.new("CMYK", (2, 2)),
]


@pytest.mark.parametrize("mode", ["exact", "json"])
@pytest.mark.parametrize("make", PICTURES, ids=["matplotlib", "altair", "pil"])
def test_a_picture_can_be_an_output_and_a_tasks_value(ax, mode, make):
    draw = ax.action(name="draw", values=mode)(lambda: make())

    @ax.workflow(values=mode)
    def flow(ctx):
        ctx.ask("Good?", values={"passed": draw(), "drawn": make()})

    ax.start(flow, subject="s")
    ax.settle(60)
    digests = (
        "SELECT shown->>'$.passed.digest', shown->>'$.drawn.digest', output->>'digest' FROM tasks, steps"
    )
    for digest in ax.sql(f"{digests} WHERE name = 'draw'").fetchone():
        assert (ax.home / "files" / f"{digest}.png").read_bytes().startswith(PNG)
    assert type(ax.inbox()[0].values["passed"]) is (type(make()) if mode == "exact" else File)


def test_a_backtest_replays_and_stubs_exact_values(ax):
    @ax.action
    def weights():
        return np.array([1, 2])

    @ax.workflow(on="tick")
    def flow(ctx):
        return {"doubled": weights() * 2}

    ax.emit("tick", ref="s")
    ax.settle(60)
    for stubs, wanted in [({}, "[2,4]"), ({"weights": np.array([5])}, "[10]")]:
        assert ax.backtest(flow, stubs=stubs).sql("SELECT context->'doubled' FROM runs").fetchall() == [
            (wanted,)
        ]


def test_an_instance_of_a_class_from_a_cell_keeps_its_class_across_a_restart(tmp_path):
    kernel = Kernel(tmp_path)
    try:
        kernel.run(
            "import axiom_nb, dataclasses, enum\nax = axiom_nb.open(values='exact')",
            "class Size(enum.Enum):\n    BIG = 1\n@dataclasses.dataclass\nclass Box:\n    size: Size\n"
            "    def price(self): return RATE * self.size.value\nRATE = 5",
            "@ax.action\ndef make(): return Box(Size.BIG)",
            "@ax.action\ndef check(box: Box):\n"
            "    return [box == Box(Size.BIG), box.size is Size.BIG, box.price()]",
            "@ax.workflow\ndef flow(ctx):\n    box = make()\n    before = check(box)\n"
            "    ctx.wait_for_event('go')\n"
            "    return {'checks': before + check(box) + check(make()), 'box': box}",
            "ax.start(flow, subject='s'); ax.settle()",
        )
        kernel.restart()
        shown = kernel.run(
            "import axiom_nb\nax = axiom_nb.open()\nax.emit('go', ref='s')\nrun = ax.runs()[0].wait(60)",
            "print(run.failure_reason, run.warnings, run.context['checks'], run.context['box'].price())",
        )
    finally:
        kernel.close()
    assert shown == f"None [] {[True, True, 5] * 3} 5\n"


def test_a_sparse_matrix_is_still_sparse(ax):
    given = passed_on(ax, sparse.csr_array(np.eye(3))).context["given"]
    assert type(given) is sparse.csr_array and (given.toarray() == np.eye(3)).all()
