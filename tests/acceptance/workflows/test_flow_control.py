"""Debounce, batches, limits on runs and keys, priorities, timeouts, and which errors are tried again."""

import json
import threading

import pytest

import axiom_nb
from axiom_nb import InvalidInput, InvalidWorkflow, Retry
from tests.graphs import act, chain, graph, receive


@pytest.fixture(scope="module")
def memory():
    with axiom_nb.open(":memory:") as ax:
        yield ax


def numbers(ctx):
    return {"seen": [event.payload["n"] for event in ctx.events], "last": ctx.event.payload["n"]}


def emit(ax, *ns, ref="s"):
    for n in ns:
        ax.emit("tick", {"n": n}, ref=ref)


def seen(ax, subject=None):
    ax.settle()
    return [[e["payload"]["n"] for e in run.context["events"]] for run in ax.runs(subject=subject)][::-1]


def order_of(ax, action):
    query = "SELECT subject FROM attempts a JOIN runs r ON r.id = run_id WHERE step = ? ORDER BY a.n"
    return "".join(ref for (ref,) in ax.sql(query, [action]))


# Debounce and batches.


def test_a_debounce_waits_for_a_pause_in_each_subject(ax, clock):
    ax.workflow(numbers, on="tick", debounce="PT30S")
    emit(ax, 1)
    emit(ax, 9, ref="other")
    clock.advance(29)
    emit(ax, 2)
    clock.advance(29)
    assert seen(ax) == [[9]]
    assert list(ax.sql("SELECT subject FROM queued_events")) == [("s",), ("s",)]
    clock.advance(1)
    assert seen(ax, "s") == [[1, 2]]
    run = ax.runs(subject="s")[0]
    assert (run.context["seen"], run.context["last"]) == ([1, 2], 2)
    assert list(ax.sql("SELECT count(*) FROM ledger WHERE outcome = 'started' AND run_id = ?", [run.id])) == [
        (2,)
    ]


def test_events_that_never_pause_start_after_ten_times_the_debounce(ax, clock):
    ax.workflow(numbers, on="tick", debounce=30)
    for n in range(16):
        emit(ax, n)
        clock.advance(20)
    assert seen(ax) == [list(range(15))]


def test_each_event_is_in_one_batch_across_an_active_run_and_a_restart(ax, home, clock):
    ax.define(graph(*chain(receive("go", scope="any", lookback="none"))))
    ax.subscribe("all", on="tick", start="flow", batch={"size": 3, "within": "PT1M"}, subject="orders")
    for n in range(8):
        emit(ax, n, ref=f"order/{n}" if n else None)
    assert seen(ax) == [[0, 1, 2]]
    ax.close()
    with axiom_nb.open(home, clock=clock) as ax:
        ax.emit("go")
        ax.emit("go")
        assert seen(ax) == [[0, 1, 2], [3, 4, 5]]
        clock.advance("PT1M")
        assert seen(ax, "orders") == [[0, 1, 2], [3, 4, 5], [6, 7]]


def test_a_replay_and_a_fork_have_the_same_events(ax, home, clock):
    def later(ctx):
        ctx.sleep(5)
        return {"seen": [event.payload["n"] for event in ctx.events]}

    ax.workflow(later, on="tick", batch={"size": 2})
    emit(ax, 1, 2)
    ax.settle()
    ax.close()
    with axiom_nb.open(home, clock=clock) as ax:
        ax.workflow(later, on="tick", batch={"size": 2})
        clock.advance(5)
        fork = ax.runs()[0].wait(30).fork("sleep")
        ax.settle()
        clock.advance(5)
        assert [run.context["seen"] for run in (fork.wait(30), ax.runs()[1])] == [[1, 2], [1, 2]]


def test_held_events_outlast_a_pause_and_the_end_of_batching(ax, clock):
    ax.workflow(numbers, on="tick", batch={"size": 9, "within": 60})
    emit(ax, 1, 2)
    ax.pause("numbers", kind="workflow")
    clock.advance(60)
    assert seen(ax) == []
    ax.resume("numbers", kind="workflow")
    emit(ax, 3, 4)
    ax.workflow(numbers, on="tick")
    assert seen(ax) == [[1, 2], [3], [4]]


def test_a_batch_that_is_too_large_for_an_action_is_split(ax, clock):
    ax.workflow(numbers, on="tick", debounce=1)
    for n in range(3):
        ax.emit("tick", {"n": n, "text": "x" * 1_200_000}, ref="s")
    clock.advance(1)
    assert seen(ax) == [[0, 1], [2]]


def test_a_backtest_gathers_events_up_to_the_last(ax):
    ax.workflow(numbers, on="tick", debounce="PT30S")
    times = ["00:00:00", "00:00:10", "00:05:00"]
    events = [
        {"type": "tick", "ref": "s", "payload": {"n": n}, "time": f"2026-01-01T{at}Z"}
        for n, at in enumerate(times)
    ]
    with ax.backtest("numbers", events) as backtest:
        assert [run.context["seen"] for run in backtest.runs()] == [[2], [0, 1]]


