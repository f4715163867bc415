"""The warm parents from which kernels are forked, as the processes that use them see them."""

import json
import os
import re
import shutil
import socket
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TypedDict

from axiom_nb.actions.notebook.kernels.fork_server.dependencies import OURS, stamp
from axiom_nb.actions.notebook.kernels.imports import FORK_SAFE
from axiom_nb.actions.notebook.kernels.pool import Pool
from axiom_nb.actions.notebook.protocol import SHORT_TEMPORARY_FOLDER, private_folder
from axiom_nb.model.stopping import StopFlag
from axiom_nb.platform import posix
from axiom_nb.platform.processes import kill_group

CAN_FORK = sys.platform == "linux"
_SERVER = Path(__file__).with_name("fork_server") / "__main__.py"
_PREFIX = "axiom-parent-"
_POLL_S = 0.01
# Python and compiled libraries read these as they start, where the parent cannot see them do it.
_READ_AT_START = re.compile(
    r"(I?PYTHON|(DY)?LD_|LC_|(G|K)?O?MP_|OPENBLAS_|MKL_|NPY_|ARROW_|CUDA_|MALLOC_|JE_|MIMALLOC_).*"
    r"|.*_THREADS|LANG|TZ|HOME"
)
# A relative path in one of these makes the parent depend on the notebook's folder.
_PATH_VARIABLES = re.compile(
    r"PYTHON(PATH|HOME|USERBASE)|IPYTHONDIR|LD_.*|MPLCONFIGDIR|MATPLOTLIBRC|XDG_.*_HOME"
)


class Facts(TypedDict):
    """What a parent has imported, and what that depended on."""

    unsafe: str | None
    imported: list[str]
    # The variables that were read, and the top-level modules that were looked for and not found.
    variables: list[str]
    modules: list[str]
    absent: list[str]
    # The folders on its path that do not hold installed libraries.
    folders: list[str]
    stamps: dict[str, list[int] | None]


@dataclass(frozen=True)
class ParentKey:
    command: list[str]
    environment: dict[str, str]
    preload: list[str]
    imports: list[str]
    # None if its state is the same in every folder.
    folder: str | None


class ParentFolder:
    """Any of the user's processes can fork from the parent that listens here."""

    def __init__(self, folder: Path) -> None:
        self.folder, self.socket, self.about = folder, folder / "socket", folder / "about.json"
        self._facts: Facts | None = None

    @property
    def facts(self) -> Facts | None:
        """None until the parent is ready."""
        if self._facts is None:
            with suppress(FileNotFoundError):
                self._facts = json.loads((self.folder / "facts.json").read_bytes())
        return self._facts

    def is_stale(self) -> bool:
        stamps = self.facts["stamps"] if self.facts else {}
        return any(stamp(path) != was for path, was in stamps.items())

    def suits(self, folder: str, had: Mapping[str, str], wanted: Mapping[str, str]) -> bool:
        """Whether a new kernel in that folder, with the variables `wanted`, would import the same."""
        if not (facts := self.facts) or facts["unsafe"]:
            return False
        differing = {name for name in {*had, *wanted} if had.get(name) != wanted.get(name)}
        if any(_READ_AT_START.fullmatch(name) or name in facts["variables"] for name in differing):
            return False
        return not any(_shadows(place, facts) for place in [folder, *facts["folders"]])


class Parent(ParentFolder):
    def __init__(self, key: ParentKey, home: Path, path: str) -> None:
        super().__init__(private_folder(_PREFIX))
        plan = json.dumps({"names": [*key.preload, *key.imports], "tested": FORK_SAFE})
        (empty := self.folder / "empty").mkdir()
        try:
            with (
                posix.local_socket() as listener,
                (self.folder / "console.txt").open("wb") as console,
            ):
                listener.bind(str(self.socket))
                listener.listen(socket.SOMAXCONN)
                self._process = subprocess.Popen(
                    [*key.command, _SERVER, self.folder, str(os.getpid()), str(listener.fileno()), plan],
                    cwd=key.folder or empty,
                    env=key.environment,
                    stdin=subprocess.DEVNULL,
                    stdout=console,
                    stderr=console,
                    pass_fds=[listener.fileno()],
                    # Interrupting the calling kernel signals its whole process group.
                    start_new_session=True,
                )
        except OSError:
            shutil.rmtree(self.folder)
            raise
        about = {"pid": self._process.pid, "home": str(home), "command": key.command, "folder": key.folder}
        self.about.write_text(json.dumps(about | {"preload": key.preload, "path": path}))

    def wait(self, stop: StopFlag) -> None:
        while not self.facts and self._process.poll() is None and not stop.wait(_POLL_S):
            pass

    def is_usable(self) -> bool:
        return self._process.poll() is None and not self.is_stale()

    def close(self) -> None:
        """Its kernels have sessions of their own, and go on."""
        if self._process.poll() is None:
            kill_group(self._process.pid)
        self._process.wait()
        shutil.rmtree(self.folder, ignore_errors=True)


parents = Pool[Parent](most_idle=6, idle_s=600, shared=True)


def lease_parent(key: ParentKey, home: Path, path: str) -> AbstractContextManager[Parent]:
    return parents.lease(key, lambda: Parent(key, home, path))


def depends_on_folder(folder: str, environment: Mapping[str, str]) -> bool:
    paths = [value for name, value in environment.items() if value and _PATH_VARIABLES.fullmatch(name)]
    is_relative = any(not os.path.isabs(path) for value in paths for path in value.split(os.pathsep))
    return is_relative or os.path.exists(os.path.join(folder, "matplotlibrc"))


def all_parents() -> Iterator[ParentFolder]:
    """Those of any of this user's processes."""
    for root in {tempfile.gettempdir(), SHORT_TEMPORARY_FOLDER}:
        for folder in Path(root).glob(f"{_PREFIX}*"):
            with suppress(OSError):
                if folder.lstat().st_uid == posix.user_id():
                    yield ParentFolder(folder)


def _shadows(folder: str, facts: Facts) -> bool:
    """Whether the folder has a module that the parent took from elsewhere, or went without."""
    with suppress(OSError):
        for entry in os.listdir(folder):
            name, _, ending = entry.partition(".")
            if name not in OURS and name in facts["modules"]:
                is_package = not ending and os.path.exists(f"{folder}/{name}/__init__.py")
                if is_package or ending.endswith(("py", "pyc", "so")) or entry in facts["absent"]:
                    return True
    return False
