"""A kernel that is forked from a warm parent cannot be told from one that starts cold."""

import gzip
import json
import os
import site
import subprocess
import sys
import zipfile
from concurrent.futures import ThreadPoolExecutor
from itertools import product
from pathlib import Path

import psutil
import pytest

from axiom_nb.actions.notebook import read_notebook, run_notebook, stop_idle_processes
from axiom_nb.actions.notebook.kernels.imports import imports_ahead
from axiom_nb.actions.notebook.kernels.pool import Pool
from axiom_nb.model.contents import Notebook
from axiom_nb.model.home import Home
from axiom_nb.model.stopping import StopFlag
from axiom_nb.secrets import storage as secrets
from tests.graphs import act, chain, graph
from tests.jobs import alive, children_running, eventually, job, write_notebook

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="Kernels are forked only on Linux.")

DRIVER = "axiom_nb.actions.notebook.driver"
# Each notebook ends with this, which gives its variable `seen`, and the parent's id if it has one.
REPORT = """
import json, os, psutil
above = psutil.Process().parent().parent()
parent = above.pid if "fork_server" in " ".join(above.cmdline()) else None
with open(os.environ["AXIOM_OUTPUT"], "a") as file:
    print(json.dumps({"seen": globals().get("seen"), "parent": parent}, default=repr), file=file)
"""


@pytest.fixture(scope="module", autouse=True)
def no_process_is_left():
    yield
    stop_idle_processes()


@pytest.fixture
def run(tmp_path, monkeypatch):
    """Gives `seen` and `parent`, with the rest of the outcome."""

    def run(*cells, folder=tmp_path, inputs=None, **options):
        # Pytest changes this for each test, and a parent is kept for each environment.
        monkeypatch.delenv("PYTEST_CURRENT_TEST", raising=False)
        path = write_notebook(folder / "n.ipynb", *cells, REPORT)
        content = {"path": str(path), "notebook": read_notebook(path)} | options
        outcome = run_notebook(job(inputs), Notebook.read(content), Home(tmp_path / "home"), StopFlag())
        assert "output" in outcome, outcome
        return outcome | outcome["output"]

    return run


@pytest.fixture
def both(run):
    """Gives `seen`, which must be the same in a forked and a cold kernel."""

    def both(*cells, **options):
        forked, cold = run(*cells, **options), run(*cells, fork=False, **options)
        assert forked["parent"] and not cold["parent"]
        for part in ("seen", "log", "warnings"):
            assert forked.get(part) == cold.get(part)
        return forked["seen"]

    return both


@pytest.fixture
def environment(tmp_path):
    """An interpreter that has our packages, and the folder in which it installs its own."""
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", tmp_path / "env"], check=True)
    [packages] = (tmp_path / "env").glob("lib/*/site-packages")
    (packages / "ours.pth").write_text("\n".join(site.getsitepackages()))
    return str(tmp_path / "env/bin/python"), packages


PROCESS = """
import builtins, faulthandler, gc, locale, logging, os, signal, sys, tempfile, threading, warnings
shell = get_ipython()
ours = ("AXIOM_OUTPUT", "JPY_PARENT_PID")
seen = {
    "names": sorted(globals()), "builtins": sorted(vars(builtins)), "session": __session__,
    "path": sys.path, "flags": sys.flags, "argv": sys.argv[:2], "main": sys.modules["__main__"].__doc__,
    "folder": [os.getcwd(), shell.starting_dir, _dh], "temporary": tempfile.gettempdir(),
    "variables": {name: value for name, value in os.environ.items() if name not in ours},
    "signals": [signal.getsignal(n) for n in (signal.SIGINT, signal.SIGCHLD, signal.SIGTERM, signal.SIGPIPE)],
    "wakeup": signal.pthread_sigmask(signal.SIG_BLOCK, []), "leads": os.getsid(0) == os.getpid(),
    "threads": len(threading.enumerate()), "collector": [gc.isenabled(), gc.get_threshold()],
    "finders": [type(each).__name__ for each in sys.meta_path], "environ": type(os.environ),
    "streams": [type(sys.stdout), sys.stdout.encoding, sys.stdin.read(), locale.getlocale()],
    "filters": sorted(map(repr, warnings.filters)), "logging": logging.root.handlers,
    "history": [shell.execution_count, In[:-1]], "shell": [type(shell.parent), type(shell.kernel)],
    "magics": sorted(shell.magics_manager.lsmagic()["line"]),
}
"""


