"""What passes between a worker and the driver that runs a notebook for it."""

import os
import tempfile
from pathlib import Path
from typing import Literal, NotRequired, TypedDict

from axiom_nb.model.notebook_workflows import Segment
from axiom_nb.model.values import JsonObject
from axiom_nb.platform import posix
from axiom_nb.protocol.work import Job

_CONSOLE_TAIL_BYTES = 2000
# A Unix socket's path holds about 100 bytes.
_LONGEST_TEMPORARY_FOLDER, SHORT_TEMPORARY_FOLDER = 60, "/tmp"


class Request(TypedDict):
    """One line on the driver's standard input. It answers with one line: the outcome, and its own state."""

    job: Job
    home: str
    limits: JsonObject
    key_file: str
    scratch: str
    path: str
    notebook: JsonObject
    # Where the executed copy goes.
    copy: str
    exact: bool
    kernel_name: str
    kernel_spec: JsonObject
    environment: dict[str, str]
    # The socket of the parent to fork the kernel from. Without one it starts cold.
    parent: str | None
    # What the kernel imports before the first cell, unless its parent has.
    preload: list[str]
    # Only a notebook workflow sets these two limits on each cell.
    cell_timeout_us: int | None
    cell_attempts: int
    # If the variables are saved after each cell: which of the run's lists of checkpoints they go in.
    checkpoints: NotRequired[str]
    # For a step of a notebook workflow.
    segment: NotRequired[Segment]


# What becomes of a driver after it has answered. One that is "waiting" still has its kernel, in which a cell
# waits for the result of a `ctx` call. It takes either the run's next request, or `null` to end that kernel.
DriverState = Literal["idle", "waiting", "exiting"]


class Scratch:
    """A private temporary folder that lasts for one job."""

    def __init__(self, folder: Path | None = None) -> None:
        self.folder = folder = folder or private_folder("axiom-kernel-")
        self.outputs = folder / "outputs.jsonl"
        self.connection = folder / "kernel.json"
        self.kernel_pid = folder / "kernel.pid"
        # What the kernel writes outside any cell.
        self.console = folder / "console.txt"
        # For a notebook workflow's `ctx`: what it knows in the running cell, its call, and the result.
        self.cell, self.call, self.result = (folder / f"{name}.json" for name in ("cell", "call", "result"))


def private_folder(prefix: str) -> Path:
    is_short = len(os.fsencode(tempfile.gettempdir())) <= _LONGEST_TEMPORARY_FOLDER
    return Path(tempfile.mkdtemp(prefix=prefix, dir=None if is_short else SHORT_TEMPORARY_FOLDER))


def console_tail(descriptor: int) -> str:
    start = max(os.fstat(descriptor).st_size - _CONSOLE_TAIL_BYTES, 0)
    text = posix.read_at(descriptor, _CONSOLE_TAIL_BYTES, start).decode(errors="replace").strip()
    return f"It last wrote:\n{text}" if text else ""


def write_whole(path: Path, data: bytes) -> None:
    """Replaces the file in one step, so that no reader finds half of it."""
    draft = path.with_suffix(f".{os.getpid()}.draft")
    draft.write_bytes(data)
    os.replace(draft, path)
