"""How handles show themselves in a notebook."""

from abc import ABC, abstractmethod
from importlib import import_module
from typing import Any

from axiom_nb.services.origins import in_kernel


def make_widget(name: str, *args: object, **keywords: object) -> Any:
    """The widgets import the client and are slow to load, so they are imported only when one is shown."""
    return getattr(import_module("axiom_nb.widgets"), name)(*args, **keywords)


class Live(ABC):
    """Shows as a live widget at the end of a cell, and as a table in IPython's terminal."""

    @abstractmethod
    def widget(self) -> Any: ...

    def _ipython_display_(self) -> None:
        (widget := self.widget())._ipython_display_()
        if not in_kernel():
            widget.close()
