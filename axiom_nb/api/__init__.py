"""The public HTTP API and the inbox page: a thin layer over the facade, so it works hosting or attached."""

from axiom_nb.api.server import Server, listen

__all__ = ["Server", "listen"]
