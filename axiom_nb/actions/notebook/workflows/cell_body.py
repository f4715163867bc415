"""What `ctx` does in a cell: it gives a call's recorded result, or has the run make the call and waits."""

import multiprocessing
import os
import sys
import threading
import time
import warnings
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, Literal, NoReturn, TypeVar

import orjson

from axiom_nb.actions.notebook.protocol import Scratch, write_whole
from axiom_nb.actions.notebook.workflows.calls import CALL_MESSAGE, CellState
from axiom_nb.actions.notebook.workflows.cell_runtime import CellRuntime
from axiom_nb.actions.notebook.workflows.context_log import change_line, read_changes
from axiom_nb.model.errors import AxiomWarning, Conflict
from axiom_nb.model.notebook_workflows import CallResult, CellCall
from axiom_nb.model.remedies import RETRY_WITH_FILE
from axiom_nb.model.specs import WorkflowSpec, stored_spec
from axiom_nb.model.values import Json, JsonObject
from axiom_nb.protocol.work import JOB_VARIABLE
from axiom_nb.replay.base import BaseBody, Describe, EarlyEnd, Spec
from axiom_nb.replay.handles import Step

if TYPE_CHECKING:
    from axiom_nb.protocol.activations import Opening

_T = TypeVar("_T")

_POLL_S = 0.005
# These may differ each time that a cell runs, and it is still the same call.
_LIMITS_OF_A_CALL = ("timeout_us", "claim_timeout_us", "retry")


