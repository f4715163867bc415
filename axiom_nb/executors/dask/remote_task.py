"""Runs a job on a Dask worker, in a temporary home of its own. All of this module runs on the worker."""

import io
import tempfile
import threading
from collections.abc import Callable
from functools import lru_cache
from pathlib import Path
from typing import IO, Any

import orjson

from axiom_nb import secrets
from axiom_nb.actions import live
from axiom_nb.actions.call import Call
from axiom_nb.actions.modes import run_action
from axiom_nb.actions.notebook.checkpoints import Checkpoints
from axiom_nb.actions.notebook.kernels.fork_server.dependencies import stamp
from axiom_nb.actions.python.runner import PythonAction
from axiom_nb.executors.dask.checkpoint_transfer import Listing, listing_of
from axiom_nb.executors.dask.cluster import TOPIC
from axiom_nb.executors.dask.job_bundle import JobBundle
from axiom_nb.model.contents import ActionContent
from axiom_nb.model.errors import AxiomError, InvalidInput, unapproved
from axiom_nb.model.failures import raised
from axiom_nb.model.home import Home
from axiom_nb.model.limits import Limits
from axiom_nb.model.stopping import StopFlag
from axiom_nb.protocol.work import Outcome
from axiom_nb.stored_code import differences, is_current, restore

CHUNK_BYTES = 8 * 1024 * 1024
_POLL_S = 0.1

# By ticket.
_tasks: dict[str, "_RemoteTask"] = {}
_restoring = threading.Lock()


def hold_place(ticket: str) -> None:
    """The Dask task.

    It reports its worker, runs the job that it is sent, and waits until the outcome is fetched.
    """
    from distributed import get_worker

    worker: Any = get_worker()
    with tempfile.TemporaryDirectory(
        "", "axiom-", worker.local_directory, ignore_cleanup_errors=True
    ) as folder:
        task = _tasks[ticket] = _RemoteTask(Path(folder).resolve())
        threading.Thread(
            target=_watch, args=[task, worker, worker.get_current_task()], name="axiom-dask", daemon=True
        ).start()
        try:
            worker.log_event(TOPIC, [ticket, "placed", worker.address])
            task.woken.wait()
            if task.bundle:
                task.run(task.bundle)
                worker.log_event(TOPIC, [ticket, "ended", worker.address])
                task.dismissed.wait()
        finally:
            task.dismiss()
            _tasks.pop(ticket, None)
            secrets.forget(task.folder)


def tell(ticket: str, method: str, *arguments: object) -> object:
    """An error is returned, since Dask would log the arguments of a call that raises, secrets included."""
    try:
        return getattr(_tasks[ticket], method)(*arguments)
    except Exception as error:
        return error


def _watch(task: "_RemoteTask", worker: Any, key: str) -> None:
    """Dask cancels the task when the process that sent it goes, but does not tell a running thread."""
    while not task.dismissed.wait(_POLL_S):
        known = worker.state.tasks.get(key)
        if known is None or known.state == "cancelled" or worker.status.name in ("closing", "closed"):
            task.dismiss()


class _RemoteTask:
    def __init__(self, folder: Path) -> None:
        self.folder, self._key_file = folder / "home", folder / "secrets.key"
        self.bundle: JobBundle | None = None
        self.woken, self.dismissed = threading.Event(), threading.Event()
        self._stop = StopFlag()
        self._outcome: Outcome = {}
        self._reading: IO[bytes] = io.BytesIO()
        Home(self.folder).files.mkdir(parents=True)

    def append(self, name: str, chunk: bytes) -> None:
        (self.folder / name).parent.mkdir(parents=True, exist_ok=True)
        with (self.folder / name).open("ab") as file:
            file.write(chunk)

    def read(self, name: str, offset: int) -> bytes:
        """Reads part of a file.

        One file is read at a time, from its start, and completely even if it is replaced meanwhile.
        """
        if not offset:
            self._reading.close()
            self._reading = (self.folder / name).open("rb")
        return self._reading.read(CHUNK_BYTES)

    def start(self, bundle: bytes) -> None:
        self.bundle = orjson.loads(bundle)
        self.woken.set()

    def stop(self) -> None:
        self._stop.set()

    def snapshot(self, attempt: int) -> tuple[live.Snapshot, list[int] | None]:
        """What the attempt shows now, and what changes when its executed copy does."""
        shown = live.read(Home(self.folder), attempt)
        return shown, stamp(str(self.folder / shown["notebook"])) if "notebook" in shown else None

    def checkpoints(self, run_id: str, step: str) -> Listing:
        return listing_of(Checkpoints(Home(self.folder), run_id, step))

    def outcome(self) -> bytes:
        return orjson.dumps(self._outcome)

    def dismiss(self) -> None:
        self._stop.set()
        self._reading.close()
        self.dismissed.set()
        self.woken.set()

    def run(self, bundle: JobBundle) -> None:
        job, content = bundle["job"], ActionContent.read(bundle["content"])
        home = Home(self.folder, Limits(**bundle["limits"]), key_file=self._key_file)
        try:
            for name, value in bundle["secrets"].items():
                secrets.store(home, name, value)
            if key := bundle["checkpoint_key"]:
                self._key_file.with_suffix(".checkpoints").write_bytes(bytes.fromhex(key))
            if code := content.code:
                if not is_current(code.source):
                    raise AxiomError(
                        f"This Dask worker has imported an older version of a module that {job['name']!r} "
                        "uses. Restart the workers, as with client.restart()."
                    )
                with _restoring:
                    action = _action(orjson.dumps([code.source, bundle["called"]]))
                environment = secrets.resolved(home, content.environment)
                self._outcome = action.run(job, home, self._stop, environment, content.values == "exact")
                if found := differences(code.source):
                    self._outcome["warnings"] = [*self._outcome.get("warnings", ()), *found]
            elif notebook := content.notebook:
                (workspace := home.workspace(job["subject_id"])).mkdir(parents=True)
                here = content.changed(path=str(workspace / Path(notebook.path).name), python=None)
                self._outcome = run_action(Call(job, here, home, self._stop))
        except Exception as error:
            self._outcome = {"error": raised(error)}


@lru_cache(maxsize=256)
def _action(sources: bytes) -> PythonAction:
    source, called = orjson.loads(sources)

    @lru_cache
    def function(name: str) -> Callable[..., object]:
        if called[name] is None:
            raise unapproved(name)
        return restore(called[name], resolve)

    def resolve(kind: str, name: str) -> object:
        if kind != "action" or name not in called:
            what = "the home" if kind == "home" else f"the {kind} {name!r}"
            raise InvalidInput(f"{source['name']!r} uses {what}, which a Dask worker cannot reach.")
        return lambda *arguments, **keywords: function(name)(*arguments, **keywords)

    return PythonAction(restore(source, resolve))
