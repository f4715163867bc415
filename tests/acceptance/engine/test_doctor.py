"""Checking a home, salvaging a damaged one, and restoring a backup."""

import json
import os
import shutil
import sys
from collections import namedtuple

import numpy
import pytest
from typer.testing import CliRunner

import axiom_nb
from axiom_nb.cli.app import app
from axiom_nb.client import opening
from tests.crash.peer import Peer, eventually
from tests.graphs import act, chain, graph

BLOCK_BYTES = 256 * 1024


@pytest.fixture
def command(home):
    """Its exit code and what it printed, as JSON."""
    import axiom_nb.cli  # noqa: F401

    def run(*words, home=home):
        done = CliRunner().invoke(
            app, [*map(str, words), "--home", str(home), "--json"], catch_exceptions=False
        )
        return done.exit_code, json.loads(done.stdout)

    return run


def said(reply, level="problem"):
    return [f"{each['part']}: {each['message']}" for each in reply["findings"] if each["level"] == level]


def count(home, table="events"):
    with axiom_nb.open(home, execute=False) as ax:
        return ax.sql(f"select count(*) from {table}").fetchone()[0]


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.glob("history.*")}


def spoil(file, start):
    with file.open("r+b") as opened:
        opened.seek(start)
        opened.write(b"\xff" * 16)


def store_arrays(ax):
    ax.action(lambda n: {"array": numpy.arange(n)}, name="make", values="exact")
    ax.workflow(lambda ctx, n: ctx.execute("make", {"n": n}), name="job", values="exact")
    return [ax.start("job", subject=f"s{n}", inputs={"n": n}).wait(60) for n in (5000, 6000, 7000)]


@pytest.fixture
def killed(tmp_path, home, new_home):
    """A home with 60 events that are only in its log."""
    shutil.copytree(new_home, home)
    host = Peer(tmp_path)
    host("ax = axiom_nb.open(); [ax.emit('e', id=i) for i in range(60)]")
    host.kill()


def test_a_sound_home_has_no_problem_while_it_is_open_elsewhere(ax, command, monkeypatch):
    store_arrays(ax)
    ax.secrets.set("token", "s3cret-value")
    monkeypatch.setattr(opening, "_handles", {})
    code, reply = command("doctor")
    assert (code, said(reply), said(reply, "warning")) == (0, [], [])
    assert [line.split(":")[0] for line in said(reply, "ok")] == [
        "disk",
        "database",
        "files",
        "interpreters",
        "secrets",
    ]
    assert f"open in process {os.getpid()}" in str(reply) and "All 3 stored" in str(reply)


def test_each_fault_is_named_with_what_to_do(ax, home, command, tmp_path, monkeypatch):
    store_arrays(ax)
    ax.secrets.set("token", "s3cret-value")
    (broken := tmp_path / "broken").write_text("#!/bin/sh\necho \"No module named 'axiom_nb'\" >&2; exit 1")
    broken.chmod(0o700)
    ax.close()
    for name in ("broken", "gone"):
        with monkeypatch.context() as patch, axiom_nb.open(home, execute=False) as ax:
            patch.setattr(sys, "executable", str(tmp_path / name))
            ax.action(lambda: 1, name=name)
    first, second, _ = home.glob("files/*")
    first.unlink()
    second.chmod(0o600)
    spoil(second, 200)
    monkeypatch.setenv("AXIOM_KEY_FILE", str(tmp_path / "other.key"))
    monkeypatch.setattr(shutil, "disk_usage", lambda _: namedtuple("Usage", "free")(5e6))
    code, reply = command("doctor")
    expected = ["Only 5 MB", "is missing. Put it back", "altered", "pip install", "gone is gone", "secrets: "]
    assert code == 1 and [sum(text in line for line in said(reply)) for text in expected] == [1] * 6


@pytest.mark.parametrize("where", [0.5, 0.52])
def test_a_damaged_log_is_salvaged_up_to_the_damage_and_left_as_it_was(
    killed, home, command, tmp_path, where
):
    spoil(log := home / "history.duckdb.wal", int(log.stat().st_size * where))
    before = contents(home)
    code, reply = command("doctor")
    assert code == 1 and "--salvage" in said(reply)[0]
    code, reply = command("doctor", "--salvage", tmp_path / "new")
    assert code == 0 and "fewer commits" in said(reply)[0] and contents(home) == before
    command("restore", tmp_path / "new")
    assert 60 * where - 5 <= count(home) <= 60 * where + 1


