"""Regions."""

import threading

import pytest

from tests.acceptance.graph_runs import (
    answer,
    branches,
    emit,
    inbox,
    latest,
    left_open,
    restart,
    returning,
    rows,
    start,
    statuses,
    visited,
    visits,
)
from tests.graphs import (
    act,
    chain,
    end,
    graph,
    join,
    on_error,
    on_timeout,
    receive,
    region,
    split,
    task,
    wait,
)


def each(*inside, over="context.items", gather=None, **config):
    """The region `r`, with these nodes in a row."""
    collect = gather and {"contextKey": "results", "expression": gather}
    return region("r", *chain(*inside), forEach=over, collect=collect, **config)


def asking():
    return task("ask", title="'ask ' += context.item")


@pytest.fixture
def add(ax):
    return adding(ax)


def adding(ax):
    @ax.action(replace=True)
    def add(total: int, item: int):
        return {"total": total + item, "scratch": item}

    return act("add", inputs={"total": "context.total", "item": "context.item"})


def test_elements_that_park_add_to_an_outer_total_and_their_locals_vanish(ax, home, clock, add):
    run_id = start(ax, graph(*chain(each(asking(), add))), items=[1, 2, 3], total=0).id
    answer(ax, "ask 1")
    with restart(ax, home, clock) as ax:
        adding(ax)
        answer(ax, "ask 2")
        answer(ax, "ask 3")
        run = ax.run(run_id)
        assert (run.status, run.context["total"]) == ("completed", 6)
        assert not {"item", "scratch"} & run.context.keys()


@pytest.fixture
def hour(ax, clock):
    """A one-hour region that has parked again at minute 50."""
    inner = region("r", *chain(task("first"), task("second")), timeout="PT1H")
    run = start(ax, graph(*chain(inner, task("after")), end("late"), on_timeout("r", "late")))
    clock.advance("PT50M")
    answer(ax, "first")
    return run


def test_a_timeout_counts_from_entry(ax, home, clock, hour):
    run_id = hour.id
    with restart(ax, home, clock) as ax:
        run = ax.run(run_id)
        clock.advance("PT9M59S")
        assert inbox(ax) == ["second"]
        clock.advance("PT1S")
        assert (run.status, visited(run)[-1], left_open(ax)) == ("completed", "late", [])
        assert (statuses(run, "r"), statuses(run, "r/second")) == (["timed-out"], ["cancelled"])


def test_a_region_that_finishes_first_closes_its_timer(ax, clock, hour):
    answer(ax, "second")
    clock.advance("P1D")
    assert (inbox(ax), statuses(hour, "r"), visits(hour)["late"]) == (["after"], ["completed"], 0)


def test_ten_thousand_elements_run_eight_at_once_with_results_in_order(ax):
    first_eight = threading.Barrier(8)

    @ax.action
    def double(n: int):
        if n < 8:
            first_eight.wait(30)
        return 2 * n

    inner = each(act("double", inputs={"n": "context.item"}), gather="context.double", concurrency=8)
    ax.define(graph(*chain(inner)))
    run = ax.start("flow", subject="case", inputs={"items": list(range(10_000))}).wait(150)
    assert run.context["results"] == list(range(0, 20_000, 2))
    under_way = "sum(case name when 'r/start' then 1 when 'r/end' then -1 end) over (order by n)"
    assert rows(ax, f"select max(count) from (select {under_way} as count from steps)") == [(8,)]


def test_results_keep_element_order_whatever_order_they_finish_in(ax):
    run = start(
        ax, graph(*chain(each(asking(), gather="context.said", concurrency=2))), items=["a", "b", "c"]
    )
    assert (inbox(ax), latest(run, "r").input) == (["ask a", "ask b"], {"elements": 3})
    answer(ax, "ask b", said=None)
    answer(ax, "ask c", said="C")
    answer(ax, "ask a", said="A")
    assert run.context["results"] == ["A", None, "C"]
    assert latest(run, "r/ask").title == "ask [3 of 3]"


def test_an_empty_collection_continues_at_once(ax):
    run = start(ax, graph(*chain(each(asking(), gather="1"))), items=[])
    assert (visited(run), run.context["results"]) == (["start", "r", "end"], [])


def test_a_guard_skips_elements(ax):
    inner = each(gather="context.n * 10", when="context.n % 2 == 0", **{"as": "n"})
    run = start(ax, graph(*chain(inner)), items=[1, 2, 3, 4], n="outer")
    assert (run.context["results"], run.context["n"]) == ([20, 40], "outer")
    assert latest(run, "r").output == {"completed": 2, "skipped": 2}


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"maxItems": 2}, "3 elements, and maxItems allows 2"),
        ({"over": "context.itmes"}, "must give a list"),
        ({"when": "context.item > 0"}, "Element 3, at 'r': when"),
        ({"gather": "context.item + 1"}, "Element 3, at 'r/end': collect"),
    ],
)
def test_a_region_that_cannot_go_on_says_why(ax, settings, cause):
    run = start(ax, graph(*chain(each(**settings))), items=[1, 2, "three"])
    assert (run.status, statuses(run, "r")) == ("failed", ["failed"])
    assert cause in run.failure_reason


