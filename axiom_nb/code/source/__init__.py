"""Keeps a function as text, with what it uses, so that another process can run it."""

from axiom_nb.code.source.capturing import capture
from axiom_nb.code.source.pinning import pinned
from axiom_nb.code.source.restoring import restore, run_setup
from axiom_nb.code.source.stored import StoredSource

__all__ = ["StoredSource", "capture", "pinned", "restore", "run_setup"]
