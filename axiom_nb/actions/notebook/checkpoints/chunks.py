"""Keeps bytes in the home in chunks that are named by their content, so that each is stored once."""

import base64
import hashlib
import hmac
import importlib
import importlib.util
import mmap
import os
import sys
import tempfile
import threading
from collections.abc import Callable, Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import cache
from itertools import accumulate
from pathlib import Path
from typing import Any, TypeVar

from axiom_nb.actions.notebook.checkpoints.records import Stored
from axiom_nb.platform import folders

_T = TypeVar("_T")

CHUNK_BYTES = 4 * 1024 * 1024
# Smaller pieces are not worth a file of their own.
SMALLEST_CHUNK_BYTES = 256 * 1024
_THREADS, _NONCE_BYTES, _XXH3_DIGITS = 4, 12, 32
# Whole blocks, with room for what encryption adds.
_BUFFER_BYTES = CHUNK_BYTES + 4096
_buffers = threading.local()


class Damaged(Exception):
    """Stored bytes are missing, or are not what was written."""


class Cipher:
    """AES-GCM, under keys that are derived from the key to the home's secrets."""

    def __init__(self, key_file: Path) -> None:
        self.key_file = key_file
        # A Dask worker is sent this key, and never the one to the secrets.
        if (sent := key_file.with_suffix(".checkpoints")).exists():
            self.base_key = sent.read_bytes()
        else:
            self.base_key = hmac.digest(
                base64.urlsafe_b64decode(key_file.read_bytes()), b"checkpoints", "sha256"
            )
        self._key, self._name_key = (
            hmac.digest(self.base_key, use, "sha256") for use in (b"content", b"names")
        )

    def hidden(self, digest: str) -> str:
        """A plain digest would let a reader confirm a guess at the content."""
        return hmac.digest(self._name_key, digest.encode(), "sha256").hex()[:40]

    def encrypt(self, data: Any) -> list[bytes]:
        nonce = os.urandom(_NONCE_BYTES)
        return [nonce, _aes("encrypt", self._key, nonce, data)]

    def decrypt(self, data: bytes | memoryview) -> bytes:
        try:
            return _aes("decrypt", self._key, bytes(data[:_NONCE_BYTES]), memoryview(data)[_NONCE_BYTES:])
        except ImportError:
            raise
        except Exception:
            raise Damaged(
                f"it has been altered, or was encrypted with another key than {self.key_file}"
            ) from None


class Chunks:
    def __init__(self, folder: Path, cipher: Cipher | None) -> None:
        self.folder, self.cipher = folder, cipher

    def path(self, digest: str) -> Path:
        return self.folder / (self.cipher.hidden(digest) if self.cipher else digest)

    def has(self, digest: str) -> bool:
        return self.path(digest).exists()

    def write(self, chunks: Mapping[str, Any]) -> None:
        """Takes buffers by their digests, and returns when all of them are on disk."""

        def write_one(digest: str) -> None:
            data = chunks[digest]
            write_durably(self.path(digest), self.cipher.encrypt(data) if self.cipher else [data])

        make_folder(self.folder)
        _in_threads(write_one, list(chunks))
        folders.sync(self.folder)

    def read(self, stored: Stored) -> bytearray:
        self.read_into(stored, memoryview(data := bytearray(sum(size for _, size in stored))))
        return data

    def read_into(self, stored: Stored, target: memoryview) -> None:
        starts = accumulate((size for _, size in stored), initial=0)
        parts = [(digest, target[at : at + size]) for (digest, size), at in zip(stored, starts, strict=False)]
        _in_threads(lambda part: self._read_one(*part), parts)

    def content(self, digest: str) -> bytes:
        data = _read_file(self.path(digest))
        return self.cipher.decrypt(data) if self.cipher else bytes(data)

    def _read_one(self, digest: str, target: memoryview) -> None:
        path = self.path(digest)
        try:
            if self.cipher:
                target[:] = self.content(digest)
                return
            if digest_of(data := _read_file(path), like=digest) == digest:
                target[:] = data
                return
        except FileNotFoundError:
            raise Damaged(f"the file {path} is missing") from None
        except (Damaged, ValueError):
            pass
        # Otherwise the next checkpoint of the same data would find the file, and trust it.
        with suppress(OSError):
            path.unlink()
        raise Damaged(f"the file {path} was damaged")


