"""A notebook that is killed after every cell shows what an uninterrupted one shows."""

import gc
import re

import pytest

from tests.checkpoints import cases, realistic
from tests.checkpoints.generated import random_notebook
from tests.checkpoints.notebooks import NUMPY, PLAIN, SCIENCE, Notebook, together


def by_case(shown):
    found = {}
    for text in shown:
        for name, part in re.findall(r"^=== (.*)\n((?:(?!=== ).*\n)*)", text, re.MULTILINE):
            found.setdefault(name, []).append(part)
    return found


def both_ways(folder, named, imported):
    notebook = Notebook(folder, together(named), imported, cases.PROJECT)
    return by_case(notebook.uninterrupted()), by_case(notebook.killed_after_each_cell())


@pytest.fixture(scope="module")
def python_cases(tmp_path_factory):
    return both_ways(tmp_path_factory.mktemp("python"), cases.PYTHON, PLAIN)


@pytest.fixture(scope="module")
def science_cases(tmp_path_factory):
    return both_ways(tmp_path_factory.mktemp("science"), cases.SCIENCE, SCIENCE)


def assert_same(results, case):
    uninterrupted, resumed = (each[case] for each in results)
    assert uninterrupted[-1].strip()
    assert resumed == uninterrupted


@pytest.mark.parametrize("case", cases.PYTHON)
def test_a_resumed_notebook_gives_what_an_uninterrupted_one_gives(python_cases, case):
    assert_same(python_cases, case)


@pytest.mark.parametrize("case", cases.SCIENCE)
def test_that_holds_for_the_data_libraries(science_cases, case):
    assert_same(science_cases, case)


def test_that_holds_for_a_random_notebook(tmp_path):
    notebook = Notebook(tmp_path, random_notebook(seed=3), NUMPY)
    assert notebook.uninterrupted() == notebook.killed_after_each_cell()


def test_that_holds_if_the_kernel_dies_during_each_checkpoint(tmp_path):
    notebook = Notebook(tmp_path, random_notebook(seed=1, cells=3), NUMPY)
    assert notebook.uninterrupted() == notebook.killed_in_each_checkpoint()


@pytest.mark.parametrize("name", realistic.NOTEBOOKS)
def test_that_holds_for_a_realistic_notebook(tmp_path, name):
    notebook = Notebook(tmp_path, realistic.NOTEBOOKS[name], SCIENCE)
    uninterrupted = notebook.uninterrupted()
    assert uninterrupted[-1] and notebook.killed_after_each_cell() == uninterrupted


def test_each_setup_cell_runs_again_on_the_variables_that_it_had(tmp_path):
    text = """
        import os, threading; name = 'first'; unrelated = [1]
        ---
        # setup
        lock = threading.Lock(); log = open('log', 'a')
        label = name; kernel = os.getpid(); options = {'a': 1}
        ---
        name = 'second'; holder = [lock, log]; options['a'] = 2; del log
        ---
        # setup
        other = threading.Lock(), name
        ---
        holder[1].write('x')
        print(holder[0] is lock, label, other[1], options, unrelated, kernel == os.getpid())
    """
    notebook = Notebook(tmp_path, text)
    notebook.run(4)
    assert notebook.run()[-1] == "True first second {'a': 2} [1] True\n"


def test_a_copy_that_is_loaded_for_a_setup_cell_or_a_person_is_never_finalized(tmp_path):
    text = """
        import os
        class Scratch:
            def __init__(self): open(path := os.path.abspath('scratch'), 'w').close(); self.path = path
            def __del__(self): __import__('os').remove(self.path)
        scratch = Scratch()
        ---
        # setup
        path = scratch.path
        ---
        print(os.path.exists(path)); del scratch; print(os.path.exists(path))
    """
    notebook = Notebook(tmp_path, text)
    notebook.run(2)
    assert notebook.store.variables()["scratch"].path
    gc.collect()
    assert notebook.run()[-1] == "True\nFalse\n"
