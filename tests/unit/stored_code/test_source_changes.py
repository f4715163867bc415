"""What happens to stored source when later cells change what a function uses."""

import json
import os
import random
import sys

import pandas as pd
import pytest

from axiom_nb.stored_code import differences, is_current, relocated, restore
from axiom_nb.stored_code.capturing import examine
from axiom_nb.stored_code.watching import Check
from tests import shells
from tests.shells import in_fresh_process

folder, notebook = shells.folder, shells.notebook

SETTINGS = """
TARGET = 'production'
UNUSED = 1
RATES = {'a': 1}
LOG = []
_cache = None
class Options:
    debug = False
    def set(self, value):
        self.debug = value
options = Options()
def target(): return TARGET
def rate(): return RATES['a'], options.debug, Options.debug
def configure(name):
    global TARGET
    TARGET = name
def register(function):
    RATES[function.__name__] = 0
    return function
def cached():
    global _cache
    if _cache is None:
        _cache = 5
    return _cache
def logged(x):
    LOG.append(x)
    return x
"""


@pytest.fixture(autouse=True)
def process_settings(folder):
    """The cells change this very process."""
    (folder / "settings.py").write_text(SETTINGS)
    environment, seed = dict(os.environ), random.getstate()
    options = ("display.max_rows", 60, "compute.use_numexpr", True, "display.precision", 6)
    with pd.option_context(*options):
        yield
    os.environ.clear()
    os.environ.update(environment)
    random.setstate(seed)


def define(notebook, before, expression):
    notebook.run(*before, f"@ax.action\ndef job():\n    return {expression}")
    return look(notebook)


def look(notebook):
    return examine(notebook.globals["job"], notebook.ax.setups)


def follow(notebook, captured, *cells):
    """As the end of each cell does: it is captured again only if the watch says so."""
    for cell in cells:
        notebook.run(cell)
        if Check().changed(captured.watch):
            captured = look(notebook)
    return captured


LOAD = "@ax.setup\ndef load():\n    global TABLE\n    TABLE = dict(a=len(str(N)))"

# The cells above the function, what it returns, and the cells that then change its result.
STORED_AGAIN = {
    "a helper": (["def f(): return 1"], "f()", ["def f(): return 2"]),
    "a helper's helper": (["def g(): return 1", "def f(): return g()"], "f()", ["g = lambda: 2"]),
    "a constant": (["N = 1"], "N", ["N = 1.0"]),
    "a constant that a method reads": (["N = 1\nclass K:\n    def n(self): return N"], "K().n()", ["N = 2"]),
    "a class": (["class K:\n    n = 1"], "K.n", ["class K:\n    n = 2"]),
    "an import": (["from math import floor as f"], "f(1.5)", ["from math import ceil as f"]),
    "a constant, once a plot has taken the handle's name": (["N = 1"], "N", ["ax = object()", "N = 2"]),
    "an alias": (["def a(): return 1\ndef b(): return 2\nf = a"], "f()", ["f = b"]),
    "a builtin that is hidden": ([], "abs(-1)", ["def abs(x): return 7"]),
    "a builtin that is uncovered": (["def abs(x): return 7"], "abs(-1)", ["del abs"]),
    "a cell that then fails": (["N = 1"], "N", ["N = 2\n1 / 0  # fails\nN = 3"]),
    "a class below a failure": (
        ["class K:\n    n = 1"],
        "K.n, N",
        ["N = 2\n1 / 0  # fails\nclass K:\n    n = 2"],
    ),
    "a computed value made constant": (["N = len(dir()) + 1000"], "N", ["N = 3"]),
    "a change that is taken back": (["L = [1]"], "L", ["L.append(2)", "L = [3]"]),
    "state given a new start": (["n = 0\ndef f():\n    global n\n    return (n := n)"], "f()", ["n = 5"]),
    "a setup": (["N = 1", LOAD], "TABLE", [LOAD.replace("a=", "b=")]),
    "a setup run again for a constant": (["N = 1", LOAD], "TABLE", ["N = 100", LOAD]),
    "a setup's variable made constant": (["N = 1", LOAD], "TABLE", ["TABLE = 4"]),
    "a setup that builds in steps": (
        ["N = 1", LOAD + "\n    TABLE['b'] = 1"],
        "TABLE",
        [LOAD + "\n    TABLE['b'] = 2"],
    ),
    "a setup that follows another": (
        ["N = 1", LOAD, more := "@ax.setup\ndef more():\n    return {'M': TABLE['a']}"],
        "M",
        ["N = 100", LOAD, more],
    ),
    "a base class, with its subclass": (
        ["class A:\n    n = 1", "class B(A): pass"],
        "B.n",
        ["class A:\n    n = 2", "class B(A): pass"],
    ),
    "a variable, once a setup sets it": (
        ["import os"],
        "os.getenv('SHOP')",
        ["os.environ['SHOP'] = 'eu'", "@ax.setup\ndef shop():\n    os.environ['SHOP'] = 'eu'"],
    ),
    "an attribute, once a setup sets it": (
        ["import settings"],
        "settings.target()",
        ["settings.TARGET = 'x'", "@ax.setup\ndef s():\n    settings.configure('x')"],
    ),
    "a container, once a setup fills it": (
        ["R = {}"],
        "R",
        ["R['a'] = 1", "R = {}\n@ax.setup\ndef s():\n    R.update(a=len('ab'))"],
    ),
    "a computed table, once a setup makes it": (
        ["def read(): return {}\nT = read()\nT['a'] = 1"],
        "T",
        ["@ax.setup\ndef s():\n    global T\n    T = read()\n    T['a'] = 2"],
    ),
    "a reloaded module": (
        ["import settings, importlib"],
        "settings.target()",
        ["%%writefile -a settings.py\nTARGET = 'edited'", "importlib.reload(settings)"],
    ),
}


