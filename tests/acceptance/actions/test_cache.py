"""An action with a cache gives an equal step the earlier result, and never a stale one."""

import json
import os
import subprocess
import sys
import threading
import uuid
from pathlib import Path

import pandas as pd
import pytest

import axiom_nb
from axiom_nb import File, InvalidInput, Retry
from tests.graphs import act, chain, graph
from tests.jobs import eventually, write_notebook
from tests.mail import MailServer

FRESH = "import uuid, axiom_nb; axiom_nb.output(token=uuid.uuid4().hex)"


def fresh(x=None):
    return uuid.uuid4().hex


@pytest.fixture
def call(ax, tmp_path, monkeypatch):
    """Runs the action "work" in a run of its own, and returns its step."""
    monkeypatch.chdir(tmp_path)

    @ax.workflow(values="exact")
    def flow(ctx, given):
        ctx.execute("work", given)

    def call(subject="a", refresh=False, **given):
        run = ax.start("flow", subject=subject, inputs={"given": given}, refresh=refresh)
        ax.settle(120)
        return run.steps["work"]

    return call


def misses_once(call, **given):
    """The first call runs, and the second gets its result."""
    first, second = call(**given), call(**given)
    assert (first.status, first.cached, second.cached) == ("completed", False, True), first.error
    assert second.output == first.output
    return second


def test_a_hit_has_the_earlier_output_and_names_the_run_that_computed_it(ax, call):
    ax.action(fresh, name="work", cache=True)
    hit = misses_once(call, x=1)
    first = ax.runs()[1]
    assert hit.cached_from == first.id and hit.warnings == []
    assert list(ax.sql("SELECT cached, cached_from FROM steps ORDER BY n")) == [
        (False, None),
        (True, first.id),
    ]
    assert list(ax.sql("SELECT run_id FROM cache")) == [(first.id,)]


def test_an_action_without_a_cache_always_runs(ax, call):
    ax.action(fresh, name="work")
    assert call().output != call().output


def test_each_input_counts_by_its_content(ax, call, tmp_path):
    ax.action(fresh, name="work", cache=True, values="exact")
    for value in (1, 1.0, True, "1", [1], (1,), {"a": 1, "b": 2}, {"b": 2, "a": 1}, None):
        misses_once(call, x=value)
    for number in (1, 2):
        misses_once(call, x=pd.DataFrame({"a": [number]}))
        (tmp_path / "in.txt").write_text(str(number))
        misses_once(call, x=File("in.txt"))


def test_an_argument_is_the_same_by_position_and_by_name(ax):
    work = ax.action(fresh, name="work", cache=True)
    ax.workflow(name="flow")(lambda ctx: {"same": work(1) == work(x=1), "other": work(1) == work(2)})
    context = ax.start("flow", subject="a").wait(30).context
    assert (context["same"], context["other"]) == (True, False)


def test_the_revision_counts(ax, call):
    ax.action(lambda: uuid.uuid4().hex + "a", name="work", cache=True)
    misses_once(call)
    ax.action(lambda: uuid.uuid4().hex + "b", name="work", cache=True, replace=True)
    assert misses_once(call).output.endswith("b")


def test_an_action_that_it_calls_counts(ax, call):
    inner = ax.action(lambda: "a", name="inner")
    ax.action(lambda: inner() + uuid.uuid4().hex, name="work", cache=True)
    misses_once(call)
    ax.action(lambda: "b", name="inner", replace=True)
    assert not call().cached


def test_the_subject_counts_unless_the_scope_is_the_home(ax, call):
    ax.action(fresh, name="work", cache=True)
    assert misses_once(call, subject="a").output != misses_once(call, subject="b").output
    ax.action(fresh, name="work", cache=True, cache_scope="home")
    assert call(subject="a").output == call(subject="b").output


def test_the_files_that_it_depends_on_count_by_content(ax, call, tmp_path):
    (tmp_path / "data").mkdir()
    (first := tmp_path / "data" / "a.csv").write_text("1")
    (odd := tmp_path / "rates[1].txt").write_text("1")
    ax.action(fresh, name="work", cache=True, depends_on=["data/*.csv", odd])
    misses_once(call)
    first.write_text("1")
    (tmp_path / "data" / "notes.txt").write_text("not matched")
    assert call().cached
    before = first.stat()
    first.write_text("2")
    os.utime(first, ns=(before.st_atime_ns, before.st_mtime_ns))
    misses_once(call)
    for change in (
        lambda: (tmp_path / "data" / "b.csv").write_text("2"),
        lambda: first.rename(first.with_name("c.csv")),
        lambda: odd.write_text("2"),
    ):
        change()
        misses_once(call)


def test_a_folder_that_it_depends_on_may_hold_the_home(ax, call, tmp_path):
    ax.action(fresh, name="work", cache=True, depends_on=".")
    misses_once(call)
    (tmp_path / "new.txt").write_text("1")
    misses_once(call)


