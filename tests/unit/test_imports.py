import subprocess
import sys
from importlib import import_module
from pathlib import Path

import pytest

import axiom_nb
from axiom_nb.moved_modules import MOVED


@pytest.mark.parametrize("old", MOVED)
def test_a_moved_module_is_the_same_module_under_its_earlier_name(old):
    assert import_module(old) is import_module(MOVED[old])
    assert import_module(old).__spec__.name == MOVED[old]


def test_on_windows_the_import_says_to_use_wsl():
    windows = (
        "import importlib.abc, os, sys; os.name = 'nt'; sys.modules['fcntl'] = None; del os.register_at_fork"
    )
    done = subprocess.run(
        [sys.executable, "-c", f"{windows}; import axiom_nb"], capture_output=True, text=True
    )
    assert "On Windows, install it in WSL" in done.stderr.splitlines()[-1]


def test_no_folder_has_more_than_twenty_modules():
    packages = [file.parent for file in Path(axiom_nb.__file__).parent.rglob("__init__.py")]
    counts = {str(package): len(list(package.glob("[!_]*.py"))) for package in packages}
    assert {package: count for package, count in counts.items() if count > 20} == {}


def modules_after(code, folder):
    program = f"import sys, axiom_nb\n{code}\nprint(*sys.modules)"
    return set(subprocess.check_output([sys.executable, "-c", program], cwd=folder, text=True).split())


def test_a_program_imports_only_the_parts_that_it_uses(tmp_path):
    unused = {"axiom_nb.graph.decider", "axiom_nb.actions.notebook.running", "pydantic", "ipywidgets"}
    to_open = {"duckdb", "axiom_nb.engine.core", "axiom_nb.services.runs", "axiom_nb.worker.worker"}
    assert modules_after("", tmp_path) & (unused | to_open) == set()
    first_run = (
        "with axiom_nb.open() as ax:\n"
        "    ax.workflow(name='flow')(lambda ctx: {})\n"
        "    assert ax.start('flow', subject='s').wait(60).status == 'completed'"
    )
    assert modules_after(first_run, tmp_path) & (unused | to_open) == to_open


def test_every_public_name_is_offered_for_completion():
    assert [
        name for name in axiom_nb.__all__ if name not in dir(axiom_nb) or not getattr(axiom_nb, name)
    ] == []


@pytest.mark.parametrize("package", ["store", "graph", "services", "actions.notebook.checkpoints"])
def test_a_package_that_threads_import_on_first_use_loads_none_of_its_modules(package, tmp_path):
    """Otherwise two threads that enter it by different modules can deadlock."""
    added = modules_after(f"import axiom_nb.{package}", tmp_path) - modules_after("", tmp_path)
    assert {name for name in added if name.startswith(f"axiom_nb.{package}.")} == set()
