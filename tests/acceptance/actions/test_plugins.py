"""The package of docs/extending.md, built and installed as the page describes it."""

import re
import subprocess
import sys
from pathlib import Path

import jupytext
import numpy as np
import pytest

import axiom_nb
from axiom_nb.plugins import JsonRunner
from tests.examples import examples, run_examples

PAGE = (Path(__file__).parents[3] / "docs/extending.md").read_text()


def test_another_package_adds_an_action_a_source_and_a_value_format(tmp_path, monkeypatch):
    for name, text in re.findall(r"`([\w./]+)`:\n\n```(?:py|toml)\n(.*?)```", PAGE, re.DOTALL):
        (file := tmp_path / "package" / name).parent.mkdir(exist_ok=True)
        if file.suffix == ".ipynb":
            jupytext.write(jupytext.reads(f"# %%\n{text}", "py:percent"), file)
        else:
            file.write_text(text)
    (tmp_path / "package/lab_tools/__init__.py").touch()
    install = ["install", "-q", "--no-index", "--no-deps", "--no-build-isolation", "--target", "installed"]
    subprocess.run([sys.executable, "-m", "pip", *install, "./package"], cwd=tmp_path, check=True)
    monkeypatch.setenv("PYTHONPATH", str(tmp_path / "installed"), prepend=":")

    run_examples(examples(PAGE), tmp_path)

    [stored] = (tmp_path / ".axiom/files").iterdir()
    assert np.load(stored)["data"].tolist() == [2, 3]
    # This process lacks the package.
    with (
        axiom_nb.open(tmp_path / ".axiom", execute=False) as ax,
        pytest.raises(axiom_nb.AxiomError, match="If a package adds 'sparse', install it"),
    ):
        ax.runs()[0].context["matrix"]


def test_an_unknown_mode_is_an_error(ax):
    with pytest.raises(
        axiom_nb.InvalidInput, match=r"has the executionMode 'sqlite'. From JSON it must be .*'script'"
    ):
        ax.define_action({"name": "shout", "executionMode": "sqlite"})


def test_an_unknown_type_of_source_is_an_error(ax):
    with pytest.raises(axiom_nb.InvalidInput, match=r"must be one of .*'folder'.*, not 'lines'"):
        ax.source("lines", name="log")


class Lookup(JsonRunner):
    def settings(self, get, folder):
        return {key: get(key) for key in ("path", "code", "notebook", "source", "report")}

    def output(self, call):
        return {"found": [call.content["path"], call.content["code"]]}


def test_a_modes_own_settings_do_not_make_it_a_notebook_or_a_function(ax, monkeypatch):
    for module in ("actions.modes", "services.definitions.action_types"):
        monkeypatch.setattr(f"axiom_nb.{module}.runner_for", lambda mode: Lookup())
    settings = {"path": "/orders", "code": "DE", "notebook": "n", "source": "crm", "report": "daily"}
    ax.define_action({"name": "look", "executionMode": "lookup", "cache": True, **settings})
    ax.workflow(name="flow")(lambda ctx: ctx.execute("look"))
    assert ax.start("flow", subject="s").wait(60).context["found"] == ["/orders", "DE"]
    assert not any(each.stale for each in ax.definitions())
