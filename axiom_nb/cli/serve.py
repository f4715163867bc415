"""The command that keeps a home running, and serves its HTTP API."""

import signal
import threading
import time
from datetime import UTC, datetime
from typing import Annotated

import typer

import axiom_nb
from axiom_nb.cli.app import HomeOption, app
from axiom_nb.cli.printing import about_problem, note, say
from axiom_nb.client import Axiom, services_of
from axiom_nb.model.errors import AxiomError
from axiom_nb.model.operations.problems import Problem

# Problems are read soon after a commit, but no more often than this. Files and the disk change without one.
_SHORTEST_GAP_S, _LONGEST_GAP_S = 2, 60


@app.command()
def serve(
    host: Annotated[str, typer.Option(help="The address to listen on.")] = "127.0.0.1",
    port: Annotated[
        int | None,
        typer.Option(min=0, max=65535, help="0 is any free one. Default: 8642 if it is free, else any."),
    ] = None,
    home: HomeOption = None,
) -> None:
    """Fire schedules, execute steps, and serve the HTTP API and the inbox page, until Ctrl-C or SIGTERM."""
    from axiom_nb.api import Server, listen

    stopped = threading.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: stopped.set())
    # The port comes first, so that no step has begun if it turns out to be busy.
    with (
        listen(host, port) as listener,
        axiom_nb.open(home, execute=True) as ax,
        Server(ax, listener) as server,
    ):
        say(f"Serving {ax.home} at {server.url} until Ctrl-C.")
        if not server.is_local:
            note("Warning: other machines can reach this over plain HTTP. Put a proxy with TLS in front.")
        if not ax.tokens.list():
            note("Every request needs a token, and there is none yet. `axiom-nb token make` makes one.")
        (connection := services_of(ax).connection).on_close(stopped.set)
        _log_problems(ax, stopped)
    if connection.session.loss:
        raise connection.session.loss


def _log_problems(ax: Axiom, stopped: threading.Event) -> None:
    """Logs each problem when it appears, changes or goes away, until the server is stopped."""
    changed, logged, last_error, read_at = threading.Event(), list[Problem](), "", 0.0
    changed.set()
    services_of(ax).connection.watch(changed.set)
    while not stopped.is_set():
        if changed.is_set() or time.monotonic() > read_at + _LONGEST_GAP_S:
            changed.clear()
            read_at = time.monotonic()
            try:
                problems, last_error = ax.problems(), ""
            except (AxiomError, OSError) as error:
                if str(error) != last_error and not stopped.is_set():
                    _log(f"The problems cannot be read: {(last_error := str(error))}")
            else:
                _log_changes(logged, problems)
                logged = problems
        stopped.wait(_SHORTEST_GAP_S)


def _log_changes(before: list[Problem], now: list[Problem]) -> None:
    current = {(problem.kind, problem.name) for problem in now}
    for problem in before:
        if (problem.kind, problem.name) not in current:
            _log(f"No longer a problem: {problem.kind} {problem.name!r}")
    for problem in now:
        if problem not in before:
            _log(f"Problem: {about_problem(problem)}")


def _log(text: str) -> None:
    note(f"{datetime.now(UTC):%Y-%m-%d %H:%M:%SZ} {text}")
