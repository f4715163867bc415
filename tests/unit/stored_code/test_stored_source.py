import json
import os
import runpy
import sys
import textwrap
import traceback
from concurrent.futures import ThreadPoolExecutor

import pytest
from jupyter_client.manager import start_new_kernel

from axiom_nb.model.errors import AxiomError
from axiom_nb.stored_code import capture, pinned, restore, run_setup
from tests import shells
from tests.shells import OPEN, in_fresh_process, python

pytestmark = pytest.mark.usefixtures("folder")
folder, notebook = shells.folder, shells.notebook


def script(folder, text, **environment):
    (folder / "job.py").write_text(OPEN + textwrap.dedent(text))
    return json.loads(python("job.py", env=os.environ | environment))


def returning(expression):
    return f"@ax.action(retry=len(dir()))\ndef job():\n    return {expression}"


KEPT = {
    "helpers and constants": (
        ["LIMIT = 5 * 60\nA, B = 1, -2\nC: float = 0.5", "def half(x=LIMIT):\n    return x * C"],
        "half(), A, B",
    ),
    "imports": (
        ["import os.path, json as j, xml.dom.minidom\nfrom math import *\nfrom os import sep as s"],
        "os.path.basename('a/b'), j.dumps(1), xml.dom.minidom.parseString('<a/>').toxml(), floor(pi), s",
    ),
    "a submodule under an alias": (
        ["import xml as x", "import xml.sax.saxutils"],
        "x.sax.saxutils.escape('<')",
    ),
    "built constants": (
        [
            "import re, logging, datetime as dt\nfrom pathlib import Path\nROOT = Path('/data')",
            "from axiom_nb.model.retry import Retry\nAGAIN = Retry(3)\nDATA = ROOT / 'x'",
            "WORD = re.compile(r'\\w+', re.I | re.M)\nlog = logging.getLogger('a')",
            "DAY = dt.timedelta(days=1)",
            "COLUMNS = 'a b'.split()\nUPPER = {c: f'{c}!'.upper() for c in COLUMNS}\nNAN = float('nan')",
        ],
        "DATA, WORD, log.name, DAY, AGAIN, UPPER, NAN",
    ),
    "text over several lines": (
        ["if True:\n    Q = ('a'\n      'b')\n    def q():\n        return '''x\n        é\ny''' + Q"],
        "q()",
    ),
    "lambdas, aliases and tables of functions": (
        [
            "K = 2\nup, down = (lambda x: x + K), (lambda x: x - K)\ndef neg(x): return -x",
            "from functools import partial\nOPS = {'n': neg, 'l': lambda x: K}\nalias = neg",
            "p = partial(neg, 4)",
        ],
        "up(1), down(1), OPS['n'](1), OPS['l'](1), alias(3), p()",
    ),
    "decorated helpers": (
        [
            "import functools, contextlib\ndef twice(f):\n    return lambda: 2 * f()",
            "@functools.cache\ndef fib(n):\n    return n if n < 2 else fib(n - 1) + fib(n - 2)",
            "@twice\ndef three(): return 3\n@contextlib.contextmanager\ndef held(): yield 1",
        ],
        "fib(80), three(), held().__enter__()",
    ),
    "dataclasses, enums and tuples": (
        [
            "from dataclasses import dataclass, field\nfrom datetime import date\nimport enum, collections",
            "class Color(enum.Enum):\n    RED = 1\nPair = collections.namedtuple('Pair', 'a b')",
            "@dataclass\nclass Base:\n    date: date\n    tags: list = field(default_factory=list)",
            "@dataclass\nclass Item(Base):\n    color: Color = Color.RED\nFIRST = Item(date(2020, 1, 2))",
        ],
        "FIRST, Pair(1, 2)",
    ),
    "pydantic models": (
        [
            "from typing import Annotated, Literal\nfrom pydantic import BaseModel, Field, field_validator",
            "Age = Annotated[int, Field(gt=0)]",
            "Kind = Literal['a', 'b']\nclass Pet(BaseModel):\n    age: Age",
            """
            class Owner(BaseModel):
                kind: Kind = 'a'
                pets: list['Pet']
                @field_validator('pets')
                @classmethod
                def doubled(cls, pets):
                    return pets * 2
            """,
        ],
        "Owner(pets=[{'age': '3'}])",
    ),
    "postponed annotations": (
        [
            "from __future__ import annotations\nimport pydantic\nfrom decimal import Decimal",
            "class Price(pydantic.BaseModel):\n    net: Decimal\ndef price(x: Unknown): return Price(net=x)",
        ],
        "price('1.5')",
    ),
    "a base class that names its subclass": (
        ["class A:\n    def child(self): return B()\nclass B(A):\n    def n(self): return super().child"],
        "type(A().child().n()()).__name__",
    ),
    "magics and await": (
        [
            "%pwd\nimport asyncio\nawait asyncio.sleep(0)\nA = 1\ndef a(): return A",
            "%%time\nB = 2\ndef b(): return B\nclass T:\n    def t(self): return 5",
            "%%capture\nC = 3\ndef c(): return C",
            "%time D = 4",
        ],
        "a(), b(), c(), D, T().t()",
    ),
    "a file loaded with %run": (
        ["%%writefile common.py\nN = 2\ndef n(): return N\nclass K:\n    k = N", "%run common.py"],
        "n(), N, K.k",
    ),
    "cells that failed or were edited": (
        [
            "X = 1",
            "X = 2",
            "1 / 0  # fails\nX = 3",
            "X = = # fails",
            "def f(): return 1",
            "def f(): return X",
        ],
        "f()",
    ),
    "branches": (
        ["try:\n    import absent\nexcept ImportError:\n    absent = None\nif absent: N = 1\nelse: N = 2"],
        "absent, N",
    ),
    "a module beside the notebook, imported inside a function": (
        ["%%writefile nearby.py\nN = 1", "def f():\n    import nearby\n    return nearby.N"],
        "f()",
    ),
    "open, which IPython replaces": ([], "open('/dev/null').read()"),
    "display": ([], "display(1)"),
    "a global that its function creates": (
        ["def load():\n    global late\n    late = 4\n    return late"],
        "load()",
    ),
    "locals that share a name with computed globals": (
        ["df = x = len(dir())", "def f(df):\n    return [x for x in df]"],
        "f([1])",
    ),
}


