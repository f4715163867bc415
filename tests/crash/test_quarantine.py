"""Code that kills its process kills a user's process once, and fails no run but its own."""

import json
import os
import signal
import subprocess
import sys
from collections import Counter

import pytest

from tests import kernels as real

kernels = real.kernels

PRELUDE = """
import json, os, pathlib, sys, time, axiom_nb
ax = axiom_nb.open()

def note(line):
    with open("effects", "a") as effects:
        print(line, file=effects)

def die():
    note("died")
    os.kill(os.getpid(), 9)

def until(line, count=1):
    while not os.path.exists("effects") or open("effects").read().split().count(line) < count:
        time.sleep(0.01)
"""
SUMMARY = """
ax.settle(120)
found = {r.subject: [r.status, r.failure_reason, r.warnings, r.context.get("pid")] for r in ax.runs()}
print(json.dumps(found))
"""
# A computed global, which keeps a function from being stored.
LIVE_ONLY = "TOKEN = os.getpid()\n"


@pytest.fixture
def session(tmp_path):
    """Runs a script as a user would. Returns its runs by subject, or None if its process died."""

    def run(definitions, then=""):
        (tmp_path / "job.py").write_text(PRELUDE + definitions + then + SUMMARY)
        environment = {**os.environ, "AXIOM_HOME": "home"}
        done = subprocess.run([sys.executable, "job.py"], cwd=tmp_path, env=environment, capture_output=True)
        assert done.returncode in (0, -9), done.stderr.decode()
        return json.loads(done.stdout) if done.returncode == 0 else None

    run.effects = lambda: Counter((tmp_path / "effects").read_text().split())
    return run


def statuses(runs):
    return {subject: found[0] for subject, found in runs.items()}


POISON_AMONG_OTHERS = """
@ax.action
def healthy():
    note("began")
    until("died")
    {token}
    time.sleep(0.3)
    return os.getpid()

@ax.action
def poison():
    until("began", 2)
    {token}
    die()

@ax.workflow
def good(ctx):
    return {{"pid": healthy()}}

@ax.workflow
def bad(ctx):
    poison()
"""


@pytest.mark.parametrize("is_stored", [True, False])
def test_an_action_that_kills_its_process_fails_by_name_and_the_others_complete(session, is_stored):
    code = LIVE_ONLY + POISON_AMONG_OTHERS.format(token="" if is_stored else "TOKEN")
    assert not session(
        code, "[ax.start(flow, subject=s) for flow, s in [(good, 'a'), (good, 'b'), (bad, 'c')]]"
    )

    runs = session(code)
    assert statuses(runs) == {"a": "completed", "b": "completed", "c": "failed"}
    assert "The process running 'poison' died 3 times in a row" in runs["c"][1]
    assert any("ran in a copy of its own process" in text for text in runs["a"][2]) != is_stored
    # The crash that several were in is counted against none.
    assert session.effects()["died"] == 4

    again = "ax.runs('failed')[0].retry(); ax.start(bad, subject='d'); ax.start(good, subject='e')\n"
    runs = session(
        code, again + "ax.settle(120); assert ax.runs(subject='e')[0].context['pid'] == os.getpid()"
    )
    assert [runs[subject][0] for subject in "cde"] == ["failed", "failed", "completed"]


BODY = """
@ax.workflow
def flow(ctx):
    {token}
    if ctx.payload["ref"].startswith("bad"):
        {mistake}
    return {{"pid": os.getpid()}}
"""


@pytest.mark.parametrize("is_stored", [True, False])
def test_a_body_that_kills_its_process_fails_by_name_and_other_runs_of_it_complete(session, is_stored):
    code = LIVE_ONLY + BODY.format(token="" if is_stored else "TOKEN", mistake="die()")
    assert not session(code, "ax.start(flow, subject='bad')")
    runs = session(code, "ax.start(flow, subject='good'); ax.start(flow, subject='bad again')")
    assert statuses(runs) == {"bad": "failed", "good": "completed", "bad again": "failed"}
    assert "The process running the function of 'flow' died 3 times in a row" in runs["bad"][1]
    assert session.effects()["died"] == 6


