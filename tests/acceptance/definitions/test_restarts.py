"""A restart changes nothing: stored source follows the live function, or a warning says that it does not."""

import os
import shutil
import signal
import subprocess
import sys

import pytest

import axiom_nb
from tests import kernels as real
from tests.jobs import eventually
from tests.kernels import OPEN, script

kernels = real.kernels

TOTAL = """
RATE = 2
def tax(x): return x * RATE
@ax.action
def total(): return tax(100)
@ax.workflow
def bill(ctx): return {"total": total()}
"""
BILL = "print(ax.start('bill', subject='s').wait(60).context['total'])"


def revisions(home):
    with axiom_nb.open(home, execute=False) as ax:
        return {each.name: each.revision for each in ax.definitions() if each.kind != "subscription"}


def billed(home, workflow="bill"):
    """In this process, which has none of the live functions."""
    with axiom_nb.open(home) as ax:
        run = ax.start(workflow, subject="later").wait(60)
        return run.context["total"], run.warnings


def test_an_action_is_stored_again_when_a_cell_changes_what_it_uses_and_one_line_says_so(kernels, home):
    kernel = kernels()
    kernel.run(OPEN, TOTAL, "@ax.action\ndef net(): return -tax(1)", "ax.pause('net')")
    assert kernel.run(TOTAL, "other = 1", "RATE = 2", "def tax(x): return x * RATE") == ""
    said = kernel.run("def tax(x): return x + RATE")
    assert said == "Stored the actions 'total' and 'net' again, since tax changed.\n"
    assert kernel.run("print([each.name for each in ax.definitions() if each.paused])") == "['net']\n"
    assert kernel.run(f"RATE = 19\n{BILL}").endswith("since RATE changed.\n119\n")
    assert "'total'" in kernel.run("ax.remove('net')", "RATE = 20\n1 / 0", may_fail=True)
    kernel.kill()
    assert billed(home) == (120, [])
    assert revisions(home) == {"bill": 1, "total": 4}


def test_an_action_is_not_stored_again_over_another_processes_revision(kernels, home, tmp_path):
    kernel = kernels()
    kernel.run(OPEN, TOTAL)
    script(tmp_path, "@ax.action(replace=True)\ndef total(): return 7")
    assert kernel.run("RATE = 3", BILL) == "7\n"


def test_a_workflow_and_a_gated_action_are_not_stored_again_and_the_warning_names_the_cell(kernels, home):
    kernel = kernels()
    gated = "@ax.action(gate='Look')\ndef pay(): return RATE"
    flow = "@ax.workflow(on='due')\ndef flow(ctx): return {'total': [RATE, pay()]}"
    kernel.run(OPEN, "RATE = 2", gated, flow)
    said = kernel.run("RATE = 3")
    assert "gated action 'pay'" in said and "(In [3])" in said
    assert "workflow 'flow'" in said and "(In [4])" in said
    assert kernel.run("RATE = 3", "other = 1") == ""
    kernel.restart()
    with axiom_nb.open(home) as ax:
        ax.emit("due", ref="s")
        ax.settle()
        ax.inbox()[0].approve()
        run = ax.runs()[0].wait(60)
        assert run.context["total"] == [2, 2] and "before RATE changed" in run.warnings[0]
        assert {each.revision for each in ax.definitions()} == {1}


def test_what_cannot_be_stored_warns_and_blocks_until_a_setup_does_it(kernels, home):
    kernel = kernels()
    kernel.run(OPEN, "import os", TOTAL.replace("x * RATE", "os.environ.get('SHOP_REGION', 'us')"))
    said = kernel.run("os.environ['SHOP_REGION'] = 'eu'")
    assert "AxiomWarning" in said and "os.environ['SHOP_REGION']" in said and "@ax.setup" in said
    assert kernel.run(BILL) == "eu\n"
    kernel.restart()
    with axiom_nb.open(home) as ax:
        with pytest.raises(axiom_nb.RunBlocked, match="SHOP_REGION"):
            ax.start("bill", subject="blocked").wait(60)
        cells = ["import os", TOTAL.replace("x * RATE", "os.environ.get('SHOP_REGION', 'us')")]
        kernel.run(OPEN, "import os; os.environ['SHOP_REGION'] = 'eu'", *cells)
        assert ax.runs()[0].wait(60).context["total"] == "eu"
    kernel.run("@ax.setup\ndef region():\n    os.environ['SHOP_REGION'] = 'eu'")
    kernel.restart()
    assert kernel.run(OPEN, BILL) == "eu\n"


