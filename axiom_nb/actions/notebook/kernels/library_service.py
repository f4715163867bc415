"""Does for a kernel in another environment what needs a compiled library. See `standalone`."""

import hashlib
import io
import pickle
import socket
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import xxhash
from jupyter_core.utils import ensure_event_loop

from axiom_nb.actions.notebook.checkpoints.chunks import aes
from axiom_nb.actions.notebook.kernels.standalone._axiom_stand_ins import Unpickler
from axiom_nb.actions.notebook.parameters.inputs import checked
from axiom_nb.actions.notebook.protocol import Scratch
from axiom_nb.expressions import as_key
from axiom_nb.expressions.mappings import check_mapping
from axiom_nb.model.errors import ExpressionError, InvalidInput
from axiom_nb.platform import posix

_SEND_S = 60


class LibraryService:
    """It answers on the loop that waits for the kernel, at a socket in the job's private folder."""

    def __init__(self, scratch: Scratch) -> None:
        self._listener = posix.local_socket()
        self._listener.bind(str(scratch.folder / "driver"))
        self._listener.listen(socket.SOMAXCONN)
        ensure_event_loop().add_reader(self._listener, self._answer)

    def close(self) -> None:
        ensure_event_loop().remove_reader(self._listener)
        self._listener.close()

    def _answer(self) -> None:
        connection = self._listener.accept()[0]
        connection.settimeout(_SEND_S)
        with suppress(OSError), connection, connection.makefile("rb") as question:
            connection.sendall(_answered(question.read()))


def _answered(question: bytes) -> bytes:
    try:
        function, arguments = Unpickler(io.BytesIO(question)).load()
        return pickle.dumps((_FUNCTIONS[function](*arguments), None), protocol=4)
    except Exception as error:
        # The kernel can load only the classes that it has too.
        kinds = (ExpressionError, InvalidInput, PermissionError, ImportError, AttributeError)
        kind = next((kind for kind in kinds if isinstance(error, kind)), ValueError)
        return pickle.dumps((None, kind(str(error))), protocol=4)


def _digest(path: str) -> str:
    algorithm: Any = xxhash.xxh3_128
    with open(path, "rb") as file:
        return str(hashlib.file_digest(file, algorithm).hexdigest())


def _to_jsonable(value: object) -> object:
    from pydantic_core import to_jsonable_python

    return to_jsonable_python(value)


def _decrypt(key: bytes, token: str) -> bytes:
    from cryptography.fernet import Fernet, InvalidToken

    try:
        return Fernet(key).decrypt(token)
    except InvalidToken:
        raise PermissionError("It was stored under another key.") from None


_FUNCTIONS: dict[str, Callable[..., object]] = {
    "digest": _digest,
    "to_jsonable": _to_jsonable,
    "decrypt": _decrypt,
    "checked": checked,
    "aes": aes,
    "as_key": as_key,
    "check_mapping": check_mapping,
}