def test_a_failed_element_fails_the_region_which_may_take_an_error_edge(ax, clock):
    inner = each(asking(), concurrency=2, timeout="PT1H")
    edges = [on_error("r", "mend", "TaskRejected"), "mend end", on_timeout("r", "end")]
    run = start(ax, graph(*chain(inner), task("mend"), *edges), items=[1, 2, 3])
    ax.inbox()[1].reject("no")
    clock.advance("P1D")
    assert (inbox(ax), statuses(run, "r"), statuses(run, "r/ask")) == (
        ["mend"],
        ["failed"],
        ["cancelled", "failed"],
    )
    assert run.context["error"]["node"] == "r"
    assert run.context["error"]["message"].startswith("Element 2, at 'r/ask'")


def test_retry_keeps_the_elements_that_finished(ax):
    run = start(ax, graph(*chain(each(asking(), gather="context.said", concurrency=2))), items=[1, 2, 3, 4])
    answer(ax, "ask 1", said=1)
    ax.inbox()[0].reject("not yet")
    assert (run.status, left_open(ax)) == ("failed", [])
    run.retry()
    assert inbox(ax) == ["ask 2", "ask 3"]
    for item in (3, 2, 4):
        answer(ax, f"ask {item}", said=item)
    assert (run.context["results"], statuses(run, "r")) == ([1, 2, 3, 4], ["failed", "completed"])


def test_nested_regions_read_outward_and_write_to_the_frame_that_holds_the_name(ax, add):
    inner = region("cells", *chain(add), forEach="context.row")
    outer = each(act("zero"), inner, gather="context.total", concurrency=2, **{"as": "row"})
    run = start(returning(ax, zero={"total": 0}), graph(*chain(outer)), items=[[1, 2], [3, 4], []])
    assert (run.context["results"], "total" in run.context) == ([3, 7, 0], False)
    assert visits(run)["r/cells/add"] == 4


def test_branches_in_a_region_share_their_iterations_frame(ax):
    sides = [task(side, title=f"'{side} ' += context.item") for side in "ab"]
    collect = {"contextKey": "sums", "expression": "context.a + context.b"}
    parts = [split("s"), join("j", "s"), *sides, "start s a j end", "s b j"]
    run = start(ax, graph(*chain(region("r", *parts, forEach="[1, 2]", concurrency=2, collect=collect))))
    assert branches(ax) == {"r/s>a": "waiting", "r/s>b": "waiting"}
    for title, values in [("a 1", {"a": 1}), ("a 2", {"a": 10}), ("b 2", {"b": 20}), ("b 1", {"b": 2})]:
        answer(ax, title, **values)
    assert (run.context["sums"], "a" in run.context) == ([3, 30], False)


def test_a_match_sees_its_own_element_also_when_looking_back(ax):
    paid = receive("paid", match=["event.payload.id == context.item"])
    run = start(
        ax,
        graph(*chain(task("go"), each(paid, gather="context.event.payload.id", concurrency=2))),
        items=[1, 2],
    )
    emit(ax, "paid", {"id": 2})
    answer(ax, "go")
    assert statuses(run, "r/paid") == ["waiting", "completed"]
    emit(ax, "paid", {"id": 1})
    assert run.context["results"] == [1, 2]


@pytest.fixture
def reminded(ax):
    inner = region("r", *chain(task("work")), timeout="PT1H", interrupting=False)
    return start(ax, graph(*chain(inner), task("remind"), on_timeout("r", "remind"), "remind end"))


@pytest.mark.parametrize("order", [("work", "remind"), ("remind", "work")])
def test_a_timeout_that_does_not_interrupt_starts_a_side_path(ax, clock, reminded, order):
    clock.advance("PT5H")
    assert inbox(ax) == ["remind", "work"]
    answer(ax, order[0])
    assert reminded.status == "waiting"
    answer(ax, order[1])
    assert (reminded.status, statuses(reminded, "r")) == ("completed", ["completed"])


def test_no_side_path_starts_once_the_region_is_over(ax, reminded):
    answer(ax, "work")
    assert (reminded.status, statuses(reminded, "r:timeout")) == ("completed", ["cancelled"])


def test_a_branch_that_loses_takes_its_region_and_side_path_with_it(ax, clock):
    inner = region("r", *chain(wait("long", "P1D")), timeout="PT1H", interrupting=False)
    parts = [split("s"), join("j", "s", "any"), task("a"), task("remind"), task("next"), inner]
    start(ax, graph(*parts, "start s a j next end", "s r j", on_timeout("r", "remind"), "remind end"))
    clock.advance("PT1H")
    answer(ax, "a")
    assert left_open(ax) == ["next", "next"]


def test_the_loop_guard_counts_each_iteration_apart(ax):
    run = start(ax, graph(*chain(each(gather="context.item"))), items=list(range(6000)))
    assert (run.status, len(run.context["results"])) == ("completed", 6000)
