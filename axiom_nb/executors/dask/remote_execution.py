"""Sends one job to a Dask worker, and brings its outcome back."""

import time
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError
from contextlib import suppress
from functools import partial
from itertools import count
from pathlib import Path
from queue import Empty, SimpleQueue
from secrets import token_hex
from typing import IO, Any

import orjson

from axiom_nb import values
from axiom_nb.actions import live
from axiom_nb.actions.notebook.checkpoints import CannotResume
from axiom_nb.actions.notebook.running import checkpoints_of
from axiom_nb.actions.notebook.workflows.forks import require_checkpoints
from axiom_nb.executors.dask import remote_task
from axiom_nb.executors.dask.checkpoint_transfer import CheckpointTransfer
from axiom_nb.executors.dask.cluster import TOPIC, Cluster
from axiom_nb.executors.dask.job_bundle import JobBundle
from axiom_nb.model.contents import ActionContent
from axiom_nb.model.failures import described, stopped
from axiom_nb.model.home import Home
from axiom_nb.model.notebook_workflows import SEGMENT_KEY
from axiom_nb.model.stopping import StopFlag
from axiom_nb.model.values import Json
from axiom_nb.protocol.work import Outcome

_POLL_S = 0.5
# How long a job that was told to stop is given to return its log and its notebook.
_GRACE_S = 10


class _Lost(Exception):
    """The worker or the scheduler is gone."""


