"""Any notebook runs, in any environment."""

import fcntl
import json
import os
import subprocess
import sys
from datetime import date
from decimal import Decimal
from fractions import Fraction

import nbformat
import numpy as np
import pandas as pd
import pytest

import axiom_nb
from axiom_nb.services.definitions.catalog import Defined
from tests.graphs import act, chain, graph
from tests.jobs import eventually, write_notebook


@pytest.fixture(scope="session")
def other_python(request, tmp_path_factory):
    """A real environment with an older pandas and no Axiom NB. It is kept in pytest's cache."""
    folder = request.config.cache.mkdir(f"other-environment-{sys.version_info.minor}")
    with (folder / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (folder / "ready").exists():
            subprocess.run(
                [sys.executable, "-m", "venv", "--clear", "--without-pip", folder / "env"], check=True
            )
            install = ["-m", "pip", "--python", folder / "env/bin/python", "install", "--quiet"]
            if subprocess.call([sys.executable, *install, "ipykernel", "pandas==2.2.3", "pyarrow"]):
                (pytest.fail if os.environ.get("CI") else pytest.skip)("pip could not build an environment")
            (folder / "ready").touch()
    return folder / "env/bin/python"


def run_once(ax, name, /, **inputs):
    ax.define(graph(*chain(act(name, inputs={key: f"context.{key}" for key in inputs}))))
    return ax.start("flow", subject="case", inputs=inputs).wait(120)


def step_of(run):
    return next((step for step in run.steps if step.kind == "action"), None)


def copy_of(ax, run):
    copy = nbformat.read(ax.home / step_of(run).notebook, as_version=4)
    nbformat.validate(copy)
    return copy


ELSEWHERE = """
import importlib.metadata, importlib.util, sys
import axiom_nb, pandas as pd
step = axiom_nb.current_step()
(step.folder / "out.txt").write_text(file.read_text().upper())
print(step.secret("TOKEN"))
installed = [each.name for each in importlib.metadata.distributions()]
lacks = "axiom-nb" not in installed and not any(map(importlib.util.find_spec, ["orjson", "pydantic"]))
axiom_nb.output(version=pd.__version__, lacks=lacks, prefix=sys.prefix, about=step.subject)
axiom_nb.output(is_forked="fork_server" in " ".join(sys.orig_argv))
axiom_nb.output(doubled=table * 2, crossed=pd.crosstab(table.n, table.n > 1), when=pd.Timestamp("2026-01-02"))
axiom_nb.output(copy=axiom_nb.File(step.folder / "out.txt"), total=table.n.sum())
"""


@pytest.mark.timeout(600)
@pytest.mark.parametrize("fork", [True, False])
def test_a_table_goes_in_and_outputs_come_out_of_an_environment_without_the_package(
    ax, other_python, tmp_path, fork
):
    ax.secrets.set("TOKEN", "hunter2-hunter2")
    (tmp_path / "in.txt").write_text("text")
    path = write_notebook(tmp_path / "n.ipynb", ELSEWHERE, kernel="conda-env-of-the-author")
    ax.notebook_action("n", path, python=other_python, fork=fork)
    table = pd.DataFrame({"n": [1, 2], "s": ["a", "b"]}, index=pd.Index(["x", "y"], name="key"))
    run = run_once(ax, "n", table=table, file=axiom_nb.File(tmp_path / "in.txt"))
    assert run.status == "completed", run.failure_reason
    found = run.context
    assert (found["version"], found["prefix"]) == ("2.2.3", str(other_python.parents[1])) != (pd.__version__,)
    assert (found["lacks"], found["about"], found["total"]) == (True, "case", 3)
    assert found["is_forked"] == (fork and sys.platform == "linux")
    assert found["doubled"].to_dict() == {"n": {"x": 2, "y": 4}, "s": {"x": "aa", "y": "bb"}}
    assert list(found["crossed"].columns) == [False, True]
    assert (found["when"], found["copy"].read_text()) == ("2026-01-02T00:00:00", "TEXT")
    assert step_of(run).log == "***\n"
    assert ["came back as text" in warning for warning in run.warnings] == [True]


EXACT = """
from datetime import date
from fractions import Fraction
import axiom_nb
day: date = date.today()
axiom_nb.output(next=day.replace(day=day.day + 1), array=array * 2, same=things, third=Fraction(1, 3))
try:
    axiom_nb.open
except AttributeError as error:
    axiom_nb.output(error=str(error))
"""


@pytest.mark.timeout(600)
def test_exact_values_and_annotations_work_in_an_environment_without_the_package(ax, other_python, tmp_path):
    path = write_notebook(tmp_path / "n.ipynb", EXACT)
    notebook = ax.notebook_action("n", path, python=other_python.parents[1], values="exact")

    @ax.workflow(values="exact")
    def flow(ctx):
        things = {1: (Decimal("1.10"), float("inf")), "half": Fraction(1, 2)}
        return notebook(day="2026-03-01", array=np.arange(3), things=things)

    run = ax.start(flow, subject="case").wait(120)
    assert (run.status, run.warnings) == ("completed", []), run.failure_reason
    found = step_of(run).output
    assert (found["next"], found["array"].tolist(), found["third"]) == (
        date(2026, 3, 2),
        [0, 2, 4],
        Fraction(1, 3),
    )
    assert found["same"] == {1: (Decimal("1.10"), float("inf")), "half": Fraction(1, 2)}
    assert "does not have Axiom NB" in found["error"]


def test_an_interpreter_that_has_the_package_gives_all_of_it(ax, tmp_path):
    source = "import axiom_nb\naxiom_nb.output(actions=[each.name for each in axiom_nb.open().definitions()])"
    python = os.path.join(os.path.dirname(sys.executable), f"python3.{sys.version_info.minor}")
    ax.notebook_action("n", write_notebook(tmp_path / "n.ipynb", source), python=python)
    assert run_once(ax, "n").context["actions"][:2] == ["flow", "n"]


def test_an_unknown_kernel_or_interpreter_warns_when_defined_and_fails_by_name(ax, tmp_path):
    path = write_notebook(tmp_path / "n.ipynb", "1")
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", tmp_path / "bare"], check=True)
    for options, fault in [
        ({"kernel": "ir-0"}, "no kernel 'ir-0'"),
        ({"python": tmp_path / "gone/bin/python"}, f"no Python at {tmp_path}/gone/bin/python"),
        ({"python": tmp_path / "bare"}, f"{tmp_path}/bare/bin/python has no ipykernel"),
    ]:
        with pytest.warns(axiom_nb.AxiomWarning, match=f"n.ipynb cannot run yet.*{fault}"):
            ax.notebook_action("n", path, **options)
        assert fault in run_once(ax, "n").failure_reason
    with pytest.raises(axiom_nb.InvalidInput, match="either kernel= or python="):
        ax.notebook_action("n", path, kernel="ir", python=sys.executable)


def test_json_takes_the_same_options_with_paths_from_its_own_folder(ax, tmp_path):
    write_notebook(tmp_path / "n.ipynb", "1")
    options = {"python": "env/bin/python", "fork": False, "values": "exact"}
    (tmp_path / "n.json").write_text(
        json.dumps({"name": "n", "executionMode": "notebook", "path": "n.ipynb", **options})
    )
    with pytest.warns(axiom_nb.AxiomWarning, match=f"no Python at {tmp_path}/env/bin/python"):
        ax.define_action(tmp_path / "n.json")
    options["python"] = tmp_path / "env/bin/python"
    assert ax.notebook_action("n", tmp_path / "n.ipynb", **options).revision == 1


@pytest.mark.timeout(600)
@pytest.mark.parametrize("has_package", [True, False])
def test_a_cell_opens_every_kind_of_step_with_or_without_the_package(ax, other_python, tmp_path, has_package):
    path = write_notebook(
        tmp_path / "n.ipynb",
        "import axiom_nb, numpy as np\nctx = axiom_nb.context()",
        "doubled = ctx.map('double', [{'n': 1}, {'n': 2}], retry=2, timeout='PT1M')\nctx.sleep(0)",
        "ctx.publish(np.str_('paid'), {'order': 7})\nctx.publish('packed', {'box': {'b': 1e-7, 'a': 1}})",
        "paid = ctx.wait_for_event('paid', key=('event.payload.order', 7), match={'order': 7}, timeout=60)",
        "ctx.wait_for_event('packed', key=('event.payload.box', {'b': 1e-7, 'a': 1}))",
        "answer = ctx.ask('How many?', form={'n': int}, output_mapping='{more: (.n + 1)}')",
        "try:\n    ctx.ask('Why?', output_mapping='{')\nexcept axiom_nb.ExpressionError as error:\n"
        "    fault = str(error)",
        "ctx.modify_payload(lambda payload: payload | {'day': ctx.now().year, 'id': str(ctx.uuid())})",
        "twice = ctx.call('child', {'n': 5})['twice']",
        "axiom_nb.output(found=[doubled, paid.payload, answer, twice], fault=fault)",
    )
    ax.action(lambda n: 2 * n, name="double")
    ax.workflow(name="child")(lambda ctx: {"twice": 2 * ctx.payload["n"]})
    weekly = ax.notebook_workflow("weekly", path, python=None if has_package else other_python)
    run = ax.start(weekly, subject="case")
    ax.settle(120)
    assert len(ax.inbox()) == 1, run.failure_reason or run.blocked_reason
    ax.inbox()[0].complete({"n": 3})
    assert (run.wait(120).status, run.warnings) == ("completed", []), run.failure_reason
    assert run.context["found"] == [[2, 4], {"order": 7}, {"more": 4}, 10]
    assert "syntax error" in run.context["fault"]


@pytest.mark.timeout(600)
def test_a_notebook_workflow_waits_and_resumes_in_an_environment_without_the_package(
    ax, other_python, tmp_path
):
    path = write_notebook(
        tmp_path / "n.ipynb",
        "import axiom_nb, pandas as pd\nctx = axiom_nb.context()\ntable = pd.DataFrame({'n': [1, 2]})",
        "total = ctx.execute('add', {'table': table})",
        "answer = ctx.ask('Go?', form={'ok': bool}, values={'table': table})",
        "paid = ctx.wait_for_event('paid', match='event.payload.amount > 1')",
        "axiom_nb.output(found=[answer['ok'], total, paid.payload['amount'], pd.__version__, len(table)])",
    )
    ax.action(lambda table: int(table.n.sum()), name="add")
    run = ax.start(ax.notebook_workflow("weekly", path, python=other_python), subject="case")
    ax.emit("paid", {"amount": 5}, ref="case")
    ax.settle(120)
    assert run.status == "waiting", run.failure_reason or run.blocked_reason
    ax.inbox()[0].complete({"ok": True})
    assert run.wait(120).context.get("found") == [True, 3, 5, "2.2.3", 2], run.failure_reason


SHELL_KERNEL = """
import subprocess
from ipykernel.kernelapp import IPKernelApp
from ipykernel.kernelbase import Kernel

class Shell(Kernel):
    implementation = implementation_version = banner = "shell"
    language_info = {"name": "bash"}

    def do_execute(self, code, *arguments, **keywords):
        if subprocess.call(code, shell=True):
            return {"status": "error", "ename": "Exit", "evalue": "not 0", "traceback": []}
        return {"status": "ok", "execution_count": self.execution_count}

IPKernelApp.launch_instance(kernel_class=Shell)
"""


def test_a_notebook_workflow_in_another_language_runs_as_one_step(ax, tmp_path, monkeypatch):
    spec = {"argv": [sys.executable, "-c", SHELL_KERNEL, "-f", "{connection_file}"], "language": "bash"}
    (tmp_path / "kernels/shell").mkdir(parents=True)
    (tmp_path / "kernels/shell/kernel.json").write_text(json.dumps(spec | {"display_name": "Shell"}))
    monkeypatch.setenv("JUPYTER_PATH", str(tmp_path))
    cells = "echo ran >> ran", "test $(wc -l < ran) = 2", """echo '{"total": 3}' > $AXIOM_OUTPUT"""
    ax.notebook_workflow("weekly", write_notebook(tmp_path / "n.ipynb", *cells, kernel="shell"))
    run = ax.start("weekly", subject="case").wait(120)
    assert "cell 2 of n.ipynb" in run.failure_reason
    with pytest.raises(axiom_nb.Conflict, match="no saved variables"):
        run.steps[-1].variables()
    assert run.retry().wait(120).context["total"] == 3


def test_the_actions_environment_wins_over_the_kernelspecs(ax, tmp_path, monkeypatch):
    argv = ["python", "-m", "ipykernel_launcher", "-f", "{connection_file}"]
    spec = {
        "argv": argv,
        "display_name": "Mine",
        "language": "python",
        "env": {"A": "spec", "B": "${A}+spec"},
    }
    (tmp_path / "kernels/mine").mkdir(parents=True)
    (tmp_path / "kernels/mine/kernel.json").write_text(json.dumps(spec))
    monkeypatch.setenv("JUPYTER_PATH", str(tmp_path))
    source = "import os, axiom_nb\naxiom_nb.output(seen=[os.environ['A'], os.environ['B']])"
    for fork in (True, False):
        path = write_notebook(tmp_path / "n.ipynb", source, kernel="mine")
        ax.notebook_action("n", path, environment={"A": "action"}, fork=fork)
        assert run_once(ax, "n").context["seen"] == ["action", "action+spec"]


CODE = "import axiom_nb\naxiom_nb.output(total=n + 1)"
FORMAT_3 = {
    "nbformat": 3,
    "nbformat_minor": 0,
    "metadata": {"name": ""},
    "worksheets": [
        {
            "metadata": {},
            "cells": [
                {"cell_type": "heading", "level": 1, "metadata": {}, "source": "Old"},
                {"cell_type": "code", "language": "python", "metadata": {}, "input": CODE, "outputs": []},
            ],
        }
    ],
}
TEXTS = {
    "old.ipynb": json.dumps(FORMAT_3),
    "percent.py": f'# %% [markdown]\n# # Title\n\n# %% tags=["parameters"]\nn = 0\n\n# %%\n# %pwd\n{CODE}\n',
    "script.py": f"n = 0\n{CODE}\n",
    "page.md": f"# Title\n\n```python\nn = 0\n```\n\nText.\n\n```python\n{CODE}\n```\n",
}


def test_format_3_jupytext_and_a_kernel_named_python_run_and_define_once(ax, tmp_path):
    for name, text in TEXTS.items():
        (tmp_path / name).write_text(text)
    write_notebook(tmp_path / "named.ipynb", CODE, kernel="python")
    for name in [*TEXTS, "named.ipynb"]:
        assert [ax.notebook_action(name, tmp_path / name).revision for _ in range(2)] == [1, 1]
        run = run_once(ax, name, n=41)
        assert (run.context.get("total"), run.warnings) == (42, []), (name, run.failure_reason)
        copy_of(ax, run)
    (tmp_path / "README.md").write_text("# Only words")
    with pytest.raises(axiom_nb.InvalidInput, match=r"README\.md is not a notebook: it has no code"):
        ax.notebook_action("words", tmp_path / "README.md")


def test_the_executed_copy_keeps_the_authors_metadata_and_saving_makes_no_revision(ax, tmp_path):
    path = write_notebook(tmp_path / "n.ipynb", "## Title", "print(1)")
    notebook = nbformat.read(path, as_version=4)
    notebook.metadata.update(title="Q3", authors=[{"name": "Sales"}])
    authored = {"slideshow": {"slide_type": "skip"}, "jupyter": {"source_hidden": True}, "tags": ["x"]}
    notebook.cells[1].metadata.update(authored)
    nbformat.write(notebook, path)
    ax.notebook_action("n", path)
    copy = copy_of(ax, run_once(ax, "n"))
    assert (copy.metadata.title, copy.metadata.authors) == ("Q3", [{"name": "Sales"}])
    assert {key: copy.cells[1].metadata[key] for key in authored} == authored
    # As JupyterLab saves it, once it has been run and looked at.
    copy.cells[0].metadata.update(editable=True, slideshow={"slide_type": ""})
    copy.cells[1].metadata.update(scrolled=True, collapsed=False)
    copy.cells[1].metadata.jupyter.outputs_hidden = False
    nbformat.write(copy, path)
    assert ax.notebook_action("n", path).revision == 1


def test_cell_numbers_agree_between_the_error_the_traceback_and_the_copy(ax, tmp_path):
    cells = "## Title", "n = 1", "## Words", "", "def share():\n    return 1 / n", "## More", "n\nshare()"
    ax.notebook_action("n", write_notebook(tmp_path / "n.ipynb", *cells))
    run = run_once(ax, "n", n=0)
    error, copy = step_of(run).error, copy_of(ax, run)
    assert "(in cell 7 of n.ipynb)" in error["message"]
    assert "Cell In[7], line 2" in error["traceback"] and "Cell In[5], line 2" in error["traceback"]
    assert [cell.execution_count for cell in copy.cells if cell.cell_type == "code"] == [None, 2, None, 5, 7]
    assert "In[7]" in "".join(copy.cells[-1].outputs[0].traceback)
    assert ax.sql("select cell from cells order by cell").fetchall() == [(2,), (5,), (7,)]


SCRIPT = """
import sys, axiom_nb
ax = axiom_nb.open(sys.argv[1])
profile = ax.notebook_action("profile", "n.ipynb")

@ax.workflow
def flow(ctx):
    return {"both": [profile(n=1)["total"], ctx.execute(profile, {"n": 2})["total"]], "name": profile["name"]}
"""


def test_a_workflow_calls_a_notebook_action_like_any_other_also_from_its_stored_source(tmp_path, home):
    write_notebook(tmp_path / "n.ipynb", CODE)
    (tmp_path / "define.py").write_text(SCRIPT)
    subprocess.run([sys.executable, "-W", "error", "define.py", home], cwd=tmp_path, check=True)
    with axiom_nb.open(home) as ax:
        run = ax.start("flow", subject="case").wait(120)
        assert run.status == "completed", run.failure_reason
        assert (run.context["both"], run.context["name"], run.warnings) == ([2, 3], "profile", [])
        profile = ax.notebook_action("profile", tmp_path / "n.ipynb")
    assert isinstance(profile, Defined) and profile == {"kind": "action", "name": "profile", "revision": 1}
    with pytest.raises(axiom_nb.Conflict, match="runs only as a step"):
        profile(n=1)


WARNS = """
import warnings
class Stale(UserWarning): pass
warnings.warn("The data is old.\\nFetch it.", Stale)
print("x.py:1: ERROR: only a log", file=__import__("sys").stderr)
raise SystemExit(0)
"""


def test_warnings_of_cells_and_of_inputs_are_stored_with_the_step(ax, tmp_path):
    (tmp_path / "config.py").write_text("region = 'EU'")
    cells = "from math import *", "region = limit = 0\nfrom config import *", WARNS, "print(region, limit)"
    ax.notebook_action("n", write_notebook(tmp_path / "n.ipynb", *cells))
    found = step_of(run_once(ax, "n", region="US", limit=1, limt=2)).warnings
    assert [text.split(",")[0] for text in found] == [
        "n.ipynb never reads its input 'limt'. Did you mean 'limit'?",
        "Cell 2 of n.ipynb sets 'region' again",
        "Stale: The data is old.\nFetch it. (in cell 3 of n.ipynb)",
    ]


def test_a_schedules_inputs_take_effect_and_a_misspelt_one_warns_when_defined(ax, tmp_path):
    source = "region = 'EU'\nopen('seen', 'w').write(region)"
    path = write_notebook(tmp_path / "n.ipynb", source)
    with pytest.warns(axiom_nb.AxiomWarning, match="never reads its input 'regoin'. Did you mean 'region'"):
        ax.schedule("s", "0 0 1 1 *", notebook=path, inputs={"region": "US", "regoin": "UK"}, fork=False)
    ax.fire("s")
    ax.settle(120)
    assert (tmp_path / "seen").read_text() == "US"


WAITS = """
import os, time, axiom_nb
print("begun", axiom_nb.current_step().secret("TOKEN"))
axiom_nb.current_step().progress(1, 4)
while not os.path.exists(go): time.sleep(0.02)
"""


def watch(ax, tmp_path, **options):
    """Looks at a notebook while its third cell waits."""
    ax.secrets.set("TOKEN", "hunter2-hunter2")
    ax.notebook_action("n", write_notebook(tmp_path / "n.ipynb", "## Title", "a = 1", WAITS), **options)
    ax.define(graph(*chain(act("n", inputs={"go": "context.go"}))))
    run = ax.start("flow", subject="case", inputs={"go": str(tmp_path / "go")})
    eventually(lambda: step_of(run) and step_of(run).log == "begun ***\n")
    eventually(lambda: step_of(run).progress == (1, 4))
    eventually(lambda: "begun ***" in (ax.home / step_of(run).notebook).read_text())
    assert step_of(run).cell == 3
    (tmp_path / "go").touch()
    assert run.wait(120).status == "completed" and not list(ax._services.home.attempts.iterdir())


def test_the_log_the_cell_the_progress_and_the_copy_show_while_a_notebook_runs(ax, tmp_path):
    watch(ax, tmp_path)


@pytest.mark.timeout(600)
def test_they_show_from_another_environment_too(ax, tmp_path, other_python):
    watch(ax, tmp_path, python=other_python)


def test_an_object_that_no_longer_loads_blocks_the_run_and_a_converted_input_warns(ax, tmp_path, monkeypatch):
    (tmp_path / "lib").mkdir()
    (tmp_path / "lib/only_here.py").write_text("class Model: pass")
    monkeypatch.syspath_prepend(tmp_path / "lib")
    notebook = ax.notebook_action(
        "n", write_notebook(tmp_path / "n.ipynb", "value = None\nprint(repr(value))")
    )

    @ax.workflow
    def converting(ctx):
        notebook(value=date(2026, 3, 1))

    @ax.workflow(values="exact")
    def pickling(ctx):
        notebook(value=__import__("only_here").Model())

    run = ax.start(converting, subject="a").wait(120)
    assert step_of(run).log == "'2026-03-01'\n"
    assert ["the input at ['value'] was a date" in text for text in step_of(run).warnings] == [True]
    run = ax.start(pickling, subject="b")
    ax.settle(120)
    assert run.status == "blocked" and "No module named 'only_here'" in run.blocked_reason