@pytest.mark.parametrize("case", KEPT)
def test_a_cell_function_gives_the_same_result_in_a_fresh_process(notebook, case):
    cells, expression = KEPT[case]
    source = notebook.run(*cells, returning(expression))
    with notebook.shell.builtin_trap:
        live = repr(notebook.globals["job"]())
        assert repr(notebook.ax.pins["job"]()) == live
    assert in_fresh_process(source) == live


COMPUTED = {
    "the environment": ["import os\nX = os.environ['PASSWORD']"],
    "the environment, imported by name": ["from os import environ\nX = environ.get('PASSWORD')"],
    "a file's content": [
        "from pathlib import Path\nPath('p').write_text('hunter2')\nX = Path('p').read_text()"
    ],
    "an expression over a computed value": ["import os\nT = os.getenv('PASSWORD')", "X = f'Bearer {T}'"],
    "a literal replaced by an equal computed value": ["X = 1", "def one(): return 1\nX = one()"],
    "a list changed since": ["import os\nX = []", "X.append(os.getenv('PASSWORD'))"],
    "a loop variable": ["X = 2\nfor X in range(3): pass"],
    "an assignment in a loop": ["for _ in range(3):\n    X = 1"],
    "an increment": ["X = 1", "X += 1"],
    "an assignment by a function": ["X = 1\ndef f():\n    global X\n    X = 2\nf()"],
    "a closure": ["import os\ndef make(n): return lambda: n\nX = make(os.getenv('PASSWORD'))"],
    "a class changed since": ["class X:\n    n = 1", "X.n = 2"],
    "an open file": ["with open('homely.py') as X: pass"],
    "the time": ["import datetime\nX = datetime.date.today()"],
    "an awaited value": ["import asyncio\nX = await asyncio.sleep(0, 1)"],
}


