"""Fails when a library changes something private that stored code or values rely on."""

import importlib
import os
import subprocess
import sys

from matplotlib import pyplot
from matplotlib.figure import Figure

from axiom_nb.stored_code.private_apis import was_imported
from axiom_nb.values.private_apis import reduce_figure

IN_IPYTHON = """
import os, pathlib, sys
from IPython.core.interactiveshell import InteractiveShell
from axiom_nb.stored_code.private_apis import executed_cells, was_autoreloaded

shell = InteractiveShell.instance()
shell.run_cell("def first(): pass", store_history=True)
shell.run_cell("def second(): pass", store_history=True)
counts = executed_cells(shell)
assert [counts[shell.user_ns[name].__code__.co_filename] for name in ("first", "second")] == [1, 2]

(file := pathlib.Path("helper.py").absolute()).write_text("RATE = 1")
shell.run_cell("%load_ext autoreload\\n%autoreload 2\\nimport helper")
file.write_text("RATE = 22")
os.utime(file, (2e9, 2e9))
assert not was_autoreloaded(shell, "helper", str(file))
shell.run_cell("pass")
assert sys.modules["helper"].RATE == 22 and was_autoreloaded(shell, "helper", str(file))
"""


def test_ipython_tells_which_cells_ran_and_which_modules_it_reloaded(tmp_path):
    environment = os.environ | {"IPYTHONDIR": str(tmp_path)}
    subprocess.run([sys.executable, "-c", IN_IPYTHON], cwd=tmp_path, env=environment, check=True)


def test_matplotlib_marks_a_pickled_figure_that_pyplot_manages():
    figure = pyplot.figure()
    assert len(reduce_figure(figure)[2][0]) == len(figure.__getstate__()) - 1
    pyplot.close(figure)


def test_a_transform_lists_its_dependents_by_their_addresses():
    axes = Figure().subplots()
    assert axes.figure.transFigure._parents[id(axes.bbox)]() is axes.bbox


def test_importlib_marks_a_module_whose_import_has_ended(tmp_path, monkeypatch):
    (tmp_path / "marked.py").write_text(
        "from axiom_nb.stored_code.private_apis import was_imported\nearly = was_imported(globals())"
    )
    monkeypatch.syspath_prepend(tmp_path)
    module = importlib.import_module("marked")
    del sys.modules["marked"]
    assert (module.early, was_imported(vars(module))) == (False, True)