def test_a_deleted_name_warns_in_the_cell_and_on_later_runs_and_blocks_nothing(kernels, home):
    kernel = kernels()
    kernel.run(OPEN, TOTAL)
    assert "RATE, which has been deleted" in kernel.run("del RATE")
    assert kernel.run("RATE = 2") == ""
    assert "deleted" in kernel.run("%reset -f")
    kernel.restart()
    total, [warning] = billed(home)
    assert total == 200 and "ran as it was stored" in warning
    assert revisions(home) == {"bill": 1, "total": 1}


def test_an_action_follows_its_kernel_to_another_folder(kernels, home, tmp_path):
    (tmp_path / "other").mkdir()
    (tmp_path / "other" / "data.txt").write_text("other")
    (tmp_path / "data.txt").write_text("first")
    kernel = kernels()
    kernel.run(OPEN, TOTAL.replace("x * RATE", "open('data.txt').read()"))
    assert "since the working folder changed" in kernel.run("%cd -q other")
    kernel.kill()
    assert billed(home) == ("other", [])


@pytest.mark.parametrize("executor", [None, "process"])
def test_a_script_that_changes_a_constant_further_down_stores_the_action_again(home, tmp_path, executor):
    action = TOTAL.replace("@ax.action", f"@ax.action(executor={executor!r})")
    done = script(tmp_path, action, "RATE = 3", BILL, "RATE = 4")
    assert done.stdout == "300\n" and done.stderr.count("Stored the action 'total' again") == 2
    assert billed(home) == (400, [])


def test_the_end_of_a_script_is_no_change(home, tmp_path):
    above = "import os, pathlib\nos.environ['SHOP'] = 'eu'\nHERE = pathlib.Path(__file__).name"
    named = "@ax.action\ndef named(): return [HERE, __file__, RATE]"
    done = script(tmp_path, above, TOTAL.replace("* RATE", "+ len(os.environ['SHOP'])"), named, "RATE = 3")
    assert done.stderr.count("AxiomWarning") == 1 and "Stored the action 'named' again" in done.stderr
    with axiom_nb.open(home) as ax:
        ax.workflow(lambda ctx: {"got": ctx.execute("named")}, name="name")
        assert ax.start("name", subject="s").wait(60).context["got"] == ["job.py", f"{tmp_path}/job.py", 3]
        with pytest.raises(axiom_nb.RunBlocked, match="SHOP"):
            ax.start("bill", subject="s").wait(60)


def test_a_script_that_serves_until_it_is_killed_stores_its_change(home, tmp_path):
    (tmp_path / "job.py").write_text(f"{OPEN}{TOTAL}RATE = 3\nprint(flush=True)\ninput()")
    environment, pipe = {**os.environ, "AXIOM_HOME": "home"}, subprocess.PIPE
    with subprocess.Popen(
        [sys.executable, "job.py"], cwd=tmp_path, env=environment, stdin=pipe, stdout=pipe
    ) as job:
        job.stdout.readline()
        eventually(lambda: revisions(home)["total"] == 2)
        job.send_signal(signal.SIGKILL)
    assert billed(home) == (300, [])


def test_a_scripts_main_function_is_as_safe_as_its_top_level(home, tmp_path):
    body = "\n    ".join(["def main():", *TOTAL.splitlines(), "RATE = 3", BILL])
    assert script(tmp_path, body, "main()").stdout == "300\n"
    assert billed(home) == (300, [])
    seeded = body.replace("RATE = 3", "import random; random.seed(1)").replace("RATE\n", "random.random()\n")
    assert "random.seed" in script(tmp_path, seeded, "main()").stderr


def test_a_change_above_an_action_for_another_process_warns_and_is_not_refused(home, tmp_path):
    action = TOTAL.replace("@ax.action", "@ax.action(executor='process')").replace(
        "* RATE", "+ random.randrange(1)"
    )
    done = script(tmp_path, "import random\nrandom.seed(1)", action)
    total, [warning] = billed(home)
    assert total == 100 and "random.seed" in warning and "random.seed" in done.stderr


