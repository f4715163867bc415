"""A notebook as a workflow, on real kernels. tests/acceptance/notebook_runs.py says what `ran` counts."""

import os
from datetime import date

import pytest

import axiom_nb
from axiom_nb.actions.notebook import kept_kernels
from tests.acceptance.notebook_runs import (  # noqa: F401
    START,
    completed,
    flow,
    printed,
    shared,
    shared_clock,
    write_cells,
)
from tests.jobs import children_running, eventually
from tests.widgets import shown

# ruff: noqa: F811

TRAIN = "ran('train'); model = [1, 2]; print('trained')"
ASK = "ran('ask'); answer = ctx.ask('Deploy it?', form={'ok': bool}, values={'model': model})"
DEPLOY = "ran('deploy'); print('deployed'); axiom_nb.output(ok=answer['ok'], model=model)"
FAILS_ONCE = """ran('flaky'); model.append(3)
if not os.path.exists('tried'):
    open('tried', 'w').close()
    raise ValueError('not yet')"""
RESULT = "axiom_nb.output(model=model)"


def test_a_question_waits_with_no_kernel_and_only_its_cell_runs_again(flow):
    run = flow.run(TRAIN + "; axiom_nb.output(auc=0.9)", ASK, DEPLOY)
    assert (run.status, run.context["auc"], flow.task(run).values) == ("waiting", 0.9, {"model": [1, 2]})
    assert not any(os.path.exists(f"/proc/{pid}") for pid in flow.kernels)
    context = completed(flow.answer(run, ok=True))
    assert (context["auc"], context["ok"], context["model"]) == (0.9, True, [1, 2])
    assert flow.ran == {"start": 1, "train": 1, "ask": 2, "deploy": 1}
    assert printed(run) == ["", "trained\n", "", "deployed\n"]
    assert [step.name for step in run.steps] == ["notebook", "cell 3/ask", "notebook#2"]
    assert run.warnings == []


def test_inputs_are_exact_parameters_and_ctx_has_the_attributes_of_a_function(flow):
    flow.define(
        "day = None",
        "early = ctx.random(), ctx.uuid(), ctx.now(); sleep = ctx.sleep\n"
        "(axiom_nb.current_step().folder / 'kept').write_text('yes')",
        "drawn = ctx.random(); print(drawn, file=open('drawn', 'a'), flush=True); sleep('P1D')",
        "axiom_nb.output(next=day.replace(day=2), slept=(ctx.now() - early[2]).days, names=ctx.step_names,\n"
        "  about=(ctx.run_id, ctx.workflow, ctx.version, ctx.subject.ref, bool(ctx.event),\n"
        "    ctx.payload['day']),\n"
        "  kept=(axiom_nb.current_step().folder / 'kept').read_text(), differ=drawn != early[0])",
        version="1.2.0",
    )
    run = flow.start("case", day=date(2026, 3, 1))
    flow.clock.advance("P1D")
    context = completed(flow.settled(run))
    assert context["about"] == (run.id, flow.name, "1.2.0", "case", False, date(2026, 3, 1))
    assert (context["next"], context["slept"], context["kept"]) == (date(2026, 3, 2), 1, "yes")
    assert (context["names"], context["differ"]) == (["cell 4/sleep"], True)
    first, again = (flow.folder / "drawn").read_text().split()
    assert first == again


def test_a_short_wait_or_an_action_keeps_the_kernel(flow, monkeypatch):
    monkeypatch.setattr(kept_kernels, "KEEP_S", 120)

    @flow.ax.action(values="exact")
    def double(n):
        return {"doubled": 2 * n}

    run = flow.run(
        "ran('loop'); print('before')\n"
        "found = [ctx.execute('double', {'n': n})['doubled'] for n in range(3)]\n"
        "ctx.execute('double', {'n': 5}, merge=True, name='merged'); ctx.sleep(0)\n"
        "sent = ctx.publish('model.ready', {'n': 1}); print('after')\n"
        "ctx.modify_payload(lambda old: {'was': old.pop('doubled'), **old})",
        "axiom_nb.output(found=found, sent=sent.payload, earlier=ctx.previous_run())\n"
        "axiom_nb.output(seen=ctx.payload['was'])",
    )
    context = completed(run)
    assert (context["found"], context["sent"], context["earlier"]) == ([0, 2, 4], {"n": 1}, None)
    assert (context["was"], context["seen"], "doubled" in context) == (10, 10, False)
    assert (flow.ran["loop"], len(flow.kernels), printed(run)[1]) == (1, 1, "before\nafter\n")
    assert {"cell 2/double#3", "cell 2/merged"} <= {step.name for step in run.steps}


