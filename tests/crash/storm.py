"""Mistreats a home under load, and then audits it: `python -m tests.crash.storm BLOWS [SEED]`."""

import os
import random
import shutil
import signal
import subprocess
import sys
import time
import warnings
from collections import Counter
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import axiom_nb
from axiom_nb.host.attaching import address
from axiom_nb.model.home import Home
from axiom_nb.store import formats
from tests.crash import storm_process, work
from tests.crash.peer import ROOT, Peer, eventually
from tests.kernels import Kernel

KINDS = (
    *("kill_host", "kill_worker", "kill_in_takeover", "kill_in_migration", "interrupt", "interrupt_kernel"),
    *("copy", "replace", "delete", "poison", "hang"),
)
# It changes nothing in the end, but would if only a part of it were applied.
MIGRATION = """
    update axiom.events set id = 'moved ' || id;
    select count(*) from range(3000000) t(i) where hash(i) = 0;
    update axiom.events set id = id[7:];
"""
LIVE = "import os; os.chdir({!r}); from tests.crash import storm_process; storm_process.live({!r})"
IN_KERNEL = """
import os, sys, traceback
sys.path.insert(0, {!r})
try:
    {}
finally:
    with open(os.environ['AXIOM_TEST_FOLDER'] + '/kernel-error', 'w') as file:
        traceback.print_exc(file=file)
    os._exit(2)
"""
# The storm's own calls come from processes of their own, so that it never hosts.
CALL = """
import sys, warnings, axiom_nb
from tests.crash import storm_process
warnings.simplefilter("ignore")
storm_process.with_migrations(sys.argv[1])
ax = axiom_nb.open(sys.argv[2], execute=False)
"""


class KernelPeer:
    """A real kernel that runs one cell for ever, with what the storm needs of a `Peer`."""

    def __init__(self, folder, cell):
        self._kernel, self._error = Kernel(folder), folder / "kernel-error"
        self.process = self._kernel._manager.provisioner.process
        self.pid = self.process.pid
        self._kernel._client.execute(IN_KERNEL.format(str(ROOT), cell))

    @property
    def answered(self):
        return self.process.poll() is not None

    def result(self):
        return self._error.read_text() if self._error.exists() else f"It ended with {self.process.poll()}."

    def signal(self, number):
        self.process.send_signal(number)

    def kill(self):
        self.process.kill()
        self.process.wait()
        self._kernel.close()


class Storm:
    """An era ends when the home is deleted or replaced. Odd ones are those in which that is going on."""

    def __init__(self, folder, chance):
        self.folder, self.home, self.chance = folder, folder / "home", chance
        self.era, self.deleted_eras, self.homes = -1, set(), [self.home]
        self.done = Counter()
        shutil.copytree(formats.MIGRATIONS, folder / "migrations")
        (folder / "effects").touch()
        self.next_era()
        self.peers = [self.start(place) for place in range(3)]

    def blow(self, blows):
        kinds = []
        try:
            for _ in range(blows):
                self.await_progress()
                time.sleep(self.chance.random() / 2)
                kinds = kinds or self.chance.sample(KINDS, len(KINDS))
                getattr(self, kind := kinds.pop())()
                self.done[kind] += 1
            self.await_progress()
        except AssertionError:
            for peer in self.peers:
                peer.signal(signal.SIGUSR2)  # It prints where its threads are.
                time.sleep(1)
            raise
        finally:
            for peer in self.peers:
                peer.kill()

    def kill_host(self):
        self.kill(eventually(self.host))

    def kill_worker(self):
        host = eventually(self.host)
        self.kill(self.chance.choice([peer for peer in self.peers if peer is not host]))

    def kill_in_takeover(self):
        host = eventually(self.host)
        others = [peer for peer in self.peers if peer is not host]
        host.process.kill()
        time.sleep(self.chance.random() / 5)
        for peer in others:
            peer.process.kill()
        for peer in (host, *others):
            self.restart(peer)

    def kill_in_migration(self):
        (draft := self.folder / "draft.sql").write_text(MIGRATION)
        draft.rename(
            self.folder / "migrations" / f"{len(list(self.folder.glob('migrations/*.sql'))) + 2}.sql"
        )
        self.kill_in_takeover()

    def interrupt(self, place=None):
        place = self.chance.choice([1, 2]) if place is None else place
        for _ in range(5):
            (self.folder / f"ready-{self.ready(place).pid}").unlink()
            self.peers[place].signal(signal.SIGINT)
            time.sleep(self.chance.random() / 5)

    def interrupt_kernel(self):
        self.interrupt(0)

    def copy(self):
        """The host copies its own home. A SQL client then tries the original, and a colleague the copy."""
        (host := self.ready(self.peers.index(eventually(self.host)))).signal(signal.SIGUSR1)
        eventually(lambda: (self.folder / "copied").exists() or host.answered)
        client = f"import duckdb; duckdb.connect({str(Home(self.home).database)!r}).close()"
        subprocess.run([sys.executable, "-c", client], capture_output=True)
        self.call("ax.emit('in the copy')", self.folder / "copy", check=False)  # It may be torn.
        shutil.rmtree(self.folder / "copy", ignore_errors=True)
        (self.folder / "copied").unlink(missing_ok=True)

    def replace(self):
        """The old home is audited with the rest."""
        self.call("ax.close()", fresh := self.folder / f"fresh-{self.era}")
        self.next_era()
        self.homes.append(self.home.rename(self.folder / f"old-{self.era}"))
        with suppress(OSError):  # A process has made a new one first.
            fresh.rename(self.home)
        self.next_era()

    def delete(self):
        """What the home had acknowledged is looked for before it goes."""
        wanted = {ref for ref, first, _ in acknowledgements(self.folder) if first == self.era}
        found = self.call("print(*[id for (id,) in ax.sql('select id from events')])").split()
        assert wanted <= set(found), "an acknowledged event is lost"
        self.next_era()
        shutil.rmtree(self.home, ignore_errors=True)
        self.deleted_eras |= {self.era - 1, self.era}
        self.next_era()

    def poison(self):
        self.call(f"ax.start('poison', subject='poison-{self.done.total()}')")

    def hang(self):
        self.call(f"[ax.start('hang', subject=f'hang-{self.done.total()}-{{i}}') for i in range(3)]")

    def start(self, place):
        code = LIVE.format(str(ROOT), str(self.folder))
        return Peer(self.folder).begin(code) if place else KernelPeer(self.folder, code)

    def restart(self, peer):
        peer.kill()
        place = self.peers.index(peer)
        self.peers[place] = self.start(place)

    def kill(self, peer):
        self.restart_the_poisoned()
        if peer in self.peers:
            self.restart(peer)

    def restart_the_poisoned(self):
        """Nothing else may end a process."""
        for peer in [peer for peer in self.peers if peer.answered]:
            assert f"{peer.pid} poisoned" in work.effects(self.folder), peer.result()
            self.restart(peer)

    def host(self):
        self.restart_the_poisoned()
        found = address.look_up(Home(self.home))
        return next((peer for peer in self.peers if found and peer.pid == found.pid), None)

    def ready(self, place):
        eventually(
            lambda: self.restart_the_poisoned() or (self.folder / f"ready-{self.peers[place].pid}").exists()
        )
        return self.peers[place]

    def await_progress(self):
        """Until an event has been acknowledged in this era."""

        def count():
            self.restart_the_poisoned()
            return sum(first == self.era for _, first, _ in acknowledgements(self.folder))

        before = count()
        eventually(lambda: time.sleep(0.1) or count() > before)

    def next_era(self):
        self.era += 1
        os.symlink(str(self.era), draft := self.folder / "era.draft")
        draft.replace(self.folder / "era")

    def call(self, code, home=None, check=True):
        command = [sys.executable, "-c", CALL + code, self.folder, home or self.home]
        done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
        assert done.returncode == 0 or (not check and "HomeError" in done.stderr), done.stderr
        return done.stdout


