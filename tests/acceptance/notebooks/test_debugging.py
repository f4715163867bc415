"""The morning after a failure: its line, `step.debug()`, and a notebook workflow that is run by hand."""

import asyncio
import sys
from pathlib import Path

import nbformat
import pytest

import axiom_nb
from axiom_nb.actions import current
from axiom_nb.client.by_hand import context as by_hand
from tests.graphs import act, chain, graph
from tests.serving import commits

TUTORIAL = Path(__file__).parents[3] / "notebooks" / "train-and-deploy.ipynb"


def failed_share(ax, **options):
    @ax.action(values="exact", **options)
    def share(total, parts):
        step = axiom_nb.current_step()
        return {"each": total / len(parts), "by": (step.run_id, step.step, step.idempotency_key)}

    @ax.workflow(values="exact")
    def split(ctx):
        return share(10, parts=())

    run = ax.start(split, subject="bill/1")
    ax.settle()
    return run


def test_a_failure_reason_leads_with_the_users_line(ax):
    line = failed_share(ax).failure_reason.splitlines()[0]
    assert line.startswith("test_debugging.py, line ") and 'in share: return {"each": total /' in line
    ax.define(graph(*chain(act("share", inputs={"total": "1", "parts": "context.parts"}))))
    run = ax.start("flow", subject="bill/2", inputs={"parts": []}).wait(60)
    assert run.failure_reason.splitlines()[0] == line and "ZeroDivisionError" in run.failure_reason


def test_an_error_in_the_function_itself_names_its_line_first_too(ax):
    @ax.workflow
    def broken(ctx):
        return 1 / 0

    first = ax.start(broken, subject="case").wait(60).failure_reason.splitlines()[0]
    assert first.startswith("test_debugging.py, line ") and first.endswith("in broken: return 1 / 0")


def test_debug_raises_in_the_caller_with_the_recorded_inputs_and_records_nothing(ax):
    step = failed_share(ax).steps["share"]
    before = commits(ax)
    with pytest.raises(ZeroDivisionError) as caught:
        step.debug()
    frame = caught.traceback[-1].frame.f_locals
    assert (frame["total"], frame["parts"], frame["step"].subject) == (10, (), "bill/1")
    assert commits(ax) == before and not current.in_action()


def test_debug_calls_the_action_as_it_is_now_and_stops_at_a_breakpoint(ax, monkeypatch):
    run, stops = failed_share(ax), []
    monkeypatch.setattr(sys, "breakpointhook", lambda: stops.append(sys._getframe(1).f_locals["total"]))

    @ax.action(name="share", values="exact", replace=True)
    async def fixed(total, parts):
        breakpoint()
        return axiom_nb.current_step().run_id

    async def in_a_kernel():
        return run.steps["share"].debug()

    assert (asyncio.run(in_a_kernel()), stops, run.status) == (run.id, [10], "failed")


def test_debug_refuses_a_gated_action_and_what_is_no_python_action(ax):
    with pytest.raises(axiom_nb.Conflict, match="has a gate"):
        failed_share(ax, gate="Sure?").steps["share"].debug()
    ax.script_action("echo", "true")
    run = ax.start(ax.workflow(lambda ctx: (ctx.execute("echo"), ctx.sleep(0)), name="w"), subject="a").wait(
        60
    )
    for step in run.steps:
        with pytest.raises(axiom_nb.Conflict, match="is not one"):
            step.debug()


@pytest.fixture
def typed(monkeypatch):
    """What a person types into a notebook that is run by hand."""
    lines = []
    monkeypatch.setattr("builtins.input", lambda prompt="": print(prompt) or lines.pop(0))
    monkeypatch.setattr(current, "step_by_hand", None)
    by_hand._by_hand.cache_clear()
    return lines


def test_by_hand_ask_prompts_and_sleep_returns_at_once_and_says_so(typed, capsys):
    ctx = axiom_nb.context()
    typed += ["perhaps", "y", "0.5", "later", "ship", '{"amount": 5}']
    answer = ctx.ask("Deploy it?", form={"ok": bool, "share": float}, values={"auc": 0.9}, outcomes=["ship"])
    assert answer == {"ok": True, "share": 0.5, "outcome": "ship"}
    ctx.sleep("P3D", name="wait")
    ctx.sleep("P3D", name="wait")
    assert ctx.wait_for_event("paid").payload == {"amount": 5}
    shown = capsys.readouterr().out
    assert all(text in shown for text in ("Deploy it?", "0.9", "true or false", "does not sleep for 3 days"))
    assert axiom_nb.current_step().folder.is_dir() and not current.in_action()


def test_by_hand_execute_calls_the_action_unless_it_is_gated_and_nothing_is_recorded(ax, typed):
    paid = []
    double = ax.action(lambda n: 2 * n, name="double")
    pay = ax.action(lambda: paid.append(1), name="pay", gate="Sure?")
    ax.script_action("greet", """echo '{"text": "hello"}'""")
    ax.settle()
    ctx, before = axiom_nb.context(), commits(ax)
    assert (ctx.execute(double, {"n": 2}), ctx.execute("double", {"n": 3})) == (4, 6)
    assert ctx.execute("greet") == {"text": "hello"}
    ctx.publish("model.ready")
    for action, options in ((pay, {}), ("pay", {}), (double, {"gate": "Sure?"})):
        with pytest.raises(axiom_nb.Conflict, match="has a gate"):
            ctx.execute(action, **options)
    with pytest.raises(axiom_nb.StepFailed, match="TypeError"):
        ctx.execute("double", {"n": None})
    assert (paid, commits(ax)) == ([], before)


def test_the_tutorials_notebook_runs_by_hand_too(typed, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    typed.append("yes")
    notebook, variables = nbformat.read(TUTORIAL, 4), {}
    for cell in notebook.cells:
        exec(cell.source if cell.cell_type == "code" else "", variables)
    assert (tmp_path / "models" / "current.pickle").exists() and not (tmp_path / ".axiom").exists()
