"""Warms up, says what it depends on, and then forks for each connection."""

from __future__ import annotations

import gc
import json
import os
import select
import shutil
import socket
import sys
from contextlib import suppress

from .dependencies import Dependencies
from .exiting import QuickExit
from .libraries import import_ahead
from .supervisor import adopt_orphans, kill_children, supervised
from .warm_kernel import WarmKernel

_POLL_MS = 250


def main(folder: str, caller: str, listener_fd: str, plan: str) -> None:
    variables, dependencies = dict(os.environ), Dependencies()
    exit = QuickExit()
    with dependencies.recording():
        kernel = WarmKernel()
        dependencies.begin_libraries()
        if kernel.check_profile(dependencies):
            with kernel.as_in_a_cell():
                import_ahead(dependencies, **json.loads(plan))
    exit.note_modules(are_tested=not dependencies.has_untested)
    facts = dependencies.facts()
    with open(draft := os.path.join(folder, "draft"), "w") as file:
        json.dump(facts, file)
    os.rename(draft, os.path.join(folder, "facts.json"))
    # The collector would otherwise write to every object, and so copy every page, in each kernel.
    gc.collect()
    gc.freeze()
    with socket.socket(fileno=int(listener_fd)) as listener:
        connection = _serve(listener, int(caller), folder)
    request = supervised(connection)
    for name in variables.keys() - request["environment"].keys():
        os.environ.pop(name, None)
    os.environ.update({k: v for k, v in request["environment"].items() if variables.get(k) != v})
    os.chdir(request["folder"])
    kernel.run(request["connection_file"], connection)


def _serve(listener: socket.socket, caller: int, folder: str) -> socket.socket:
    """Returns only in a child."""
    adopt_orphans()
    waiting, supervisors = select.poll(), set()
    waiting.register(listener, select.POLLIN)
    while os.getppid() == caller:
        if waiting.poll(_POLL_MS):
            connection = listener.accept()[0]
            sys.stdout.flush()
            sys.stderr.flush()
            with suppress(OSError):  # The driver then starts a kernel of its own.
                if (child := os.fork()) == 0:
                    return connection
                supervisors.add(child)
            connection.close()
        with suppress(ChildProcessError):
            while (ended := os.waitpid(-1, os.WNOHANG))[0]:
                # A supervisor that was killed leaves its processes to this one.
                if ended[1] or ended[0] not in supervisors:
                    kill_children(but=supervisors)
                supervisors.discard(ended[0])
    shutil.rmtree(folder, ignore_errors=True)
    os._exit(0)
