"""This process's worker, from joining the home until it leaves."""

import os
import secrets
import subprocess
import tempfile
from contextlib import suppress
from functools import partial

from axiom_nb.actions.library import Library
from axiom_nb.host import Session
from axiom_nb.host.presence import Presence
from axiom_nb.model.errors import HomeError
from axiom_nb.model.home import Home
from axiom_nb.protocol.from_workers import Leave, UpdateCapabilities
from axiom_nb.protocol.work import HOME_VARIABLE, JOB_VARIABLE, Role
from axiom_nb.settings import read_settings
from axiom_nb.worker.worker import Worker

_LEAVING_TIMEOUT_S = 2
_STARTING_TIMEOUT_S = 120
_OUTPUT_TAIL_BYTES = 2000


class LocalWorker:
    def __init__(self, session: Session, library: Library, role: Role, id: str | None) -> None:
        self._session, home = session, session.home
        id = id or f"{role}-{os.getpid()}-{secrets.token_hex(3)}"
        self._presence = Presence(home, id)
        self.worker = Worker(id, role, home, session, self._presence, library, partial(_run_runner, home))
        session.mailbox = self.worker.receive
        self.worker.join()
        if role in ("process", "kernel") and (address := read_settings(home)["dask"].get("address")):
            self.worker.use_dask(address, wait=False)
        self.announce_capabilities()

    def announce_capabilities(self) -> None:
        self._session.call(UpdateCapabilities(self.worker.id, self.worker.capabilities()))

    def end(self) -> None:
        acknowledged = False
        try:
            self.worker.close()
            self._session.mailbox = None
            leave = Leave(self.worker.id, self._presence.begun(), crashed=False)
            with suppress(HomeError), self._session.begin(leave) as reply:
                acknowledged = self._session.connected and reply.arrives(
                    None if self._session.hosting else _LEAVING_TIMEOUT_S
                )
        finally:
            self._presence.close(acknowledged)


def _run_runner(home: Home, id: str, role: Role, place: list[str]) -> str:
    """Runs `client/runner.py` in a new process until it exits, and returns why it did."""
    python, folder = place
    environment = {**os.environ, HOME_VARIABLE: str(home.folder)}
    environment.pop(JOB_VARIABLE, None)
    with tempfile.TemporaryFile() as console:
        try:
            # A session of its own lets it outlive this process, and keeps this process's Ctrl-C from it.
            process = subprocess.Popen(
                [python, "-m", "axiom_nb.client.runner", id, role, *place],
                cwd=folder,
                env=environment,
                stdin=subprocess.DEVNULL,
                stdout=console,
                stderr=console,
                start_new_session=True,
            )
        except OSError as error:
            return f"{error.strerror}: {error.filename}"
        with suppress(subprocess.TimeoutExpired):
            process.wait(_STARTING_TIMEOUT_S)
        if process.returncode is None and not (home.workers / id).exists():
            process.kill()
            process.wait()
            return f"It had not opened the home after {_STARTING_TIMEOUT_S} s."
        process.wait()
        console.seek(max(console.seek(0, os.SEEK_END) - _OUTPUT_TAIL_BYTES, 0))
        return (
            console.read().decode(errors="replace").strip() or f"It ended with the code {process.returncode}."
        )