class CellBody(BaseBody):
    """It lasts for one run of one cell."""

    runtime: CellRuntime

    def __init__(self, scratch: Scratch, state: CellState) -> None:
        self._scratch, self.state, segment = scratch, state, state["segment"]
        opening: Opening = {
            "run_id": orjson.loads(os.environ[JOB_VARIABLE])["run_id"],
            "context": state["inputs"] | segment["about"],
            "seed": segment["seed"],
            "started_at": segment["started_at"],
            "inputs": state["inputs"],
            "rules": None,
        }
        super().__init__(segment["workflow"], segment["version"], opening, CellRuntime())
        self.now = state["now"]
        self._results: dict[Step[Any], CallResult] = {}
        # The file of outputs as it was last read, and the context that it makes.
        self._read: tuple[bytes, JsonObject] = b"", opening["context"]

    @property
    def payload(self) -> JsonObject:  # type: ignore[override]
        if (text := self._scratch.outputs.read_bytes()) != self._read[0]:
            values, removed = read_changes(text)
            merged = self.opening["context"] | values
            self._read = text, {key: value for key, value in merged.items() if key not in removed}
        return self._read[1]

    def replace_payload(self, payload: JsonObject) -> None:
        old = self.payload
        changed = {key: value for key, value in payload.items() if key not in old or old[key] is not value}
        with self._scratch.outputs.open("ab") as file:
            file.write(change_line(changed, old.keys() - payload.keys()))

    def require_turn(self) -> None:
        if self.state["is_setup"]:
            raise Conflict(
                "A cell that is tagged `setup` runs again each time that the run resumes, so it cannot take "
                "steps or draw ctx.random(). Move that call to a cell of its own."
            )
        if threading.current_thread() is not threading.main_thread() or multiprocessing.parent_process():
            raise Conflict("ctx works only in the cell itself, and not in another thread or process.")

    def open(
        self, kind: type[Spec], name: str, describe: Describe[Spec], read: Callable[[Json], _T]
    ) -> Step[_T]:
        title, spec, input = describe()
        call = self._call(kind.kind, name, title, stored_spec(spec), input)
        result = self._result_of(call | {"is_wait": spec.is_wait or isinstance(spec, WorkflowSpec)})
        step = self.steps[name] = Step(self, result["step"], "waiting", read)
        self._results[step] = result
        return step

    def mark(self, name: str, compute: Callable[[], Json]) -> Json:
        return self._recorded("marker", name, compute)

    def previous_run(self, name: str, status: str | None) -> Json:
        return self._recorded("previous_run", name, lambda: status)

    def end(self, status: EarlyEnd, reason: str) -> NoReturn:
        self._stop("end", reason, status=status)

    def _recorded(
        self, kind: Literal["marker", "previous_run"], name: str, compute: Callable[[], Json]
    ) -> Json:
        """The result of the first such call. `compute` gives its input, and is not called again."""
        found = self.state["calls"].get(name)
        result = found["result"] if found and not found["is_outdated"] else None
        result = result or self._perform(self._call(kind, name, name, {}, compute()))
        step = self.steps[name] = Step(self, result["step"], "running", self.runtime.decode)
        step._end("completed", result["output"], None)
        return result["output"]

    def wait_for(self, step: Step[Any]) -> None:
        if result := self._results.pop(step, None):
            self.now = max(self.now, result["ended_at"])
            step._end(result["status"], result["output"], result["error"])

    def cancel(self, steps: list[Step[Any]]) -> None:
        """Each of a cell's steps has ended by the time that the cell has it."""

    def _stop(self, kind: Literal["end", "block"], reason: str, **spec: Json) -> NoReturn:
        """The kernel is ended while it waits here."""
        self.require_turn()
        self._perform(self._call(kind, kind, reason, spec, None))
        raise AssertionError(f"The run gave a result for {kind!r}.")

    def _call(self, kind: Any, name: str, title: str, spec: JsonObject, input: Json) -> CellCall:
        call = CellCall(
            cell=self.state["number"] or 0, name=name, kind=kind, title=title, spec=spec, input=input
        )
        plain: CellCall = orjson.loads(orjson.dumps(call))
        return plain

    def _result_of(self, call: CellCall) -> CallResult:
        if not (recorded := self.state["calls"].get(call["name"])):
            return self._perform(call)
        first, result = recorded["call"], recorded["result"]
        is_same = self._is_same(first, call)
        if result is None:
            was_asked_again = first.get("is_asked_again", False)
            return self._perform(call | {"is_repeated": is_same, "is_asked_again": was_asked_again})
        if is_same:
            return result
        if recorded["is_outdated"] or _work(first) != _work(call):
            return self._perform(call)
        if call["kind"] != "task":
            warnings.warn(_other_inputs(result["step"]), AxiomWarning, 1)
        elif result["status"] == "completed":
            if first.get("is_asked_again"):
                self._stop("block", _keeps_changing(call))
            return self._perform(call | {"is_asked_again": True})
        return result

    def _is_same(self, first: CellCall, second: CellCall) -> bool:
        one, other = (
            [
                call["kind"],
                {k: v for k, v in call["spec"].items() if v is not None and k not in _LIMITS_OF_A_CALL},
                call["input"],
            ]
            for call in (first, second)
        )
        return self.runtime.is_same(one, other)

    def _perform(self, call: CellCall) -> CallResult:
        """It raises nothing to suspend the cell, so no `except` or `finally` block can interfere."""
        from IPython.core.getipython import get_ipython

        shell: Any = get_ipython()
        kernel, reply = shell.kernel, self._scratch.result
        write_whole(self._scratch.call, orjson.dumps(call))
        for stream in (sys.stdout, sys.stderr):
            stream.flush()
        # This message follows the cell's outputs, so the executed copy has them all when the cell waits.
        kernel.send_response(kernel.iopub_socket, CALL_MESSAGE, {})
        while not reply.exists():
            time.sleep(_POLL_S)
        answer: tuple[CallResult, str] = orjson.loads(reply.read_bytes())
        result, os.environ[JOB_VARIABLE] = answer
        reply.unlink()
        return result


def _work(call: CellCall) -> list[Json]:
    return [call["kind"], *map(call["spec"].get, ("action", "workflow", "event_type"))]


def _other_inputs(step: str) -> str:
    return (
        f"The step {step!r} was recorded with other inputs than the cell now gives it, and the run goes on "
        "with the recorded step. A cell that waits runs again from its top, so compute in an earlier cell "
        "whatever differs from one run to the next, such as the time."
    )


def _keeps_changing(call: CellCall) -> str:
    cell = call["cell"]
    return (
        f"The question {call['title']!r} has been answered twice, and each time it showed something else "
        f"when cell {cell} ran again. An approval is only for what it showed. Split the cell: compute what "
        f"the question shows in a cell above it, and leave ctx.ask in cell {cell + 1}. {RETRY_WITH_FILE}"
    )