def test_the_process_and_its_shell_are_as_in_a_cold_kernel(both, tmp_path):
    seen = both(
        "import asyncio\nawait asyncio.sleep(0)\nprint('out')", "!echo shell", PROCESS, environment={"A": "1"}
    )
    assert seen["folder"][0] == str(tmp_path) and seen["variables"]["A"] == "1"


LIBRARIES = """
import numpy as np, pandas as pd, pyarrow as pa
from scipy import linalg, stats
from sklearn.cluster import KMeans
from sklearn.ensemble import RandomForestClassifier
import matplotlib.pyplot as plt
"""
USE = """
import os, threadpoolctl, warnings
from pandas._config.config import _select_options
filters = list(map(repr, warnings.filters))
points = np.random.default_rng(0).normal(size=(300, 300))
forest = RandomForestClassifier(4, n_jobs=2, random_state=0).fit(points, points[:, 0] > 0)
pd.DataFrame(points).rename(columns=str).to_parquet("t.parquet")
plt.plot([1, 2]); plt.show()
display(pd.DataFrame(points))
seen = {
    "results": [linalg.det(points @ points.T / 100), stats.norm.cdf(1), forest.predict(points).sum()],
    "clusters": round(KMeans(2, random_state=0).fit(points).inertia_),
    "table": pd.read_parquet("t.parquet").sum().sum(), "arrow": pa.cpu_count(),
    "pools": sorted((each["internal_api"], each["num_threads"]) for each in threadpoolctl.threadpool_info()),
    "options": {name: pd.get_option(name) for name in _select_options("display")},
    "settings": [plt.get_backend(), plt.isinteractive(), dict(plt.rcParams)],
    "filters": filters,
    "variables": {name: value for name, value in os.environ.items() if name.startswith(("KMP", "MPL"))},
}
"""


def test_each_safe_library_is_imported_ahead_and_computes_and_draws_as_in_a_cold_kernel(run, tmp_path):
    def shown(outcome):
        cells = json.loads((tmp_path / "home" / outcome["notebook"]).read_text())["cells"]
        return [output["data"] for output in cells[2]["outputs"]]

    cells, threads = (
        ("import sys\nwarm = 'sklearn' in sys.modules", LIBRARIES, USE),
        {"OPENBLAS_NUM_THREADS": "2"},
    )
    forked = run(*cells, "assert warm", environment=threads)
    cold = run(*cells, "assert not warm", environment=threads, fork=False)
    assert forked["parent"] and forked["seen"] == cold["seen"]
    assert shown(forked) == shown(cold) and "image/png" in shown(forked)[0]


LEAKS = """
import numpy as np
import builtins, os, random, sys, tempfile, uuid
files = sorted(os.path.basename(os.readlink(f"/proc/self/fd/{n}")) for n in range(99) if os.path.isfile(f"/proc/self/fd/{n}"))
left = ["x" in globals(), hasattr(np, "x"), hasattr(builtins, "x"), "X" in os.environ, "x" in sys.path, "held" in files]
drawn = [random.random(), np.random.random(), np.random.default_rng().random(), uuid.uuid4(), tempfile.mktemp()]
seen = [left, drawn, hash("text"), os.getcwd(), os.getpid()]
x = np.x = builtins.x = os.environ["X"] = "x"
sys.path.append("x"); np.held = open("held", "w"); np.random.seed(0); random.seed(0); os.chdir("/")
"""  # noqa: E501


def test_nothing_passes_between_attempts_and_each_has_its_own_random_state(run, tmp_path):
    first, second = (run("import numpy.random", LEAKS, folder=tmp_path / name) for name in "ab")
    assert first["parent"] == second["parent"] is not None
    (left, drawn, hashed, folder, pid), then = first["seen"], second["seen"]
    assert left == then[0] == [False] * 6 and hashed == then[2] and pid != then[4]
    assert all(one != other for one, other in zip(drawn, then[1], strict=True))
    assert (folder, then[3]) == (str(tmp_path / "a"), str(tmp_path / "b"))


