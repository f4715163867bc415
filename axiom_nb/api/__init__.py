"""The public HTTP API and the inbox page: a thin layer over the services of one open home."""

from axiom_nb.api.server import Server, listen

__all__ = ["Server", "listen"]