def test_without_gathering_the_events_are_the_one_event_or_none(ax):
    ax.workflow(lambda ctx: {"count": len(ctx.events)}, name="w", on="tick")
    emit(ax, 1)
    ax.start("w", subject="by hand", inputs={"events": [1, 2]})
    ax.settle()
    assert [run.context["count"] for run in ax.runs()] == [0, 1]


# Limits and priorities.


@pytest.fixture
def held(ax):
    """The action `hold` runs until this is set."""
    release = threading.Event()
    with pytest.warns(axiom_nb.AxiomWarning):
        ax.action(lambda: release.wait(30) and None, name="hold")
    ax.action(lambda: None, name="after")
    yield release
    release.set()


def define(ax, style, *actions, **options):
    if style == "graph":
        return ax.define(graph(*chain(*map(act, actions)), **options))
    return ax.workflow(lambda ctx: [ctx.execute(action) for action in actions], name="flow", **options)


@pytest.mark.parametrize("style", ["graph", "function"])
def test_runs_past_the_concurrency_wait_by_priority_and_say_why(ax, held, style):
    define(ax, style, "hold", "after", concurrency=1)
    runs = [
        ax.start("flow", subject=ref, priority=n) for ref, n in zip("abcde", [0, -1, 0, 5, 0], strict=True)
    ]
    assert runs[1].waiting_for == ["a free place under concurrency=1 of the workflow 'flow'"]
    runs[2].cancel()
    held.set()
    ax.settle()
    query = "SELECT string_agg(subject, '' ORDER BY a.n) FROM attempts a JOIN runs r ON r.id = run_id"
    assert list(ax.sql(query)) == [("aaddeebb",)]


def test_a_run_that_waits_gives_up_its_place_so_recursion_ends(ax):
    @ax.workflow(concurrency=1)
    def down(ctx, n):
        return {"depth": ctx.call("down", {"n": n - 1})["depth"] + 1 if n else 0}

    assert ax.start(down, subject="s", inputs={"n": 3}).wait(30).context["depth"] == 3


def test_a_higher_limit_admits_the_runs_that_wait(ax):
    ax.define(graph(*chain(act("absent")), concurrency=1))
    first, second = (ax.start("flow", subject=ref) for ref in "ab")
    assert f"the blocked run {first.id}" in second.waiting_for[0]
    ax.define(graph(*chain(act("absent"))))
    assert second.status == "blocked"


@pytest.mark.parametrize("limit", [{"concurrency": 1}, {"concurrency": 1, "concurrency_key": "x"}])
def test_a_higher_priority_goes_first_in_the_queue_of_an_action(ax, limit):
    ax.action(lambda x=1: None, name="work", **limit)
    ax.pause("work")
    define(ax, "graph", "work", priority=2)
    for ref, priority in zip("abcd", [0, None, 7, 0], strict=True):
        ax.start("flow", subject=ref, priority=priority)
    ax.resume("work")
    ax.settle()
    assert order_of(ax, "work") == "cbad"


def test_a_higher_priority_goes_first_in_the_queue_of_a_worker():
    from axiom_nb.executors.thread import ThreadPool

    done, busy, release, ended = [], threading.Event(), threading.Event(), threading.Event()

    def work(item):
        busy.set()
        release.wait(30)
        done.append(item)
        return ended.set() if len(done) == 4 else None

    pool = ThreadPool("test", work)
    pool.put("a")
    assert busy.wait(30)
    for item, priority in [("b", -1), ("c", 0), ("d", 1)]:
        pool.put(item, priority)
    release.set()
    assert ended.wait(30)
    assert done == list("adcb")


def test_concurrency_counts_for_each_key(ax):
    release, began = threading.Event(), threading.Semaphore(0)
    with pytest.warns(axiom_nb.AxiomWarning):

        @ax.action(concurrency=1, concurrency_key="customer")
        def bill(customer="x"):
            began.release()
            release.wait(30)

    ax.define(graph(*chain(act("bill", inputs={"Customer": "context.who"}))))
    runs = [
        ax.start("flow", subject=ref, inputs={"who": who}) for ref, who in zip("abcd", "xxyx", strict=True)
    ]
    assert began.acquire(timeout=30) and began.acquire(timeout=30)
    assert order_of(ax, "bill") == "ac"
    assert runs[1].waiting_for == ["a free place under concurrency=1 of 'bill', for this value of 'customer'"]
    runs[1].cancel()
    release.set()
    ax.settle()
    assert order_of(ax, "bill") == "acd"


def test_a_rate_counts_for_each_key_across_a_restart(ax, home, clock):
    def start(ax, refs, customers):
        ax.action(lambda customer: None, name="bill", rate=(1, 60), concurrency_key="customer")
        for ref, who in zip(refs, customers, strict=True):
            ax.start("flow", subject=ref, inputs={"who": who})
        ax.settle()

    ax.define(graph(*chain(act("bill", inputs={"customer": "context.who"}))))
    start(ax, "abc", "xxy")
    ax.close()
    with axiom_nb.open(home, clock=clock) as ax:
        start(ax, "de", "yz")
        assert order_of(ax, "bill") == "ace"
        clock.advance(60)
        ax.settle()
        assert order_of(ax, "bill") == "acebd"


