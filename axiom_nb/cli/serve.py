"""The command that keeps a home running."""

import signal
import threading

import axiom_nb
from axiom_nb.cli.app import HomeOption, app
from axiom_nb.cli.printing import say


@app.command()
def serve(home: HomeOption = None) -> None:
    """Fire schedules and execute steps, until Ctrl-C or SIGTERM."""
    stopped = threading.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: stopped.set())
    with axiom_nb.open(home, execute=True) as ax:
        say(f"Serving {ax.home}. Ctrl-C stops it.")
        stopped.wait()