def test_a_kept_kernel_exits_and_the_cell_then_gets_its_recorded_results(flow, monkeypatch):
    monkeypatch.setattr(kept_kernels, "KEEP_S", 0.2)
    charged = []

    @flow.ax.action
    def charge():
        charged.append(1)
        return "receipt"

    run = flow.run("axiom_nb.output(receipt=ctx.execute('charge'), paid=ctx.wait_for_event('paid').payload)")
    flow.wait_for_no_kernel()
    flow.ax.subscribe("wake", on="paid", dispatch=True)
    flow.ax.emit("paid", {"amount": 5}, ref=flow.name)
    context = completed(flow.settled(run))
    assert (context["receipt"], context["paid"], charged) == ("receipt", {"amount": 5}, [1])


def test_no_except_or_finally_block_sees_a_wait(flow):
    run = flow.run(
        "try:\n    ctx.ask('Go?')\nexcept BaseException:\n    ran('caught')\nfinally:\n    ran('finally')"
    )
    assert flow.ran == {"start": 1}
    completed(flow.answer(run))
    assert flow.ran == {"start": 1, "finally": 1}


@pytest.mark.parametrize("how", ["retry=", "run.retry()"])
def test_a_retry_goes_on_at_the_failed_cell_with_the_variables_from_before_it(flow, how):
    run = flow.run(TRAIN, FAILS_ONCE, RESULT, retry=2 if how == "retry=" else None)
    if how == "run.retry()":
        line, error = run.failure_reason.splitlines()
        assert line == "Cell 3, line 4: raise ValueError('not yet')"
        assert error == "ValueError: not yet (in cell 3 of weekly.ipynb)"
        assert run.steps[-1].variables()["model"] == [1, 2]
        flow.settled(run.retry())
    assert completed(run)["model"] == [1, 2, 3]
    assert flow.ran == {"start": 1, "train": 1, "flaky": 2}
    assert printed(run)[1] == "trained\n"


def test_each_cell_has_its_own_attempts(flow):
    fails = "ran({0!r}); assert open('ran').read().count({0!r}) > {1}"
    run = flow.run(fails.format("first", 1), fails.format("second", 3), retry=2)
    assert (run.status, flow.ran) == ("failed", {"start": 1, "first": 2, "second": 2})
    completed(flow.settled(run.retry()))
    assert flow.ran["second"] == 4


def test_a_notebook_is_a_child_and_a_parent_and_a_retry_goes_on_in_both(flow):
    child = write_cells(flow.folder / "child.ipynb", START, "n = 0", TRAIN, FAILS_ONCE, RESULT)
    flow.ax.notebook_workflow("trainer", child)
    flow.ax.action(lambda n: n * n, name="square")
    run = flow.run(
        "model = ctx.call('trainer', {'n': 1})['model']",
        "axiom_nb.output(squares=ctx.map('square', [{'n': n} for n in model]))",
    )
    assert run.status == "failed" and "not yet" in run.failure_reason
    assert completed(flow.settled(run.retry()))["squares"] == [1, 4, 9]
    assert ([each.workflow for each in run.children], flow.ran["train"]) == (["trainer"], 1)
    with pytest.raises(axiom_nb.InvalidInput, match="Leave out only="):
        run.fork("cell 3", only=True)


def test_a_crash_goes_on_at_the_cell(flow):
    flow.define(TRAIN, "if not os.path.exists('go'): ran('stuck'); __import__('time').sleep(170)", RESULT)
    run = flow.ax.start(flow.name, subject="case")
    eventually(lambda: (flow.folder / "ran").exists() and flow.ran["stuck"])
    (flow.folder / "go").touch()
    for child in children_running("axiom_nb.actions.notebook.driver"):
        child.kill()
    assert completed(flow.settled(run))["model"] == [1, 2]
    assert flow.ran["train"] == 1