POOLS = """
import multiprocessing, pickle
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
import joblib

@dataclass
class Box:
    n: int

class Refused(Exception):
    pass

def load():
    global OFFSET
    OFFSET = len("ab")

def boxed(n): return Box(n + OFFSET)

def make(refuse=False):
    if refuse:
        raise Refused
    return Box(1)

def pools():
    found = joblib.Parallel(2)(joblib.delayed(boxed)(n) for n in [1])
    for method in ("spawn", "forkserver"):
        with ProcessPoolExecutor(1, multiprocessing.get_context(method)) as pool:
            found += pool.map(boxed, [1])
    with open("box.pickle", "rb") as file:
        found.append(pickle.load(file))
    with open("box.pickle", "wb") as file:
        pickle.dump(Box(3), file)
    return [each == Box(3) for each in found]

def calls():
    try:
        made(True)
    except Refused:
        return [made() == Box(1)]

def bill(ctx):
    return {"total": ctx.execute("pools") + ctx.execute("calls")}

if __name__ == "__main__":
    ax.setup(load)
    made = ax.action(make)
    ax.action(pools), ax.action(calls), ax.workflow(bill)
    with open("box.pickle", "wb") as file:
        pickle.dump(Box(3), file)
"""


def test_pools_pickles_and_classes_work_in_actions_that_are_rebuilt_from_stored_source(home, tmp_path):
    script(tmp_path, POOLS)
    # Each process loads the pickle that the one before it wrote.
    assert script(tmp_path, "if __name__ == '__main__':", f"    {BILL}").stdout == f"{[True] * 5}\n"
    assert billed(home) == ([True] * 5, [])


def test_an_instance_passes_between_steps_as_the_receivers_class_after_a_restart(kernels, home):
    cells = """
from dataclasses import dataclass
@dataclass
class Box:
    n: int
@ax.action(values="exact")
def make(): return Box(1)
@ax.action(values="exact")
def check(box): return isinstance(box, Box) and box == Box(1)
@ax.workflow(values="exact")
def bill(ctx):
    early = make()
    ctx.wait_for_event("go")
    return {"total": [early == Box(1), check(early), make() == early, check(make()), check(Box(1))]}
"""
    kernel = kernels()
    kernel.run(OPEN, cells, "ax.start(bill, subject='s'); ax.settle()")
    kernel.kill()
    with axiom_nb.open(home) as ax:
        ax.emit("go", ref="s")
        assert ax.runs()[0].wait(60).context["total"] == [True] * 5


def test_a_moved_projects_functions_defined_again_free_its_waiting_run_and_make_no_revision(tmp_path):
    (old := tmp_path / "old").mkdir()
    (old / "helper.py").write_text("N = 2")
    program = """import axiom_nb, helper, pathlib, sys
ax = axiom_nb.open(".axiom")
HERE, SIZE = pathlib.Path(__file__).parent, len(dir()) * 0 + 5
@ax.setup
def load(): return {"NAME": HERE.name * helper.N}
@ax.action
def name(): return NAME
@ax.workflow
def bill(ctx):
    ctx.wait_for_event("go")
    return {"total": [SIZE, helper.N, name()]}
ax.emit("go", ref="s") if ax.runs() else ax.start(bill, subject="s")
ax.settle()
print(ax.runs()[0].context.get("total"), {each.revision for each in ax.definitions()})
"""
    (old / "define.py").write_text(program)

    def define(project):
        return subprocess.run(
            [sys.executable, "define.py"], cwd=project, capture_output=True, text=True
        ).stdout

    assert define(old) == "None {1}\n"
    assert define(shutil.move(old, tmp_path / "new")) == "[5, 2, 'newnew'] {1}\n"


INTERRUPTED = """
import os, axiom_nb
from axiom_nb.services.definitions.catalog import Definitions
from axiom_nb.services.functions.changes import ChangeTracker

def interrupt(*arguments, real=Definitions.store, **options):
    setattr(Definitions, "store", real)
    raise KeyboardInterrupt

setattr(ChangeTracker, "follow_script", lambda *_: None)
ax = axiom_nb.open("home")

@ax.action
def a(): return os.environ.get("MODE")
@ax.action
def b(): return os.environ.get("MODE", "")

ax.emit("first")
setattr(Definitions, "store", interrupt)
os.environ["MODE"] = "x"
try:
    ax.emit("second")
except KeyboardInterrupt:
    ax.emit("third")
    print([each.revision for each in ax.definitions() if each.kind == "action"])
"""


def test_a_ctrl_c_while_changed_actions_are_stored_leaves_them_for_the_next_call(tmp_path):
    (tmp_path / "script.py").write_text(INTERRUPTED)
    assert subprocess.check_output([sys.executable, "script.py"], cwd=tmp_path, text=True) == "[2, 2]\n"