@pytest.mark.parametrize("case", COMPUTED)
def test_a_computed_global_is_named_and_never_stored(notebook, case):
    source = notebook.run(*COMPUTED[case], "def helper(): return X", returning("helper()"))
    assert not source["available"]
    assert "'X'" in source["why_not"] and "@ax.setup" in source["why_not"]
    assert "hunter2" not in json.dumps(source)
    with pytest.raises(AxiomError, match="'X'"):
        restore(source, print)


def test_capturing_never_repeats_a_side_effect(notebook):
    notebook.run("calls = []\ndef f(): calls.append(1)\nX = [f(), calls.append(2)]", returning("X"))
    assert notebook.globals["calls"] == [1, 2]


def test_a_default_that_has_since_changed_is_not_stored_with_the_new_value(notebook):
    source = notebook.run("N = 1\ndef f(n=N): return n", "N = 2", returning("f()"))
    assert "default argument of 'f'" in source["why_not"]


def test_a_magic_inside_the_function_is_explained(notebook):
    assert "magic" in notebook.run("@ax.action\ndef job():\n    !ls")["why_not"]


def test_the_text_reads_as_it_was_written_without_our_decorator(notebook):
    source = notebook.run("import math\nN = 5 * 60\nunused = 1", returning("math.sqrt(N)  # why"))
    assert source["text"] == "import math\n\nN = 5 * 60\n\ndef job():\n    return math.sqrt(N)  # why\n"


def test_only_the_code_that_is_used_decides_the_content(notebook):
    cells = ["import xml.dom\nA = {'x', 'y'}", "def f(): return A, xml.dom", returning("f(), job")]
    first = notebook.run(*cells)
    assert notebook.run("other = 1\nimport xml.sax", *reversed(cells[:2]), "\n\n" + cells[2]) == first
    assert notebook.run("A = {'x'}", cells[2]) != first


def test_the_content_is_the_same_under_any_hash_seed(folder):
    text = "a, b, c = 1, 2, {'x', 'y', 'z'}\nexec('def d(x): return x in {\"p\", \"q\", \"r\"}')\n"
    text += returning("c, b, a, d") + "\nax.dump()"
    assert script(folder, text, PYTHONHASHSEED="1") == script(folder, text, PYTHONHASHSEED="2")


def test_actions_and_the_home_are_references(notebook):
    job = returning("step(), STEPS[0](), ax()")
    source = notebook.run("@ax.action\ndef step(): return 1", "STEPS = [step]", job)
    assert notebook.run("@ax.action\ndef step(): return 2", job) == source
    assert in_fresh_process(source) == "(('action', 'step'), ('action', 'step'), ('home', ''))"


@pytest.mark.parametrize("decorator", ["functools.cache", "hiding", "wrapping"])
def test_decorators_below_ours_are_kept(notebook, decorator):
    source = notebook.run(
        "import functools\ndef hiding(f):\n    def job(): return f()\n    return job",
        "def wrapping(f):\n    @functools.wraps(f)\n    def wrapper(): return [f()]\n    return wrapper",
        f"N = 1\n@ax.action\n@{decorator}\ndef job(): return N",
    )
    live = notebook.globals["job"]()
    notebook.run("N = 2")
    assert notebook.ax.pins["job"]() == live
    assert in_fresh_process(source) == repr(live)


def test_a_lambda_is_told_from_its_neighbours(notebook):
    assert in_fresh_process(notebook.run("ax.action([lambda: 1, lambda: 2, lambda: 3][1])")) == "2"


def test_a_helper_further_down_is_unbound_until_it_has_run_even_on_a_second_pass(notebook):
    for number in (1, 2):
        source = notebook.run(f"{returning('later()')}\ndef later(): return {number}")
        assert (source["available"], source["unbound"]) == (False, ["later"])
        assert restore(capture(notebook.globals["job"]), print)() == number


