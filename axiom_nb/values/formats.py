"""File formats for values of particular types. Under "exact", a value that fits none is pickled."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import Any

from axiom_nb.registry import Registry


class ValueFormat(ABC):
    """Reading must not run code from the file, since a home that is not trusted may hold it."""

    @abstractmethod
    def fits(self, value: Any) -> bool:
        """Whether `read` would give back an equal value of the same type."""

    @abstractmethod
    def write(self, value: Any) -> Sequence[bytes | memoryview]:
        """The file's content, in parts."""

    @abstractmethod
    def read(self, path: Path) -> Any:
        """A private copy of the value. The file must not be changed."""

    def may_hold_text(self, value: Any) -> bool:
        """Whether the content has to be searched for the home's secrets."""
        return True


FORMATS = Registry[type[ValueFormat]](
    "A value's format", "axiom_nb.value_formats", {"array": "axiom_nb.values.arrays:NpyFormat"}
)


@cache
def format_named(name: str) -> ValueFormat:
    return FORMATS[name]()


def format_for(value: object) -> str | None:
    return next((name for name in FORMATS.names() if format_named(name).fits(value)), None)