@pytest.mark.parametrize("case", STORED_AGAIN)
def test_a_change_that_can_be_stored_gives_the_live_result_in_a_fresh_process(notebook, case):
    before, expression, after = STORED_AGAIN[case]
    first = define(notebook, before, expression)
    source = follow(notebook, first, *after).source
    assert source != first.source and "caveats" not in source
    live = repr(notebook.globals["job"]())
    os.environ.pop("SHOP", None)
    assert in_fresh_process(source) == live


# The cells above the function, what it returns, the cell that changes it, and what the reason names.
LOST = {
    "a list": (["L = [1]"], "L", "L.append(2)", "'L'"),
    "a nested dict, through an alias": (
        ["D = {'a': {'b': 1}}"],
        "D",
        "inner = D['a']\ninner['b'] = 2",
        "'D'",
    ),
    "a large list": (["L = list(range(50_000))"], "sum(L)", "L[7] = 0", "'L'"),
    "a table of lambdas": (["D = {'a': lambda: 1}"], "D['a']()", "D['a'] = lambda: 2", "'D'"),
    "a registry": (["R = {}\ndef add(f): R[f.__name__] = 1"], "R", "@add\ndef one(): pass", "'R'"),
    "a record": (
        ["import dataclasses\n@dataclasses.dataclass\nclass C:\n    n: int\nc = C(1)"],
        "c.n",
        "c.n = 2",
        "'c'",
    ),
    "a cache that a cell fills": (["C = {}"], "C.setdefault('a', 1)", "C['a'] = 2", "'C'"),
    "a constant made computed": (["N = 1"], "N", "N = len(dir())", "'N'"),
    "a constant made from another": (["A = 1\nB = A * 2"], "A, B", "A = 2", "'B'"),
    "a class's attribute": (["class K:\n    n = 1"], "K.n", "K.n = 2", "'K'"),
    "a class's attribute, by setattr": (["class K: pass"], "vars(K).get('n')", "setattr(K, 'n', 2)", "K.n"),
    "a class's list": (["class K:\n    l = []"], "K.l", "K().l.append(1)", "'K'"),
    "a class's attribute, by its method": (
        ["class K:\n    n = 1\n    @classmethod\n    def set(cls, n): cls.n = n"],
        "K.n",
        "K.set(2)",
        "K.n",
    ),
    "a class made from a constant": (["N = 1\nclass K:\n    n = N"], "K.n, N", "N = 2", "'K'"),
    "a model's default": (
        ["import pydantic\nN = 1\nclass M(pydantic.BaseModel):\n    n: int = N"],
        "M().n, N",
        "N = 2",
        "'M'",
    ),
    "a base class": (["class A:\n    n = 1", "class B(A): pass"], "A.n, B.n", "class A:\n    n = 2", "'B'"),
    "a decorator": (
        ["def d(f): return f", "@d\ndef f(): return 1"],
        "f(), d(1)",
        "def d(f): return lambda: 2",
        "'f'",
    ),
    "a default": (["N = 1\ndef f(n=N * 2): return n"], "f(), N", "N = 2", "default argument of 'f'"),
    "a function's attribute": (["def f(): return vars(f)"], "f()", "f.n = 1", "'f'"),
    "a module's attribute": (
        ["import settings"],
        "settings.target()",
        "settings.TARGET = 'hunter2'",
        "TARGET",
    ),
    "a module's attribute, under an alias": (
        ["import settings as s\nfrom settings import target"],
        "target()",
        "for k in 'a': s.TARGET = k",
        "settings.TARGET",
    ),
    "a module's dict": (
        ["from settings import RATES, rate"],
        "rate()",
        "RATES.update(a=2)",
        "settings.RATES",
    ),
    "a module's object": (["import settings"], "settings.rate()", "settings.options.set(1)", "options.debug"),
    "a module's class": (["from settings import *"], "rate()", "Options.debug = True", "Options.debug"),
    "a module's function": (["import settings"], "settings.target()", "settings.configure('x')", "TARGET"),
    "a module's registry": (
        ["import settings"],
        "settings.RATES",
        "@settings.register\ndef f(): pass",
        "RATES",
    ),
    "an import's side effect": (
        ["import settings", "%%writefile staging.py\nimport settings\nsettings.TARGET = 'staging'"],
        "settings.target()",
        "import staging",
        "settings.TARGET",
    ),
    "the environment": (["import os"], "os.getenv('SHOP')", "os.environ['SHOP'] = 'hunter2'", "['SHOP']"),
    "the environment, by a magic": (["import os"], "os.environ.get('SHOP')", "%env SHOP=hunter2", "['SHOP']"),
    "the environment, by a function": (
        ["from os import environ\ndef load(**given): environ.update(given)"],
        "environ.get('SHOP')",
        "load(SHOP='hunter2')",
        "os.environ",
    ),
    "the environment of a command": (
        ["import os, subprocess"],
        "subprocess.getoutput('echo $SHOP')",
        "os.environ.setdefault('SHOP', 'hunter2')",
        "['SHOP']",
    ),
    "tqdm": (
        ["import pandas as pd\nfrom tqdm.auto import tqdm"],
        "pd.Series([1]).progress_map",
        "tqdm.pandas()",
        "tqdm",
    ),
    "the path of a computed import": (
        ["import sys, importlib"],
        "importlib.import_module('a'.lower())",
        "sys.path.append('lib')",
        "sys.path",
    ),
    "a seed": (["import random"], "random.random()", "random.seed(1)", "random.seed"),
    "NumPy's seed": (["import numpy as np"], "np.random.rand()", "np.random.seed(1)", "numpy.random.seed"),
    "an option": (
        ["import pandas as pd"],
        "pd.eval('1')",
        "pd.set_option('compute.use_numexpr', False)",
        "numexpr",
    ),
    "an option, by attribute": (
        ["import pandas as pd"],
        "pd.eval('1')",
        "pd.options.compute.use_numexpr = False",
        "numexpr",
    ),
    "a setup's table": (["N = 1", LOAD], "TABLE", "TABLE['b'] = 2", "TABLE['b']"),
    "a setup's table, by a function": (
        ["N = 1\ndef fill(d): d['b'] = 1", LOAD],
        "TABLE",
        "fill(TABLE)",
        "TABLE['b']",
    ),
    "a setup's variable": (["N = 1", LOAD], "TABLE", "TABLE = dir()", "'TABLE'"),
    "a setup's constant": (["N = 1", LOAD], "TABLE", "N = 100", "The setup 'load'"),
    "a setup that makes it no more": (["N = 1", LOAD], "TABLE", LOAD.replace("TABLE", "OTHER"), "'TABLE'"),
    "a setup that sets it no more": (
        ["import os\n@ax.setup\ndef s(): os.environ['SHOP'] = 'eu'"],
        "os.getenv('SHOP')",
        "@ax.setup\ndef s(): pass",
        "['SHOP']",
    ),
    "a setup that failed half way": (
        ["N = 1", LOAD],
        "TABLE",
        LOAD.replace("a=", "b=") + "\n    1 / 0  # fails",
        "TABLE",
    ),
    "a function from before a reload": (
        [
            "import settings, importlib\nfrom settings import target",
            "%%writefile -a settings.py\ndef target(): return 1",
        ],
        "target()",
        "importlib.reload(settings)",
        "'target'",
    ),
}