class RemoteExecution:
    def __init__(self, cluster: Cluster, bundle: JobBundle, home: Home, stop: StopFlag) -> None:
        self._cluster, self._bundle, self._home, self._stop = cluster, bundle, home, stop
        self._client = cluster.client
        self._ticket = token_hex(16)
        # The worker's messages, and None for any other change that needs attention.
        self._messages: SimpleQueue[Json] = SimpleQueue()
        self._worker, self._placed_at = "", 0.0
        self._future: Any = None
        self._sent: set[Path] = set()
        self._relayed: tuple[live.Snapshot, object] = {}, None
        # The executed copy that was relayed, until an outcome names it.
        self._unfinished_copy: Path | None = None
        self._checkpoints: CheckpointTransfer | None = None

    def run(self, begin: Callable[[], None]) -> Outcome:
        """`begin` is called once a worker has room, and before the job is sent to it."""
        try:
            for marker, path in values.stored_in(self._bundle["job"], self._home):
                values.verify(marker, path)
            self._checkpoints = self._checkpoint_transfer()
        except values.UnreadableValue as error:
            return {"blocked": values.blocked_by(error)}
        except CannotResume as error:
            return {"blocked": str(error)}
        self._cluster.listeners[self._ticket] = self._messages.put
        try:
            with self._stop.calling(partial(self._messages.put, None)):
                return self._there_and_back(begin)
        except _Lost:
            if not self._cluster.client:
                self._cluster.changed()
            return {"crashed": True} if self._worker else {"declined": True}
        finally:
            del self._cluster.listeners[self._ticket]
            live.remove(self._home, self._bundle["job"]["id"])
            if self._unfinished_copy and not self._checkpoints:  # Otherwise earlier attempts share it.
                self._unfinished_copy.unlink(missing_ok=True)
            if self._future is not None:
                self._future.release()

    def _there_and_back(self, begin: Callable[[], None]) -> Outcome:
        self._submit()
        while not (message := self._next()):
            if self._stop.is_set():
                return {"declined": True}
            if self._future.status == "error":
                return self._could_not_start()
        self._worker, self._placed_at = message[1], time.monotonic()
        begin()
        for _, path in values.stored_in(self._bundle["job"], self._home):
            self._send(path)
        if self._checkpoints:
            self._checkpoints.send(self._send)
        self._tell("start", orjson.dumps(self._bundle))
        if not self._ends():
            return {"error": stopped()}
        # After a stop, the next attempt may have begun from the checkpoints that are here.
        if self._checkpoints and not self._stop.is_set():
            self._checkpoints.fetch(is_last=True)
        outcome = self._fetched(orjson.loads(self._tell("outcome")))
        with suppress(_Lost):
            self._tell("dismiss")
        return outcome

    def _checkpoint_transfer(self) -> CheckpointTransfer | None:
        job, notebook = self._bundle["job"], ActionContent.read(self._bundle["content"]).notebook
        if not (notebook and notebook.checkpoint):
            return None
        store = checkpoints_of(job, notebook, self._home)
        if segment := job["inputs"].get(SEGMENT_KEY):
            require_checkpoints(store, segment)
        return CheckpointTransfer(
            store, partial(self._tell, "checkpoints", store.run_id, store.step), self._read
        )

    def _submit(self) -> None:
        # A local function is pickled by value. A worker that cannot import what it is sent would crash.
        def hold_place(ticket: str) -> None:
            from axiom_nb.executors.dask.remote_task import hold_place

            hold_place(ticket)

        # Dask's dashboard groups tasks by what comes before the last dash.
        key = f"{self._bundle['job']['name']}-{self._ticket}"
        resources = ActionContent.read(self._bundle["content"]).resources or None
        try:
            self._client.subscribe_topic(TOPIC, self._cluster.heard)
            self._future = self._client.submit(hold_place, self._ticket, key=key, resources=resources)
        except Exception:
            if self._client and self._client is self._cluster.client:
                raise
            raise _Lost from None

    def _next(self) -> Json:
        with suppress(Empty):
            if message := self._messages.get(timeout=_POLL_S):
                return message
        if self._client is not self._cluster.client or self._future.status == "cancelled":
            raise _Lost
        return None

    def _ends(self) -> bool:
        give_up_at = None
        while not (message := self._next()):
            if self._future.done() or self._cluster.has_lost(self._worker, self._placed_at):
                raise _Lost
            if give_up_at and time.monotonic() > give_up_at:
                return False
            if self._stop.is_set() and not give_up_at:
                give_up_at = time.monotonic() + _GRACE_S
                self._tell("stop")
            self._relay()
        if message[0] == "placed":  # Dask has moved the task, so the first worker is gone.
            raise _Lost
        return True

    def _could_not_start(self) -> Outcome:
        from distributed import KilledWorker

        try:
            error = self._future.exception()
        except CancelledError:
            raise _Lost from None
        if isinstance(error, KilledWorker):
            raise _Lost
        message = (
            f"Dask could not start the job: {error.__cause__ or error!r}. "
            "Every worker needs this version of axiom-nb."
        )
        return {"error": described("DaskError", message)}

    def _tell(self, method: str, *arguments: object) -> Any:
        try:
            reply = self._client.run(
                remote_task.tell, self._ticket, method, *arguments, workers=[self._worker]
            )[self._worker]
        except (Exception, CancelledError):
            raise _Lost from None
        if isinstance(reply, Exception):
            # A worker that has been restarted at the same address knows nothing of the job.
            raise _Lost if isinstance(reply, KeyError) else reply
        return reply

    def _send(self, path: Path) -> None:
        if path in self._sent:
            return
        self._sent.add(path)
        with path.open("rb") as file:
            while True:
                self._tell("append", self._name(path), chunk := file.read(remote_task.CHUNK_BYTES))
                if len(chunk) < remote_task.CHUNK_BYTES:
                    return

    def _fetched(self, outcome: Outcome) -> Outcome:
        for marker, path in values.stored_in([outcome.get("output"), outcome.get("report")], self._home):
            # A user's value that only looks like a marker has no file.
            with suppress(FileNotFoundError):
                if not path.is_file():
                    values.keep(self._home, marker, partial(self._fetch, path))
        if "notebook" in outcome:
            self._fetch_notebook(outcome["notebook"])
            self._unfinished_copy = None
        return outcome

    def _fetch_notebook(self, name: str) -> Path:
        self._home.notebooks.mkdir(exist_ok=True)
        copy = self._home.notebooks / Path(name).name
        try:
            with (draft := copy.with_suffix(".draft")).open("wb") as file:
                self._fetch(copy, file)
            draft.replace(copy)
        finally:
            draft.unlink(missing_ok=True)
        return copy

    def _relay(self) -> None:
        """Copies the attempt's live log and progress from the worker to this home."""
        attempt = self._bundle["job"]["id"]
        shown, copy_stamp = self._tell("snapshot", attempt)
        if copy_stamp and copy_stamp != self._relayed[1]:
            self._unfinished_copy = self._fetch_notebook(shown["notebook"])
        if shown != self._relayed[0]:
            live.publish(self._home, attempt, **shown)
        self._relayed = shown, copy_stamp
        if self._checkpoints and not self._stop.is_set():
            self._checkpoints.fetch()

    def _fetch(self, path: Path, file: IO[bytes]) -> None:
        file.writelines(self._read(self._name(path)))

    def _read(self, name: str) -> Iterator[bytes]:
        for offset in count(0, remote_task.CHUNK_BYTES):
            yield (chunk := self._tell("read", name, offset))
            if len(chunk) < remote_task.CHUNK_BYTES:
                return

    def _name(self, path: Path) -> str:
        return str(path.relative_to(self._home.folder))
