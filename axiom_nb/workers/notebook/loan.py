"""Borrows a kernel that another process, or this one, has started ahead."""

import os
import re
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import orjson
import psutil
from jupyter_client.asynchronous.client import AsyncKernelClient
from jupyter_client.kernelspec import NATIVE_KERNEL_NAME
from jupyter_client.manager import KernelManager

from axiom_nb.model.work import HOME_VARIABLE
from axiom_nb.workers.notebook.request import Plan, Scratch

# These are read as a process starts or a library is imported, so it is too late to change them.
_READ_AT_START = re.compile(r"I?PYTHON.*|(DY)?LD_.*|.*_THREADS|CUDA_.*|LANG|LC_.*|TZ")
_SHUTDOWN_S, _POLL_S = 5, 0.01
_MOVE_IN = """
import importlib, os
os.chdir(folder)
for name in unset:
    os.environ.pop(name, None)
os.environ.update(changed)
importlib.invalidate_caches()
"""


class Loan(KernelManager):
    """Stands for the kernel's real manager, which is in the process that started it: its keeper."""

    def __init__(self, scratch: Scratch) -> None:
        super().__init__()
        self.load_connection_file(str(scratch.connection))
        self.plan: Plan = orjson.loads(scratch.plan.read_bytes())
        self.kernel = psutil.Process(int(scratch.kernel_pid.read_text()))
        self.keeper = self.kernel.parent()
        self._clients: list[Any] = []

    @property
    def has_kernel(self) -> bool:
        return True

    def client(self, **options: Any) -> Any:
        self._clients.append(client := AsyncKernelClient(parent=self))
        client.load_connection_info(self.get_connection_info())
        return client

    async def _async_is_alive(self) -> bool:
        return self._is_running()

    is_alive = _async_is_alive  # type: ignore[assignment]

    def suits(self, kernel_name: str) -> bool:
        def fixed(variables: Any) -> dict[str, str]:
            return {name: value for name, value in variables.items() if _READ_AT_START.fullmatch(name)}

        usual = KernelManager(kernel_name=kernel_name)
        return self.plan["lendable"] and (
            self.plan["kernel"] or NATIVE_KERNEL_NAME,
            self.kernel.cmdline()[0],
            fixed(self.keeper.environ()),
        ) == (kernel_name, usual.format_kernel_cmd()[0], fixed(os.environ))

    def move_in(self) -> None:
        """Gives the kernel this process's folder and variables, as a new one would have."""
        had = self.keeper.environ()
        changed = {name: value for name, value in os.environ.items() if had.get(name) != value}
        values = {"folder": os.getcwd(), "unset": list(had.keys() - os.environ.keys()), "changed": changed}
        self._clients.append(client := self.blocking_client())
        client.execute(f"exec({_MOVE_IN!r}, {values!r})", silent=True, reply=True, timeout=60)

    def give_back(self) -> None:
        """The kernel may first flush its files, as it would under papermill's own engine."""
        self._clients.append(last := self.blocking_client())
        last.shutdown()
        deadline = time.monotonic() + _SHUTDOWN_S
        while self._is_running() and time.monotonic() < deadline:
            time.sleep(_POLL_S)
        with suppress(psutil.NoSuchProcess):
            self.keeper.terminate()
        for client in self._clients:
            client.stop_channels()

    def _is_running(self) -> bool:
        with suppress(psutil.NoSuchProcess):
            return bool(self.kernel.is_running() and self.kernel.status() != psutil.STATUS_ZOMBIE)
        return False


@contextmanager
def borrowed(kernel_name: str, notebook: object, home: Path) -> Iterator[Loan | None]:
    loan = _take(kernel_name, os.path.realpath(str(notebook)), home)
    try:
        if loan:
            loan.move_in()
        yield loan
    finally:
        if loan:
            loan.give_back()


def _take(kernel_name: str, notebook: str, home: Path) -> Loan | None:
    """One that waits for this very notebook, or else for another of the home's."""
    offers = []
    for scratch in map(Scratch, Path(tempfile.gettempdir()).glob(f"{Scratch.PREFIX}*")):
        with suppress(OSError, psutil.Error):  # It is not on offer, or has just gone.
            if scratch.folder.lstat().st_uid != os.getuid() or not scratch.ready.exists():
                continue
            loan = Loan(scratch)
            is_other = os.path.realpath(loan.plan["path"]) != notebook
            is_ours = not is_other or loan.keeper.environ().get(HOME_VARIABLE) == str(home)
            if is_ours and loan.suits(kernel_name):
                offers.append((is_other, scratch, loan))
    offers.sort(key=lambda offer: offer[0])
    return next((loan for _, scratch, loan in offers if scratch.take(borrower=os.getpid())), None)