POOLS = "import threadpoolctl\nseen = [each['num_threads'] for each in threadpoolctl.threadpool_info()]"


@pytest.mark.skipif(os.cpu_count() < 2, reason="It needs two cores to tell one thread from two.")
@pytest.mark.parametrize("preload", [[], ["numpy"]])
def test_a_variable_that_is_set_above_an_import_takes_effect(run, monkeypatch, preload):
    monkeypatch.delenv("OPENBLAS_NUM_THREADS")
    above = "import os\nos.environ['OMP_NUM_THREADS'] = '1'"
    limited = run(above, "import numpy", POOLS, preload=preload)
    assert limited["parent"] and limited["seen"] == [1]
    assert run("import numpy", POOLS, environment={"OMP_NUM_THREADS": "2"}, preload=preload)["seen"] == [2]


@pytest.mark.parametrize(
    ("before", "is_ahead"),
    [
        ("n = 1\nname = f'{n}.csv'\nprint(len(name))", True),
        ("import os, json, time\nfrom pathlib import Path\nPath(os.path.join('a', 'b')).mkdir()", True),
        ("import os\nmode = os.environ.get('MODE') or os.environ['USER']", True),
        ("import pandas as pd\ntable = pd.read_csv('a.csv')\ntable.columns = ['a']", True),
        ("%matplotlib inline\ndef f(x): return x", True),
        ("import os\nos.environ['A'] = '1'", False),
        ("from os import environ as e\ne.update(A='1')", False),
        ("import os.path\nos.chdir('..')", False),
        ("import sys\nsys.path.insert(0, 'lib')", False),
        ("import warnings\nwarnings.simplefilter('error')", False),
        ("import matplotlib\nmatplotlib.use('svg')", False),
        ("import numpy as np\nnp.dot = None", False),
        ("def f():\n    import os\n    os.putenv('A', '1')\nf()", False),
        ("open('matplotlibrc', 'w').close()", False),
        ("exec(text)", False),
        ("import settings", False),
        ("%env A=1", False),
        ("%run setup.py", False),
        ("!pip install -U scipy", False),
        ("%%bash\npip install scipy", False),
    ],
)
def test_a_library_is_imported_ahead_only_if_nothing_above_could_affect_it(tmp_path, before, is_ahead):
    notebook = read_notebook(write_notebook(tmp_path / "n.ipynb", before, "import scipy.stats, polars"))
    found = imports_ahead(notebook)
    assert ("scipy.stats" in found) == is_ahead and "polars" not in found


@pytest.mark.parametrize("on_path", [False, True])
def test_the_projects_own_modules_are_never_imported_ahead_even_if_preloaded(run, tmp_path, on_path):
    folder = tmp_path / "lib" if on_path else tmp_path
    folder.mkdir(exist_ok=True)
    options = {"preload": ["helpers"], "environment": {"PYTHONPATH": "lib"} if on_path else {}}
    for version in ("1", "22"):
        (folder / "helpers.py").write_text(f"import os\nVERSION = {version}, os.getpid()")
        found = run("import os, sys\nseen = sys.modules['helpers'].VERSION, os.getpid()", **options)
        assert found["parent"] and found["seen"][0] == [int(version), found["seen"][1]]


def test_a_module_in_the_notebooks_folder_shadows_a_library_as_in_a_cold_kernel(run, tmp_path):
    cells = "import numpy", "seen = numpy.__version__"
    (tmp_path / "numpy").mkdir()
    assert run(*cells)["parent"]
    (tmp_path / "numpy.py").write_text("__version__ = 'mine'")
    assert run(*cells)["seen"] == "mine"


def test_installing_or_upgrading_a_package_retires_the_parent(run, environment):
    python, packages = environment

    def install(name, version):
        (packages / f"{name}-{version}.dist-info").mkdir()
        (packages / f"{name}.py").write_text(f"import os\nVERSION, LOADED_BY = {version}, os.getpid()")

    def attempt():
        return run(
            "import library\nseen = library.VERSION, library.LOADED_BY", python=python, preload=["library"]
        )

    install("library", 1)
    attempt()  # Writing the first bytecode changes the folder too.
    first, second = attempt(), attempt()
    assert first["seen"] == second["seen"] == [1, first["parent"]]
    install("library", 22)
    assert attempt()["seen"][0] == 22 and not alive([first["parent"]])
    third = attempt()
    install("unrelated", 1)
    assert attempt()["parent"] != third["parent"]


