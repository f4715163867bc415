"""Inputs take effect in a notebook, or a warning says that they do not."""

import builtins
import json
import sys
from datetime import date

import pandas as pd
import pytest
from IPython.core.interactiveshell import InteractiveShell
from traitlets.config import Config

from axiom_nb import values
from axiom_nb.actions.notebook import differs_from_file, read_notebook
from axiom_nb.actions.notebook.parameters.injection import input_warnings, with_parameters
from axiom_nb.model.contents import Notebook
from axiom_nb.model.errors import InvalidInput
from axiom_nb.model.home import Home
from tests.jobs import write_notebook

TAG = "# parameters\n"


@pytest.fixture
def run(tmp_path, monkeypatch):
    """Runs the cells in IPython, and gives its variables and the warnings."""
    monkeypatch.setenv("IPYTHONDIR", str(tmp_path))
    # A shell changes these, which later tests must find as they were.
    monkeypatch.setitem(sys.modules, "__main__", sys.modules["__main__"])
    for name in ("__IPYTHON__", "display"):
        monkeypatch.setattr(builtins, name, None, raising=False)
    shell, home = (
        InteractiveShell(config=Config({"HistoryManager": {"enabled": False}})),
        Home(tmp_path / "home"),
    )

    def run(sources, inputs, **rules):
        notebook = read_notebook(write_notebook(tmp_path / "n.ipynb", *sources))
        inputs = values.encode(inputs, "It", home)
        cells = with_parameters(notebook, inputs, "python", home, **rules)["cells"]
        own = [cell["source"] for cell in cells if cell["id"].startswith("cell-")]
        assert [source.count("\n") for source in own] == [source.count("\n") for source in sources]
        for cell in cells:
            shell.run_cell(cell["source"]).raise_error()
        return shell.user_ns, input_warnings(notebook, inputs, "python", "n.ipynb")

    return run


@pytest.mark.parametrize(
    ("sources", "expected"),
    [
        (["seen = n"], 7),
        (["n = 1", "seen = n"], 7),
        (["a = 2\nn = 1  # the default\nseen = n * a"], 14),
        (["n: int = 1\nseen = n"], 7),
        (["n: int\nn = 1\nseen = n"], 7),
        (["n = m = 1\nseen = n, m"], (7, 1)),
        (["m, n = 1, 1 / 0\nseen = n, m"], (7, 1)),
        (["m, (n, *o) = 1, [2, 3]\nseen = n, m, o"], (7, 1, [3])),
        (["m, n = divmod(9, 4)\nseen = n, m"], (7, 2)),
        (["é = 'ü'; n = 1; seen = n, é"], (7, "ü")),
        (["n = [\n  1,  # one\n  2,\n]; m = 3\nseen = n, m"], (7, 3)),
        (["n = 1 + \\\n  2\r\nseen = n"], 7),
        (['text = """\nn = 1\n%magic\n"""\nn = 2\nseen = n, text'], (7, "\nn = 1\n%magic\n")),
        (["%colors nocolor\n!echo it\\'s n\nif True:\n    !true\nn = 1\nseen = n"], 7),
        (["n = !echo one \\\n two\nseen = n"], 7),
        (["n = %pwd\nseen = n"], 7),
        (["\n%%time\nn = 1\nseen = n"], 7),
        (["%time n = 1", "seen = n"], 7),
        (["  n = 1\n  seen = n"], 7),
        (["%%writefile {__import__('os').devnull}\nn", "n = 1\nseen = n"], 7),
        (["n = 1", "seen = n" + " + 0" * 900], 7),
        (["%reset -f", "n = 1\nseen = n"], 7),
        (["n = 1\nlines = !echo {n}\nseen = list(lines)"], ["7"]),
        (["n = int(n) + 1\nseen = n"], 8),
        (["n = 1\nn += 1\nn = n * 2\nseen = n"], 16),
        (["n = 1\ntext = str(n)\nn = int(text) + 1\nseen = n"], 8),
        (["def twice(): return n * 2", "n = 1\nseen = twice()"], 14),
        (["def twice(): return n * 2", "n = twice()\nseen = n"], 14),
        (["def f(n): return n\nf(1), [n for n in 'a']", "n = 1\nseen = n"], 7),
        (["try:\n    n\nexcept NameError:\n    n = 1\nseen = n"], 7),
        (["if 'n' not in globals():\n    n = 1\nseen = n"], 7),
        (["n = None\nif n is None:\n    n = 1\nseen = n"], 7),
        (["if True:\n    n = 1", "n = 2\nseen = n"], 7),
        ([TAG + "n = 1\npath = f'{n}.csv'", "seen = path"], "7.csv"),
        ([TAG + "if True:\n    n = 1", "seen = n"], 7),
        ([TAG + "m = 1", "n = 2\nseen = n"], 7),
        ([TAG + "m = 1", "seen = n"], 7),
        ([TAG + "m = 1", TAG + "n = 2", "seen = n"], 7),
        ([TAG + "n = 1", "n += 1\nfirst = n", TAG + "n = 2", "seen = first, n"], (8, 7)),
        ([TAG + "n = 1", "n += 1", TAG + "m = 2", "seen = n"], 8),
    ],
)
def test_an_input_takes_effect_without_a_warning_and_no_line_moves(run, sources, expected):
    variables, warnings = run(sources, {"n": 7})
    assert (variables["seen"], warnings) == (expected, [])


