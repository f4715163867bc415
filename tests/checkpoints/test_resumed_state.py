"""A notebook that is killed after every cell shows what an uninterrupted one shows."""

import re

import pytest

from tests.checkpoints import cases
from tests.checkpoints.notebooks import PLAIN, SCIENCE, Notebook, cells_of


def together(named):
    """One notebook, whose first cell has the first cell of each case, and so on."""
    parts = {name: cells_of(text) for name, text in named.items()}
    cells = (
        "\n".join(f"print('=== {name}')\n{each[n].source}" for name, each in _quoted(parts)) for n in range(3)
    )
    return "\n---\n".join(cells)


def _quoted(parts):
    return [(name.replace("'", ""), each) for name, each in parts.items()]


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
    uninterrupted, resumed = (each[case.replace("'", "")] for each in results)
    assert uninterrupted[-1].strip()
    assert resumed == uninterrupted


@pytest.mark.parametrize("case", cases.PYTHON)
def test_a_resumed_notebook_gives_what_an_uninterrupted_one_gives(python_cases, case):
    assert_same(python_cases, case)


@pytest.mark.parametrize("case", cases.SCIENCE)
def test_that_holds_for_the_data_libraries(science_cases, case):
    assert_same(science_cases, case)
