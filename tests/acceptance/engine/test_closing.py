import gc
import signal
import subprocess
import sys
import threading
import weakref
from contextlib import suppress

import psutil
import pytest

import axiom_nb
from axiom_nb.store import Store
from tests.crash.peer import eventually


def test_a_home_closes_while_other_threads_query_it(home):
    def query():
        with suppress(axiom_nb.AxiomError):
            while True:
                ax.sql("select count(*) from range(3_000_000) where hash(range) = 7")
                busy.set()

    for _ in range(3):
        ax, busy = axiom_nb.open(home), threading.Event()
        readers = [threading.Thread(target=query) for _ in range(3)]
        for reader in readers:
            reader.start()
        assert busy.wait(30)
        ax.close()
        for reader in readers:
            reader.join(30)
        assert not any(reader.is_alive() for reader in readers)


@pytest.mark.parametrize("where", ["__init__", "close"])
def test_ctrl_c_waits_until_the_home_is_wholly_open_or_closed(home, monkeypatch, where):
    real = getattr(Store, where)

    def pressed(*args):
        signal.raise_signal(signal.SIGINT)
        real(*args)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Store, where, pressed)
        axiom_nb.open(home).close()
    assert signal.getsignal(signal.SIGINT) is signal.default_int_handler
    with axiom_nb.open(home) as ax:
        ax.workflow(lambda ctx: {}, name="quick")
        assert ax.start("quick", subject="s").wait(60).status == "completed"
    subprocess.run([sys.executable, "-c", f"import axiom_nb; axiom_nb.open({str(home)!r})"], check=True)


def test_a_closed_home_keeps_no_descriptor_no_thread_and_none_of_its_engine(home):
    def cycle():
        with axiom_nb.open(home) as ax:
            ax.action(lambda: 1, name="one")
            ax.workflow(lambda ctx: {"one": ctx.execute("one")}, name="quick")
            ax.start("quick", subject="s").wait(60)
            return weakref.ref(ax._services.connection.session._endpoint._writer)

    threads = set(threading.enumerate())
    writers = [cycle() for _ in range(3)]
    assert not [file for file in psutil.Process().open_files() if file.path.startswith(str(home))]
    eventually(lambda: set(threading.enumerate()) <= threads, 30)
    gc.collect()
    assert [writer() for writer in writers] == [None] * 3


def test_a_forked_child_that_leaves_by_sys_exit_ends_cleanly(home):
    script = f"""
import axiom_nb, os, sys
ax = axiom_nb.open({str(home)!r})
ax.sql("select 1").fetchall()
for query in (False, True):
    if os.fork() == 0:
        sys.exit(ax.sql("select 3").fetchone()[0] if query else 3)
    assert os.waitstatus_to_exitcode(os.wait()[1]) == 3
"""
    subprocess.run([sys.executable, "-c", script], check=True)
