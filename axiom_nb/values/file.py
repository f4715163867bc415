"""`axiom_nb.File`."""

import os
from pathlib import Path
from typing import IO, Any

from axiom_nb.model.errors import InvalidInput, require_path


class File(os.PathLike[str]):
    """A file as a value. Storing it copies it into the home, where it never changes."""

    def __init__(self, path: str | os.PathLike[str]) -> None:
        if not isinstance(path, str | os.PathLike):
            raise InvalidInput(f"File takes the path of a file, not a value of type {type(path).__name__}.")
        self._path = require_path(path).absolute()
        self._name = path.name if isinstance(path, File) else self._path.name

    @property
    def path(self) -> Path:
        """Where the content is. For a stored file, that is the home's read-only copy."""
        return self._path

    @property
    def name(self) -> str:
        """The name of the original file."""
        return self._name

    def open(self, mode: str = "rb", **options: Any) -> IO[Any]:
        """Opens the file for reading, with the options of the built-in `open`."""
        if mode not in ("r", "rb", "rt"):
            raise InvalidInput(f"{self!r} can only be read. Write a new file and make a File of that.")
        return self._path.open(mode, **options)

    def read_bytes(self) -> bytes:
        return self._path.read_bytes()

    def read_text(self, encoding: str = "utf-8") -> str:
        return self._path.read_text(encoding)

    def __fspath__(self) -> str:
        return str(self._path)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, File) and (self._path, self._name) == (other._path, other._name)

    def __hash__(self) -> int:
        return hash(self._path)

    def __repr__(self) -> str:
        return f"File({self._name!r})"

    @classmethod
    def __get_pydantic_core_schema__(cls, source: object, handler: object) -> Any:
        from pydantic_core import core_schema

        return core_schema.is_instance_schema(cls)