@pytest.mark.parametrize("when", ["above", "below"])
@pytest.mark.parametrize("case", LOST)
def test_a_change_that_cannot_be_stored_is_named_and_keeps_the_source_from_running(notebook, case, when):
    before, expression, change, named = LOST[case]
    if when == "above":
        source = define(notebook, [*before, change], expression).source
    else:
        captured = define(notebook, before, expression)
        assert captured.source["available"]
        source = follow(notebook, captured, change).source
    assert not source["available"] and named in source["why_not"]
    assert "hunter2" not in json.dumps(source)


DOUBTFUL = {
    "a variable that a library may read": (
        ["import os, httpx"],
        "httpx.Client",
        "os.environ['SHOP'] = 'a'",
        "SHOP",
    ),
    "a variable with a computed name": (["import os"], "os.getenv('shop'.upper())", "%env SHOP=a", "SHOP"),
    "a seed that a sample may use": (
        ["import numpy as np, pandas as pd"],
        "pd.Series([1]).sample()",
        "np.random.seed(1)",
        "seed",
    ),
    "a display option, for a table as text": (
        ["import pandas as pd"],
        "pd.Series([1 / 3]).to_string()",
        "pd.set_option('display.precision', 2)",
        "display.precision",
    ),
    "state that another action changes": (
        ["L = [1]\n@ax.action\ndef push(): L.append(2)"],
        "L.pop()",
        "L = [3]",
        "'L'",
    ),
    "a module that holds part of a reloaded one": (
        [
            "%%writefile outer.py\nfrom settings import TARGET",
            "import outer, settings, importlib",
            "%%writefile -a settings.py\nTARGET = 'edited'",
        ],
        "outer.TARGET",
        "importlib.reload(settings)",
        "outer",
    ),
}


