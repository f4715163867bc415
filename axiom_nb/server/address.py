"""Where the host listens, in a file that only the user can read."""

import os
import secrets
import sys
from dataclasses import dataclass

import orjson

from axiom_nb.model.home import Home

LOOPBACK = "127.0.0.1"
# Raised whenever the messages between processes change, so two versions never misread each other.
PROTOCOL = 2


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

    def __str__(self) -> str:
        return f"process {self.pid} ({self.program})"


def publish(home: Home, port: int) -> Address:
    program = os.environ.get("JPY_SESSION_NAME") or os.path.basename(sys.argv[0] if sys.argv else "")
    token, countersign, inode = secrets.token_hex(), secrets.token_hex(), home.folder.stat().st_ino
    address = Address(port, os.getpid(), program or "python", PROTOCOL, token, countersign, inode)
    draft = home.host_address.with_suffix(".draft")
    with open(draft, "wb", opener=lambda path, flags: os.open(path, flags, 0o600)) as file:
        file.write(orjson.dumps(address))
    draft.replace(home.host_address)
    return address


def look_up(home: Home) -> Address | None:
    try:
        found = orjson.loads(home.host_address.read_bytes())
    except (FileNotFoundError, orjson.JSONDecodeError):
        return None
    address = Address(**{name: found[name] for name in Address.__annotations__})
    return address if address.inode == home.folder.stat().st_ino else None
