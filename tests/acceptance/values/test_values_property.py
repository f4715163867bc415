"""Random values go through an action, a workflow, a restart and a notebook. None changes without a word."""

import os
from random import Random

import axiom_nb
from tests.compat.releases import ROOT
from tests.jobs import write_notebook
from tests.values import any_table, any_value, assert_same, is_equal

FIRST = int(os.environ.get("AXIOM_TEST_SEED", 0))
SEEDS = range(FIRST, FIRST + int(os.environ.get("AXIOM_TEST_SEEDS", 120)))
# A kernel costs far more than a value, so one takes this many values under "exact", and under "json" only
# one run in this many has a notebook.
PER_NOTEBOOK = 10


def value_of(seed):
    return any_value(Random(seed)) if seed % 2 else any_table(Random(seed))


def make(seeds):
    return [value_of(seed) for seed in seeds]


def echo(given):
    return given


def flow(ctx, seeds, notebook):
    made = ctx.execute("make", {"seeds": seeds})
    before = ctx.execute("echo", {"given": made}, name="before")
    ctx.wait_for_event("restarted", scope="any")
    after = ctx.execute("echo", {"given": before}, name="after")
    return ctx.execute("notebook", {"given": after}) if notebook else {"back": after}


def played(home, tmp_path, mode, groups):
    """The seeds of each group with its ended run. The home is closed and opened while they all wait."""
    cells = "given = None", "import axiom_nb\naxiom_nb.output(back=given)"
    with axiom_nb.open(home, values=mode) as ax:
        notebook = write_notebook(tmp_path / "echo.ipynb", *cells)
        ax.notebook_action("notebook", notebook, environment={"PYTHONPATH": ROOT})
        ax.action(make), ax.action(echo), ax.workflow(flow)
        ids = [
            ax.start("flow", subject=seeds[0], inputs={"seeds": seeds, "notebook": notebook}).id
            for seeds, notebook in groups
        ]
        ax.settle(170)
    with axiom_nb.open(home) as ax:
        ax.emit("restarted")
        for (seeds, _), id in zip(groups, ids, strict=True):
            yield seeds, ax.run(id).wait(170)


def about_values(run):
    """Displaying a value can warn too, and so can a workflow that a busy machine holds up."""
    return [text for text in run.warnings if "RuntimeWarning" not in text and "without waiting" not in text]


def test_under_exact_every_value_comes_back_equal_and_of_the_same_type(home, tmp_path):
    groups = [(list(SEEDS[n : n + PER_NOTEBOOK]), True) for n in range(0, len(SEEDS), PER_NOTEBOOK)]
    for seeds, run in played(home, tmp_path, "exact", groups):
        assert (seeds, run.failure_reason, about_values(run)) == (seeds, None, [])
        steps, wanted = run.steps, make(seeds)
        for got in (steps["make"].output, steps["after"].input["given"], run.context["back"]):
            assert_same(got, wanted)


def test_under_json_every_value_is_equal_or_warned_about_or_refused(home, tmp_path):
    fates = []
    groups = [([seed], seed % PER_NOTEBOOK < 1) for seed in SEEDS]
    for seeds, run in played(home, tmp_path, "json", groups):
        if run.status == "failed":
            assert run.steps["make"].error["type"] == "UnstorableValue", seeds
            fates.append("refused")
        elif about_values(run):
            assert 'values="exact"' in run.steps["make"].warnings[0], seeds
            fates.append("warned")
        else:
            assert is_equal(run.context["back"], make(seeds)), seeds
            fates.append("equal")
    assert min(map(fates.count, ["refused", "warned", "equal"])) >= len(SEEDS) // 20
