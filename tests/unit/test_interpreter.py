"""The collector never lets another thread in at a moment when Python 3.11 would crash or raise for it."""

import ast
import gc
import os
import subprocess
import sys
import threading

import pytest

from axiom_nb.platform.collector import CollectorPaused
from axiom_nb.platform.interpreter import frames_from, literal_eval, parse, stacks
from axiom_nb.stored_code.analysis.history import History


@pytest.fixture
def collected_in():
    """The code that this thread's collections interrupted. Each allocation starts one."""
    codes, threshold, me = set(), gc.get_threshold(), threading.get_ident()

    def note(*_):
        if threading.get_ident() == me:
            codes.add(sys._getframe(1).f_code)

    gc.callbacks.append(note)
    gc.set_threshold(1, 10**6, 10**6)
    yield codes
    gc.set_threshold(*threshold)
    gc.callbacks.remove(note)


def test_no_collection_starts_while_the_frames_of_other_threads_are_reached(collected_in):
    namespace = {"began": threading.Event(), "end": threading.Event()}
    script = "def deep(n): deep(n - 1) if n else (began.set(), end.wait())\ndeep(50)"
    thread = threading.Thread(target=exec, args=[compile(script, "script", "exec"), namespace])
    thread.start()
    try:
        namespace["began"].wait()
        assert len(stacks()[thread.ident]) > 50
        assert collected_in and frames_from.__code__ not in collected_in
        assert History(namespace).running == {"script": 2}
    finally:
        namespace["end"].set()
        thread.join()


def test_no_collection_starts_inside_a_parse(collected_in):
    text = str(lists := [[n] for n in range(100)])
    assert len(parse(text).body) == 1 and literal_eval(text) == lists
    assert collected_in and ast.parse.__code__ not in collected_in


def test_a_pause_outlasts_one_that_began_before_it():
    first, second = CollectorPaused(), CollectorPaused()
    first.__enter__()
    with second:
        first.__exit__()
        assert not gc.isenabled()
    assert gc.isenabled()


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_child_forked_during_a_pause_collects():
    with CollectorPaused():
        if (child := os.fork()) == 0:
            os._exit(gc.isenabled())
    assert os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) == 1


def test_a_pause_that_was_never_ended_does_not_last(monkeypatch):
    CollectorPaused().__enter__()
    monkeypatch.setattr("axiom_nb.platform.collector._LONGEST_S", 0)
    parse("")
    assert gc.isenabled()


def in_new_process(program):
    return subprocess.check_output([sys.executable, "-c", program], text=True).split()


def test_the_import_leaves_nothing_for_young_collections_and_keeps_no_garbage():
    program = """
import gc, weakref
gc.set_threshold(10**9)
class Cycle: pass
cycle = Cycle(); cycle.me, gone = cycle, weakref.ref(cycle); del cycle
import axiom_nb
print(any(each is axiom_nb.open for each in gc.get_objects(0)), gone())
"""
    assert in_new_process(program) == ["False", "None"]


def test_the_import_leaves_frozen_what_a_program_froze():
    program = """
import gc
mine = []
gc.freeze()
import axiom_nb
axiom_nb.open(":memory:")
print(any(each is mine for each in gc.get_objects()), gc.isenabled())
"""
    assert in_new_process(program) == ["False", "True"]
