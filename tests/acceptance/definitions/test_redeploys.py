"""A redeploy takes effect, whichever process still holds the old import."""

import os
import py_compile
import subprocess
import sys
from contextlib import contextmanager

import pytest

import axiom_nb
from axiom_nb.stored_code import code_of
from axiom_nb.stored_code.stored import without_digests
from tests import kernels as real
from tests.kernels import OPEN, script

kernels = real.kernels

FLOW = """import axiom_nb
ax = axiom_nb.open(execute=False)
@ax.action(executor=EXECUTOR)
def calc():
    import prices
    return [VERSION, prices.price()]
@ax.workflow
def quote(ctx):
    if ctx.payload.get("wait"):
        ctx.wait_for_event("go")
    return {"got": calc(), "own": VERSION}
"""
QUOTE = "print(ax.start('quote', subject='s').wait(60).context['got'])"


def deploy(folder, version, price, executor=None):
    (folder / "flow.py").write_text(FLOW.replace("VERSION", str(version)).replace("EXECUTOR", repr(executor)))
    (folder / "prices.py").write_text("from rates import RATE\ndef price(): return RATE")
    (folder / "rates.py").write_text(f"RATE = {price}")
    environment = {**os.environ, "AXIOM_HOME": "home"}
    subprocess.run([sys.executable, "-c", "import flow"], cwd=folder, env=environment, check=True)


def quoted(ax):
    run = ax.start("quote", subject="s").wait(90)
    return run.context["got"], run.warnings


@contextmanager
def serving(folder):
    environment = {**os.environ, "AXIOM_HOME": "home", "PYTHONUNBUFFERED": "1"}
    command = [sys.executable, "-c", "from axiom_nb.cli import main; main()", "serve", "--port", "0"]
    with subprocess.Popen(command, cwd=folder, env=environment, stdout=subprocess.PIPE) as serve:
        try:
            serve.stdout.readline()
            with axiom_nb.open(folder / "home", execute=False) as ax:
                yield ax
        finally:
            serve.terminate()


def test_a_file_that_is_saved_again_unchanged_within_a_second_does_not_count_as_edited(tmp_path):
    (flow := tmp_path / "flow.py").write_text(FLOW.replace("VERSION", "1").replace("EXECUTOR", "None"))
    os.utime(flow, (1000.1, 1000.1))
    os.utime(py_compile.compile(flow), (1000.2, 1000.2))
    os.utime(flow, (1000.3, 1000.3))
    environment = {**os.environ, "AXIOM_HOME": "home", "PYTHONDONTWRITEBYTECODE": ""}
    command = [sys.executable, "-c", "import flow"]
    assert (
        subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, check=True).stderr == b""
    )


def test_serve_runs_each_deploy_and_an_older_revisions_run_on_the_code_that_it_holds(tmp_path):
    deploy(tmp_path, 1, 10)
    with serving(tmp_path) as ax:
        assert quoted(ax) == ([1, 10], [])
        waiting = ax.start("quote", subject="waiting", inputs={"wait": True})
        ax.settle()
        deploy(tmp_path, 2, 10)
        assert quoted(ax) == ([2, 10], [])
        deploy(tmp_path, 2, 20)
        assert quoted(ax) == ([2, 20], [])
        ax.emit("go", ref="waiting")
        assert (waiting.wait(90).context["own"], waiting.context["got"]) == (1, [2, 20])
        assert {each.revision for each in ax.definitions() if each.kind != "subscription"} == {3}


@pytest.mark.parametrize("executor", [None, "process"])
def test_a_runner_that_has_the_old_import_gives_way(home, tmp_path, executor):
    deploy(tmp_path, 1, 10, executor)
    with axiom_nb.open(home) as ax:
        assert quoted(ax) == ([1, 10], [])
        deploy(tmp_path, 1, 20, executor)
        assert quoted(ax) == ([1, 20], [])


def test_a_run_that_waited_through_a_deploy_and_a_restart_goes_on_and_says_so(home, tmp_path):
    deploy(tmp_path, 1, 10)
    script(tmp_path, "ax.start('quote', subject='s', inputs={'wait': True}); ax.settle()")
    deploy(tmp_path, 2, 10)
    with axiom_nb.open(home) as ax:
        ax.emit("go", ref="s")
        run = ax.runs()[0].wait(90)
        assert run.context["own"] == 2 and "a version of the module flow" in run.warnings[0]


def test_a_run_that_needs_its_defining_process_is_freed_although_a_module_has_been_edited(home, tmp_path):
    flow = """import rates
SIZE = len(dir()) * 0
@ax.workflow
def quote(ctx):
    ctx.wait_for_event("go")
    return {"got": rates.RATE + SIZE}
"""
    (tmp_path / "rates.py").write_text("RATE = 1")
    script(tmp_path, flow, "ax.start('quote', subject='s'); ax.settle()")
    (tmp_path / "rates.py").write_text("RATE = 2")
    show = "ax.emit('go', ref='s'); run = ax.runs()[0].wait(60); print(run.context['got'], run.warnings)"
    printed = script(tmp_path, flow, show).stdout
    assert printed.startswith("2 ") and "a version of the module rates" in printed


CELL = """import importlib, rates
@ax.action
def calc(): return rates.rate()
@ax.workflow
def quote(ctx): return {"got": calc()}
"""


def rate(folder, value):
    (folder / "rates.py").write_text(f"def rate():\n    return {value}")


def test_a_cells_action_follows_a_reload_and_autoreload_of_its_helper_module(kernels, home, tmp_path):
    rate(tmp_path, 1)
    kernel = kernels()
    assert kernel.run(OPEN, CELL, QUOTE) == "1\n"
    rate(tmp_path, 2)
    assert "the module rates, edited since this process imported it" in kernel.run(CELL)
    assert kernel.run(QUOTE) == "1\n"
    stored = "Stored the action 'calc' again, since the module rates changed.\n"
    assert kernel.run("importlib.reload(rates)", QUOTE) == stored + "2\n"
    kernel.run("%load_ext autoreload\n%autoreload 2")
    rate(tmp_path, 3)
    assert kernel.run(QUOTE) == stored + "3\n"
    assert kernel.run(CELL) == ""
    kernel.kill()
    with axiom_nb.open(home) as ax:
        assert quoted(ax) == (3, [])


def test_a_modules_function_is_the_reloaded_one_in_its_kernel_too(kernels, tmp_path):
    rate(tmp_path, 1)
    kernel = kernels()
    kernel.run(
        OPEN, CELL.replace("@ax.action\ndef calc(): return rates.rate()", "calc = ax.action(rates.rate)")
    )
    rate(tmp_path, 2)
    assert kernel.run("importlib.reload(rates)", QUOTE).endswith("changed.\n2\n")


def test_a_released_revision_runs_as_its_modules_stand_and_gains_digests_in_place(home, tmp_path):
    rate(tmp_path, 1)
    script(tmp_path, CELL)
    with axiom_nb.open(home) as ax:
        content = ax._services.library.current("action", "calc").stored
        source = without_digests(content["source"])
        released = content | {"source": source, "code": code_of("action", "calc", source)}
        ax._services.definitions.store(
            [{"kind": "action", "name": "calc", "content": released}], None, replace=True
        )
        assert quoted(ax) == (1, [])
        rate(tmp_path, 2)
        assert quoted(ax) == (2, [])
        script(tmp_path, CELL)
        assert [each.revision for each in ax.definitions() if each.name == "calc"] == [2]
        assert "rates" in ax._services.library.current("action", "calc").stored["source"]["modules"]
