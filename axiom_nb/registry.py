"""The kinds of one thing, such as the modes of actions, by name. Other packages add more by entry point."""

from functools import cached_property
from importlib.metadata import EntryPoint, entry_points
from typing import Generic, TypeVar

from axiom_nb.model.errors import InvalidInput

_T = TypeVar("_T")


class Registry(Generic[_T]):
    """Each kind is imported when it is first used.

    Our own entry points are given in code, since a notebook in another environment imports this package
    without its metadata.
    """

    def __init__(self, what: str, group: str, own: dict[str, str]) -> None:
        self._what, self._group = what, group
        self._own = {name: EntryPoint(name, target, group) for name, target in own.items()}
        self._loaded: dict[str, _T] = {}

    def __getitem__(self, name: str) -> _T:
        if (found := self._loaded.get(name)) is None:
            found = self._loaded[name] = self._load(name)
        return found

    def names(self) -> list[str]:
        return list(self._own | self._installed)

    @cached_property
    def _installed(self) -> dict[str, EntryPoint]:
        return {point.name: point for point in entry_points(group=self._group)}

    def _load(self, name: str) -> _T:
        if name not in self._own and name not in self._installed:
            del self._installed  # Its package may have been installed since.
        if not (point := self._own.get(name) or self._installed.get(name)):
            raise InvalidInput(
                f"{self._what} must be one of {', '.join(map(repr, self.names()))}, not {name!r}. "
                f"If a package adds {name!r}, install it in this environment."
            )
        try:
            loaded: _T = point.load()
        except (ImportError, AttributeError) as error:
            raise InvalidInput(f"{name!r} could not be loaded from {point.value}: {error}") from error
        return loaded