def test_a_path_that_matches_nothing_is_warned_of(ax, call):
    ax.action(fresh, name="work", cache=True, depends_on="dta/*.csv")
    for step in (call(), call()):
        assert "depends_on='dta/*.csv' matches no file" in step.warnings[0] and len(step.warnings) == 1


@pytest.mark.parametrize("kind", [Path, str, lambda name: [{"file": Path(name)}]])
def test_an_input_that_names_a_file_counts_by_its_content(ax, call, tmp_path, kind):
    ax.action(fresh, name="work", cache=True)
    misses_once(call, x=kind("in.csv"))
    for text in "12":
        (tmp_path / "in.csv").write_text(text)
        misses_once(call, x=kind("in.csv"))


def test_the_default_of_a_path_parameter_counts(ax, call, tmp_path):
    @ax.action(cache=True)
    def work(source: Path = Path("in.csv")):
        return source.read_text()

    for text in "12":
        (tmp_path / "in.csv").write_text(text)
        assert misses_once(call).output == text


def test_a_file_that_it_wrote_is_written_again_once_it_is_gone(ax, call, tmp_path):
    ax.action(lambda out: Path(out).write_text(uuid.uuid4().hex), name="work", cache=True)
    misses_once(call, out="out.txt")
    (tmp_path / "out.txt").unlink()
    assert not call(out="out.txt").cached and (tmp_path / "out.txt").exists()


def test_a_file_that_it_wrote_is_written_again_once_it_has_other_content(ax, call, tmp_path):
    ax.action(lambda region, out: Path(out).write_text(region), name="work", cache=True)
    for region in ("north", "south", "north"):
        misses_once(call, region=region, out="out.txt")
        assert (tmp_path / "out.txt").read_text() == region


def test_a_file_named_as_text_may_be_edited_while_it_runs(ax, call, tmp_path):
    @ax.action(cache=True)
    def work(path="in.csv"):
        text = Path(path).read_text()
        Path(path).write_text("new")
        return text

    (tmp_path / "in.csv").write_text("old")
    assert call().output == "old"
    assert misses_once(call).output == "new"
    (tmp_path / "in.csv").write_text("newer")
    assert call().output == "newer"


def test_a_script_counts_with_its_programs_and_the_files_in_its_workspace(ax, call, tmp_path):
    (tmp_path / "etl.py").write_text("import rates; print(rates.RATE + int(input()))")
    program = f"cat {{{{inputs.path}}}} | (cd '{tmp_path}' && {sys.executable} -BS etl.py)"
    ax.script_action("work", f"""printf '{{"total": %s}}' $({program})""", cache=True)
    call(path="in.txt")
    data = ax.subject("a").workspace / "in.txt"
    data.write_text("1")
    for file, text, total in [
        (tmp_path / "rates.py", "RATE = 10", 11),
        (tmp_path / "rates.py", "RATE = 200", 201),
        (data, "2", 202),
        (tmp_path / "etl.py", "import rates; print(rates.RATE)", 200),
    ]:
        file.write_text(text)
        assert misses_once(call, path="in.txt").output == {"total": total}


@pytest.mark.parametrize("folder", ["'../src'", "str(pathlib.Path.cwd().parent / 'src')"])
def test_a_notebook_counts_with_the_modules_in_a_folder_that_it_adds(ax, call, tmp_path, folder):
    (tmp_path / "src").mkdir(), (tmp_path / "notebooks").mkdir()
    cells = (
        f"import pathlib, sys; sys.path.append({folder})",
        "import axiom_nb, rates; axiom_nb.output(rate=rates.RATE)",
    )
    ax.notebook_action("work", write_notebook(tmp_path / "notebooks" / "work.ipynb", *cells), cache=True)
    for rate in (1, 22):
        (tmp_path / "src" / "rates.py").write_text(f"RATE = {rate}")
        assert misses_once(call).output == {"rate": rate}


def test_a_value_that_was_changed_in_place_is_never_hidden_by_a_hit(tmp_path):
    (tmp_path / "job.py").write_text("""\
import axiom_nb
ax = axiom_nb.open("home")
RATES = {"air": 1}
@ax.action(cache=True)
def work():
    return RATES["air"]
@ax.workflow
def flow(ctx):
    work()
def call():
    step = ax.start(flow, subject="a").wait(60).steps["work"]
    print(step.output, step.cached)
call()
call()
RATES["air"] = 9
call()
""")
    printed = subprocess.run([sys.executable, "job.py"], cwd=tmp_path, capture_output=True, text=True)
    assert printed.stdout.splitlines() == ["1 False", "1 True", "9 False"], printed.stderr


