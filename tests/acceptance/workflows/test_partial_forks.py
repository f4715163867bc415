"""A fork with `only`, `also` or `inputs` does again just what has changed."""

import os
import uuid

import pytest

import axiom_nb
from tests.graphs import act, chain, graph
from tests.graphs import region as region_node
from tests.jobs import write_notebook
from tests.mail import MailServer

REGIONS = ["north", "south", "west"]


def compute(region, year=2026):
    return {"total": f"{region} {year} {uuid.uuid4().hex}"}


def mail(total, at=None):
    return {}


def done(run):
    """The steps that ran, as against those that were reused."""
    assert run.wait(30).status == "completed", run.failure_reason
    return sorted(s.name for s in run.steps if s.kind in ("action", "task") and not s.reused_from)


@pytest.fixture(params=["in turn", "side by side", "graph"])
def report(ax, request):
    ax.action(compute), ax.action(mail)

    @ax.workflow(name="in turn")
    def in_turn(ctx, year=2026):
        for region in REGIONS:
            given = {"region": region, "year": year if region == "south" else 2026}
            ctx.execute("mail", ctx.execute("compute", given, name=region), name=f"mail-{region}")

    @ax.workflow(name="side by side")
    def side_by_side(ctx, year=2026):
        steps = [
            ctx.start.execute("compute", {"region": r, "year": year if r == "south" else 2026}, name=r)
            for r in REGIONS
        ]
        for step in steps:
            ctx.execute("mail", step.result(), name=f"mail-{step.name}")

    def branch(region):
        given = {"region": repr(region), "year": "context.year" if region == "south" else "2026"}
        total = [{"name": "total", "contextKey": region}]
        sent = act(f"mail-{region}", "mail", inputs={"total": f"context.{region}"})
        return [act(region, "compute", inputs=given, outputs=total), sent, f"start {region} {sent['id']} end"]

    ax.define(graph(*branch("north"), *branch("south"), *branch("west"), id="graph", name="graph"))
    run = ax.start(request.param, subject="shop", inputs={"year": 2026})
    assert len(done(run)) == 6
    return run


@pytest.mark.parametrize("region", REGIONS)
def test_only_one_region_is_computed_and_mailed_again(report, region):
    fork = report.fork(region, only=True)
    assert done(fork) == [f"mail-{region}", region]
    for other in set(REGIONS) - {region}:
        assert fork.steps[other].output == report.steps[other].output
        assert fork.steps[other].reused_from == report.id


def test_also_forces_steps_whose_inputs_are_unchanged(report):
    fork = report.fork("west", only=True, also=["mail-north"])
    assert done(fork) == ["mail-north", "mail-west", "west"]


def test_other_inputs_redo_the_steps_that_they_reach(report):
    fork = report.fork(inputs={"year": 2027})
    assert done(fork) == ["mail-south", "south"]
    assert fork.inputs["year"] == 2027 and "2027" in fork.steps["south"].output["total"]


def test_a_step_before_the_fork_is_not_reused_with_other_inputs(report):
    redone = done(report.fork("mail-west", inputs={"year": 2027}))
    assert {"south", "mail-south", "mail-west"} <= set(redone)


def test_a_fork_of_a_fork_names_the_run_that_did_the_work(report):
    done(first := report.fork("north", only=True))
    assert done(second := first.fork("west", only=True)) == ["mail-west", "west"]
    assert (second.steps["north"].reused_from, second.steps["south"].reused_from) == (first.id, report.id)


def test_an_unknown_step_is_refused(report):
    with pytest.raises(axiom_nb.NotFound, match="mail-north"):
        report.fork("west", only=True, also=["mail-nroth"])


def test_the_step_runs_again_even_with_a_cache(ax):
    ax.action(compute, cache=True)
    ax.define(graph(*chain(act("compute", inputs={"region": "'north'"}))))
    run = ax.start("flow", subject="a").wait(30)
    for only in (False, True):
        assert not run.fork("compute", only=only).wait(30).steps["compute"].cached


def test_a_step_that_failed_runs_again_and_a_time_in_its_inputs_is_the_same(ax, clock):
    ax.action(compute), ax.action(mail)

    @ax.workflow
    def flow(ctx):
        other = ctx.start.execute("compute", {"region": "north"}, name="north")
        ctx.sleep("PT1H")
        ctx.execute("mail", {"total": "fixed", "at": str(ctx.now())})
        other.result()
        ctx.execute("missing input", {})

    ax.action(lambda: 1 / 0, name="missing input")
    run = ax.start(flow, subject="a")
    ax.settle(), clock.advance("PT1H")
    assert run.wait(30).status == "failed"
    ax.action(lambda: 1, name="missing input", replace=True)
    clock.advance("P1D")
    assert done(run.fork("north", only=True)) == ["missing input", "north"]