@pytest.mark.parametrize(
    "sources",
    [
        ["pass", "if True:\n    n = 1\nseen = n"],
        ["pass", "try:\n    n = 1\nexcept OSError:\n    pass\nseen = n"],
        ["import contextlib", "with contextlib.nullcontext():\n    n = 1\n    seen = n"],
        ["pass", "for n in [1]:\n    seen = n"],
        ["print(n)", "n = 1\nseen = n"],
        ["pass", TAG + "if True:\n    n = 1\nseen = n"],
        ["n = 0", "n = 1\nseen = n"],
        [TAG + "n = 0", "n = 1\nseen = n"],
        ["pass", "from os import R_OK as n\nseen = n // 4"],
        ["def reset():\n    global n\n    n = 1", "reset()\nseen = n"],
    ],
)
def test_an_input_that_is_overwritten_anyway_warns_and_names_the_cell(run, sources):
    variables, [warning] = run(sources, {"n": 7})
    assert variables["seen"] == 1 and warning.startswith("Cell 2 of n.ipynb sets 'n' again")


def test_an_input_that_is_never_read_warns_and_suggests_a_near_miss(run):
    sources = ["region = 'EU'\nunused = 1\nprint(region, 'regoin')", "def f(other): return other"]
    sources += ["import os\nvars(os), globals().get('x'), 'y' in globals()"]
    assert run(sources, {"regoin": "US", "Region": "US", "unused": 2, "other": 3})[1] == [
        "n.ipynb never reads its input 'regoin'. Did you mean 'region'?",
        "n.ipynb never reads its input 'Region'. Did you mean 'region'?",
        "n.ipynb never reads its input 'unused'. Use it there, or leave it out.",
        "n.ipynb never reads its input 'other'. Use it there, or leave it out.",
    ]


@pytest.mark.parametrize("source", ["!echo $n", "%%bash -s $n\ntrue", "'a > @n'", "globals()['n']", "f'{n}'"])
def test_an_input_that_is_read_indirectly_gives_no_warning(run, source):
    assert run([source], {"n": 7})[1] == []


def test_a_name_that_is_no_variable_reaches_the_one_with_its_letters_in_an_untagged_notebook(run):
    assert run(["cve_id = ''\nseen = cve_id"], {"CVE ID": "007"})[0]["seen"] == "007"


@pytest.mark.parametrize("first", ["", TAG, "%reset -f\n"])
def test_a_table_replaces_a_default_and_is_loaded_once(run, monkeypatch, first):
    loads, restored = [], values.restored
    monkeypatch.setattr(values, "restored", lambda *given: loads.append(1) or restored(*given))
    table = pd.DataFrame({"n": [1, 2]})
    assert run([first + "table = 1 / 0", "seen = table"], {"table": table})[0]["seen"].equals(table)
    assert len(loads) == 1 + ("reset" in first)


def test_a_run_that_a_released_version_began_keeps_its_rules(run):
    assert run(["n = 1\nseen = n"], {"n": 7}, first_rules=True)[0]["seen"] == 1
    sources = [TAG + "n = 1\nm = n", "first = n", TAG + "n = 2", "seen = m, first, n"]
    assert run(sources, {"n": 7}, first_rules=True)[0]["seen"] == (1, 7, 2)


@pytest.mark.parametrize("tag", ["", TAG])
@pytest.mark.parametrize("line", ["day: date = date.today()", "day: date", "day: 'date | None' = None"])
def test_under_exact_an_annotation_converts_the_input(run, tag, line):
    sources = ["from datetime import date", tag + line, "seen = day"]
    assert run(sources, {"day": "2026-03-01"})[0]["seen"] == "2026-03-01"
    assert run(sources, {"day": "2026-03-01"}, exact=True)[0]["seen"] == date(2026, 3, 1)
    with pytest.raises(InvalidInput, match=r"The notebook cannot take its input 'day'.*'soon'"):
        run(sources, {"day": "soon"}, exact=True)


def test_a_stored_notebook_differs_from_its_file_only_by_what_runs(tmp_path):
    path = write_notebook(tmp_path / "n.ipynb", "## Title", "a = 1")
    content = Notebook.read({"path": str(path), "notebook": read_notebook(path)})
    saved = json.loads(path.read_text())
    saved["metadata"]["title"], saved["cells"][1]["execution_count"] = "Q3", 3
    path.write_text(json.dumps(saved))
    assert not differs_from_file(content)
    for sources, kernel in [(["## Title", "a = 2"], "python3"), (["## Title", "a = 1"], "ir")]:
        write_notebook(path, *sources, kernel=kernel)
        assert differs_from_file(content) and not differs_from_file(content.changed(notebook=None))
    path.unlink()
    assert not differs_from_file(content)
