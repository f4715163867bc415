"""However a home is called, and whatever its host is doing, the caller gets an answer or an error."""

import asyncio
import json
import signal
import socket
import stat
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import pytest

import axiom_nb
from axiom_nb.host.attaching import attachment
from axiom_nb.protocol.host_requests import Ping
from tests.crash import work
from tests.crash.peer import Raised, eventually


@pytest.fixture(params=["hosting", "attached"])
def role(request, peer):
    if request.param == "attached":
        peer()
    return request.param


def test_calls_work_from_many_threads_and_from_a_running_event_loop(role, home):
    with axiom_nb.open(home) as ax:
        work.define(ax)

        def use(i):
            ax.emit("note", id=i % 20)
            return ax.start("as_graph", subject=f"s{i}").wait(60).context["c"], work.count(ax, "runs") > 0

        async def in_a_loop():
            return use(40), await asyncio.to_thread(use, 41)

        with ThreadPoolExecutor(16) as pool:
            results = [*pool.map(use, range(40)), *asyncio.run(in_a_loop())]
        assert results == [(f"s{i}", True) for i in range(42)]
        assert work.count(ax, "events") == 20
        assert role in repr(ax)


def test_ctrl_c_ends_a_blocking_call_and_harms_nothing(role, peer, tmp_path):
    user = peer(
        "ax = axiom_nb.open(); work.define_hold(ax); run = ax.start('held', subject='s'); ax.sql('select 1')"
    )
    endless = "ax.sql('select count(*) from range(1000000000000) t(i) where hash(i) = 9')"
    for i, call in enumerate(["run.wait()", "ax.settle()", endless, "while True: ax.emit('tick')"]):
        user.begin(f"work.note({i}); time.sleep(0)\n{call}")
        eventually(lambda i=i: str(i) in work.effects(tmp_path))
        time.sleep(0.2)  # The call gives no sign that it has begun to block.
        assert not user.answered, user.result()
        user.signal(signal.SIGINT)
        with pytest.raises(Raised, match="KeyboardInterrupt"):
            user.result()
    (tmp_path / "go").touch()
    assert user("run.wait(60).status") == "completed"
    assert user("len(ax._services.connection.session._pending)") == 0
    assert user.exit() == 0


@pytest.mark.parametrize(
    "where",
    [
        "host.host.Host.__init__",
        "host.host.Listener",
        "services.process.local_worker.LocalWorker.announce_capabilities",
    ],
)
def test_ctrl_c_while_opening_leaves_the_home_free(home, tmp_path, monkeypatch, where):
    def interrupt(*_):
        raise KeyboardInterrupt

    monkeypatch.setenv("AXIOM_TEST_FOLDER", str(tmp_path))
    monkeypatch.setattr("axiom_nb.host.session._OPENING_TIMEOUT_S", 1)
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(f"axiom_nb.{where}", interrupt)
        axiom_nb.open(home)
    with axiom_nb.open(home) as ax:
        work.define(ax)
        assert ax.start("as_graph", subject="s").wait(60).status == "completed"
        assert len(list((home / "workers").iterdir())) == 1


