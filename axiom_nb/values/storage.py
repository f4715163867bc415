"""The files that values are kept in. Each is named by the digest of its content, and never changes."""

import hashlib
import os
import re
import shutil
import tempfile
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import xxhash

from axiom_nb.model import remedies
from axiom_nb.model.data.markers import MARKER, is_wrapper, unwrapped
from axiom_nb.model.errors import AxiomError, UnstorableValue
from axiom_nb.model.home import Home
from axiom_nb.model.values import Json, JsonObject
from axiom_nb.platform import folders, posix
from axiom_nb.secrets.storage import mask_of
from axiom_nb.values.file import File

# Tables and files use SHA-256. Arrays and objects use XXH3, which is far quicker than writing them.
_DIGEST = re.compile("(?:[0-9a-f]{32}){1,2}")
# A stored file keeps its extension, by which many readers choose a format, and no other part of its name.
_EXTENSION = re.compile(r"(\.[A-Za-z0-9]{1,12}){1,2}\Z")
# No extension has a dash, so a file that somebody sends in can never be taken for a pickle.
_ENDINGS = {"array": "-array.npy", "object": "-object.pickle", "custom": "-custom.bin"}
_TABLES = ("pandas", "series", "arrow", "polars", "polars-series")
# The state of each file when its digest was last checked, so that an unchanged file is not read again.
_verified: dict[Path, tuple[int, ...]] = {}
_MOST_VERIFIED = 10_000


class UnreadableValue(AxiomError):
    """A stored value that cannot be read until a person has repaired something."""


def blocked_by(error: UnreadableValue) -> str:
    return f"{error} {remedies.THEN_RETRY}"


def stored_path(marker: JsonObject, home: Home) -> Path | None:
    """Where the home keeps the content, if this is a marker that names a file."""
    match marker:
        case {"$axiom": str(kind), "digest": str(digest), "rows": int()} if kind in _TABLES:
            ending = f"-{kind}.parquet"
        case {"$axiom": "file", "digest": str(digest), "name": str(name)} if _is_file_name(name):
            ending = found[0] if (found := _EXTENSION.search(name)) else ""
        case {"type": str(kind), "digest": str(digest)} if kind in _ENDINGS and is_wrapper(marker):
            ending = _ENDINGS[kind]
        case _:
            return None
    return home.files / (digest + ending) if _DIGEST.fullmatch(digest) else None


def stored_in(value: Json, home: Home) -> Iterator[tuple[JsonObject, Path]]:
    """Each marker that names a file, with the path at which the home has that file or would have it."""
    if isinstance(value, dict) and MARKER in value and (path := stored_path(value, home)):
        yield value, path
    if isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from stored_in(item, home)


def replace_stored(value: Json, home: Home, replacement: Callable[[JsonObject, Path], object]) -> Any:
    """The JSON form, in which each table and file of the home has become `replacement(marker, path)`."""
    if isinstance(value := unwrapped(value), list):
        return [replace_stored(item, home, replacement) for item in value]
    if not isinstance(value, dict):
        return value
    if MARKER in value and (path := stored_path(value, home)) and path.is_file():
        return replacement(value, path)
    return {key: replace_stored(item, home, replacement) for key, item in value.items()}


def verify(marker: JsonObject, path: Path) -> None:
    """Raises `UnreadableValue` if the file is missing, or is not what was stored."""
    try:
        if _verified.get(path) == (state := _state(path)):
            return None
        with path.open("rb") as file:
            if _digest(file, marker) == marker["digest"]:
                return _note_verified(path, state)
        fault = "has been altered"
    except FileNotFoundError:
        fault = "is missing"
    except OSError as error:
        fault = f"cannot be read: {error.strerror}"
    what = f"the file {marker['name']!r}" if marker[MARKER] == "file" else marker.get("name", "a table")
    raise UnreadableValue(f"The stored file {path}, which holds {what}, {fault}. Put it back from a backup.")


def keep(home: Home, marker: JsonObject, write: Callable[[Any], object]) -> JsonObject:
    """Stores what `write` writes under its digest, atomically, and returns the finished marker."""
    return _write(home, write, lambda file: marker | {"digest": _digest(file, marker)})


def keep_buffers(home: Home, marker: JsonObject, buffers: Sequence[Any]) -> JsonObject:
    """Works like `keep` for content in memory. If the home has the content already, nothing is written."""
    digest = xxhash.xxh3_128()
    for buffer in buffers:
        digest.update(buffer)
    marker = marker | {"digest": digest.hexdigest()}
    path = stored_path(marker, home)
    assert path is not None
    try:
        verify(marker, path)
        os.utime(path)  # Pruning keeps a recent file, since its marker may not be committed yet.
    except (UnreadableValue, OSError):
        return _write(home, lambda file: file.writelines(buffers), lambda _: marker)
    _note_verified(path, _state(path))
    _sync_names(home)
    return marker


def store_file(home: Home, file: File) -> JsonObject:
    if not file.path.is_file():
        raise UnstorableValue(f"There is no file at {str(file.path)!r}; it must exist until it is stored.")
    name = mask_of(home).text(file.name.encode(errors="replace").decode())
    marker = {MARKER: "file", "digest": file.path.name[:64], "name": name, "bytes": file.path.stat().st_size}
    if file.path == stored_path(marker, home):
        return marker
    with file.open() as source:
        if mask_of(home).is_in_file(source):
            raise UnstorableValue(
                f"The file {name!r} holds a secret, which must not be copied into the home."
            )
        source.seek(0)
        return keep(home, marker, partial(shutil.copyfileobj, source))


def store_bytes(home: Home, name: str, content: bytes) -> JsonObject:
    """Stores what comes back as a `File` of that name."""
    marker = {MARKER: "file", "digest": "", "name": name, "bytes": len(content)}
    return keep(home, marker, lambda file: file.write(content))


def load_file(marker: JsonObject, path: Path) -> File:
    file = File(path)
    file._name = marker["name"]
    return file


def _write(home: Home, write: Callable[[Any], object], finish: Callable[[Any], JsonObject]) -> JsonObject:
    home.files.mkdir(parents=True, exist_ok=True)
    descriptor, draft = tempfile.mkstemp(dir=home.files, prefix=".draft-")
    try:
        with open(descriptor, "w+b") as file:
            write(file)
            file.seek(0)
            marker = finish(file)
            posix.set_mode(descriptor, 0o400)
            os.fsync(descriptor)
        path = stored_path(marker, home)
        assert path is not None
        os.replace(draft, path)
    finally:
        Path(draft).unlink(missing_ok=True)
    _note_verified(path, _state(path))
    _sync_names(home)
    return marker


def _sync_names(home: Home) -> None:
    folders.sync(home.files)
    folders.sync(home.folder)


def _digest(file: Any, marker: JsonObject) -> str:
    algorithm: Any = xxhash.xxh3_128 if is_wrapper(marker) else "sha256"
    return str(hashlib.file_digest(file, algorithm).hexdigest())


def _state(path: Path) -> tuple[int, ...]:
    status = path.stat()
    return status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns


def _note_verified(path: Path, state: tuple[int, ...]) -> None:
    if len(_verified) >= _MOST_VERIFIED:
        _verified.clear()
    _verified[path] = state


def _is_file_name(name: str) -> bool:
    return "/" not in name and name not in ("", ".", "..")
