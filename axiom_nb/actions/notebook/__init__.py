"""Runs notebooks: actions, trigger notebooks and sources."""

from typing import TYPE_CHECKING

from axiom_nb.exports import on_first_use

if TYPE_CHECKING:
    from axiom_nb.actions.notebook.files import differs_from_file, read_notebook
    from axiom_nb.actions.notebook.running import run_notebook, stop_idle_processes
else:
    __getattr__ = on_first_use(
        __name__,
        differs_from_file="files",
        read_notebook="files",
        run_notebook="running",
        stop_idle_processes="running",
    )

__all__ = ["differs_from_file", "read_notebook", "run_notebook", "stop_idle_processes"]
