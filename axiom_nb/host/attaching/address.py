"""Where the host listens, in a file that only the user can read."""

import os
import secrets
import socket
import sys
from contextlib import suppress
from dataclasses import dataclass, replace

import orjson

from axiom_nb.model.home import Home

LOOPBACK = "127.0.0.1"
# Raised whenever the messages between processes change, so two versions never misread each other.
PROTOCOL = 4


@dataclass(frozen=True)
class Address:
    port: int
    pid: int
    program: str
    protocol: int
    # The caller shows the first, and the host the second.
    token: str
    countersign: str
    # Of the home's folder. A copy of the home has this file too, and must not lead here.
    inode: int
    # Format 1 had none.
    machine: str | None = None

    def __str__(self) -> str:
        return f"process {self.pid} ({self.program})"


def new(home: Home, port: int) -> Address:
    program = os.environ.get("JPY_SESSION_NAME") or os.path.basename(sys.argv[0] if sys.argv else "")
    token, countersign, inode = secrets.token_hex(), secrets.token_hex(), home.folder.stat().st_ino
    return Address(port, os.getpid(), program or "python", PROTOCOL, token, countersign, inode)


def publish(home: Home, address: Address) -> None:
    """Done again, it is the host's heartbeat. A laptop's name can change with its network."""
    if read(home) == (address := replace(address, machine=socket.gethostname())):
        return os.utime(home.host_address)
    draft = home.host_address.with_suffix(".draft")
    with open(draft, "wb", opener=lambda path, flags: os.open(path, flags, 0o600)) as file:
        file.write(orjson.dumps(address))
    return os.replace(draft, home.host_address)


def heartbeat(home: Home) -> int | None:
    """The file is opened, since NFS would otherwise answer from its cache."""
    with suppress(OSError), home.host_address.open("rb") as file:
        return os.fstat(file.fileno()).st_mtime_ns
    return None


def read(home: Home) -> Address | None:
    """Whatever the file holds, though it may have come with a copy."""
    with suppress(OSError, ValueError, TypeError):
        found = orjson.loads(home.host_address.read_bytes())
        return Address(**{name: found[name] for name in Address.__annotations__ if name in found})
    return None


def look_up(home: Home) -> Address | None:
    with suppress(OSError):
        if (address := read(home)) and address.inode == home.folder.stat().st_ino:
            return address
    return None
