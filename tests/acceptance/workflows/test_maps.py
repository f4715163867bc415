"""`ctx.map`."""

import pandas as pd
import pytest

import axiom_nb


@pytest.fixture
def invert(ax, tmp_path):
    """It notes each call in a file, and fails for a negative number until another file exists."""
    log, fixed = str(tmp_path / "log"), str(tmp_path / "fixed")

    @ax.action
    def invert(x):
        import os

        with open(log, "a") as file:
            file.write(f"{x} ")
        if x < 0 and not os.path.exists(fixed):
            raise ValueError(f"{x} is negative")
        return 1 / x

    return lambda: sorted(map(int, (tmp_path / "log").read_text().split()))


def most_at_once(steps):
    return max(sum(n <= opened < ended for n, ended in steps) for opened, _ in steps)


def test_results_come_in_order_and_concurrency_is_kept(ax):
    @ax.action
    def slow(x):
        import time

        time.sleep((x % 3) / 200)
        return x

    ax.workflow(lambda ctx: {"got": ctx.map("slow", [{"x": x} for x in range(20)], concurrency=3)}, name="w")
    run = ax.start("w", subject="s").wait(30)
    assert run.context["got"] == list(range(20))
    assert run.steps["slow"].output == {"map": "slow", "count": 20}
    assert most_at_once(list(ax.sql("SELECT n, ended_n FROM steps WHERE map = 'slow'"))) == 3


def test_the_rows_of_a_dataframe_keep_the_types_of_their_columns(ax):
    ax.action(lambda count, share: f"{count!r} {share!r}", name="show")

    @ax.workflow
    def rows(ctx):
        return {
            "got": ctx.map("show", pd.DataFrame({"count": [1, 2], "share": [0.5, 1.0]})) + ctx.map("show", [])
        }

    assert ax.start(rows, subject="s").wait(30).context["got"] == ["1 0.5", "2 1.0"]


def test_failures_can_be_among_the_results(ax, invert):
    @ax.workflow
    def tolerant(ctx):
        results = ctx.map("invert", [{"x": -1}, {"x": 2}], return_exceptions=True)
        return {"got": [results[0].type, results[0].step, results[1]]}

    assert ax.start(tolerant, subject="s").wait(30).context["got"] == ["ValueError", "invert[0]", 0.5]


@pytest.mark.parametrize(("concurrency", "first_calls"), [(None, [-4, -2, 1, 5]), (1, [-2, 1])])
def test_one_retry_does_all_the_items_that_have_no_result(ax, invert, tmp_path, concurrency, first_calls):
    @ax.workflow
    def strict(ctx, most):
        return {"got": ctx.map("invert", [{"x": x} for x in (1, -2, -4, 5)], concurrency=most)}

    run = ax.start(strict, subject="s", inputs={"most": concurrency}).wait(30)
    assert "'invert[1]' failed" in run.failure_reason
    assert invert() == first_calls
    (tmp_path / "fixed").touch()
    assert run.retry().wait(30).context["got"] == [1, -0.5, -0.25, 0.2]
    assert [x for x in invert() if x > 0] == [1, 5]


@pytest.mark.parametrize(("step", "calls"), [("invert[1]", [1, 2, 2, 4]), ("invert", [1, 1, 2, 2, 4, 4])])
def test_a_fork_does_one_item_or_the_whole_map_again(ax, invert, step, calls):
    ax.workflow(lambda ctx: {"got": ctx.map("invert", [{"x": x} for x in (1, 2, 4)])}, name="w")
    fork = ax.start("w", subject="s").wait(30).fork(step, only=True).wait(30)
    assert (fork.context["got"], invert()) == ([1, 0.5, 0.25], calls)


def test_a_map_goes_on_after_a_restart_and_is_one_move(home, clock, tmp_path):
    home.mkdir()
    (home / "settings.toml").write_text("[limits]\nmoves = 8\n")
    with axiom_nb.open(home, clock=clock) as ax:
        ax.action(lambda x: x, name="same", rate=(12, 60))
        ax.workflow(
            lambda ctx: {"got": ctx.map("same", [{"x": x} for x in range(24)], concurrency=1)}, name="w"
        )
        id = ax.start("w", subject="s").id
        ax.settle()
    with axiom_nb.open(home, clock=clock) as ax:
        ax.action(lambda x: x, name="same", rate=(12, 60))
        clock.advance(60)
        assert ax.run(id).wait(60).context["got"] == list(range(24))
        assert list(ax.sql("SELECT count(*) FROM attempts")) == [(24,)]


@pytest.mark.parametrize(
    ("inputs", "options", "message"),
    [
        ({"x": 1}, {}, "list of dicts"),
        ([{"x": 1}, 2], {}, "item 1 is int"),
        ([], {"concurrency": 0}, "above zero"),
    ],
)
def test_bad_arguments_are_refused_before_any_item_runs(ax, inputs, options, message):
    ax.workflow(lambda ctx, items, options: ctx.map("absent", items, **options), name="w")
    run = ax.start("w", subject="s", inputs={"items": inputs, "options": options}).wait(30)
    assert message in run.failure_reason
    assert not run.steps
