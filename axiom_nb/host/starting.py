"""Makes this process the host. Only now are the engine and DuckDB imported: attaching needs neither."""

import threading
from collections.abc import Callable
from concurrent.futures import Future
from functools import partial
from typing import TypeVar

from axiom_nb.host import machines
from axiom_nb.host.clock import Clock
from axiom_nb.host.endpoint import Endpoint, Lost
from axiom_nb.model.home import Home
from axiom_nb.platform.collector import Importing
from axiom_nb.platform.locks import Lock

_T = TypeVar("_T")


def start_host(
    home: Home, clock: Clock | None, lock: Lock, lost: Lost, meanwhile: Callable[[], None]
) -> Endpoint:
    """DuckDB opens the file without the GIL, so the engine is imported meanwhile."""
    machines.refuse_if_hosted_elsewhere(home)
    home.host_address.unlink(missing_ok=True)
    with Importing():
        from axiom_nb.host.writer.storage import Storage
    opening = _in_background(partial(Storage, home))
    try:
        with Importing():
            from axiom_nb.host.host import Host

            meanwhile()
        return Host(home, opening.result(), clock or Clock(), lock, lost)
    except BaseException:
        if opening.exception() is None:
            opening.result().close()
        raise


def _in_background(work: Callable[[], _T]) -> Future[_T]:
    """An executor would refuse the work once the main thread has ended."""
    future: Future[_T] = Future()

    def run() -> None:
        try:
            future.set_result(work())
        except BaseException as error:
            future.set_exception(error)

    threading.Thread(target=run, name="axiom-opening", daemon=True).start()
    return future
