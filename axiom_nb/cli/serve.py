"""The command that keeps a home running, and serves its HTTP API."""

import signal
import threading
from typing import Annotated

import typer

import axiom_nb
from axiom_nb.cli.app import HomeOption, app
from axiom_nb.cli.printing import note, say
from axiom_nb.client import services_of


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
        stopped.wait()
    if connection.session.loss:
        raise connection.session.loss