def test_a_fixed_revision_is_tried_apart_once_and_then_runs_in_its_process_again(session):
    assert not session(BODY.format(token="", mistake="die()"), "ax.start(flow, subject='bad')")
    twice = "ax.settle(120)\npids = [ax.start(flow, subject=s).wait(120).context['pid'] for s in 'ab']\n"
    check = "assert [pid == os.getpid() for pid in pids] == [False, True]"
    assert session(BODY.format(token="", mistake="pass"), twice + check)


def test_a_setup_that_kills_its_process_is_named_and_spares_the_next_function_that_needs_it(session):
    definitions = """
@ax.setup
def load_model():
    global MODEL
    if os.path.exists("broken"):
        die()
    MODEL = 1

@ax.action
def predict():
    return MODEL

@ax.workflow
def by_action(ctx):
    predict()

@ax.workflow
def by_body(ctx):
    return {"model": MODEL}
"""
    assert session(definitions, "pathlib.Path('broken').touch()") == {}
    assert not session("", "ax.start('by_action', subject='a')")
    runs = session("", "ax.start('by_body', subject='b')")
    assert all("or the setup 'load_model'" in runs[subject][1] for subject in "ab")


def test_an_action_that_must_not_run_twice_is_not_tried_again_and_its_next_run_is_apart(session):
    code = "@ax.action(on_crash='fail')\ndef pay(): die()\n@ax.workflow\ndef flow(ctx): pay()\n"
    assert not session(code, "ax.start(flow, subject='a')")
    runs = session(code, "ax.start(flow, subject='b')")
    assert all("may or may not have taken effect" in runs[subject][1] for subject in "ab")
    assert session.effects()["died"] == 2


def test_a_suspect_that_needs_a_component_of_the_users_process_gets_it(session):
    code = """
ax.provide(dict, {"rate": 3})

@ax.workflow
def flow(ctx):
    if not os.path.exists("effects"):
        die()
    return {"pid": ctx.resolve(dict)["rate"]}
"""
    assert not session(code, "ax.start(flow, subject='a')")
    assert session(code)["a"][3] == 3


def test_an_action_that_kills_its_process_after_its_timeout_runs_apart_next_time(session):
    code = """
@ax.action(timeout=0.05)
def leak():
    while not axiom_nb.current_step().cancelled:
        time.sleep(0.01)
    die()

@ax.workflow
def flow(ctx):
    leak()
"""
    assert not session(code, "ax.start(flow, subject='a'); time.sleep(120)")
    assert statuses(session(code, "ax.start(flow, subject='b')")) == {"a": "failed", "b": "failed"}


def test_resuming_a_definition_ends_its_quarantine(session):
    code = BODY.format(token="", mistake="die()")
    assert not session(code, "ax.start(flow, subject='bad')")
    start = (
        "ax.settle(120); ax.resume('flow')\npid = ax.start(flow, subject='good').wait(120).context['pid']\n"
    )
    assert session(code, start + "assert pid == os.getpid()")


@pytest.mark.parametrize("token", ["", "TOKEN"])
def test_a_kernel_dies_once_and_its_cells_can_then_be_run_again(kernels, token):
    action = f"@ax.action\ndef crash():\n    {token}\n    print('going')\n    os.abort()"
    no_core = "import resource; resource.setrlimit(resource.RLIMIT_CORE, (0, 0))"
    cells = [no_core, PRELUDE, LIVE_ONLY, action, "@ax.workflow\ndef flow(ctx): crash()"]
    kernel = kernels()
    kernel.run(*cells)
    kernel._client.execute("ax.start(flow, subject='a')")
    assert kernel._manager.provisioner.process.wait(60) == -signal.SIGABRT
    kernel.restart()
    kernel.run(*cells, "ax.start(flow, subject='b'); ax.settle(120)")
    shown = kernel.run("for run in ax.runs(): print(run.failure_reason)")
    assert shown.count("The process running 'crash' died 3 times in a row") >= 2