def test_code_without_source_is_unavailable_yet_distinct(notebook):
    one, two = (notebook.run(f"exec('def job(): return {n}')\nax.action(job)") for n in (1, 2))
    assert "source of 'job' cannot be found" in one["why_not"]
    assert one != two


def test_a_traceback_shows_the_stored_line(notebook):
    with pytest.raises(ZeroDivisionError) as raised:
        restore(notebook.run("def f():\n    return 1 / 0  # here", returning("f()")), print)()
    assert "return 1 / 0  # here" in "".join(traceback.format_exception(raised.value))


SETUPS = """
    import os
    class Client: pass
    @ax.setup
    def connect():
        global client
        with open('log', 'a') as log:
            log.write('x')
        client = Client()
    @ax.setup
    def sign_in():
        return {'token': os.getenv('PASSWORD'), 'session': [client]}
    @ax.setup
    def unused():
        return {'other': 1}
"""


def test_the_setups_that_are_needed_are_stored_and_run(notebook):
    source = notebook.run(SETUPS, returning("token, isinstance(session[0], Client)"))
    assert "hunter2" not in json.dumps(source) and "unused" not in json.dumps(source)
    assert in_fresh_process(source) == "('hunter2', True)"


def test_a_setup_runs_once_for_all_the_restored_functions_that_share_it(notebook, folder):
    sources = [
        notebook.run(SETUPS.replace("'x'", "'y'"), returning(each)) for each in ("client", "session[0]")
    ]
    assert (folder / "log").read_text() == "y"
    with ThreadPoolExecutor(8) as pool:
        clients = list(pool.map(lambda source: restore(source, print)(), sources * 8))
    assert len(set(clients)) == 1
    assert (folder / "log").read_text() == "yy"


def test_a_live_setup_runs_once_for_each_source(notebook):
    cell = "@ax.setup\ndef load():\n    calls.append(N)\n    return {'made': N}"
    notebook.run("calls = []\nN = 1", cell, cell, "N = 2", cell)
    assert (notebook.globals["calls"], notebook.globals["made"]) == ([1, 2], 2)
    notebook.run("N = 1", cell)
    assert (notebook.globals["calls"], notebook.globals["made"]) == ([1, 2], 1)


def test_a_setup_that_fails_says_why_and_is_tried_again(notebook, monkeypatch):
    cell = "import os\n@ax.setup\ndef key():\n    return {'KEY': os.environ['PASSWORD']}"
    source = notebook.run(cell, returning("KEY"))
    monkeypatch.delenv("PASSWORD")
    with pytest.raises(AxiomError, match="KeyError: 'PASSWORD'"):
        restore(source, print)
    monkeypatch.setenv("PASSWORD", "new")
    assert restore(source, print)() == "new"


def test_a_pinned_function_keeps_what_was_captured_and_reads_the_rest_live(notebook):
    notebook.run(
        "import functools\ncalls = []\nN = 1\ndata = len(dir())\nclass K:\n    k = 1",
        "@functools.cache\ndef helper(): return N",
        returning("calls.append(1), helper(), K.k, data, later"),
    )
    calls = notebook.globals["calls"]
    notebook.run("N = 2\ndef helper(): return 0\nclass K:\n    k = 2\ndata = 'new'\nlater = 'here'")
    assert notebook.ax.pins["job"]() == (None, 1, 1, "new", "here")
    assert calls == [1]


def test_a_pinned_function_assigns_the_real_globals(notebook):
    notebook.run("count = 0\ndef bump():\n    global count\n    count += 1", returning("bump(), count"))
    assert notebook.ax.pins["job"]() == (None, 1)
    assert notebook.globals["count"] == 1


def test_a_script_is_not_needed_afterwards(folder):
    (folder / "beside.py").write_text("import sys\nsys.path.append('lib')\nimport far\nTWO = 1 + far.ONE")
    (folder / "lib").mkdir()
    (folder / "lib" / "far.py").write_text("ONE = 1")
    source = script(
        folder,
        """
        from pathlib import Path
        from beside import TWO
        HERE = Path(__file__).parent
        if __name__ == '__main__':
            N = 3
            @ax.action
            def job():
                return TWO, N, HERE.name, later()
            Path(__file__).write_text('raise SystemExit')
            def later():
                return 4
            ax.action(job.__wrapped__)
            N = len(dir())
            ax.dump()
        """,
    )
    (folder / "job.py").unlink()
    assert in_fresh_process(source) == repr((2, 3, folder.name, 4))