@pytest.mark.parametrize("case", DOUBTFUL)
def test_a_change_that_may_matter_leaves_the_source_to_run_with_a_warning(notebook, case):
    before, expression, change, named = DOUBTFUL[case]
    source = follow(notebook, define(notebook, before, expression), change).source
    assert source["available"] and named in source["caveats"][0]


ORDINARY = [
    "import os, sys, random, logging, warnings, time, json\nimport numpy as np, pandas as pd, settings",
    "pd.set_option('display.max_rows', 5)\npd.options.display.precision = 2",
    "logging.getLogger('quiet').setLevel(30)\nlog = logging.getLogger('own')\nlog.setLevel(30)",
    "with warnings.catch_warnings():\n    warnings.filterwarnings('ignore')",
    "sys.path.insert(0, 'lib')\nos.environ['OTHER'] = '1'\nos.makedirs('out', exist_ok=True)",
    "random.seed(1)\nnp.random.seed(1)\ntime.sleep(0)",
    "df = pd.DataFrame({'a': [1, 2]})\ndf['b'] = df.a * 2\ndf.dropna(inplace=True)\nprint(df)\ndf.describe()",
    "np.append([1], 2)\nnp.setdiff1d([1], [2])\npd.concat([df, df])",
    "settings.UNUSED = 2\nsettings.cached()\nsettings.logged(1)\nsettings.target()",
    "if 'colab' in sys.modules:\n    settings.TARGET = 'x'\n    os.environ['SHOP'] = 'x'",
    "1 / 0  # fails\nsettings.configure('never')\nRATE = dir()",
    "scratch = []\nfor i in range(3): scratch.append(i)\ndel scratch",
]
USED = """
RATE, BASE, seen, memo = 2, 3, [], {}
DOUBLE = BASE * 2
def helper(x):
    seen.append(x)
    if x not in memo:
        memo[x] = x * RATE
    return memo[x]
OPERATIONS = {'h': helper}
"""
USES = (
    "OPERATIONS['h'](DOUBLE), int(pd.Series(np.arange(3)).sum()), np.random.default_rng(1).random(),"
    " os.getenv('SHOP'), settings.target(), settings.cached(), settings.logged(2), log.name, json.dumps(1)"
)


