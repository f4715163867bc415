"""Runs notebooks: actions, trigger notebooks and sources."""

from axiom_nb.actions.notebook.files import differs_from_file, read_notebook
from axiom_nb.actions.notebook.running import run_notebook, stop_idle_processes

__all__ = ["differs_from_file", "read_notebook", "run_notebook", "stop_idle_processes"]
