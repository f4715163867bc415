"""What passes between a worker and the process that runs a notebook for it."""

import os
from pathlib import Path
from typing import TypedDict

from axiom_nb.model.values import JsonObject

_LAST_WORDS_BYTES = 2000
# The exit code of a process whose kernel was borrowed.
LENT = 75


class Plan(TypedDict):
    """What is known when the process starts."""

    # The worker's process id.
    caller: int
    path: str
    kernel: str | None
    preload: list[str]
    # Whether papermill may borrow the kernel. One with variables of its own may hold secrets.
    lendable: bool


class Request(TypedDict):
    """A line on the process's standard input says that this is there."""

    path: str
    # Holds the notebook to run, and becomes the executed copy.
    copy: str
    inputs: JsonObject
    exact: bool
    # As the notebook finds it in its environment.
    job: str


class Scratch:
    """A private temporary folder that lasts for one job."""

    PREFIX = "axiom-kernel-"

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.plan = folder / "plan.json"
        self.request = folder / "request.json"
        self.outcome = folder / "outcome.json"
        self.outputs = folder / "outputs.jsonl"
        self.connection = folder / "kernel.json"
        self.kernel_pid = folder / "kernel.pid"
        # What the process and its kernel write outside any cell.
        self.console = folder / "console.txt"
        # A kernel that was started ahead is waiting.
        self.ready = folder / "ready"
        # A link, since making one both claims a name and says something, in one step.
        self._taker = folder / "taker"

    def take(self, borrower: int = 0) -> bool:
        """Claims a waiting kernel, for its own worker or a borrower's process. Only the first succeeds."""
        try:
            self._taker.symlink_to(str(borrower))
        except (FileExistsError, FileNotFoundError):
            return False
        return True

    def borrower(self) -> int:
        """Its process id, or 0."""
        try:
            return int(os.readlink(self._taker))
        except FileNotFoundError:
            return 0

    def last_words(self) -> str:
        with self.console.open("rb") as console:
            console.seek(max(self.console.stat().st_size - _LAST_WORDS_BYTES, 0))
            text = console.read().decode(errors="replace").strip()
        return f"It last wrote:\n{text}" if text else ""


def write_whole(path: Path, data: bytes) -> None:
    """A reader, or a kill, never finds half of the file."""
    draft = path.with_suffix(".draft")
    draft.write_bytes(data)
    os.replace(draft, path)