def test_an_ordinary_notebook_raises_no_alarm_above_or_below_a_function(notebook):
    first = define(notebook, [*ORDINARY, USED], USES)
    live = repr(notebook.globals["job"]())
    again = [*ORDINARY, "job()\nhelper(9)\nseen.clear()", USED, USED[USED.index("def") : USED.index("OPER")]]
    assert follow(notebook, first, *again).source == first.source == look(notebook).source
    assert follow(notebook, look(notebook), "BASE = dir()").source == first.source
    assert "caveats" not in first.source and in_fresh_process(first.source) == live


def test_unrelated_cells_and_large_variables_cause_no_new_capture(notebook):
    captured = define(notebook, [ORDINARY[0], "df = pd.DataFrame()\nL = list(range(10**6))"], "df, L, np")
    for cell in ["df = df.copy()", "df['a'] = 1", "other = L[:5]", *ORDINARY[1:3]]:
        notebook.run(cell)
        assert Check().changed(captured.watch) == []


def test_watching_keeps_no_computed_value_alive(notebook):
    captured = define(
        notebook, ["import weakref\nclass Big: pass\nbig = Big()\nref = weakref.ref(big)"], "big"
    )
    notebook.run("big = Big()")
    assert notebook.globals["ref"]() is None and captured.watch


def test_running_a_setups_cell_again_mends_what_a_later_cell_did(notebook):
    first = define(notebook, ["N = 1", cell := f"TABLE = None\n{LOAD}"], "TABLE")
    for later in ([cell], ["TABLE['b'] = 2", LOAD]):
        assert follow(notebook, look(notebook), *later).source == first.source
        assert notebook.globals["job"]() == {"a": 1}


def test_a_revision_covers_modules_that_are_imported_in_any_way(notebook, folder):
    (folder / "pack").mkdir()
    files = {
        "pack/__init__": "",
        "pack/top": "from . import near\ndef f():\n    from .deep import N\n    import_module('named')",
        "pack/near": "import json, pandas",
        "pack/deep": "N = 1",
        "pack/unused": "",
        "named": "",
    }
    for name, text in files.items():
        (folder / f"{name}.py").write_text(text)
    source = define(notebook, ["from pack.top import f"], "f").source
    assert set(source["modules"]) == {"pack", "pack.top", "pack.near", "pack.deep", "named"}
    notebook.run("import pack.deep, pack.unused")
    assert look(notebook).source == source
    assert relocated(source, lambda path: "/moved")["modules"] == source["modules"]


def test_a_digest_is_of_what_was_loaded_and_not_of_the_file(notebook, folder):
    old = define(notebook, ["import settings, importlib"], "settings.TARGET").source
    # The same size within the same second, which Python's own cache does not notice.
    (folder / "settings.py").write_text(SETTINGS.replace("production", "PRODUCTION"))
    assert look(notebook).source == old and is_current(old) and not differences(old)
    released = {key: value for key, value in old.items() if key != "modules"}
    assert not is_current(released) and not is_current(old | {"modules": {"settings": "newer"}})
    notebook.run("importlib.reload(settings)")
    new = look(notebook).source
    assert new != old and restore(new, print)() == "PRODUCTION"
    assert is_current(new) and is_current(old) and is_current(released)
    assert "the module settings" in differences(old)[0] and not differences(new)


@pytest.mark.parametrize("edit", ["TARGET = 'edited'", "def target(): return 1"])
def test_a_module_edited_before_the_package_was_imported_is_not_taken_for_its_file(folder, edit):
    program = (
        f"import settings; print({edit!r}, file=open('settings.py', 'a'))\n"
        "from axiom_nb.stored_code import capture, differences\n"
        "print(capture(settings.rate)['modules']['settings'])"
    )
    environment = {key: value for key, value in os.environ.items() if key != "PYTHONDONTWRITEBYTECODE"}
    assert shells.python("-c", program, env=environment).startswith("before")


def test_a_reload_that_does_not_compile_changes_nothing(notebook, folder):
    old = define(notebook, ["import settings, importlib"], "settings.TARGET").source
    (folder / "settings.py").write_text("def")
    notebook.run("importlib.reload(settings)  # fails")
    assert look(notebook).source == old and sys.modules["settings"].TARGET == "production"
