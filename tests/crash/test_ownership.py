"""The host owns its files, and knows when it no longer does."""

import os
import shutil
import signal
import subprocess
import sys
import threading
import warnings
from collections import namedtuple
from contextlib import suppress

import psutil
import pytest

import axiom_nb
from axiom_nb.host import machines
from axiom_nb.store import Store
from tests.crash import work
from tests.crash.peer import Raised

OPEN = "ax = axiom_nb.open()"
ELSEWHERE = "import socket; socket.gethostname = lambda: 'hub-7'"
QUICK = "axiom_nb.host.machines.HEARTBEAT_S = 0.1"


@pytest.fixture(autouse=True)
def made(home, new_home):
    shutil.copytree(new_home, home)


def types(home):
    with axiom_nb.open(home, execute=False) as ax:
        return [type for (type,) in ax.sql("select type from events order by n")]


def files(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def delete(home, other):
    shutil.rmtree(home)
    shutil.copytree(other, home)


def rename(home, other):
    home.rename(home.with_name("renamed"))
    shutil.copytree(other, home)


def empty(home, other):
    for path in home.iterdir():
        shutil.rmtree(path) if path.is_dir() else path.unlink()
    shutil.copytree(other, home, dirs_exist_ok=True)


def swap_database(home, other):
    os.replace(other / "history.duckdb", home / "history.duckdb")


def overwrite_database(home, other):
    shutil.copyfile(other / "history.duckdb", home / "history.duckdb")


@pytest.mark.parametrize("replace", [delete, rename, empty, swap_database, overwrite_database])
def test_nothing_is_acknowledged_into_a_home_that_was_replaced_and_the_new_one_is_left_alone(
    peer, home, tmp_path, replace
):
    ax = axiom_nb.open(home)
    attached = peer()
    ax.emit("kept")
    other = ax.backup(tmp_path / "other")
    ax.emit("dropped", id="e1")
    replace(home, other)
    with pytest.raises(axiom_nb.HomeError, match="deleted, moved or replaced"):
        ax.emit("dropped", id="e1")
    with pytest.raises(Raised, match="deleted, moved or replaced"):
        attached("ax.emit('late')")
    with axiom_nb.open(home) as new:
        assert new is not ax and "closed" in repr(ax)
        new.emit("new")
        attached(f"{OPEN}; ax.emit('attached')")
    attached.kill()
    assert types(home) == ["kept", "new", "attached"]


def test_closing_a_deleted_home_touches_no_file_of_the_one_in_its_place(peer, home):
    old = peer(f"{OPEN}; ax.emit('old')")
    old.suspend()
    shutil.rmtree(home)
    peer(f"{OPEN}; ax.emit('new')").kill()
    before = files(home)
    old.signal(signal.SIGCONT)
    assert (old.exit(), files(home) == before, types(home)) == (0, True, ["new"])


def test_a_home_that_is_renamed_while_open_goes_on_under_its_new_name_with_all_it_had(peer, home):
    host = peer(f"{OPEN}; ax.emit('before')")
    with axiom_nb.open(home.rename(home.with_name("renamed"))) as ax:
        ax.emit("after")
        assert "hosting" in repr(ax) and work.count(ax, "events") == 2
    with pytest.raises(Raised, match="deleted, moved or replaced"):
        host("ax.emit('late')")
    assert not home.exists()


def test_a_home_that_goes_during_a_commit_does_not_acknowledge_it(ax, home):
    store = ax._services.connection.session._endpoint._writer.store
    ax.emit("before")

    class Appender:
        def execute(self, *arguments, real=store._appender):
            real.execute(*arguments)
            shutil.rmtree(home)

    store._appender = Appender()
    with pytest.raises(axiom_nb.HomeError, match="may or may not"):
        ax.emit("during")


def test_serve_ends_with_an_error_when_its_home_is_deleted(home):
    command = [sys.executable, "-m", "axiom_nb.cli", "serve", "--port", "0", "--home", home]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as serve:
        serve.stdout.readline()
        shutil.rmtree(home)
        assert ("deleted, moved or replaced" in serve.stderr.read(), serve.wait()) == (True, 1)


@pytest.mark.parametrize("name", ["host.lock", "host.json", "history.duckdb.wal"])
def test_deleting_the_lock_the_address_or_the_log_loses_nothing(peer, home, name):
    host = peer(f"{QUICK}; {OPEN}; ax.emit('before')")
    (home / name).unlink()
    host("ax.emit('after')")
    other = peer(f"{OPEN}; ax.emit('other')")
    host("ax.emit('last')")
    assert [host.hosts, other.hosts].count(True) == 1
    other.suspend()
    host.kill()
    other.kill()
    assert types(home) == ["before", "after", "other", "last"]


def test_a_home_in_memory_outlasts_its_lock():
    with axiom_nb.open(":memory:") as ax:
        ax.emit("before")
        (ax.home / "host.lock").unlink()
        assert ax._services.connection.session._endpoint._holds_home()


def test_a_sql_client_stays_locked_out_after_the_host_has_read_its_own_database(ax, home, tmp_path):
    ax.emit("before")
    shutil.make_archive(tmp_path / "share", "zip", home)
    client = f"import duckdb; duckdb.connect({str(home / 'history.duckdb')!r})"
    assert (
        "Could not set lock"
        in subprocess.run([sys.executable, "-c", client], capture_output=True, text=True).stderr
    )


def test_the_hosts_own_checkpoints_are_never_taken_for_a_loss(ax):
    store, done = ax._services.connection.session._endpoint._writer.store, threading.Event()

    def checkpoint():
        while not done.wait(0.005):
            with suppress(axiom_nb.HomeError):
                store.checkpoint()
            store.check_files(thoroughly=True)

    (thread := threading.Thread(target=checkpoint)).start()
    for i in range(150):
        ax.emit("tick", "x" * (1_000_000 if i % 50 == 0 else 10))
    done.set()
    thread.join()
    assert work.count(ax, "events") == 150


@pytest.mark.parametrize("harm", ["cut log", "deleted log", "older database", "deleted database"])
def test_a_home_with_fewer_commits_than_it_acknowledged_says_so(peer, home, new_home, harm):
    peer(f"{OPEN}; [ax.emit('e') for _ in range(30)]").kill()
    log = home / "history.duckdb.wal"
    os.truncate(log, log.stat().st_size // 2) if harm == "cut log" else log.unlink()
    if harm == "older database":
        shutil.copy(new_home / "history.duckdb", home)
    elif harm == "deleted database":
        (home / "history.duckdb").unlink()
    for execute in (False, True):
        with pytest.warns(axiom_nb.AxiomWarning, match=r"fewer commits.*axiom-nb restore"):
            axiom_nb.open(home, execute=execute).close()
    with warnings.catch_warnings(action="error"):
        axiom_nb.open(home).close()


def test_a_log_that_is_damaged_anywhere_is_refused_unchanged_or_loses_nothing(peer, home, tmp_path):
    peer(f"{OPEN}; [ax.emit('e') for _ in range(30)]").kill()
    whole = (home / "history.duckdb.wal").read_bytes()
    for start in range(0, len(whole) - 16, len(whole) // 12):
        copy = shutil.copytree(home, tmp_path / str(start))
        (log := copy / "history.duckdb.wal").write_bytes(
            bad := whole[:start] + b"\xff" * 16 + whole[start + 16 :]
        )
        with pytest.raises(axiom_nb.HomeError, match=r"axiom-nb restore.*--salvage"):
            Store(copy / "history.duckdb")
        assert log.read_bytes() == bad


@pytest.mark.parametrize("locks", ["shared", "kept to each machine"])
def test_a_second_machine_is_refused_by_name(peer, home, monkeypatch, locks):
    host = peer(f"{ELSEWHERE}; {QUICK}; {OPEN}")
    if locks != "shared":
        monkeypatch.setattr("fcntl.flock", lambda *_: None)
    with pytest.raises(axiom_nb.HomeError, match=r"open on the machine 'hub-7'.*AXIOM_HOME"):
        axiom_nb.open(home)
    host("ax.emit('there')")
    host.kill()
    monkeypatch.setattr(machines, "HEARTBEAT_S", 0.1)
    assert types(home) == ["there"]


@pytest.mark.parametrize(("kind", "warns"), [("nfs4", True), ("fuse.sshfs", True), ("ext4", False)])
def test_a_network_disk_gets_a_warning_that_says_where_to_put_the_home(home, monkeypatch, kind, warns):
    Mount = namedtuple("Mount", "mountpoint fstype")
    mounts = [Mount("/", "nfs"), Mount(str(home.parent), kind), Mount(f"{home}-other", "cifs")]
    monkeypatch.setattr(psutil, "disk_partitions", lambda all: mounts)
    with warnings.catch_warnings(record=True, action="always") as said:
        axiom_nb.open(home).close()
    assert [f"({kind})" in str(w.message) and "AXIOM_HOME=" in str(w.message) for w in said] == [True] * warns


@pytest.mark.parametrize("name", ["what if?", "a#b%20c*[d]{e}'\" f\\;ü:\n"])
def test_a_home_under_an_odd_name_keeps_its_log_inside_and_loses_nothing(peer, tmp_path, name):
    home = tmp_path / "odd" / name / ".axiom"
    host = peer(f"ax = axiom_nb.open({str(home)!r}); ax.emit('e'); ax.backup({str(home.parent / 'b?')!r})")
    host("ax.emit('f')")
    host.kill()
    assert (os.listdir(tmp_path / "odd"), (home / "history.duckdb.wal").exists()) == ([name], True)
    assert (types(home), types(home.parent / "b?")) == (["e", "f"], ["e"])


def test_a_folder_whose_name_is_not_text_is_refused_by_name(tmp_path):
    with pytest.raises(axiom_nb.HomeError, match="not valid UTF-8"):
        axiom_nb.open(tmp_path / "caf\udce9" / ".axiom")