def test_a_cell_that_times_out_is_retried_at_that_cell(flow):
    slow = "ran('slow')\nif not os.path.exists('go'): __import__('time').sleep(170)"
    run = flow.run(TRAIN, slow, RESULT, cell_timeout=2)
    assert run.failure_reason == "StepTimeout: The cell timed out after 2 s (in cell 3 of weekly.ipynb)."
    (flow.folder / "go").touch()
    completed(flow.settled(run.retry()))
    assert flow.ran == {"start": 1, "train": 1, "slow": 2}


def test_timeout_bounds_the_whole_run_and_a_retry_asks_again(flow):
    run = flow.run(TRAIN, ASK, DEPLOY, timeout="PT1H")
    flow.clock.advance("PT1H")
    assert flow.settled(run).failure_reason == "The run timed out after 3600 s, at 'cell 3/ask'."
    assert not flow.is_asking(run)
    completed(flow.answer(flow.settled(run.retry()), ok=True))
    assert flow.ran["train"] == 1


def test_a_retry_opens_failed_steps_again_and_keeps_the_others(flow):
    calls = []

    @flow.ax.action
    def upload(name):
        calls.append(name)
        if name == "b" and calls.count("b") < 3:
            raise OSError("down")

    run = flow.run("for name in 'ab': ctx.execute('upload', {'name': name})", retry=2)
    assert (run.status, calls) == ("failed", ["a", "b", "b"]) and "down" in run.failure_reason
    completed(flow.settled(run.retry()))
    assert calls == ["a", "b", "b", "b"]


def test_a_rejection_fails_the_cell_and_only_a_persons_retry_asks_again(flow):
    run = flow.run(TRAIN, ASK, DEPLOY, retry=3)
    flow.task(run).reject("Not this week")
    assert flow.settled(run).status == "failed" and "Not this week" in run.failure_reason
    assert completed(flow.answer(flow.settled(run.retry()), ok=False))["ok"] is False


def test_an_approval_is_for_what_it_showed(flow):
    ask = (
        "price = open('price').read(); ctx.ask('Buy?', values={'price': price}); axiom_nb.output(paid=price)"
    )
    (price := flow.folder / "price").write_text("10")
    run = flow.run(ask)
    price.write_text("99")
    again = flow.task(flow.answer(run))
    assert again.values == {"price": "99"} and "asked again" in again.description
    assert completed(flow.answer(run))["paid"] == "99"


def test_a_question_that_differs_twice_blocks_the_run_until_the_cell_is_split(flow):
    draw, ask = "score = __import__('uuid').uuid4().hex", "ctx.ask('Good?', values={'score': score})"
    run = flow.answer(flow.answer(flow.run(TRAIN, f"{draw}\n{ask}", "axiom_nb.output(score=score)")))
    assert run.status == "blocked" and "Split the cell" in run.blocked_reason and not flow.is_asking(run)
    flow.write(TRAIN, draw, ask, "axiom_nb.output(score=score)")
    asked = flow.task(flow.settled(run.retry(upgrade=True))).values
    assert completed(flow.answer(run))["score"] == asked["score"] and flow.ran["train"] == 1


def test_a_figure_a_table_and_a_model_form_are_the_same_on_waking(flow):
    run = flow.run(
        "import pandas, pydantic\nfrom matplotlib.figure import Figure\n"
        "class Verdict(pydantic.BaseModel):\n    share: float\n"
        "table = pandas.DataFrame({'x': [1.5, None]}); figure = Figure(); figure.subplots().plot([1, 2]);",
        "shown = {'curve': figure, 'table': table, 'set': {'a', 'b'}}\n"
        "verdict = ctx.ask('How much?', form=Verdict, values=shown)",
        "axiom_nb.output(share=verdict.share, is_ours=isinstance(verdict, Verdict))",
    )
    context = completed(flow.answer(run, share=0.5))
    assert (context["share"], context["is_ours"]) == (0.5, True)


PICTURES = """import altair, dataclasses, matplotlib
from matplotlib.figure import Figure
@dataclasses.dataclass
class Findings:
    curve: Figure
figure = Figure(); axes = figure.subplots(); [line] = axes.plot([1, 2])
points = altair.Chart(altair.InlineData([{'x': x} for x in range(20)])).mark_point()
jittered = points.transform_calculate(y='random()').encode(x='x:Q', y='y:Q')"""