@pytest.mark.parametrize(
    "source",
    [
        "import threading\nthreading.Thread(target=threading.Event().wait, daemon=True).start()",
        "file = open(__file__)",
        "import random\nstate = random.Random()",
        "import random\nrandom.seed(0)",
        "import numpy\nnumpy.random.seed(0)",
        "import os\nsettings = dict(os.environ)",
        "import os\njob = os.environ.get('AXIOM_JOB')",
        "import warnings\nwarnings.warn('old')",
        "import helpers",
    ],
)
def test_a_kernel_starts_cold_if_a_preloaded_library_is_not_safe_to_fork(run, environment, tmp_path, source):
    python, packages = environment
    (packages / "library.py").write_text(source)
    (tmp_path / "helpers.py").touch()
    found = run("import sys\nseen = 'library' in sys.modules", python=python, preload=["library"])
    assert (found["seen"], found["parent"]) == (True, None)


def test_matplotlibs_settings_are_those_of_the_folder_and_the_moment(run, tmp_path):
    cells = "import matplotlib", "seen = matplotlib.rcParams['lines.linewidth']"
    assert run(*cells)["seen"] == 1.5
    for width in (7, 11):
        (tmp_path / "matplotlibrc").write_text(f"lines.linewidth: {width}")
        found = run(*cells)
        assert found["parent"] and found["seen"] == width


def test_ipythons_startup_files_run_before_any_import_in_every_kernel(run, tmp_path):
    options = {"environment": {"IPYTHONDIR": str(tmp_path / "ipython")}}
    run("import numpy", **options)
    (tmp_path / "ipython/profile_default/startup/first.py").write_text(
        "import sys\nseen = 'numpy' in sys.modules"
    )
    assert run("import numpy", **options)["seen"] is False


def test_a_secret_reaches_the_kernel_and_never_its_parent(run, tmp_path):
    home, found = Home(tmp_path / "home"), []
    home.folder.mkdir()
    for value in ("first-hunter2", "other-hunter2"):
        secrets.store(home, "TOKEN", value)
        found.append(run("import os\nseen = os.environ['T'][::-1]", environment={"T": "${secret:TOKEN}"}))
        assert found[-1]["seen"] == value[::-1]
    [parent] = {each["parent"] for each in found}
    maps = [line.split() for line in Path(f"/proc/{parent}/maps").read_text().splitlines()]
    with open(f"/proc/{parent}/mem", "rb") as memory:
        for start, end in ([int(n, 16) for n in each[0].split("-")] for each in maps if each[1] == "rw-p"):
            memory.seek(start)
            assert b"-hunter2" not in memory.read(end - start)


HELD = """
import zipfile
def ties_the_globals_in_a_cycle(): pass
archive, file = zipfile.ZipFile("module.zip", "w"), open("module.txt", "w")
archive.writestr("a", "kept"), file.write("kept")
"""
UNTIDY = """
import atexit, ctypes, gzip, json, threading, time
def ties_the_globals_in_a_cycle(): pass
class Last:
    def __del__(self, open=open): open("del.txt", "w").close()
plain, last, json.packed = open("plain.txt", "w"), Last(), gzip.open("packed.gz", "wt")
plain.write("kept"), json.packed.write("kept")
atexit.register(lambda: open("exit.txt", "w").close())
threading.Thread(target=lambda: (time.sleep(0.3), open("thread.txt", "w").close())).start()
c = ctypes.CDLL(None); c.fopen.restype = ctypes.c_void_p
c.fputs(b"kept", ctypes.c_void_p(c.fopen(b"c.txt", b"w")))
"""


