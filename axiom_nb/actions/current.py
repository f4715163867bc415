"""What running user code can learn about its own job."""

import math
import os
from collections.abc import Mapping
from contextvars import ContextVar
from functools import cache
from numbers import Real
from pathlib import Path

import orjson

from axiom_nb.actions import live
from axiom_nb.model.errors import Conflict, InvalidInput
from axiom_nb.model.home import Home
from axiom_nb.model.stopping import StopFlag
from axiom_nb.protocol.work import HOME_VARIABLE, JOB_VARIABLE, Job
from axiom_nb.secrets.storage import reveal

STEP_FOLDER_VARIABLE = "AXIOM_STEP_FOLDER"


class CurrentStep:
    """The attempt that an action is making."""

    __slots__ = ("_environment", "_home", "_job", "_stop", "_tracker")

    def __init__(
        self,
        job: Job,
        home: Home,
        stop: StopFlag,
        environment: Mapping[str, str],
        tracker: live.Tracker | None = None,
    ) -> None:
        self._job, self._home, self._stop, self._environment = job, home, stop, environment
        self._tracker = tracker

    @property
    def run_id(self) -> str:
        return self._job["run_id"]

    @property
    def step(self) -> str:
        """The step's name."""
        return self._job["step"]

    @property
    def subject(self) -> str:
        """The ref of the run's subject."""
        return self._job["subject"]

    @property
    def workspace(self) -> Path:
        """The subject's own folder, which all its runs share."""
        folder = self._home.workspace(self._job["subject_id"])
        folder.mkdir(parents=True, exist_ok=True)
        return folder

    @property
    def folder(self) -> Path:
        """An empty folder of this attempt alone. It goes when the attempt ends, so return a `File`.

        In a notebook that has checkpoints, it lasts as long as they do.
        """
        if not self._tracker and (lasting := os.environ.get(STEP_FOLDER_VARIABLE)):
            (folder := Path(lasting)).mkdir(parents=True, exist_ok=True)
            return folder
        if self._tracker:
            self._tracker.keep_folder()
        (folder := live.folder_of(self._home, self._job["id"])).mkdir(parents=True, exist_ok=True)
        return folder

    def progress(self, done: float, total: float) -> None:
        """Shows a bar in the run view. It is cheap enough to call for every item."""
        if not (isinstance(done, Real) and isinstance(total, Real) and 0 <= done < math.inf > total >= 0):
            raise InvalidInput(
                f"progress takes two numbers that are not negative, not {done!r} and {total!r}."
            )
        progress = [int(n) if int(n) == n else float(n) for n in (done, total)]
        (self._tracker or _kernel_tracker(self._home, self._job["id"])).show_progress(progress)

    @property
    def attempt(self) -> int:
        """Counts from 1."""
        return self._job["attempt"]

    @property
    def idempotency_key(self) -> str:
        """Stays the same when an attempt that was cut off runs again."""
        return self._job["idempotency_key"]

    @property
    def cancelled(self) -> bool:
        """Whether the attempt has timed out or been cancelled, so that its result will be discarded."""
        return self._stop.is_set()

    @property
    def environment(self) -> dict[str, str]:
        """The process's variables and the action's own `environment`, with its secrets filled in."""
        return {**os.environ, **self._environment}

    def secret(self, name: str) -> str:
        """The value of a secret. An unknown name raises, which fails the attempt."""
        return reveal(self._home, name)

    def __repr__(self) -> str:
        return f"<Step {self.step!r} of run {self.run_id}, attempt {self.attempt}>"


# Set while a Python action runs.
running_step: ContextVar[CurrentStep | None] = ContextVar("running_step", default=None)
# Set by `axiom_nb.context()` in a notebook that a person runs.
step_by_hand: CurrentStep | None = None


def current_step() -> CurrentStep:
    """The step that the calling Python action or notebook action is running for."""
    if step := running_step.get() or _notebook_step() or step_by_hand:
        return step
    raise Conflict(
        "current_step() works only inside an action that a run is executing. "
        "If the action starts threads, call it first and hand them the result."
    )


def in_action() -> bool:
    return (running_step.get() or _notebook_step()) is not None


def on_dask_worker() -> bool:
    return (step := running_step.get() or _notebook_step()) is not None and "remote" in step._job


@cache
def _kernel_tracker(home: Home, attempt: int) -> live.Tracker:
    """The tracker lasts as long as the kernel. The process that drives the kernel publishes the log."""
    return live.Tracker(home, attempt)


def _notebook_step() -> CurrentStep | None:
    text = os.environ.get(JOB_VARIABLE)
    if not text or (job := orjson.loads(text))["kind"] != "action":
        return None
    # A notebook is stopped by being killed, so it never sees the flag set.
    return CurrentStep(job, Home(Path(os.environ[HOME_VARIABLE])), StopFlag(), {})