def test_a_question_is_asked_again_if_it_changed_and_reuse_outlasts_a_restart_and_pruning(home, clock):
    with axiom_nb.open(home, clock=clock) as ax:
        ax.action(compute), ax.action(mail)

        @ax.workflow
        def flow(ctx):
            total = ctx.execute("compute", {"region": "north"})["total"]
            ctx.ask("Send it?", description=total, name="changed")
            ctx.ask("Is it Friday?", name="same")
            ctx.execute("mail", {"total": "fixed"})

        run = ax.start(flow, subject="a")
        for _ in range(2):
            ax.settle(), ax.inbox()[0].complete()
        done(run)
        id = run.fork("compute", only=True).id
        ax.settle(), clock.advance("P9D")
        assert ax.prune("P1D").runs == 1
    with axiom_nb.open(home, clock=clock) as ax:
        ax.inbox()[0].complete()
        assert done(ax.run(id)) == ["changed", "compute"]


def test_a_notebook_refuses_only_and_starts_from_the_top_with_other_inputs(ax, tmp_path):
    cells = "# parameters\nyear = 1", "double = year * 2", "import axiom_nb; axiom_nb.output(double=double)"
    ax.notebook_workflow("flow", write_notebook(tmp_path / "flow.ipynb", *cells))
    run = ax.start("flow", subject="a", inputs={"year": 2}).wait(120)
    with pytest.raises(axiom_nb.InvalidInput, match="only="):
        run.fork("cell 3", only=True)
    assert run.fork("cell 3", inputs={"year": 5}).wait(120).context["double"] == 10


@pytest.fixture
def outage(ax, tmp_path):
    """A file. The first step of the workflow "flow" fails while it exists."""
    ax.action(mail)

    @ax.action
    def fetch(flag):
        assert not os.path.exists(flag)

    @ax.workflow
    def flow(ctx, flag, total=1):
        ctx.execute("fetch", {"flag": flag})
        ctx.execute("mail", {"total": total})

    return tmp_path / "down"


def test_a_failure_that_a_retry_has_mended_is_not_reused(ax, outage):
    outage.touch()
    run = ax.start("flow", subject="a", inputs={"flag": str(outage)}).wait(30)
    outage.unlink()
    done(run.retry())
    assert done(run.fork("fetch", only=True)) == ["fetch"]
    assert done(run.fork("mail", inputs={"total": 2})) == ["mail"]
    assert done(run.fork("mail", only=True, upgrade=True)) == ["mail"]


def test_a_fork_of_a_failed_fork_reuses_what_that_never_came_to(ax, outage):
    done(run := ax.start("flow", subject="a", inputs={"flag": str(outage)}))
    outage.touch()
    assert (failed := run.fork("fetch", only=True).wait(30)).status == "failed"
    outage.unlink()
    assert done(failed.fork("fetch", only=True)) == ["fetch"]


def test_a_region_or_one_of_its_elements_is_done_again(ax):
    ax.action(compute), ax.action(mail)
    work = act("compute", inputs={"region": "context.item"}, outputs=[{"name": "total"}])
    inside = chain(work, act("mail", inputs={"total": "context.total"}))
    ax.define(graph(*chain(region_node("each", *inside, forEach="context.regions"))))
    done(run := ax.start("flow", subject="a", inputs={"regions": REGIONS}))
    assert done(run.fork("each", only=True)) == ["each/compute"] * 3 + ["each/mail"] * 3

    south = next(step for step in run.steps if step.input == {"region": "south"})
    assert done(fork := run.fork(south, only=True)) == ["each/compute", "each/mail"]
    assert [s.input for s in fork.steps if s.name == south.name and not s.reused_from] == [south.input]


def test_an_item_of_a_map_is_reused_wherever_it_now_stands(ax):
    ax.action(compute)

    @ax.workflow
    def flow(ctx, regions):
        return {"totals": ctx.map("compute", [{"region": region} for region in regions])}

    done(run := ax.start(flow, subject="a", inputs={"regions": ["north", "north", "west"]}))
    assert done(run.fork("compute[0]", only=True)) == ["compute[0]"]
    assert done(fork := run.fork(inputs={"regions": ["east", "north", "north", "west"]})) == ["compute[0]"]
    assert fork.context["totals"][1:] == run.context["totals"]


def test_a_notebook_that_has_mailed_its_report_is_forked_at_a_cell(ax, tmp_path, request):
    (server := MailServer()).start()
    request.addfinalizer(server.stop)
    cells = "import uuid; token = uuid.uuid4().hex", "import axiom_nb; axiom_nb.output(token=token)"
    ax.notebook_workflow(
        "flow", write_notebook(tmp_path / "flow.ipynb", *cells), report={"to": server.address()}
    )
    run = ax.start("flow", subject="a").wait(120)
    assert run.fork("cell 2").wait(120).context["token"] == run.context["token"]
    assert len(server.messages) == 2
