"""Sharing one home among processes: the first hosts the engine, the others attach, and one takes over."""

from axiom_nb.host.session import Session

__all__ = ["Session"]