def test_an_unchanged_figure_is_not_asked_again_when_the_waking_kernel_draws_it_otherwise(flow):
    (dots := flow.folder / "dots").write_text("50")
    run = flow.run(
        PICTURES,
        "matplotlib.rcParams['savefig.dpi'] = int(open('dots').read())\n"
        "ctx.ask('Good?', values={'curve': figure, 'held': Findings(figure), 'jittered': jittered})",
    )
    dots.write_text("60")
    completed(flow.answer(run))


@pytest.mark.parametrize("shown", ["figure", "Findings(figure)"])
def test_a_figure_with_other_data_is_asked_again(flow, shown):
    (top := flow.folder / "top").write_text("2")
    ask = f"line.set_ydata([1, float(open('top').read())]); ctx.ask('Good?', values={{'shown': {shown}}})"
    run = flow.run(PICTURES, ask)
    top.write_text("1.9")
    assert "asked again" in flow.task(flow.answer(run)).description
    completed(flow.answer(run))


def test_an_upgrade_goes_on_at_the_fixed_cell_and_a_plain_retry_keeps_the_old_notebook(flow):
    run = flow.run(TRAIN, "model.append(1 / 0)", RESULT, on="data.came")
    flow.write("## A heading moves every cell", TRAIN, "model.append(1 / 2)", RESULT)
    assert "retry(upgrade=True) takes the file" in flow.settled(run.retry()).failure_reason
    assert completed(flow.settled(run.retry(upgrade=True)))["model"] == [1, 2, 0.5]
    assert (flow.ran["train"], run.revision, printed(run)[1]) == (1, 2, "trained\n")
    assert [each.kind for each in flow.ax.definitions() if each.name.startswith(flow.name)] == [
        "workflow",
        "subscription",
    ]


def test_an_upgrade_goes_back_to_the_first_changed_cell_and_asks_its_questions_again(flow):
    first, rest = "ctx.ask('Begin?')", [ASK, "1 / 0"]
    run = flow.answer(flow.answer(flow.run(first, TRAIN + "; axiom_nb.output(old=1)", *rest)), ok=True)
    flow.write(first, "ran('train'); model = [7]", ASK, DEPLOY)
    assert flow.task(flow.settled(run.retry(upgrade=True))).values == {"model": [7]}
    context = completed(flow.answer(run, ok=False))
    assert (context["ok"], context["model"], "old" in context) == (False, [7], False)
    assert (flow.ran["start"], flow.ran["train"]) == (1, 2)


def test_a_waiting_run_keeps_its_notebook_until_it_is_upgraded_and_is_then_asked_again(flow):
    flow.define(TRAIN, ASK, DEPLOY)
    kept, upgraded = flow.start("kept"), flow.start("upgraded")
    old = flow.task(upgraded)
    flow.write(TRAIN, ASK, "axiom_nb.output(new=True)")
    assert flow.task(flow.settled(upgraded.upgrade())).id != old.id and old.status == "cancelled"
    assert completed(flow.answer(upgraded, ok=True))["new"]
    assert "new" not in completed(flow.answer(kept, ok=True)) and flow.ran["train"] == 2


def test_an_upgrade_neither_restarts_a_sleep_nor_repeats_an_action_of_the_waiting_cell(flow):
    sent = []

    @flow.ax.action
    def send(text):
        sent.append(text)

    cell = "ctx.execute('send', {{'text': 'same'}}); ctx.execute('send', {{'text': {!r}}}); ctx.sleep('P7D')"
    run = flow.run(cell.format("old"))
    flow.clock.advance("P6D")
    flow.write(cell.format("old"), "ran('added')")
    flow.settled(run.upgrade())
    flow.clock.advance("P1D")
    completed(flow.settled(run))
    assert (sent, flow.ran["added"]) == (["same", "old"], 1)


def test_a_live_notebook_is_read_for_each_run_and_again_by_an_upgrade(flow):
    old = flow.run(TRAIN, "1 / 0", live=True)
    flow.write(TRAIN, RESULT)
    completed(flow.start("new"))
    assert flow.settled(old.retry()).status == "failed"
    assert completed(flow.settled(old.retry(upgrade=True)))["model"] == [1, 2] and flow.ran["train"] == 2


