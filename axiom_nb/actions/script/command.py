"""Runs a program for an action. However the attempt ends, all that the program started is killed."""

import codecs
import json
import os
import selectors
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import orjson

from axiom_nb.actions.call import Call, Failed
from axiom_nb.actions.script.printed import Printed
from axiom_nb.protocol.work import HOME_VARIABLE, JOB_VARIABLE
from axiom_nb.secrets.storage import KEY_VARIABLE, key_file, mask_of

_GUARD = Path(__file__).parents[2] / "platform" / "guard.py"
_READ_BYTES = 256 * 1024
_POLL_S = 0.2
# The end of the error output is kept, and is masked before it is cut to the length that a message shows.
_ERRORS_KEPT, _ERRORS_SHOWN = 256 * 1024, 2000


@dataclass
class Ended:
    status: int
    printed: Printed
    stderr_tail: str

    @property
    def how(self) -> str:
        words = f" It last wrote:\n{self.stderr_tail}" if self.stderr_tail else ""
        return f"exited with status {self.status}.{words}"


def run_command(call: Call, words: list[str], environment: dict[str, str], stdin: str = "") -> Ended:
    job = {key: value for key, value in call.job.items() if key != "inputs"}
    ours = {
        HOME_VARIABLE: str(call.home.folder),
        JOB_VARIABLE: orjson.dumps(job).decode(),
        KEY_VARIABLE: str(key_file(call.home)),
        "AXIOM_IDEMPOTENCY_KEY": call.job["idempotency_key"],
    }
    with (
        _guarded(words, environment | ours, call.workspace, stdin) as process,
        call.stop.calling(process.terminate),
    ):
        printed, errors = _listen(process, call)
    if call.stop.is_set():
        raise Failed.stopped()
    return Ended(process.returncode, printed, mask_of(call.home).text(errors)[-_ERRORS_SHOWN:].strip())


@contextmanager
def _guarded(
    words: list[str], environment: dict[str, str], folder: Path, stdin: str
) -> Iterator["subprocess.Popen[bytes]"]:
    """The variables go through a pipe, since they may hold secrets or affect the guard's Python."""
    theirs, ours = os.pipe()
    with tempfile.TemporaryFile() as given, open(theirs, "rb") as their_end, open(ours, "wb") as orders:
        given.write(stdin.encode())
        given.seek(0)
        with subprocess.Popen(
            [sys.executable, "-P", _GUARD, str(os.getpid()), str(theirs)],
            cwd=folder,
            stdin=given,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            pass_fds=[theirs],
            # Interrupting the calling kernel signals its whole process group.
            start_new_session=True,
        ) as process:
            try:
                their_end.close()
                with suppress(BrokenPipeError), orders:
                    orders.write(json.dumps([words, environment]).encode() + b"\n")
                yield process
            finally:
                process.terminate()


def _listen(process: "subprocess.Popen[bytes]", call: Call) -> tuple[Printed, str]:
    assert process.stdout and process.stderr
    printed, errors = Printed(call.home.limits), ""
    with selectors.DefaultSelector() as streams:
        for stream in (process.stdout, process.stderr):
            streams.register(stream, selectors.EVENT_READ, codecs.getincrementaldecoder("utf-8")("replace"))
        # A daemon that has escaped may keep the pipes open for ever.
        while streams.get_map() and ((ready := streams.select(_POLL_S)) or process.poll() is None):
            for key, _ in ready:
                if not (data := os.read(key.fd, _READ_BYTES)):
                    streams.unregister(key.fileobj)
                call.log.write(text := key.data.decode(data, final=not data))
                if key.fileobj is process.stdout:
                    printed.write(text)
                else:
                    errors = (errors + text)[-_ERRORS_KEPT:]
    process.wait()
    return printed, errors