def acknowledgements(folder):
    lines = [line.split() for line in work.effects(folder) if line.startswith("acknowledged ")]
    return [(ref, int(first), int(last)) for _, ref, first, last in (x for x in lines if len(x) == 4)]


def finish(home):
    """Lets every run end, and returns the home's events and its healthy runs' steps."""
    with axiom_nb.open(home) as ax:
        storm_process.define(ax)
        ax.settle(900)
        eventually(lambda: not ax.runs(status="active"), 300)

        def rows(query):
            return ax.sql(query).fetchall()

        events = Counter(id for (id,) in rows("select id from events"))
        healthy = "from runs where workflow not in ('poison', 'hang')"
        assert (
            Counter(ref for (ref,) in rows(f"select subject {healthy}")) == Counter(events.keys()) == events
        )
        assert not (failed := rows(f"select failure_reason {healthy} and status != 'completed'")), failed[:3]
        others = rows(
            "select workflow, status, failure_reason from runs where workflow in ('poison', 'hang')"
        )
        assert all(status == "failed" and name in reason for name, status, reason in others), others
        steps = rows(f"""
            select subject || ' ' || step, count(*) filter (outcome = 'completed'), count(*)
            from attempts join ({healthy}) on id = run_id group by 1
        """)
        assert len(steps) == len(work.STEPS) * len(events)
    return events, steps, len(others)


def audit(storm):
    events, steps, culprits = Counter(), [], 0
    for home in storm.homes:
        found = finish(home)
        events, steps, culprits = events + found[0], steps + found[1], culprits + found[2]
    effects = work.effects(storm.folder)
    owed = {
        ref
        for ref, first, last in acknowledgements(storm.folder)
        if storm.deleted_eras.isdisjoint(range(first, last + 1))
    }
    assert owed and owed <= events.keys(), f"acknowledged events are lost: {sorted(owed - events.keys())[:9]}"
    assert set(events.values()) == {1}, "an event is in two homes"
    # Only an attempt that was cut off may be made again.
    assert not (bad := [s for s in steps if not s[1] == 1 <= effects[s[0]] <= s[2]]), bad[:3]
    return {
        "events": len(events),
        "steps": len(steps),
        "run again": sum(effects[step] > 1 for step, _, _ in steps),
        "poison and hung runs failed": culprits,
        "interrupted": effects["interrupted"],
        "refused": sum(n for line, n in effects.items() if line.startswith("refused")),
    }


def main(blows, seed=0):
    warnings.simplefilter("ignore", axiom_nb.AxiomWarning)
    with TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        os.environ["AXIOM_TEST_FOLDER"] = folder
        storm = Storm(Path(folder), random.Random(seed))
        storm.blow(blows)
        storm_process.with_migrations(folder)
        print(f"{storm.done.total()} blows: {dict(storm.done)}\n{audit(storm)}")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
