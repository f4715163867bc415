"""SIGKILLs hosts and workers under load, then audits the home: `python -m tests.crash.storm KILLS [SEED]`."""

import os
import random
import secrets
import shutil
import sys
import threading
import time
from collections import Counter
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory

import axiom_nb
from axiom_nb.store import formats
from tests.crash import work
from tests.crash.peer import Peer, eventually

PROCESSES = 3
# It changes nothing in the end, but would if only a part of it were applied.
MIGRATION = """
    update axiom.events set id = 'moved ' || id;
    select count(*) from range(3000000) t(i) where hash(i) = 0;
    update axiom.events set id = id[7:];
"""


def with_migrations(folder):
    """Makes this process a newer version, whose migrations are in the folder."""
    formats.prepare.__defaults__ = (Path(folder, "migrations"),)


def live(folder):
    """Each process emits, executes, and checkpoints while it hosts."""
    with_migrations(folder)
    ax, name = axiom_nb.open(), secrets.token_hex(4)
    work.define(ax)

    def checkpoint():
        while True:
            time.sleep(0.2)
            if ax._session.hosting:
                ax._session._endpoint._writer.probe(lambda core: core.reader.checkpoint() or True)

    threading.Thread(target=checkpoint, daemon=True).start()
    for n in count():
        refs = [f"{name}-{n}-{i}" for i in range(4)]
        ax.emit_many(
            [{"type": ("graph", "function")[i % 2], "ref": ref, "id": ref} for i, ref in enumerate(refs)]
        )
        work.note("\n".join(f"{ref} acknowledged" for ref in refs))
        time.sleep(0.05)


def storm(folder, kills, chance):
    def start():
        return Peer(folder).begin(f"from tests.crash import storm; storm.live({str(folder)!r})")

    def kill(peer):
        assert not peer.answered, peer.result()
        peer.kill()
        peers[peers.index(peer)] = start()

    def host():
        found = axiom_nb.server.address.look_up(axiom_nb.model.home.Home(folder / "home"))
        return next((peer for peer in peers if found and peer.pid == found.pid), None)

    def progress():
        return (folder / "effects").stat().st_size

    shutil.copytree(formats.MIGRATIONS, folder / "migrations")
    (folder / "effects").touch()
    peers, done = [start() for _ in range(PROCESSES)], Counter()
    try:
        while done.total() < kills:
            before = progress()
            eventually(lambda before=before: progress() > before or [p.result() for p in peers if p.answered])
            time.sleep(chance.random() / 2)
            kind = chance.choice(["host", "worker", "takeover", "migration"])
            victim = eventually(host)
            if kind == "migration":  # The next host has one to run.
                (draft := folder / "draft.sql").write_text(MIGRATION)
                draft.rename(folder / "migrations" / f"{len(list(folder.glob('migrations/*.sql'))) + 2}.sql")
            others = [peer for peer in peers if peer is not victim]
            kill(chance.choice(others) if kind == "worker" else victim)
            done[kind] += 1
            if kind in ("takeover", "migration"):
                time.sleep(chance.random() / 5)
                for peer in others:
                    kill(peer)
                    done[kind] += 1
    finally:
        for peer in peers:
            peer.kill()
    return done


def audit(folder):
    with axiom_nb.open(folder / "home") as ax:
        work.define(ax)
        ax.settle(600)
        effects = work.effects(folder)

        def rows(query):
            return ax.sql(query).fetchall()

        events = Counter(id for (id,) in rows("select id from events"))
        acknowledged = {line.split()[0] for line in effects if line.endswith(" acknowledged")}
        assert acknowledged and acknowledged <= events.keys(), "an acknowledged event is lost"
        assert Counter(ref for (ref,) in rows("select subject from runs")) == Counter(events.keys()) == events
        # A step that is cut off three times in a row fails, as it should.
        gave_up = rows("select failure_reason from runs where status != 'completed'")
        assert all("died 3 times" in reason for (reason,) in gave_up), gave_up[:3]
        steps = rows("""
            select subject || ' ' || step, count(*) filter (outcome = 'completed'), count(*)
            from attempts join runs on id = run_id where status = 'completed' group by 1
        """)
        assert len(steps) == len(work.STEPS) * (len(events) - len(gave_up))
        # Only an attempt that was cut off may be made again.
        assert all(completed == 1 <= effects[step] <= attempts for step, completed, attempts in steps)
        again = sum(effects[step] > 1 for step, _, _ in steps)
    return {"events": len(events), "steps": len(steps), "run again": again, "runs given up": len(gave_up)}


def main(kills, seed=0):
    with TemporaryDirectory() as folder:
        os.environ["AXIOM_TEST_FOLDER"] = folder
        done = storm(Path(folder), kills, random.Random(seed))
        with_migrations(folder)
        print(f"{done.total()} kills: {dict(done)}\n{audit(Path(folder))}")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
