"""A process that supervises a program. When the program or its caller ends, it kills every descendant.

It is run by its path, so that no script waits for the whole package to be imported.
"""

import json
import os
import runpy
import signal
import subprocess
import sys
import threading
import time
from typing import NoReturn

_POLL_S = 0.2
# These exit codes are the ones that a shell uses.
_CANNOT_START, _SIGNALLED = 127, 128


def main(caller: int, orders: int) -> NoReturn:
    processes = runpy.run_path(os.path.join(os.path.dirname(__file__), "processes.py"))
    processes["adopt_orphans"]()

    program: subprocess.Popen[bytes] | None = None

    def finish(status: int) -> NoReturn:
        signal.signal(signal.SIGTERM, signal.SIG_IGN)
        processes["kill_descendants"](os.getpid())
        if program:  # Where orphans cannot be adopted, they are still in the program's process group.
            processes["kill_group"](program.pid)
        os._exit(status if status >= 0 else _SIGNALLED - status)

    signal.signal(signal.SIGTERM, lambda *_: finish(-signal.SIGTERM))
    threading.Thread(target=_stop_without, args=[caller], daemon=True).start()
    with open(orders, "rb") as pipe:
        words, environment = json.loads(pipe.readline())
    try:
        # The program gets its own process group, so that `kill 0` in a script spares this process.
        program = subprocess.Popen(words, env=environment, process_group=0)
    except OSError as error:
        print(f"{words[0]} cannot be started: {error.strerror}.", file=sys.stderr, flush=True)
        finish(_CANNOT_START)
    finish(program.wait())


def _stop_without(caller: int) -> None:
    while os.getppid() == caller:
        time.sleep(_POLL_S)
    signal.pthread_kill(threading.main_thread().ident or 0, signal.SIGTERM)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
