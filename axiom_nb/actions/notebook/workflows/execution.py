"""One segment of a notebook workflow: the cells run until the notebook ends or one of them calls `ctx`."""

from collections.abc import Callable
from typing import Any

import nbformat
import orjson

from axiom_nb.actions.notebook.executed_copy import ExecutedCopy
from axiom_nb.actions.notebook.numbering import number_of
from axiom_nb.actions.notebook.protocol import Request, write_whole
from axiom_nb.actions.notebook.resumable import SETUP_TAG, ResumableExecution
from axiom_nb.actions.notebook.workflows import calls
from axiom_nb.actions.notebook.workflows.calls import CALL_MESSAGE, CellState, RecordedCall
from axiom_nb.actions.notebook.workflows.context_log import read_changes
from axiom_nb.actions.notebook.workflows.forks import require_checkpoints
from axiom_nb.model.failures import described
from axiom_nb.model.logs import Log
from axiom_nb.model.notebook_workflows import SEGMENT_KEY, CellCall, SegmentEnd
from axiom_nb.model.times import SECOND_US
from axiom_nb.model.values import Json, JsonObject
from axiom_nb.protocol.work import JOB_VARIABLE, Outcome

# Reports the outcome of this job. Returns the run's next job if it comes while the kernel is kept.
WaitForNext = Callable[[Outcome], Request | None]

_SHORT_SLEEP_US = 3 * SECOND_US
# Asking a person who has said no again is for `run.retry()` to decide, and not for `retry=`.
_REJECTIONS = ("TaskRejected", "GateRejected")


class WorkflowExecution(ResumableExecution):
    def __init__(self, request: Request, wait_for_next: WaitForNext) -> None:
        super().__init__(request)
        self._wait_for_next, self._segment = wait_for_next, request["segment"]
        self._calls = calls.new_log(0, self._segment)
        # While it is set, the job has been reported, and another kernel may be running the notebook.
        self._is_reported = False

    def _run(self) -> Outcome:
        require_checkpoints(self._store, self._segment)
        # If the kernel does not even start, the calls that were recorded must not be lost.
        self._calls = self._store.note() or self._calls
        outcome = super()._run()
        if error := outcome.get("error"):
            failures, is_rejection = self._calls["failures"] + 1, error["type"] in _REJECTIONS
            is_final = outcome.get("final") or is_rejection or failures >= self._request["cell_attempts"]
            outcome["final"], kept = is_final, calls.without_failures(self._calls["calls"])
            self._store.write_note(self._calls | {"calls": kept, "failures": 0 if is_final else failures})
        return outcome

    def finish(self, outcome: Outcome) -> Outcome:
        if not self._is_reported:
            return super().finish(outcome)
        self._kernel.kill()
        return {"crashed": True}

    def handle(self, message: JsonObject) -> bool:
        if message["msg_type"] != CALL_MESSAGE:
            return False
        try:
            self._handle_call(orjson.loads(self.scratch.call.read_bytes()))
        except Exception as error:  # nbclient would go on waiting for the cell, which waits for us.
            self._is_reported = False
            self._cut_off({"error": described(type(error).__name__, str(error))})
        return True

    def cell_start(self, cell: Any, cell_index: int, **options: Any) -> None:
        if self._calls["position"] != (position := len(self._finished)):
            self._calls = calls.new_log(position, self._segment, self._calls["last_answered"])
        self._tell_kernel(position, number_of(cell), SETUP_TAG in cell.metadata.tags)
        super().cell_start(cell, cell_index, **options)

    def _drop_changed_cells(self) -> None:
        before = len(self._store.all())
        super()._drop_changed_cells()
        position = len(self._store.all())
        self._calls = calls.updated(
            self._store.note() if position == before else None, position, self._segment
        )
        self._store.write_note(self._calls)

    def _before_cells(self) -> None:
        self._tell_kernel(None, None, is_setup=True)
        super()._before_cells()

    def _workflow_record(self) -> Json:
        """The name of each step that the cell took, and when it ended."""
        results = (recorded["result"] for recorded in self._calls["calls"].values())
        return [[result["step"], result["ended_at"]] for result in results if result]

    def _outputs(self) -> Outcome:
        outcome = super()._outputs()
        if removed := read_changes(self.scratch.outputs.read_bytes()).removed:
            kept = {key: value for key, value in outcome["output"].items() if key not in removed}
            outcome["output"] = kept | {SEGMENT_KEY: SegmentEnd(removed=sorted(removed))}
        return outcome

    def _tell_kernel(self, position: int | None, number: int | None, is_setup: bool) -> None:
        steps = [] if is_setup else [step for record in self._finished for step in record["workflow"]]
        state = CellState(
            position=position,
            number=number,
            is_setup=is_setup,
            segment=self._segment,
            inputs=self._request["job"]["inputs"],
            calls=self._calls["calls"],
            now=max([self._segment["started_at"], *(ended_at for _, ended_at in steps)]),
            step_names=[name for name, _ in steps],
        )
        write_whole(self.scratch.cell, orjson.dumps(state))

    def _handle_call(self, call: CellCall) -> None:
        assert self._running is not None
        cell, number, _ = self._running
        if _is_wait(call) and (obstacle := self._checkpointer.obstacle(self._remaining())):
            error = nbformat.v4.new_output("error", ename="CannotWait", evalue=obstacle, traceback=[obstacle])  # type: ignore[no-untyped-call]
            cell.outputs.append(error)
            return self._cut_off({"error": described("CannotWait", obstacle), "final": True})
        if call["kind"] not in ("end", "block"):
            self._calls["calls"][call["name"]] = RecordedCall(call=call, result=None, is_outdated=False)
            self._store.write_note(self._calls)
        outcome = self._outcome_of(call)
        # On a Dask worker the home lasts for one job only.
        if not _keeps_kernel(call) or self._request["job"].get("remote"):
            return self._cut_off(outcome)
        outcome, self._is_reported = self._report(outcome), True
        self._copy.close()
        if (request := self._wait_for_next(outcome)) is None:
            return self._cut_off({})
        self._begin_job(request)
        self._begin_timing(cell, number)
        cell.metadata.papermill["status"] = self.RUNNING
        reply = [request["segment"]["result"], request["environment"][JOB_VARIABLE]]
        return write_whole(self.scratch.result, orjson.dumps(reply))

    def _outcome_of(self, call: CellCall) -> Outcome:
        outcome = self._outputs()
        outcome["output"][SEGMENT_KEY] = outcome["output"].get(SEGMENT_KEY, {}) | SegmentEnd(call=call)
        return outcome

    def _begin_job(self, request: Request) -> None:
        """The next segment has a log and timings of its own."""
        self._request, self._segment, self._is_reported = request, request["segment"], False
        self._calls = calls.updated(self._calls, len(self._finished), self._segment)
        self._store.write_note(self._calls)
        self._log = self._client.stdout_file = Log(self._home.limits.log_bytes)
        self._seconds = {}
        self._warnings.begin_job(self._log)
        self._copy = ExecutedCopy(request, self._home, self._log)
        self._copy.notebook = self.nb


def _is_short_sleep(call: CellCall) -> bool:
    return call["kind"] == "timer" and call["spec"]["duration_us"] <= _SHORT_SLEEP_US


def _is_wait(call: CellCall) -> bool:
    return call.get("is_wait", False) and not _is_short_sleep(call)


def _keeps_kernel(call: CellCall) -> bool:
    """Whether its result may come within seconds. An event may have come before the cell waited for it."""
    return call["kind"] not in ("task", "timer", "end", "block") or _is_short_sleep(call)
