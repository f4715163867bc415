"""What each process in the storm does until it is killed."""

import faulthandler
import os
import secrets
import shutil
import signal
import threading
import time
import warnings
from contextlib import suppress
from itertools import count
from pathlib import Path

import axiom_nb
from axiom_nb.store import formats
from tests.crash import work
from tests.graphs import act, chain, graph


def with_migrations(folder):
    """Makes this process a newer version, whose migrations are in the folder."""
    formats.prepare.__defaults__ = (Path(folder, "migrations"),)


def poison():
    work.note(f"{os.getpid()} poisoned")
    os._exit(1)


def hang():
    threading.Event().wait()


def define(ax):
    work.define(ax)
    ax.action(poison)
    ax.action(hang, timeout=2)
    for name in ("poison", "hang"):
        ax.define(graph(*chain(act(name)), id=name, name=name))


def live(folder):
    """It emits, executes, and checkpoints while it hosts. After Ctrl-C or an error it starts again."""
    warnings.simplefilter("ignore", axiom_nb.AxiomWarning)
    with_migrations(folder)
    name, numbers, handles = secrets.token_hex(4), count(), []

    def checkpoint():
        while True:
            time.sleep(0.2)
            for writer in [
                getattr(ax._services.connection.session._endpoint, "_writer", None) for ax in handles[-1:]
            ]:
                if writer:
                    writer.maintain(lambda maintenance: maintenance.store.checkpoint())

    def copy():
        with suppress(OSError):  # Files come and go meanwhile.
            shutil.copytree(Path(folder, "home"), Path(folder, "copy"))
        Path(folder, "copied").touch()

    threading.Thread(target=checkpoint, daemon=True).start()
    signal.signal(signal.SIGUSR1, lambda *_: threading.Thread(target=copy, daemon=True).start())
    faulthandler.register(signal.SIGUSR2, 2)
    while True:
        try:
            Path(folder, f"ready-{os.getpid()}").touch()
            handles[:] = [ax := axiom_nb.open()]
            define(ax)
            for n in numbers:
                emit(ax, folder, [f"{name}-{n}-{i}" for i in range(4)])
                if n % 100 == 99:  # So that Ctrl-C meets closing and opening too.
                    break
                time.sleep(0.1)
            ax.close()
        except KeyboardInterrupt:
            work.note("interrupted")
        except axiom_nb.HomeError as error:
            work.note(f"refused: {error!r}")
            time.sleep(0.1)


def emit(ax, folder, refs):
    """Each acknowledgement is noted with the eras in which its call began and ended."""
    first = os.readlink(Path(folder, "era"))
    ax.emit_many(
        [{"type": ("graph", "function")[i % 2], "ref": ref, "id": ref} for i, ref in enumerate(refs)]
    )
    last = os.readlink(Path(folder, "era"))
    work.note("\n".join(f"acknowledged {ref} {first} {last}" for ref in refs))
