"""The host ends, and another process carries on."""

import shutil

import pytest

import axiom_nb
from tests.crash import work
from tests.crash.peer import eventually

DEFINED = "ax = axiom_nb.open(); work.define(ax)"
# The next commit that holds a comment is the process's last act, or is never made.
DIE_AT_COMMIT = """
from axiom_nb.store import Store
def append(self, n, facts, append=Store.append):
    if "comments" not in facts:
        return append(self, n, facts)
    if {committed}:
        append(self, n, facts)
    os.kill(os.getpid(), 9)
Store.append = append
"""


def outcomes(ax):
    return [row[0] for row in ax.sql("select outcome from attempts order by n").fetchall()]


def test_sigkill_of_the_host_among_three_processes_loses_and_doubles_nothing(peer, tmp_path):
    host, producer, worker = peer(), peer(), peer(DEFINED)
    producer.begin(
        "[ax.emit(['graph', 'function'][i % 2], ref=f'r{i}').id for i in range(300)]",
    )
    eventually(lambda: len(work.effects(tmp_path)) > 60)
    host.kill()
    acknowledged = producer.result()
    producer("ax.settle()")

    assert [producer.hosts, worker.hosts].count(True) == 1
    assert worker("ax.sql('select id from events order by n').fetchall()") == [[id] for id in acknowledged]
    assert worker("ax.sql('select status, count(*) from runs group by 1').fetchall()") == [["completed", 300]]
    assert work.effects(tmp_path) == {f"r{i} {step}": 1 for i in range(300) for step in work.STEPS}


@pytest.mark.parametrize("ends", ["before", "after"])
def test_an_action_in_a_surviving_process_is_not_run_again(peer, home, tmp_path, ends):
    host, survivor = peer(), peer("ax = axiom_nb.open(); work.define_hold(ax)")
    survivor("run = ax.start('held', subject='s')")
    eventually(lambda: work.effects(tmp_path))
    if ends == "before":
        host.suspend()
        (tmp_path / "go").touch()
        eventually(lambda: survivor("ax._services.execution._local.worker.jobs.reporter.busy"))
    host.kill()
    eventually(lambda: survivor.hosts)
    (tmp_path / "go").touch()

    assert survivor("run.wait().context['pid']") == survivor.pid
    assert work.effects(tmp_path) == {"s hold": 1}
    assert survivor("ax.sql('select outcome from attempts').fetchall()") == [["completed"]]


@pytest.mark.parametrize(("on_crash", "status", "times"), [("retry", "completed", 2), ("fail", "failed", 1)])
def test_an_action_that_died_with_the_host_follows_on_crash(peer, home, tmp_path, on_crash, status, times):
    host = peer(f"ax = axiom_nb.open(); work.define_hold(ax, on_crash={on_crash!r})")
    id = host("ax.start('held', subject='s').id")
    eventually(lambda: work.effects(tmp_path))
    with axiom_nb.open(home) as ax:
        host.kill()
        work.define_hold(ax, on_crash=on_crash, replace=True)
        (tmp_path / "go").touch()
        assert ax.run(id).wait(60).status == status
        assert outcomes(ax)[0] == "crashed"
    assert work.effects(tmp_path) == {"s hold": times}


@pytest.mark.parametrize("committed", [True, False])
def test_a_command_resent_across_a_takeover_applies_once(peer, home, committed):
    host = peer(f"{DEFINED}; ax.start('as_graph', subject='s').wait()")
    host(DIE_AT_COMMIT.format(committed=committed))
    with axiom_nb.open(home) as ax:
        ax.subject("s").comment("once")
        assert host.process.wait(60) == -9
        assert ax.sql("select text from comments").fetchall() == [("once",)]


def test_an_orderly_exit_is_no_crash(peer, home, tmp_path):
    host = peer("ax = axiom_nb.open(); work.define_hold(ax)")
    id = host("ax.start('held', subject='s').id")
    eventually(lambda: work.effects(tmp_path))
    assert host.exit() == 0
    assert not (home / "host.json").exists() and not list((home / "workers").iterdir())

    (tmp_path / "go").touch()
    with axiom_nb.open(home) as ax:
        work.define_hold(ax, replace=True)
        assert ax.run(id).wait(60).status == "completed"
        assert outcomes(ax) == ["interrupted", "completed"]


def test_processes_that_open_at_once_elect_one_host(peer, tmp_path):
    peers = [peer(None) for _ in range(6)]
    for each in [each.begin("from axiom_nb import open") for each in peers]:
        each.result()
    for each in [each.begin("ax = open(); ax.emit('hello')") for each in peers]:
        each.result()
    for _ in range(2):
        [host] = eventually(lambda: [each for each in peers if each.hosts])
        peers.remove(host)
        host.kill()
    assert [each("work.count(ax, 'events')") for each in peers] == [6] * 4
    assert [each.hosts for each in peers].count(True) == 1


def test_copying_the_home_from_the_host_leaves_it_the_host(peer, ax, home, tmp_path):
    ax.emit("before")
    shutil.copytree(home, tmp_path / "copy")
    other = peer("ax = axiom_nb.open(); ax.emit('after')")
    assert not other.hosts
    assert work.count(ax, "events") == 2
    assert other(f"work.count(axiom_nb.open({str(tmp_path / 'copy')!r}), 'events')") == 1


def test_a_copy_of_a_home_never_leads_to_the_host_of_the_original(ax, home, tmp_path):
    from axiom_nb.host.attaching import address
    from axiom_nb.model.home import Home

    shutil.copytree(home, tmp_path / "copy")
    assert address.look_up(Home(home))
    assert address.look_up(Home(tmp_path / "copy")) is None


def test_a_run_that_was_blocked_shows_as_running_once_a_new_host_hands_it_out(peer, home, tmp_path):
    host = peer("ax = axiom_nb.open(execute=False); work.define_hold(ax)")
    id = host("ax.start('held', subject='s').id")
    host.kill()
    # A worker that the next host finds alive, and so waits for.
    from axiom_nb.host.presence import Presence
    from axiom_nb.model.home import Home

    slow = Presence(Home(home), "slow")
    with axiom_nb.open(home) as ax:
        work.define_hold(ax, replace=True)
        slow.close(acknowledged=False)
        eventually(lambda: work.effects(tmp_path))
        run = ax.run(id)
        seen = run.status, run.blocked_reason, run.steps[-1].status
        (tmp_path / "go").touch()
    assert seen == ("running", None, "running")