def test_a_nested_function_keeps_the_variables_around_it(folder):
    source = script(
        folder,
        """
        def main(home):
            import math
            from dataclasses import dataclass
            step, total = 2, 0
            @dataclass
            class Box:
                n: int = step
            def add(box: Box = None):
                nonlocal total
                total += math.floor(step)
            @home.action
            def job():
                add()
                return total
            return job
        job = main(ax)
        first = ax.last
        ax.action(job.__wrapped__)
        assert ax.last == first, ax.last
        ax.dump()
        """,
    )
    assert in_fresh_process(source) == "2"


def test_an_argument_of_the_enclosing_function_is_computed():
    def make(secret):
        return lambda: secret

    function = make("hunter" + str(2))
    source = capture(function)
    assert "'secret'" in source["why_not"] and "hunter2" not in json.dumps(source)
    assert pinned(function, source)() == "hunter2"


def test_a_function_in_a_test_module_is_restored():
    calls = []

    def job():
        assert returning(1)
        calls.append(OPEN)
        return calls

    run_setup(job)
    calls.clear()
    assert restore(capture(job), print)() == [OPEN]
    assert calls == []


def test_a_module_function_runs_as_the_module_now_stands(notebook, folder):
    (folder / "package").mkdir()
    module = folder / "package" / "jobs.py"
    module.write_text(OPEN + returning("1"))
    notebook.run("import package.jobs")
    source = sys.modules["package.jobs"].ax.last
    assert capture(sys.modules["package.jobs"].job) == source
    module.write_text(OPEN + returning("'edited'"))
    assert in_fresh_process(source) == "'edited'"


def test_module_functions_that_share_a_name_are_not_mistaken_for_each_other(notebook, folder):
    (folder / "twins.py").write_text(f"{OPEN}{returning('1')}\nfirst = ax.last\n{returning('2')}")
    notebook.run("import twins")
    assert in_fresh_process(sys.modules["twins"].first) == "1"


def test_a_module_that_cannot_be_imported_by_its_name_is_a_script(folder):
    (folder / "once.py").write_text(OPEN + "N = 7\n" + returning("N"))
    source = runpy.run_path("once.py", run_name="json")["ax"].last
    (folder / "once.py").unlink()
    assert in_fresh_process(source) == "7"


def test_a_missing_module_is_named(notebook, folder):
    (folder / "gone.py").write_text("N = 1")
    source = notebook.run("import gone", returning("gone.N"))
    (folder / "gone.py").unlink()
    del sys.modules["gone"]
    with pytest.raises(AxiomError, match="No module named 'gone'"):
        restore(source, print)


def test_another_folders_module_of_the_same_name_is_never_used_instead(notebook, folder):
    for place in (folder, folder / "elsewhere"):
        (place / "helpers.py").write_text("N = 1")
    source = notebook.run("import helpers", returning("helpers.N"))
    notebook.run("import sys\ndel sys.modules['helpers']\nsys.path.insert(0, 'elsewhere')\nimport helpers")
    with pytest.raises(AxiomError, match="already imported"):
        restore(source, print)


def test_a_function_outlives_a_real_kernel(folder):
    manager, client = start_new_kernel(cwd=str(folder))
    cells = [OPEN, "N = 2", "N = len(dir())", "N = 2", "%%time\nM = 1", "class K:\n    k = N + M"]
    cells += [returning("K.k"), "import json, pathlib\npathlib.Path('out').write_text(json.dumps(ax.last))"]
    try:
        for cell in cells:
            assert client.execute_interactive(cell, timeout=60)["content"]["status"] == "ok"
    finally:
        client.stop_channels()
        manager.shutdown_kernel(now=True)
    assert in_fresh_process(json.loads((folder / "out").read_text())) == "3"
