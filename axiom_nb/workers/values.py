"""Values that may hold tables and files, which are kept in the home and stand in JSON as small markers."""

import hashlib
import os
import re
import shutil
import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import IO, Any

import orjson

from axiom_nb.model.errors import InvalidInput, UnstorableValue, require_path
from axiom_nb.model.home import Home
from axiom_nb.model.plain import is_a, to_plain
from axiom_nb.model.values import Json, JsonObject
from axiom_nb.workers.secrets import mask_of

MARKER = "$axiom"
_QUOTED_MARKER = orjson.dumps(MARKER)
_DIGEST = re.compile("[0-9a-f]{64}")
# A stored file keeps its extension, by which many readers choose a format, and no other part of its name.
_EXTENSION = re.compile(r"(\.[A-Za-z0-9]{1,12}){1,2}\Z")
_UNNAMED_SERIES = "__series__"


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


def encode(value: object, what: str, home: Home, limit: str = "value_bytes", *, exact: bool = False) -> Json:
    """`value` as plain JSON. Its tables and files are on disk in the home when this returns."""
    return to_plain(value, what, home.limits, limit=limit, special=partial(_store, home))


def decode(value: Json, home: Home, *, trusted: bool = True) -> Any:
    """A private copy of a stored value, with its tables and files as themselves."""
    text = orjson.dumps(value)
    return replace_stored(value, home, _load) if _QUOTED_MARKER in text else orjson.loads(text)


def restored(value: Json, folder: str) -> Any:
    """`decode`, as the parameters cell of an executed notebook calls it."""
    return decode(value, Home(Path(folder)))


def replace_stored(value: Json, home: Home, replacement: Callable[[JsonObject, Path], object]) -> Any:
    """A copy in which each marker has become `replacement(marker, path)`.

    Anyone can send a dict that looks like a marker. It stays a dict unless it names what the home holds.
    """
    if isinstance(value, list):
        return [replace_stored(item, home, replacement) for item in value]
    if not isinstance(value, dict):
        return value
    if MARKER in value and (path := _stored_path(value, home)) and path.is_file():
        return replacement(value, path)
    return {key: replace_stored(item, home, replacement) for key, item in value.items()}


def stored_in(value: Json, home: Home) -> Iterator[tuple[JsonObject, Path]]:
    """Each marker, and where the home has its content or would have."""
    if isinstance(value, dict) and MARKER in value and (path := _stored_path(value, home)):
        yield value, path
    elif isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from stored_in(item, home)


def _stored_path(marker: JsonObject, home: Home) -> Path | None:
    match marker:
        case {"$axiom": "pandas" | "series" | "arrow" as kind, "digest": str(digest)}:
            ending = f"-{kind}.parquet"
        case {"$axiom": "file", "digest": str(digest), "name": str(name)} if _is_file_name(name):
            ending = found[0] if (found := _EXTENSION.search(name)) else ""
        case _:
            return None
    return home.files / (digest + ending) if _DIGEST.fullmatch(digest) else None


def _is_file_name(name: str) -> bool:
    return "/" not in name and name not in ("", ".", "..")


def _load(marker: JsonObject, path: Path) -> object:
    if marker[MARKER] == "file":
        file = File(path)
        file._name = marker["name"]
        return file
    from pyarrow.parquet import ParquetFile

    with ParquetFile(path) as parquet:
        table = parquet.read()
    if marker[MARKER] == "arrow":
        return table
    # Without the copy, some columns would be read-only views of Arrow's memory.
    frame = table.to_pandas().copy()
    if marker[MARKER] == "pandas":
        return frame
    series = frame.iloc[:, 0]
    return series.rename(None) if series.name == _UNNAMED_SERIES else series


def _store(home: Home, value: Any) -> Json:
    if isinstance(value, File):
        return _store_file(home, value)
    if is_a(value, "pyarrow", "Table"):
        return _store_table(home, "arrow", value)
    if is_a(value, "pandas", "DataFrame"):
        return _store_table(home, "pandas", value)
    if is_a(value, "pandas", "Series"):
        frame = value.to_frame(_UNNAMED_SERIES) if value.name is None else value.to_frame()
        return _store_table(home, "series", frame)
    return NotImplemented


def _store_file(home: Home, file: File) -> JsonObject:
    if not file.path.is_file():
        raise UnstorableValue(f"There is no file at {str(file.path)!r}; it must exist until it is stored.")
    name = mask_of(home).text(file.name.encode(errors="replace").decode())
    marker = {MARKER: "file", "digest": file.path.name[:64], "name": name, "bytes": file.path.stat().st_size}
    if file.path == _stored_path(marker, home):
        return marker
    with file.open() as source:
        if mask_of(home).is_in_file(source):
            raise UnstorableValue(
                f"The file {name!r} holds a secret, which must not be copied into the home."
            )
        source.seek(0)
        return keep(home, marker, partial(shutil.copyfileobj, source))


def _store_table(home: Home, kind: str, value: Any) -> JsonObject:
    import pyarrow
    from pyarrow.parquet import write_table

    try:
        table = value if kind == "arrow" else pyarrow.Table.from_pandas(value)
        if not (mask := mask_of(home)).is_in_table(table):
            marker = {MARKER: kind, "digest": "", "rows": len(value)}
            return keep(home, marker, partial(write_table, mask.table(table)))
    except (pyarrow.ArrowException, ValueError, TypeError, OverflowError) as error:
        causes = "; ".join(map(str, error.args))
        raise UnstorableValue(
            f"Parquet needs distinct column names and one plain type in each column ({causes})."
        ) from None
    raise UnstorableValue("The table holds a secret outside its columns of text, where it cannot be masked.")


def keep(home: Home, marker: JsonObject, write: Callable[[Any], object]) -> JsonObject:
    """Puts what `write` writes under its digest, whole or not at all, and returns the finished marker."""
    home.files.mkdir(parents=True, exist_ok=True)
    descriptor, draft = tempfile.mkstemp(dir=home.files, prefix=".draft-")
    try:
        with open(descriptor, "w+b") as file:
            write(file)
            file.seek(0)
            marker = marker | {"digest": hashlib.file_digest(file, "sha256").hexdigest()}
            os.fchmod(descriptor, 0o400)
            os.fsync(descriptor)
        path = _stored_path(marker, home)
        assert path is not None
        os.replace(draft, path)
    finally:
        Path(draft).unlink(missing_ok=True)
    for folder in (home.files, home.folder):
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
    return marker
