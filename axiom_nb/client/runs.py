"""A handle on one run, and its steps."""

import time
from datetime import datetime
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self, SupportsIndex, cast, overload

from axiom_nb.actions import live
from axiom_nb.client.chains import chain_depth
from axiom_nb.client.display import Live, make_widget
from axiom_nb.model.errors import Conflict, NotFound, RunBlocked, Timeout, require_text, unknown
from axiom_nb.model.runs import ENDED, RunStatus
from axiom_nb.model.steps import Failure, StepKind, StepStatus
from axiom_nb.model.times import SECOND_US, Duration, duration_us, to_datetime
from axiom_nb.model.values import JsonObject
from axiom_nb.values import File, decode_each

if TYPE_CHECKING:
    from axiom_nb.client.axiom import Axiom

# How long `wait` gives a blocked run to get what it lacks, as from a cell that another kernel is running.
_BLOCKED_GRACE_S = 2.0


def seconds(timeout: Duration | None) -> float | None:
    return None if timeout is None else max(duration_us(timeout), 0) / SECOND_US


class StepRecord:
    """A step as it was when it was read."""

    def __init__(
        self,
        ax: "Axiom",
        row: JsonObject,
        log: str | None,
        notebook: str | None,
        attempt_n: int | None = None,
        run_id: str = "",
    ) -> None:
        self._ax, self._row, self._run_id = ax, row, run_id
        self.name: str = row["name"]
        self.title: str = row["title"]
        self.kind: StepKind = row["kind"]
        self.status: StepStatus = row["status"]
        self.attempt: int = row["attempt"]
        self.error: Failure | None = row["error"]
        self.started_at: datetime = to_datetime(row["started_at"])
        self.ended_at: datetime | None = row["ended_at"] and to_datetime(row["ended_at"])
        # Of the last attempt. While it runs, they are as far as it has got.
        snapshot = live.read(ax._home, attempt_n) if attempt_n else {}
        notebook = snapshot.get("notebook", notebook)
        self.log: str = snapshot.get("log", log) or ""
        self.cell: int | None = snapshot.get("cell")
        self.progress: tuple[float, ...] | None = tuple(snapshot.get("progress", ())) or None
        self.notebook: Path | None = ax.home / notebook if notebook else None

    @cached_property
    def input(self) -> Any:
        return decode_each(self._row["input"], self._ax._decode)

    @cached_property
    def output(self) -> Any:
        try:
            return self._ax._decode(self._row["output"])
        except Conflict:  # This process may load no object, but the rest of a dict can be read.
            return decode_each(self._row["output"], self._ax._decode)

    @property
    def waiting_for(self) -> str | None:
        """Why it has not begun, if it is queued now."""
        reasons = self._ax._ask("waiting_for", id=self._run_id) if self.ended_at is None else []
        return next((reason for step_n, reason in reasons if step_n == self._row["n"]), None)

    @cached_property
    def report(self) -> File | None:
        """The HTML file, if it made a report."""
        made = self._row["spec"].get("report") if self.kind == "action" else None
        return cast(File, self._ax._decode(made["file"])) if made else None

    @cached_property
    def warnings(self) -> list[str]:
        rows = self._ax._read("warnings_of_run", run=self._row["run"])
        return [message for step_n, message in rows if step_n == self._row["n"]]

    def __repr__(self) -> str:
        return f"<Step {self.name!r} {self.status}>"


class Steps(list[StepRecord]):
    """A run's steps, in the order they began. A name finds the latest step that has it."""

    @overload
    def __getitem__(self, key: SupportsIndex | str) -> StepRecord: ...
    @overload
    def __getitem__(self, key: slice) -> list[StepRecord]: ...
    def __getitem__(self, key: SupportsIndex | slice | str) -> StepRecord | list[StepRecord]:
        if not isinstance(key, str):
            return super().__getitem__(key)
        for step in reversed(self):
            if step.name == key:
                return step
        raise unknown("step", key, [step.name for step in self], "run.steps lists the run's steps.")

    def __contains__(self, key: object) -> bool:
        return any(key is step or key == step.name for step in self)