def test_a_result_is_not_kept_if_its_file_changed_while_it_ran(ax, call, tmp_path):
    @ax.action(cache=True, depends_on="in.csv")
    def work():
        text = Path("in.csv").read_text()
        Path("in.csv").write_text("new")
        return text

    (tmp_path / "in.csv").write_text("old")
    assert "changed while it ran" in call().warnings[0]
    assert misses_once(call).output == "new"


@pytest.mark.parametrize("by", ["environment", "name", "computed name"])
def test_a_secret_that_it_reads_counts(ax, call, by):
    ax.secrets.set("TOKEN", "first-value"), ax.secrets.set("OTHER", "other-value")
    if by == "environment":
        ax.action(lambda: 1, name="work", cache=True, environment={"T": "${secret:TOKEN}"})
    elif by == "name":
        ax.action(lambda: len(axiom_nb.current_step().secret("TOKEN")), name="work", cache=True)
    else:
        ax.action(lambda: len(axiom_nb.current_step().secret("token".upper())), name="work", cache=True)
    misses_once(call)
    ax.secrets.set("TOKEN", "first-value")
    assert call().cached
    ax.secrets.set("TOKEN", "second-value")
    misses_once(call)
    ax.secrets.set("OTHER", "changed-value")
    assert call().cached == (by != "computed name")


def test_a_notebook_counts_with_its_modules_and_a_hit_has_the_executed_copy(ax, call, tmp_path):
    (tmp_path / "helpers.py").write_text("import deeper")
    (tmp_path / "deeper.py").write_text("RATE = 1")
    path = write_notebook(tmp_path / "work.ipynb", "%env A=1\nimport helpers", FRESH)
    ax.notebook_action("work", path, live=True, cache=True)
    hit = misses_once(call)
    assert hit.notebook == ax.runs()[1].steps["work"].notebook and hit.notebook.is_file()
    path.write_text(json.dumps(json.loads(path.read_text()), indent=4))
    assert call().cached
    (tmp_path / "deeper.py").write_text("RATE = 2")
    assert not call().cached
    write_notebook(path, "import helpers", FRESH)
    assert not call().cached


def test_a_hit_says_that_the_notebooks_file_has_changed(ax, call, tmp_path):
    ax.notebook_action("work", path := write_notebook(tmp_path / "work.ipynb", FRESH), cache=True)
    call()
    write_notebook(path, "1", FRESH)
    assert (hit := call()).cached and "the file has changed since" in hit.warnings[0]


def test_a_result_expires(ax, call, clock):
    ax.action(fresh, name="work", cache="PT1H")
    misses_once(call)
    clock.advance("PT59M")
    assert call().cached
    clock.advance("PT1M")
    misses_once(call)


def test_a_computed_global_or_a_setup_needs_files_or_a_duration(ax):
    table = pd.DataFrame({"a": [1]}).cumsum()
    with pytest.raises(InvalidInput, match=r"computed outside it.*depends_on"):
        ax.action(lambda: len(table), name="work", cache=True)
    with pytest.warns(axiom_nb.AxiomWarning):
        ax.action(lambda: len(table), name="work", cache="PT1H")

    @ax.setup
    def load():
        global RATES
        RATES = {}

    with pytest.raises(InvalidInput, match="uses a setup"):
        ax.action(lambda: len(RATES), name="other", cache=True)
    ax.action(lambda: len(RATES), name="other", cache=True, depends_on="rates.csv")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"depends_on": "a.csv"}, "does nothing without cache"),
        ({"cache": True, "cache_scope": "run"}, "cache_scope"),
        ({"cache": "soon"}, "soon"),
        ({"cache": True, "depends_on": [3]}, "depends_on"),
    ],
)
def test_an_option_that_cannot_work_is_refused(ax, options, message):
    with pytest.raises(InvalidInput, match=message):
        ax.action(fresh, **options)


def test_a_failure_is_not_cached(ax, call, tmp_path):
    ax.action(lambda: Path("later.txt").read_text(), name="work", cache=True, retry=Retry(1))
    assert call().status == "failed"
    (tmp_path / "later.txt").write_text("here")
    assert misses_once(call).output == "here"


def test_equal_steps_that_are_open_together_run_once(ax):
    work = ax.action(fresh, name="work", cache=True, cache_scope="home")

    @ax.workflow
    def flow(ctx):
        return {"got": [step.result() for step in [ctx.start.execute(work, {"x": x}) for x in (1, 1, 2)]]}

    runs = [ax.start(flow, subject=str(n)) for n in range(20)]
    assert len({tuple(run.wait(30).context["got"]) for run in runs}) == 1
    assert len(ax.sql("FROM attempts WHERE outcome = 'completed'")) == 2


