"""IPython in the tests' own process, with a stand-in for a home, for quick tests of stored source."""

import json
import subprocess
import sys
import textwrap

import pytest
from IPython.core.interactiveshell import InteractiveShell
from traitlets.config import Config

from axiom_nb.stored_code.analysis.history import note_cell

# The least that a home does: it captures inside its decorators, and returns references.
HOME = """
import functools, json
from axiom_nb.stored_code import capture, pinned, run_setup

class Registered:
    _axiom_reference = None
    def __init__(self, function):
        functools.update_wrapper(self, function)
        self._axiom_reference = ("action", function.__name__)
    def __call__(self, *args):
        return self.__wrapped__(*args)

class Home:
    _axiom_reference = ("home", "")
    def __init__(self):
        self.sources, self.pins, self.setups = {}, {}, []
    def action(self, function=None, **options):
        if function is None:
            return self.action
        self.last = self.sources[function.__name__] = capture(function, setups=self.setups)
        self.pins[function.__name__] = pinned(function, self.last)
        return Registered(function)
    def setup(self, function):
        run_setup(function)
        named = {each.__name__: each for each in [*self.setups, function]}
        self.setups = list(named.values())
        return function
    def dump(self):
        print(json.dumps(self.last))
"""
OPEN = "import homely\nax = homely.Home()\n"
CALL = """
import json, sys
from axiom_nb.stored_code import restore
print(repr(restore(json.load(sys.stdin), lambda kind, name: lambda *args: (kind, name))()))
"""


@pytest.fixture
def folder(tmp_path, monkeypatch):
    (tmp_path / "homely.py").write_text(HOME)
    (tmp_path / "elsewhere").mkdir()
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setenv("IPYTHONDIR", str(tmp_path / "ipython"))
    monkeypatch.setenv("PASSWORD", "hunter2")
    yield tmp_path
    for name, module in list(sys.modules.items()):
        if str(getattr(module, "__dict__", {}).get("__file__")).startswith(str(tmp_path)):
            del sys.modules[name]


class Notebook:
    def __init__(self):
        self.shell = InteractiveShell(config=Config(HistoryManager={"enabled": False}))
        self.globals = self.shell.user_ns
        self.run(OPEN)
        self.ax = self.globals["ax"]

    def run(self, *cells):
        for cell in cells:
            result = self.shell.run_cell(textwrap.dedent(cell), store_history=True)
            note_cell(self.shell, result.error_in_exec)
            assert result.success != ("# fails" in cell), cell
        return getattr(self.globals["ax"], "last", None)


@pytest.fixture
def notebook(folder, monkeypatch):
    monkeypatch.setitem(sys.modules, "__main__", sys.modules["__main__"])
    return Notebook()


def python(*args, **options):
    done = subprocess.run([sys.executable, *args], capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stderr
    return done.stdout.splitlines()[-1]


def in_fresh_process(source):
    assert source["available"], source["why_not"]
    return python("-c", CALL, input=json.dumps(source), cwd="elsewhere")