def test_a_kernel_flushes_its_files_and_runs_its_exit_handlers_before_the_step_ends(run, tmp_path):
    (tmp_path / "helpers.py").write_text(HELD)
    assert run(UNTIDY, "import helpers")["parent"]
    names = ["plain.txt", "c.txt", "module.txt"]
    assert {(tmp_path / name).read_text() for name in names} == {"kept"}
    assert gzip.decompress((tmp_path / "packed.gz").read_bytes()) == b"kept"
    assert all((tmp_path / name).exists() for name in ("exit.txt", "del.txt", "thread.txt"))
    assert zipfile.ZipFile(tmp_path / "module.zip").read("a") == b"kept"


def test_the_exit_handler_of_a_compiled_library_runs(run, tmp_path):
    source = """
import ctypes
c, _ = ctypes.CDLL(None), ctypes.CDLL("libresolv.so.2")
c.strdup.restype = ctypes.c_void_p
c.__cxa_atexit(c.unlink, ctypes.c_void_p(c.strdup(b"lock")), None)
"""
    (tmp_path / "lock").touch()
    assert run(source)["parent"] and not (tmp_path / "lock").exists()


def test_a_kernel_can_start_processes_of_its_own(both):
    source = """
import multiprocessing, subprocess
def square(n): return n * n
with multiprocessing.get_context("fork").Pool(2) as pool:
    seen = pool.map(square, [1, 2, 3]), subprocess.run("exit 3", shell=True).returncode
"""
    assert both(source) == [[1, 4, 9], 3]


def test_a_parent_or_a_driver_that_has_died_costs_the_next_job_nothing(run):
    first = run("pass")["parent"]
    helpers = children_running("axiom_nb")
    for helper in helpers:
        helper.kill()
    eventually(lambda: not alive([helper.pid for helper in helpers]))
    assert run("pass")["parent"] not in (None, first)


def test_attempts_run_side_by_side_from_one_parent_and_outlive_it(run, tmp_path):
    waits = f"while not os.path.exists('{tmp_path}/go'): time.sleep(0.02)"
    source = f"import os, time\nopen('began', 'w').close()\n{waits}"
    parent = run("pass")["parent"]
    with ThreadPoolExecutor() as threads:
        running = [threads.submit(run, source, folder=tmp_path / name) for name in "ab"]
        eventually(lambda: len(list(tmp_path.glob("*/began"))) == 2)
        assert len([each for each in psutil.Process(parent).children() if each.children()]) == 2
        psutil.Process(parent).kill()
        (tmp_path / "go").touch()
    assert ["output" in each.result() for each in running] == [True, True]


def test_a_driver_keeps_no_thread_or_file_of_a_job_however_it_ended(run):
    stop_idle_processes()
    run("pass")
    [driver] = children_running(DRIVER)
    threads, files = driver.num_threads(), driver.num_fds()
    for fork, ending in product([True, False], ["1 / 0", "import os; os._exit(1)"]):
        with pytest.raises(AssertionError, match=r"ZeroDivisionError|KernelDied"):
            run(ending, fork=fork)
    run("pass")
    # ZeroMQ closes sockets on a thread of its own.
    eventually(lambda: driver.num_threads() <= threads and driver.num_fds() <= files)


class Helper:
    is_closed = False

    def is_usable(self):
        return True

    def close(self):
        self.is_closed = True


def test_a_pool_is_bounded_in_number_and_in_idle_time_and_spares_what_is_in_use():
    pool, leased = Pool(most_idle=2, idle_s=600, shared=True), []
    with pool.lease("busy", Helper) as busy:
        for key in "abac":
            with pool.lease(key, Helper) as helper:
                leased.append(helper)
        assert [helper.is_closed for helper in leased] == [False, True, False, False]
        pool.close_idle()
        assert all(helper.is_closed for helper in leased) and not busy.is_closed
    pool.close_idle()
    with Pool(most_idle=2, idle_s=0.05, shared=True).lease("a", Helper) as helper:
        pass
    eventually(lambda: helper.is_closed)


def test_a_step_needs_no_option_to_be_forked_and_no_helper_outlives_the_home(ax, tmp_path):
    ax.notebook_action("n", write_notebook(tmp_path / "n.ipynb", REPORT))
    ax.define(graph(*chain(act("n"))))
    [parent] = {ax.start("flow", subject=subject).wait(120).context["parent"] for subject in "ab"}
    assert alive([parent])
    ax.close()
    assert not children_running("notebook")
