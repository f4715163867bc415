"""The fixture `ax`, in a user's project and a pytest process of its own."""

import os
import subprocess
import sys
from pathlib import Path

from tests.examples import examples

PAGE = Path(__file__).parents[3] / "docs" / "how-to" / "test-a-workflow.md"

LATE = """
import axiom_nb

with axiom_nb.open("production") as ax:
    ax.provide(str, "provided")
    ax.source("folder", path=".")
    ax.script_action("shell", "exit 1", inputs={"text": str})

    @ax.workflow
    def late(ctx):
        return {"got": [ctx.execute("shell", {"text": "a"}), ctx.resolve(str), below()]}


def below():
    return "below"
"""
MORE_TESTS = """
import pytest

import axiom_nb
import flows


def test_an_import_in_a_test_without_the_fixture_is_kept_from_the_real_home():
    import early


@pytest.mark.parametrize("again", [1, 2])
def test_a_module_that_a_test_imports_is_defined_for_every_later_test(ax, again):
    ax.stub("shell", {"ok": again})
    import late

    assert late.ax is flows.ax is axiom_nb.open() is ax
    assert ax.start("late", subject="s").wait(60).context["got"] == [{"ok": again}, "provided", "below"]
    assert len(ax.runs()) == 1
    ax.script_action("only-here", "true")


def test_stubs_and_a_tests_own_definitions_end_with_it(ax):
    assert {row.name for row in ax.definitions() if row.kind == "action"} == {"charge", "shell", "early"}
    assert "exit" in ax.start("late", subject="s").wait(60).steps["shell"].error["message"]
    assert [row.enabled for row in ax.sources()] == [False]
    assert str(ax.clock.now()) == "2026-01-01 00:00:00+00:00"


def test_a_misspelt_stub_is_warned_of(ax):
    with pytest.warns(axiom_nb.AxiomWarning, match="Did you mean 'charge'"):
        ax.stub("chrage", 1)


def test_without_the_fixture_a_home_opens_as_usual(tmp_path):
    with axiom_nb.open(tmp_path) as real:
        assert real.home == tmp_path and (tmp_path / "history.duckdb").exists()
"""


def run_pytest(folder, files):
    for name, text in files.items():
        (folder / name).write_text(text)
    environment = {**os.environ, "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1", "PYTHONDONTWRITEBYTECODE": "1"}
    environment.pop("AXIOM_HOME", None)
    command = [sys.executable, "-m", "pytest", "-q", "-p", "axiom_nb.pytest_plugin", "-p", "no:cacheprovider"]
    done = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def test_each_test_gets_a_new_home_and_none_is_written_to_disk(tmp_path):
    flows, tests = examples(PAGE.read_text())
    files = {"flows.py": flows, "test_flows.py": tests, "late.py": LATE, "test_more.py": MORE_TESTS}
    files["conftest.py"] = "import flows"
    files["early.py"] = "import axiom_nb\naxiom_nb.open().script_action('early', 'true')"
    assert "8 passed" in run_pytest(tmp_path, files)
    assert {path.name for path in tmp_path.iterdir()} == set(files)


def test_a_project_with_its_own_fixture_of_that_name_is_left_alone(tmp_path):
    test = """
import pytest
import axiom_nb

REAL = axiom_nb.open("real", execute=False)

@pytest.fixture
def ax():
    return REAL

def test_it(ax):
    assert ax.home.name == "real"
"""
    assert "1 passed" in run_pytest(tmp_path, {"test_own.py": test})