class Run(Live):
    """Always current: each attribute that can change is read when it is asked for."""

    def __init__(self, ax: "Axiom", start: JsonObject, state: JsonObject | None = None) -> None:
        self._ax, self._start, self._last_state = ax, start, state
        self.id: str = start["id"]
        self.workflow: str = start["workflow"]
        # The subject's ref.
        self.subject: str = start["subject"]
        self.title: str = start["title"]
        self.labels: list[str] = start["labels"]

    @property
    def inputs(self) -> dict[str, Any]:
        return self._by_name(self._start["inputs"])

    @property
    def started_at(self) -> datetime:
        return to_datetime(self._start["started_at"])

    @property
    def ended_at(self) -> datetime | None:
        return None if (ended_at := self._state()["ended_at"]) is None else to_datetime(ended_at)

    @property
    def status(self) -> RunStatus:
        status: RunStatus = self._state()["status"]
        return status

    @property
    def revision(self) -> int:
        return int(self._state()["revision"])

    @property
    def version(self) -> str | None:
        return self._text("version")

    @property
    def failure_reason(self) -> str | None:
        """Why it failed or was cancelled."""
        return self._text("failure_reason")

    @property
    def blocked_reason(self) -> str | None:
        return self._text("blocked_reason")

    @property
    def context(self) -> dict[str, Any]:
        held = self._ax._ask("peek", id=self.id, context=True) or self._stored(
            "run_context", run=self._start["n"]
        )
        return self._by_name(held[0])

    @property
    def steps(self) -> Steps:
        rows = self._ax._read("steps_with_attempts", run=self._start["n"])
        return Steps(
            StepRecord(self._ax, step, log, copy, attempt, self.id) for step, log, copy, attempt in rows
        )

    @property
    def warnings(self) -> list[str]:
        """Its own and its steps', oldest first."""
        rows = self._ax._read("warnings_of_run", run=self._start["n"])
        return list(dict.fromkeys(message for _, message in rows))

    @property
    def waiting_for(self) -> list[str]:
        """What its queued steps wait for, and where its function is if that has not yielded."""
        return list(dict.fromkeys(reason for _, reason in self._ax._ask("waiting_for", id=self.id)))

    def wait(self, timeout: Duration | None = None) -> Self:
        """Returns the run once it has ended, in any way. Raises `RunBlocked` if it stays blocked."""
        patience = seconds(timeout)
        deadline = float("inf") if patience is None else time.monotonic() + patience
        blocked_since = None
        while not self._is_final():
            with self._ax._session.begin("halt", {"id": self.id}) as halt:
                state, now = self._state(), time.monotonic()
                if state["status"] in ENDED:
                    break
                blocked_since = (blocked_since or now) if state["status"] == "blocked" else None
                until = min(deadline, blocked_since + _BLOCKED_GRACE_S) if blocked_since else deadline
                if now >= until and blocked_since:
                    raise RunBlocked(f"The run {self.id} is blocked. {state['blocked_reason']}")
                if now >= until:
                    raise Timeout(
                        f"The run {self.id} is still {state['status']} after {patience:g} s{self._at()}."
                        + "".join(f" It is waiting for {reason}." for reason in self.waiting_for[:3])
                    )
                halt.arrives(until - now)
        return self

    def cancel(self, reason: str | None = None) -> None:
        self._ax._call("cancel", id=self.id, reason=reason and require_text("reason", reason))

    def retry(self, upgrade: bool = False) -> Self:
        """Goes on from the failed step and keeps the completed ones, or tries a blocked run again.

        With `upgrade` it takes the workflow's newest revision, and its notebooks' files as they are now.
        """
        if upgrade and self.status in ("failed", "blocked"):
            self._ax._refresh_notebooks(self._actions())
        self._ax._call("retry", id=self.id, upgrade=bool(upgrade), depth=chain_depth(self._ax))
        return self

    def upgrade(self) -> Self:
        """Moves an active run to its workflow's newest revision."""
        self._ax._call("upgrade", id=self.id)
        return self

    def fork(self, step: str | StepRecord, *, upgrade: bool = False) -> "Run":
        """A new run that reuses the results before that step, and does the rest afresh."""
        name = require_text("step", getattr(step, "name", step))
        if upgrade:
            self._ax._refresh_notebooks(self._actions())
        depth = chain_depth(self._ax)
        return Run(
            self._ax, self._ax._call("fork", id=self.id, step=name, upgrade=bool(upgrade), depth=depth)
        )

    def widget(self) -> Any:
        return make_widget("RunGraph", self._ax, self.id)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Run) and other.id == self.id

    def __hash__(self) -> int:
        return hash(self.id)

    def __repr__(self) -> str:
        try:
            status = "" if self._ax._closing.locked() else f" {self.status}"
        except NotFound:
            status = " deleted"
        return f"<Run {self.id[:8]} {self.title!r}{status}>"

    def _actions(self) -> set[str]:
        return {step._row["spec"]["action"] for step in self.steps if step.kind == "action"}

    def _by_name(self, stored: JsonObject) -> dict[str, Any]:
        return cast(dict[str, Any], decode_each(stored, self._ax._decode))

    def _is_final(self) -> bool:
        """A failed run is not, since it can be retried."""
        return self._last_state is not None and self._last_state["status"] in ("completed", "cancelled")

    def _state(self) -> JsonObject:
        if self._last_state is None or not self._is_final():
            held = self._ax._ask("peek", id=self.id, context=False)
            self._last_state = held[0] if held else self._stored("run", id=self.id)[0][1]
        assert self._last_state is not None
        return self._last_state

    def _stored(self, query: str, **params: object) -> list[Any]:
        """A run that the engine does not hold has no change that is still to be folded."""
        rows: list[Any] = self._ax._ask("read", query=query, params=params, fold=False)
        if not rows:
            raise NotFound(f"The run {self.id} has been deleted.")
        return rows

    def _text(self, field: str) -> str | None:
        text: str | None = self._state()[field]
        return text

    def _at(self) -> str:
        titles = [step.title for step in self.steps if step.ended_at is None]
        return f", at {', '.join(map(repr, titles[:5]))}" if titles else ""