def test_taking_away_a_keyed_limit_frees_the_work_that_waits(ax):
    ax.action(lambda customer=1: None, name="bill", rate=(1, 60), concurrency_key="customer")
    define(ax, "graph", "bill")
    for ref in "abc":
        ax.start("flow", subject=ref)
    ax.settle()
    assert "for this value of 'customer'" in ax.runs()[0].waiting_for[0]
    ax.action(lambda customer=1: None, name="bill", replace=True)
    ax.settle()
    assert order_of(ax, "bill") == "abc"


# Timeouts and retries.


def test_a_run_times_out_after_a_restart_and_a_retry_has_its_whole_time(ax, home, clock):
    ax.define(graph(*chain(receive("go")), timeout="PT1H"))
    id, done = (ax.start("flow", subject=ref).id for ref in "ab")
    ax.emit("go", ref="b")
    ax.close()
    with axiom_nb.open(home, clock=clock) as ax:
        clock.advance("PT1H")
        run = ax.run(id).wait(30)
        assert (run.failure_reason, ax.run(done).status) == (
            "The run timed out after 3600 s, at 'go'.",
            "completed",
        )
        run.retry()
        clock.advance("PT59M")
        ax.emit("go", ref="a")
        assert run.wait(30).status == "completed"


@pytest.mark.parametrize(
    ("options", "attempts"),
    [
        ({"on": OSError}, 3),
        ({"on": (KeyError, "Refused")}, 3),
        ({"on": ValueError}, 1),
        ({"on": OSError, "never": ConnectionError}, 1),
        ({"on": "requests.ConnectionError"}, 1),
        ({"never": [json.JSONDecodeError]}, 3),
    ],
)
def test_only_some_errors_are_tried_again_with_their_subclasses(ax, options, attempts):
    @ax.action(retry=Retry(3, **options))
    def fetch():
        class Refused(ConnectionError):
            pass

        raise Refused

    define(ax, "graph", "fetch")
    assert ax.start("flow", subject="s").wait(30).steps["fetch"].attempt == attempts


def test_a_node_names_the_errors_of_a_notebook_to_try_again(ax, tmp_path):
    import nbformat

    cell = nbformat.v4.new_code_cell("class Refused(ConnectionError): pass\nraise Refused")
    nbformat.write(nbformat.v4.new_notebook(cells=[cell]), tmp_path / "fetch.ipynb")
    ax.notebook_action("fetch", tmp_path / "fetch.ipynb")
    ax.define(graph(*chain(act("fetch", retry={"maxAttempts": 2, "on": "KeyError, OSError"}))))
    step = ax.start("flow", subject="s").wait(120).steps["fetch"]
    assert (step.attempt, step.error["type"]) == (2, "Refused")


@pytest.mark.parametrize(
    ("define", "message"),
    [
        (lambda ax: ax.action(lambda x: 0, name="a", concurrency=1, concurrency_key="y"), "not an input"),
        (lambda ax: ax.action(lambda x: 0, name="a", concurrency_key="x"), "Give one of them too"),
        (
            lambda ax: ax.http_action("a", "http://h/{{inputs.x}}", rate=(1, 1), concurrency_key="y"),
            "not an input",
        ),
        (lambda ax: ax.workflow(numbers, debounce=1), "Name them in"),
        (lambda ax: ax.workflow(numbers, on="e", debounce=0), "debounce"),
        (lambda ax: ax.workflow(numbers, on="e", debounce=1, batch={"size": 2}), "either"),
        (lambda ax: ax.workflow(numbers, on="e", debounce=1, if_active="latest"), "cannot apply"),
        (lambda ax: ax.workflow(numbers, on="e", batch=100), "must be like"),
        (lambda ax: ax.workflow(numbers, on="e", batch={"size": 0}), "above zero"),
        (lambda ax: ax.workflow(numbers, on="e", batch={"sise": 2}), "size"),
        (lambda ax: ax.workflow(numbers, concurrency=True), "above zero"),
        (lambda ax: ax.workflow(numbers, priority="high"), "whole number"),
        (lambda ax: ax.start("w", subject="s", priority=2**40), "whole number"),
        (lambda ax: ax.subscribe("s", dispatch=True, debounce=1), "need a workflow"),
        (lambda ax: Retry(on=int), "classes of exception"),
        (lambda ax: Retry(on=[]), "nothing would be tried"),
        (lambda ax: Retry(on=OSError, never=OSError), "both"),
    ],
)
def test_an_option_that_cannot_work_is_refused(memory, define, message):
    with pytest.raises(InvalidInput, match=message):
        define(memory)


@pytest.mark.parametrize(
    "settings",
    [{"concurrency": 0}, {"timeout": "soon"}, {"defaults": {"retry": {"maxAttempts": 2, "on": [1]}}}],
)
def test_a_graph_with_such_an_option_is_refused(memory, settings):
    with pytest.raises(InvalidWorkflow):
        memory.define(graph(*chain(act("a")), **settings))