def test_a_waiting_run_goes_on_after_its_project_has_moved(tmp_path):
    path = write_cells(tmp_path / "old" / "n.ipynb", START, TRAIN, ASK, DEPLOY)
    with axiom_nb.open(tmp_path / "old" / ".axiom") as ax:
        run = ax.start(ax.notebook_workflow("weekly", path), subject="case")
        ax.settle(120)
    moved = path.parent.rename(tmp_path / "new")
    with axiom_nb.open(moved / ".axiom") as ax:
        ax.inbox()[0].complete({"ok": True})
        assert completed(ax.run(run.id).wait(120))["model"] == [1, 2]
        assert not ax.definitions()[0].stale
    assert (moved / "ran").read_text().split() == ["start", "train", "ask", "ask", "deploy"]


def test_a_fork_is_a_new_run_from_before_that_cell(flow):
    run = flow.answer(flow.run(TRAIN + "; axiom_nb.output(auc=0.9)", "model.append(3)", ASK, DEPLOY), ok=True)
    fork = flow.settled(run.fork("cell 3"))
    assert flow.task(fork).values == {"model": [1, 2, 3]}
    context = completed(flow.answer(fork, ok=False))
    assert (context["auc"], context["ok"], run.context["ok"]) == (0.9, False, True)
    assert (flow.ran["train"], printed(fork)[1]) == (1, "trained\n")
    assert fork.steps[-1].notebook != run.steps[-1].notebook
    with pytest.raises(axiom_nb.NotFound, match="has 5 cells"):
        run.fork("cell 9")


def test_a_fork_cannot_begin_after_a_cell_that_never_finished(flow):
    run = flow.run("1 / 0", TRAIN)
    with pytest.raises(axiom_nb.Conflict, match="has not finished cell 2"):
        run.fork("cell 3")


CONNECT = "ran('connect'); import sqlite3; db = sqlite3.connect(':memory:')"
QUERY = "axiom_nb.output(found=db.execute('select 7').fetchone()[0])"


def test_an_unsavable_variable_is_dropped_if_nothing_later_uses_it(flow):
    completed(flow.answer(flow.run(CONNECT, QUERY, "ctx.ask('Go?')")))


def test_a_wait_fails_before_anybody_is_asked_until_the_cell_is_tagged_setup(flow):
    run = flow.run(CONNECT, "try: ctx.ask('Go?')\nexcept Exception: ran('caught')", QUERY)
    assert run.status == "failed" and all(word in run.failure_reason for word in ("db", "ell 2", "setup"))
    assert not any(step.kind == "task" for step in run.steps) and not flow.ran["caught"]
    flow.write(f"# setup\n{CONNECT}", "ctx.ask('Go?')", QUERY)
    before = flow.ran["connect"]
    assert completed(flow.answer(flow.settled(run.retry(upgrade=True))))["found"] == 7
    assert flow.ran["connect"] == before + 2


def test_a_resumption_that_lacks_a_variable_blocks_and_a_fork_accepts_the_repeat(flow):
    run = flow.run(TRAIN, CONNECT, FAILS_ONCE, QUERY, retry=2)
    assert run.status == "blocked" and "db" in run.blocked_reason and "cell 3" in run.blocked_reason
    view = shown(run.widget())
    assert (
        "fork the run from" in view["run"]["reasons"][0] and "not yet" in view["selected"]["visit"]["error"]
    )
    assert completed(flow.settled(run.fork("cell 3")))["found"] == 7
    assert (run.status, flow.ran["train"], flow.ran["connect"]) == ("cancelled", 1, 2)


@pytest.mark.parametrize(
    ("cell", "message"),
    [
        ("# setup\nctx.ask('Go?')", "cannot take steps"),
        ("ctx.start.sleep(1)", "one step at a time"),
        (
            "from concurrent.futures import ThreadPoolExecutor as P; P().submit(ctx.sleep, 1).result()",
            "thread",
        ),
        ("ctx.fail('The data is stale')", "The data is stale"),
    ],
)
def test_what_a_cell_may_not_do_fails_the_run_and_says_why(flow, cell, message):
    run = flow.run(cell, "ran('after')")
    assert (run.status, flow.ran["after"]) == ("failed", 0) and message in run.failure_reason


def test_sys_exit_ends_the_run_well_and_ctx_cancel_cancels_it(flow):
    flow.define("stop = 'exit'", "if stop == 'cancel': ctx.cancel('No data')\nraise SystemExit(0)", "1 / 0")
    cancelled = flow.start("a", stop="cancel")
    assert (cancelled.status, cancelled.failure_reason) == ("cancelled", "No data")
    completed(flow.start("b"))