@pytest.mark.parametrize("start", [8, 4096 + 8, 8192 + 8])
def test_a_damaged_header_is_salvaged_with_nothing_lost_unnoticed(ax, home, command, tmp_path, start):
    ax.emit("e")
    ax.close()
    spoil(home / "history.duckdb", start)
    _, reply = command("doctor", "--salvage", tmp_path / "new")
    assert (count(tmp_path / "new"), len(said(reply))) in [(1, 0), (0, 1)]


def test_whichever_block_is_damaged_the_salvage_is_whole_or_says_what_is_missing(ax, home, command, tmp_path):
    ax.workflow(lambda ctx: ctx.wait_for_event("go") and {}, name="job")
    ax.start("job", subject="s")
    ax.emit_many([{"type": "e", "payload": os.urandom(40).hex()} for _ in range(10_000)])
    ax.settle(60)
    backup = ax.backup(tmp_path / "backup")
    partial = 0
    for start in range(3 * 4096 + 100, (backup / "history.duckdb").stat().st_size, BLOCK_BYTES):
        spoil((bad := shutil.copytree(backup, tmp_path / f"bad{start}")) / "history.duckdb", start)
        try:
            _, reply = command("doctor", "--salvage", new := tmp_path / f"new{start}", home=bad)
        except axiom_nb.HomeError as error:
            assert "axiom-nb restore" in str(error) and not new.exists()
            continue
        assert command("doctor", home=bad)[0] == 1 or not said(reply)
        assert (count(new), count(new, "runs")) == (10_000, 1) or "cannot be read" in said(reply)[0]
        partial += 0 < count(new) < 10_000
        with axiom_nb.open(new) as salvaged:
            salvaged.emit("go", ref="s")
            assert all(run.wait(60).status == "completed" or said(reply) for run in salvaged.runs())
    assert partial


def test_restoring_keeps_the_backup_what_it_replaces_and_the_users_own_files(ax, home, command, tmp_path):
    [run, *_] = store_arrays(ax)
    ax.emit("before")
    backup = ax.backup(tmp_path / "backup")
    ax.emit("after")
    with pytest.raises(axiom_nb.Conflict, match=f"open in process {os.getpid()}"):
        command("restore", backup)
    ax.close()
    (home / "notes.txt").write_text("mine")
    (home / "settings.toml").write_text("not toml")
    shutil.rmtree(home / "files")
    before = contents(backup)
    _, reply = command("restore", backup)
    assert (contents(backup), (home / "notes.txt").read_text()) == (before, "mine")
    os.unlink(f"{reply['kept']}/settings.toml")
    assert (count(home), count(reply["kept"]), command("doctor")[0]) == (1, 2, 0)
    with axiom_nb.open(home) as restored:
        assert restored.run(run.id).context["array"][-1] == 4999
    assert command("restore", backup, home=tmp_path / "fresh")[1]["kept"] is None


def test_restoring_over_a_killed_home_does_not_replay_its_log(killed, home, new_home, command):
    _, reply = command("restore", new_home)
    assert (count(home), count(reply["kept"]), command("doctor")[0]) == (0, 60, 0)


def test_a_backup_that_is_damaged_or_is_none_replaces_nothing(ax, home, command, tmp_path):
    spoil((backup := ax.backup(tmp_path / "backup")) / "history.duckdb", 8)
    ax.close()
    before = contents(home), sorted(tmp_path.rglob("*"))
    for folder, message in [(backup, "nothing was changed"), (tmp_path, "no home at"), (home, "replaced")]:
        with pytest.raises(axiom_nb.AxiomError, match=message):
            command("restore", folder)
    assert (contents(home), sorted(tmp_path.rglob("*"))) == before


def test_pruning_removes_the_arrays_of_removed_runs_and_no_others(ax, home):
    kept = store_arrays(ax)[0]
    for n in (6000, 7000):
        ax.runs(subject=f"s{n}").delete()
    assert (len(list(home.glob("files/*"))), ax.run(kept.id).context["array"][-1]) == (1, 4999)


def test_what_dead_attempts_left_is_swept_and_a_live_ones_folder_stays(ax, home, clock, tmp_path):
    @ax.action
    def hold():
        (mine := axiom_nb.current_step().folder / "mine").touch()
        eventually((tmp_path / "go").exists)
        return {"is_there": mine.exists()}

    ax.define(graph(*chain(act("hold"))))
    run = ax.start("flow", subject="s")
    eventually(lambda: list(home.glob("attempts/*/files/mine")))
    (dead := home / "attempts" / "999999" / "files").mkdir(parents=True)
    clock.jump("PT2H")
    eventually(lambda: not dead.parent.exists())
    (tmp_path / "go").touch()
    assert run.wait(60).context["is_there"]
