"""What the writer does while a commit or a fold is under way."""

import threading

from axiom_nb.host.writer.footprint import _EVICT_BYTES, Footprint
from axiom_nb.protocol.host_requests import WaitForRun
from tests.graphs import chain, graph, receive


def writer_of(ax):
    return ax._services.connection.session._endpoint._writer


def test_a_caller_who_comes_during_the_commit_that_ends_a_run_is_told_after_it(ax):
    ax.define(graph(*chain(receive("go"))))
    run = ax.start("flow", subject="a")
    ax.settle()
    store, began, may_end = writer_of(ax).store, threading.Event(), threading.Event()

    class Appender:
        def execute(self, *arguments, real=store._appender):
            began.set()
            may_end.wait()
            real.execute(*arguments)

    store._appender, session = Appender(), ax._services.connection.session
    (emitting := threading.Thread(target=ax.emit, args=["go"], kwargs={"ref": "a"})).start()
    began.wait()
    with session.begin(WaitForRun(run.id, only_if_under_way=True)) as stopped:
        is_early = stopped.arrives(0)
        may_end.set()
        assert not is_early and stopped.result().status == "completed"
    emitting.join()
    assert session.call(WaitForRun(run.id, only_if_under_way=True)) is None


def test_evicting_waits_for_a_fold_to_end_but_only_so_long(ax):
    core, store, footprint = writer_of(ax)._core, writer_of(ax).store, Footprint()
    footprint.committed(_EVICT_BYTES + 1, 1)
    with store._folding:
        assert not footprint.should_evict(core, store)
        footprint.committed(_EVICT_BYTES // 2, 1)
        assert footprint.should_evict(core, store)