def split(data: memoryview, row_bytes: int = 0) -> list[tuple[str, memoryview]]:
    """The digest and the bytes of each chunk.

    A long row starts a new chunk. pandas keeps each column as a row, so tables share the columns they have
    in common.
    """
    row_bytes = row_bytes if row_bytes >= SMALLEST_CHUNK_BYTES else len(data) or 1
    pieces = [
        data[row + start : row + min(start + CHUNK_BYTES, row_bytes)]
        for row in range(0, len(data), row_bytes)
        for start in range(0, row_bytes, CHUNK_BYTES)
    ]
    return list(zip(_in_threads(digest_of, pieces), pieces, strict=True))


def digest_of(data: Any, like: str | None = None) -> str:
    """XXH3 is several times quicker, but a notebook's own environment may lack it."""
    if len(like) == _XXH3_DIGITS if like else _has("xxhash"):
        return str(importlib.import_module("xxhash").xxh3_128_hexdigest(data))
    return hashlib.sha256(data).hexdigest()


def _read_file(path: Path) -> memoryview:
    """The result lasts until this thread's next call. Going past the system's cache takes half the time."""
    if sys.platform == "linux" and SMALLEST_CHUNK_BYTES <= (size := path.stat().st_size) <= _BUFFER_BYTES:
        if not hasattr(_buffers, "own"):
            _buffers.own = mmap.mmap(-1, _BUFFER_BYTES, mmap.MAP_PRIVATE)
        with (
            suppress(OSError),  # Not every file system can.
            open(path, "rb", 0, opener=lambda name, flags: os.open(name, flags | os.O_DIRECT)) as file,
        ):
            if file.readinto(_buffers.own) == size:
                return memoryview(_buffers.own)[:size]
    return memoryview(path.read_bytes())


def write_durably(path: Path, parts: Iterable[Any]) -> None:
    """The file appears whole or not at all. The caller syncs its folder."""
    descriptor, draft = tempfile.mkstemp(dir=path.parent, prefix=".draft-")
    try:
        with open(descriptor, "wb") as file:
            file.writelines(parts)
            file.flush()
            os.fsync(descriptor)
            # It is seldom read, and the next write is far quicker if it can use the same memory.
            if sys.platform == "linux" and file.tell() >= SMALLEST_CHUNK_BYTES:
                os.posix_fadvise(descriptor, 0, 0, os.POSIX_FADV_DONTNEED)
        os.replace(draft, path)
    finally:
        Path(draft).unlink(missing_ok=True)


def make_folder(folder: Path) -> None:
    if not folder.is_dir():
        make_folder(folder.parent)
        folder.mkdir(mode=0o700, exist_ok=True)
        folders.sync(folder.parent)


def aes(method: str, key: bytes, nonce: bytes, data: Any) -> bytes:
    cipher = importlib.import_module("cryptography.hazmat.primitives.ciphers.aead").AESGCM(key)
    return bytes(getattr(cipher, method)(nonce, data, None))


def _aes(method: str, key: bytes, nonce: bytes, data: Any) -> bytes:
    if _has("cryptography"):
        return aes(method, key, nonce, data)
    if "AXIOM_OUTPUT" not in os.environ:
        raise ImportError("The checkpoint is encrypted. To read it here, install the package cryptography.")
    return bytes(
        importlib.import_module("_axiom_stand_ins").ask_driver("aes", method, key, nonce, bytes(data))
    )


@cache
def _has(library: str) -> bool:
    return importlib.util.find_spec(library) is not None


def _in_threads(work: Callable[[Any], _T], items: Sequence[Any]) -> list[_T]:
    """Hashing, reading and writing all release the GIL. No thread is left for the notebook to see."""
    if len(items) <= 2:
        return [work(item) for item in items]
    with ThreadPoolExecutor(_THREADS) as pool:
        return list(pool.map(work, items))
