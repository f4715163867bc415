"""The user's line is found in the tracebacks that Python and IPython really write."""

import json
import re
import sys

import pytest
from IPython.core.interactiveshell import InteractiveShell
from traitlets.config import Config

from axiom_nb.model.failures import cause_among, failing_line, raised


def test_the_line_of_a_python_traceback_is_the_users_and_not_a_librarys():
    def load():
        return json.loads("{")

    with pytest.raises(ValueError) as caught:
        load()
    line = failing_line(raised(caught.value)["traceback"])
    assert re.fullmatch(r'test_failing_line.py, line \d+, in load: return json.loads\("{"\)', line)


@pytest.mark.parametrize(
    ("cell", "line"),
    [
        ("import json\njson.loads('{')\nx = 1", "Cell 1, line 2: json.loads('{')"),
        ("def f(n):\n    return 1 / n\n\nf(0)", "Cell 1, line 2: return 1 / n"),
        ("x = 1\ny = = 2", "Cell 1, line 2: y = = 2"),
    ],
)
def test_the_line_of_a_notebook_names_its_cell(cell, line, monkeypatch):
    monkeypatch.setitem(sys.modules, "__main__", sys.modules["__main__"])
    shell, shown = InteractiveShell(config=Config(HistoryManager={"enabled": False})), []
    monkeypatch.setattr(InteractiveShell, "_instance", shell)  # Only the current shell names cells.
    shell._showtraceback = lambda kind, error, frames: shown.extend(frames)
    shell.run_cell(cell, store_history=True)
    assert failing_line(re.sub(r"\x1b\[[\d;]*m", "", "\n".join(shown))) == line


def test_text_without_a_traceback_has_no_line():
    assert failing_line("The step timed out.") is failing_line(None) is None


def test_an_error_that_the_run_handled_is_not_taken_for_its_cause():
    handled, cause = {"type": "OSError", "message": "busy"}, {"type": "KeyError", "message": "'total'"}
    assert cause_among([handled, None, cause], "The node 'a' failed with KeyError: 'total'") is cause
    assert cause_among([handled], "enough") is None