def test_it_is_started_by_events_and_schedules_and_is_paused_and_removed_as_any_other(flow):
    ax, cell = flow.ax, "axiom_nb.output(got=ctx.event.get('payload'), title='Week 1')"
    defined = flow.define(cell, "ctx.ask('Go?')", on="file.arrived", report={"title": "{title}"}, labels="ml")
    assert defined == flow.define(
        cell, "ctx.ask('Go?')", on="file.arrived", report={"title": "{title}"}, labels="ml"
    )
    ax.emit("file.arrived", {"name": "a.csv"}, ref="files/a")
    [run] = flow.settled(ax.runs(workflow=defined))
    ax.pause(flow.name)
    with pytest.raises(axiom_nb.Conflict, match="paused"):
        ax.start(defined, subject="other")
    assert completed(flow.answer(run))["got"] == {"name": "a.csv"} and run.labels == ["ml"]
    assert [report.title for report in ax.subject("files/a").reports] == ["Week 1"]
    ax.resume(flow.name)
    ax.schedule("mondays", "0 6 1 1 *", workflow=defined)
    ax.fire("mondays")
    scheduled = flow.settled(ax.runs(workflow=defined))[0]
    ax.remove("mondays")
    ax.remove(flow.name)
    assert not [each for each in ax.definitions() if each.name.startswith(flow.name)]
    assert completed(flow.answer(scheduled))["got"] is None


def test_a_backtest_replays_the_cells_only_while_they_were_given_the_same(flow):
    ax = flow.ax
    flow.define(TRAIN, ASK, DEPLOY, on="week.ended")
    ax.emit("week.ended", ref="week/1")
    flow.answer(flow.settled(ax.runs(workflow=flow.name))[0], ok=True)
    events, before = ax.sql("from events where type = 'week.ended'"), flow.ran

    def outcome(**options):
        with ax.backtest(flow.name, events, **options) as test:
            [run] = test.runs()
            return run.status, run.context.get("ok"), run.blocked_reason

    assert outcome() == ("completed", True, None) and flow.ran == before
    refused = {"cell 3/ask": {"ok": False}}
    status, _, reason = outcome(stubs=refused)
    assert status == "blocked" and f"live=[{flow.name!r}]" in reason
    assert outcome(stubs=refused, live=[flow.name]) == ("completed", False, None)


def test_checkpoint_gives_each_step_of_a_notebook_action_its_own_resumption(flow):
    start = START.replace("ctx = axiom_nb.context()", "n = 0")
    write_cells(flow.path, start, "ran(f'train{n}'); model = [n]", FAILS_ONCE, RESULT)
    train = flow.ax.notebook_action("train", flow.path, checkpoint=True)

    @flow.ax.workflow
    def twice(ctx):
        return {"models": [train(n=n)["model"] for n in (1, 2)]}

    run = flow.settled(flow.ax.start(twice, subject="case"))
    assert run.failure_reason.startswith("Cell 3, line 4: raise ValueError('not yet')\n")
    assert run.steps["train"].variables()["model"] == [1]
    assert completed(flow.settled(run.retry()))["models"] == [[1, 3], [2, 3]]
    assert flow.ran == {"start": 2, "train1": 1, "train2": 1, "flaky": 3}


def test_an_ordinary_notebook_action_has_no_ctx_and_no_variables(flow):
    flow.write()
    plain = flow.ax.notebook_action("plain", flow.path)
    run = flow.settled(flow.ax.start(flow.ax.workflow(lambda ctx: plain(), name="once"), subject="case"))
    assert "ax.notebook_workflow" in run.failure_reason
    with pytest.raises(axiom_nb.Conflict, match="checkpoint=True"):
        run.steps["plain"].variables()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"gate": "Sure?"}, "ctx.ask"),
        ({"cache": "P1D"}, "no cache="),
        ({"values": "json"}, "always exact"),
        ({"cell_timeout": -1}, "cell_timeout"),
        ({"retries": 2}, "retries"),
    ],
)
def test_bad_options_are_refused(flow, options, message):
    with pytest.raises(axiom_nb.InvalidInput, match=message):
        flow.define(**options)