def test_ctrl_c_while_closing_still_closes(home, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    first = axiom_nb.open(home)
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr("axiom_nb.worker.worker._wait", interrupt)
        first.close()
    with axiom_nb.open(home) as ax:
        assert ax is not first and "hosting" in repr(ax)
        assert len(list((home / "workers").iterdir())) == 1


def test_forked_children_use_the_handle_that_they_inherit(peer):
    host = peer("ax = axiom_nb.open(); work.define(ax); ax.sql('select 1')")
    host("""
import multiprocessing, sys
def child(i):
    assert ax.start('as_graph', subject=f's{i}').wait(60).status == 'completed'
children = [multiprocessing.get_context('fork').Process(target=child, args=[i]) for i in range(3)]
for each in children: each.start()
for each in children: each.join()
if (pid := os.fork()) == 0:
    sys.exit()  # Unlike multiprocessing, this runs the exit handlers.
os.waitpid(pid, 0)
""")
    assert host("[each.exitcode for each in children]") == [0] * 3
    assert host("ax.start('as_graph', subject='after').wait(60).status") == "completed"
    assert host("work.count(ax, 'runs')") == 4


def test_a_forked_child_does_not_keep_its_dead_parent_the_host(peer, home, tmp_path):
    host = peer()
    host("""
if os.fork() == 0:
    deadline = time.time() + 90
    while not os.path.exists(os.environ['AXIOM_TEST_FOLDER'] + '/go') and time.time() < deadline:
        time.sleep(0.01)
    work.note(ax.emit('from the orphan').id)
    os._exit(0)
""")
    with axiom_nb.open(home) as ax:
        host.kill()
        ax.emit("hello")
        (tmp_path / "go").touch()
        eventually(lambda: work.effects(tmp_path))
        assert "hosting" in repr(ax) and work.count(ax, "events") == 2


def test_a_forked_child_with_no_host_gets_an_error_each_time(home, monkeypatch):
    from axiom_nb.host import Session
    from axiom_nb.model.home import Home

    home.mkdir()
    session = Session(Home(home), None)
    session.close()
    session.after_fork()
    monkeypatch.setattr(attachment, "TIMEOUT_S", 0.1)
    for _ in range(2):
        with pytest.raises(axiom_nb.HomeError, match="No process that hosts"):
            session.call(Ping())


def test_a_host_in_a_long_python_loop_serves_the_others(peer, home, tmp_path):
    host = peer()
    host.begin("work.note('busy')\nwhile True: pass")
    eventually(lambda: work.effects(tmp_path))
    with axiom_nb.open(home) as ax:
        work.define(ax)
        assert ax.start("as_function", subject="s").wait(60).status == "completed"
        assert work.count(ax, "steps") == 3
        assert "attached" in repr(ax) and not host.answered


@pytest.mark.parametrize("how", ["suspended", "in a C call"])
def test_a_silent_host_is_named_in_an_error(peer, home, tmp_path, monkeypatch, how):
    host = peer()
    with axiom_nb.open(home) as ax:
        if how == "suspended":
            host.suspend()
        else:  # PyDLL keeps the interpreter's lock, and the shell says when the call has begun.
            host.begin(f"import ctypes; ctypes.PyDLL(None).system(b'{STUCK.format(tmp_path)}')")
            eventually((tmp_path / "stuck").exists)
        with monkeypatch.context() as patch:
            patch.setattr(attachment, "TIMEOUT_S", 0.2)
            patch.setattr(attachment, "_GREETING_TIMEOUT_S", 0.2)
            patch.setattr("axiom_nb.host.session._CHECK_S", 0.1)
            with pytest.raises(axiom_nb.HomeError, match=f"process {host.pid} .* suspended, or stuck"):
                ax.emit("unanswered")
            with pytest.raises(axiom_nb.HomeError, match=f"process {host.pid} "):
                type(ax._services.connection.session)(ax._services.home, None)
        (tmp_path / "go").touch()
        host.signal(signal.SIGCONT)
        assert not ax.emit("answered").duplicate


STUCK = "cd {}; touch stuck; while [ -e stuck -a ! -e go ]; do sleep 0.05; done"


@pytest.mark.parametrize("greeting", [b"", b"\n", b"0" * 64 + b"\n", b"x" * 2000])
def test_the_port_refuses_a_caller_without_the_token(ax, home, greeting):
    event = {"type": "uninvited", "source": "test", "payload": {}}
    request = json.dumps([["request", 1, "emit", {"events": [event]}, None, False]]).encode() + b"\n"
    port = json.loads((home / "host.json").read_text())["port"]
    with socket.create_connection(("127.0.0.1", port), 30) as connection:
        connection.sendall(greeting + request)
        with suppress(ConnectionResetError):
            assert connection.recv(100) == b""
    assert work.count(ax, "events") == 0


def test_the_token_is_private_and_the_port_is_on_loopback(tmp_path):
    import psutil

    (tmp_path / "notes.txt").touch()  # So the folder itself is left as open as it was.
    with axiom_nb.open(tmp_path):
        file = tmp_path / "host.json"
        port = json.loads(file.read_text())["port"]
        assert stat.S_IMODE(file.stat().st_mode) == 0o600
        assert {c.laddr.ip for c in psutil.Process().net_connections() if c.laddr.port == port} == {
            "127.0.0.1"
        }
