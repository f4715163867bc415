"""A process that is started on demand to run stored source, and ends when there is none to run."""

import os
import sys
import time
from typing import cast

from axiom_nb.client.methods import services_of
from axiom_nb.client.opening import register
from axiom_nb.host import Session
from axiom_nb.platform.processes import adopt_orphans, kill_descendants
from axiom_nb.protocol.work import Role
from axiom_nb.services import homes
from axiom_nb.worker.worker import Worker

_IDLE_S = 60
_POLL_S = 0.05


def main(id: str, role: Role, place: list[str]) -> None:
    adopt_orphans()
    worker: Worker | None = None
    home = homes.prepare(homes.find_folder(None))
    # A runner leaves hosting to users' processes, unless none is left to take a finished job's outcome.
    session = Session(home, None, may_host=lambda: bool(worker and worker.jobs.reporter.has_outcomes))
    with register(home, None, session) as ax:
        services_of(ax).library.stand_for(place)
        worker = services_of(ax).execution.start(role, id)
        while not _should_exit(worker, session):
            time.sleep(_POLL_S)
            if role == "solo" and any(held.stop.is_set() for held in list(worker.jobs.running)):
                _exit_now(worker)


def _should_exit(worker: Worker, session: Session) -> bool:
    if not session.home.folder.is_dir():
        _exit_now(worker)
    if worker.jobs.busy or (worker.bodies.busy and session.connected and not worker.retired):
        worker.last_message_at = time.monotonic()
        return False
    idle_s = time.monotonic() - worker.last_message_at
    return worker.retired or session.hosting or idle_s > (_IDLE_S if session.connected else 2)


def _exit_now(worker: Worker) -> None:
    """Ends this process and its descendants, which is how a job with its own process is stopped."""
    worker.jobs.reporting = False
    kill_descendants(os.getpid())
    os._exit(0)


if __name__ == "__main__":
    main(sys.argv[1], cast(Role, sys.argv[2]), sys.argv[3:])