def test_a_step_that_waited_for_a_cancelled_one_runs_itself(ax):
    go = threading.Event()
    with pytest.warns(axiom_nb.AxiomWarning):
        ax.action(lambda: go.wait(30), name="work", cache="P1D", cache_scope="home")
    ax.define(graph(*chain(act("work"))))
    first = ax.start("flow", subject="a")
    eventually(lambda: len(ax.sql("FROM attempts")))
    second = ax.start("flow", subject="b")
    eventually(lambda: "an equal step" in str(second.steps["work"].waiting_for))
    first.cancel()
    go.set()
    assert second.wait(30).status == "completed" and not second.steps["work"].cached


def test_a_hit_waits_for_no_rate_and_uses_none_of_it(ax, call):
    ax.action(fresh, name="work", cache=True, rate="2/hour")
    misses_once(call, x=1), misses_once(call, x=2)
    assert call(x=1).cached


@pytest.mark.parametrize("when", ["before", "after"])
def test_a_gate_still_asks(ax, call, when):
    ax.action(fresh, name="work", cache=True, gate={"when": when})
    for cached in (False, True):
        assert call().status == "waiting"
        ax.inbox()[0].approve()
        assert ax.runs()[0].wait(30).steps["work"].cached == cached


def test_a_rejected_output_is_not_served_again(ax, call):
    ax.action(fresh, name="work", cache=True, gate={"when": "after"})
    call()
    ax.inbox()[0].reject("It is wrong.")
    ax.settle()
    assert not call().cached


def test_a_hit_sends_no_report_unless_the_first_was_never_sent(ax, call, tmp_path, clock):
    mail = MailServer()
    ax.notebook_action(
        "work", write_notebook(tmp_path / "w.ipynb", FRESH), cache=True, report={"to": mail.address()}
    )
    call()
    ax.runs()[0].cancel()
    mail.start()
    try:
        assert misses_once(call).report.name.endswith(".html") and len(mail.messages) == 1
    finally:
        mail.stop()


def test_refresh_ignores_the_cache_and_replaces_the_result(ax, call):
    ax.action(fresh, name="work", cache=True)
    old, new = misses_once(call), call(refresh=True)
    assert not new.cached and call().output == new.output != old.output
    assert len(ax.sql("FROM cache")) == 1


def test_clearing_forgets_one_action_or_all(ax, call):
    work = ax.action(fresh, name="work", cache=True)
    ax.action(fresh, name="other", cache=True)
    misses_once(call)
    ax.clear_cache("other")
    assert call().cached
    for name in (work, None):
        ax.clear_cache(name)
        assert len(ax.sql("FROM cache")) == 0
        misses_once(call)
    with pytest.raises(axiom_nb.NotFound, match="work"):
        ax.clear_cache("wrok")


def test_pruning_never_leaves_a_hit_without_its_files(ax, call, tmp_path, clock):
    cell = "import pandas, uuid, axiom_nb; axiom_nb.output(table=pandas.DataFrame({'a': [uuid.uuid4().hex]}))"
    ax.notebook_action("work", write_notebook(tmp_path / "work.ipynb", cell), cache=True)
    table = call().output["table"]
    clock.advance("P10D")
    assert call().cached
    assert ax.prune("P5D").runs == 1
    kept = ax.runs()[0].steps["work"]
    assert kept.output["table"].equals(table) and kept.notebook.is_file()
    assert not call().cached


def test_the_cache_serves_other_processes_and_later_ones(home, tmp_path):
    (tmp_path / "rates.py").write_text("RATE = 1")
    (script := tmp_path / "job.py").write_text(
        "import sys, uuid, axiom_nb, rates\n"
        f"ax = axiom_nb.open({str(home)!r})\n"
        "@ax.action(cache=True)\n"
        "def work(): return [rates.RATE, uuid.uuid4().hex]\n"
        "@ax.workflow\n"
        "def flow(ctx): work()\n"
        "step = ax.start(flow, subject='a').wait(60).steps['work']\n"
        "print(step.cached, step.output[0])"
    )

    def run():
        done = subprocess.run([sys.executable, "-B", script], capture_output=True, text=True, cwd=tmp_path)
        return done.stdout.strip() or done.stderr

    assert run() == "False 1"
    with axiom_nb.open(home):
        assert run() == "True 1"
    (tmp_path / "rates.py").write_text("RATE = 2")
    assert run() == "False 2"


def test_an_action_in_json_takes_the_settings(ax, call, tmp_path):
    (tmp_path / "defs").mkdir()
    document = {"name": "work", "executionMode": "script", "scriptTemplate": 'echo "{\\"n\\": $$}"'}
    (file := tmp_path / "defs" / "work.json").write_text(
        json.dumps(document | {"cache": True, "dependsOn": ["in.csv"]})
    )
    ax.define_action(file)
    for text in "12":
        (tmp_path / "defs" / "in.csv").write_text(text)
        misses_once(call)
