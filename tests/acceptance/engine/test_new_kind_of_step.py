"""A kind of step is a spec, a handler and one registration. All that steps share then serves it."""

import pytest

import axiom_nb
from axiom_nb.engine.parts import Parts
from axiom_nb.engine.runs.steps import StepHandler
from axiom_nb.model.specs import StepSpec
from axiom_nb.model.times import SECOND_US
from tests.widgets import shown


class EchoSpec(StepSpec, frozen=True):
    kind = "echo"

    times: int


class EchoHandler(StepHandler[EchoSpec]):
    def __init__(self, steps):
        self._steps = steps

    def begin(self, run, step):
        self._steps.set_timer(step, 60 * SECOND_US)

    def timer_fired(self, run, step):
        self._steps.end(run, step, "completed", step.input["text"] * step.spec.times)


@pytest.fixture(autouse=True)
def registered(monkeypatch):
    build = Parts.__init__

    def with_echo(parts, batch):
        build(parts, batch)
        parts.steps.register(EchoSpec, EchoHandler(parts.steps))

    monkeypatch.setattr(Parts, "__init__", with_echo)


def flow(ctx):
    """This is what a method of `ctx` would do."""
    spec = EchoSpec(times=ctx.payload.get("times", 2))
    step = ctx._body.open(EchoSpec, "echo", lambda: ("Echo", spec, {"text": "ab"}), str)
    return {"heard": step.result()}


def test_it_survives_a_restart_and_is_in_sql_on_screen_and_in_forks(home, clock):
    with axiom_nb.open(home, clock=clock) as ax:
        kept, cancelled = (ax.start(ax.workflow(flow), subject=name) for name in "ab")
        ax.settle(60)
        cancelled.cancel()
    with axiom_nb.open(home, clock=clock) as ax:
        clock.advance("PT1M")
        run = ax.run(kept.id).wait(60)
        assert run.context["heard"] == "abab"
        steps = ax.sql("SELECT kind, status FROM steps ORDER BY status").fetchall()
        assert steps == [("echo", "cancelled"), ("echo", "completed")]
        assert "Echo" in str(shown(run.widget())["drawing"])
        fork = run.fork("echo")
        ax.settle(60)
        clock.advance("PT1M")
        assert fork.wait(60).context["heard"] == "abab"


def test_a_fork_reuses_its_result_only_if_it_asks_for_the_same(home, clock):
    def finished(run):
        ax.settle(60)
        clock.advance("PT1M")
        return run.wait(60)

    with axiom_nb.open(home, clock=clock) as ax:
        run = finished(ax.start(ax.workflow(flow), subject="a", inputs={"times": 2, "other": 1}))
        assert run.fork(inputs={"other": 2}).wait(60).context["heard"] == "abab"
        assert finished(run.fork(inputs={"times": 3})).context["heard"] == "ababab"
