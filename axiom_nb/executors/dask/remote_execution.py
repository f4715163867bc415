"""Sends one job to a Dask worker, and brings its outcome back."""

import time
from collections.abc import Callable
from concurrent.futures import CancelledError
from contextlib import suppress
from functools import partial
from pathlib import Path
from queue import Empty, SimpleQueue
from secrets import token_hex
from typing import IO, Any

import orjson

from axiom_nb import values
from axiom_nb.actions import live
from axiom_nb.executors.dask import remote_task
from axiom_nb.executors.dask.cluster import TOPIC, Cluster
from axiom_nb.executors.dask.job_bundle import JobBundle
from axiom_nb.model.failures import described, stopped
from axiom_nb.model.home import Home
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
        self._relayed: tuple[live.Snapshot, object] = {}, None
        # The executed copy that was relayed, until an outcome names it.
        self._unfinished_copy: Path | None = None

    def run(self, begin: Callable[[], None]) -> Outcome:
        """`begin` is called once a worker has room, and before the job is sent to it."""
        try:
            for marker, path in values.stored_in(self._bundle["job"], self._home):
                values.verify(marker, path)
        except values.UnreadableValue as error:
            return {"blocked": values.blocked_by(error)}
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
            if self._unfinished_copy:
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
        for path in {path for _, path in values.stored_in(self._bundle["job"], self._home)}:
            self._send(path)
        self._tell("start", orjson.dumps(self._bundle))
        if not self._ends():
            return {"error": stopped()}
        outcome = self._fetched(orjson.loads(self._tell("outcome")))
        with suppress(_Lost):
            self._tell("dismiss")
        return outcome

    def _submit(self) -> None:
        # A local function is pickled by value. A worker that cannot import what it is sent would crash.
        def hold_place(ticket: str) -> None:
            from axiom_nb.executors.dask.remote_task import hold_place

            hold_place(ticket)

        # Dask's dashboard groups tasks by what comes before the last dash.
        key = f"{self._bundle['job']['name']}-{self._ticket}"
        resources = self._bundle["content"]["resources"] or None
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

    def _fetch(self, path: Path, file: IO[bytes]) -> None:
        while file.write(self._tell("read", self._name(path), file.tell())) == remote_task.CHUNK_BYTES:
            pass

    def _name(self, path: Path) -> str:
        return str(path.relative_to(self._home.folder))
