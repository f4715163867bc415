"""The processes that drive notebooks with papermill, one job at a time, as a worker sees them."""

import json
import os
import selectors
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

from axiom_nb.actions.notebook.kernels.pool import Pool
from axiom_nb.actions.notebook.protocol import DriverState, Request, Scratch, console_tail
from axiom_nb.model.failures import described, stopped
from axiom_nb.model.stopping import StopFlag
from axiom_nb.protocol.work import Outcome

# How long a driver that was told to stop may take to kill its kernel and save the executed copy.
_GRACE_S, _POLL_S = 3, 0.2
_READ_BYTES = 1024 * 1024


class Driver:
    def __init__(self) -> None:
        self._console = tempfile.TemporaryFile()  # noqa: SIM115
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-m", "axiom_nb.actions.notebook.driver", str(os.getpid())],
            cwd="/",
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self._console,
            # Interrupting the calling kernel signals its whole process group.
            start_new_session=True,
        )
        self.state: DriverState = "idle"

    def run(self, request: Request, stop: StopFlag) -> Outcome:
        """When it returns, every process of the notebook has been killed, unless the state is "waiting"."""
        outcome = self._exchange(request, Scratch(Path(request["scratch"])), stop)
        if stop.is_set() and outcome.pop("crashed", False):
            outcome["error"] = stopped()
        return outcome

    def end_kernel(self, scratch: Scratch) -> None:
        if self.state == "waiting":
            self._exchange(None, scratch, StopFlag())

    def is_usable(self) -> bool:
        return self.state == "idle" and self.is_alive()

    def is_alive(self) -> bool:
        return self._process.poll() is None

    def _exchange(self, request: Request | None, scratch: Scratch, stop: StopFlag) -> Outcome:
        assert self._process.stdin
        self.state = "exiting"
        with stop.calling(self._process.terminate):
            with suppress(BrokenPipeError):  # It has died, which its outcome will say.
                self._process.stdin.write(json.dumps(request).encode() + b"\n")
                self._process.stdin.flush()
            line = self._answer(stop)
        if not line:
            return self._lost(scratch)
        answer: tuple[Outcome, DriverState] = json.loads(line)
        outcome, state = answer
        if stop.is_set() and state == "waiting":  # The signal came just after the answer.
            self._lost(scratch)
        self.state = "exiting" if stop.is_set() else state
        return outcome

    def close(self) -> None:
        with suppress(BrokenPipeError), self._process, self._console:
            self._process.kill()

    def _answer(self, stop: StopFlag) -> bytes | None:
        assert self._process.stdout
        answer, give_up_at = bytearray(), None
        with selectors.PollSelector() as waiting:
            waiting.register(self._process.stdout, selectors.EVENT_READ)
            while not answer.endswith(b"\n"):
                if waiting.select(_POLL_S):
                    if not (part := os.read(self._process.stdout.fileno(), _READ_BYTES)):
                        return None
                    answer += part
                elif stop.is_set():
                    give_up_at = give_up_at or time.monotonic() + _GRACE_S
                    if time.monotonic() > give_up_at:
                        return None
        return bytes(answer)

    def _lost(self, scratch: Scratch) -> Outcome:
        from axiom_nb.platform.processes import kill_tree

        with suppress(FileNotFoundError):
            kill_tree(int(scratch.kernel_pid.read_text()))
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(_POLL_S)
        if self._process.returncode is None:
            kill_tree(self._process.pid)
        if self._process.wait() <= 0:
            return {"crashed": True}
        tail = console_tail(self._console.fileno())
        return {"error": described("NotebookProcessError", f"The process that runs notebooks failed. {tail}")}


drivers = Pool[Driver](most_idle=max(os.cpu_count() or 1, 4), idle_s=600, shared=False)
