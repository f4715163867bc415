"""Loads what `pickler` saved."""

import io
import pickle
import sys
from collections.abc import Callable
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any
from weakref import WeakValueDictionary

from axiom_nb.actions.notebook.checkpoints.chunks import Chunks
from axiom_nb.actions.notebook.checkpoints.pickling.private_apis import arrange_set
from axiom_nb.actions.notebook.checkpoints.records import Group, State

# Names an object that is not saved, because the new kernel has its own. The first word says what kind.
Reference = tuple[str, ...]

_loader: ContextVar["Loader"] = ContextVar("loader")


@dataclass
class Loader:
    chunks: Chunks
    state: State
    resolve: Callable[[Reference], Any]
    # The cells' classes that this process has already, so that loading one twice gives one class.
    classes: WeakValueDictionary[str, type]
    # False only for the values with which a notebook goes on.
    makes_copies: bool = True
    arrow_buffers: dict[tuple[str, ...], Any] = field(default_factory=dict, init=False)
    _small_groups: bytearray | None = field(default=None, init=False)

    def load(self, group: Group) -> dict[str, Any]:
        """The group's values, by name."""
        if span := group["span"]:
            self._small_groups = self._small_groups or self.chunks.read(self.state["small_groups"])
            content = self._small_groups[slice(*span)]
        else:
            content = self.chunks.read(group["stored"])
        token = _loader.set(self)
        try:
            unpickler = _Unpickler(io.BytesIO(content))
            loaded = unpickler.load()
            for owner, attributes in unpickler.load():
                object.__setattr__(owner, "__dict__", attributes)
            for items, order, layout in unpickler.load():
                arrange_set(items, order, layout)
        finally:
            _loader.reset(token)
        return {name: value for names, value in zip(group["names"], loaded, strict=True) for name in names}


class _Unpickler(pickle.Unpickler):
    def persistent_load(self, reference: Reference) -> Any:
        return referred(*reference)


def current_loader() -> Loader:
    return _loader.get()


def referred(*reference: str) -> Any:
    return _loader.get().resolve(reference)


def python_here() -> tuple[str, str, str]:
    return sys.executable, sys.prefix, f"{sys.version_info.major}.{sys.version_info.minor}"
