"""The function that every notebook workflow has. It runs the cells, makes their `ctx` call, and runs them on.

The notebook may change under a run, so this function does not replay its history from the top. Each segment's
input says all that the run had come to, and the function goes on from the last one.
"""

import hashlib
import os
from itertools import count
from typing import Any, NoReturn

import orjson

from axiom_nb.actions.notebook.files import notebook_of
from axiom_nb.model.contents import NotebookContent
from axiom_nb.model.data.markers import MARKER
from axiom_nb.model.errors import StepFailed
from axiom_nb.model.failures import led_by_line
from axiom_nb.model.home import Home
from axiom_nb.model.notebook_workflows import (
    FORK_STEP,
    SEGMENT_KEY,
    SEGMENT_STEP,
    CallResult,
    CellCall,
    Segment,
    SegmentEnd,
    cell_of,
)
from axiom_nb.model.specs import ActionSpec, StepSpec, read_spec
from axiom_nb.model.steps import Step as StepRow
from axiom_nb.model.values import Json, JsonObject
from axiom_nb.replay.body import Body
from axiom_nb.replay.handles import Step
from axiom_nb.values.storage import store_bytes, stored_path

_ASKED_AGAIN = "This is asked again, because what it shows has changed since it was answered."


def run_notebook_workflow(content: NotebookContent, revision: int, home: Home, body: Body) -> None:
    _NotebookRun(content, revision, home, body).run()


class _NotebookRun:
    def __init__(self, content: NotebookContent, revision: int, home: Home, body: Body) -> None:
        self._content, self._revision, self._home, self._body = content, revision, home, body
        self._file = os.path.basename(content.notebook.path)
        # By name and in order, with the steps that a retry opens again.
        self._recorded = body.history.waive()
        self._segments = [step for name, step in self._recorded.items() if _is_segment(name)]

    def run(self) -> None:
        body, number = self._body, len(self._segments) or 1
        if not self._segments and FORK_STEP not in self._recorded and self._recorded:
            body.block("drift", f"This run began as a function, and {body.workflow!r} is now a notebook.")
        segment = self._segments[-1].input[SEGMENT_KEY] if self._segments else self._first_segment()
        if upgraded := self._upgraded(segment):
            # A retry has dropped the segment that failed, so its name is free again.
            segment, number = upgraded, number + (self._segments[-1].name not in body.history.dropped)
        while True:
            name = SEGMENT_STEP if number == 1 else f"{SEGMENT_STEP}#{number}"
            end = self._run_segment(name, segment)
            if "call" not in end:
                return
            result = self._make_call(end["call"], name, segment.get("pending"))
            segment = _without_history(segment) | {"revision": self._revision, "result": result}
            segment["cell"], number = end["call"]["cell"], number + 1

    def _first_segment(self) -> Segment:
        opening = self._body.opening
        inputs, context = opening["inputs"], opening["context"]
        notebook = notebook_of(self._content.notebook)
        segment = Segment(
            notebook=self._stored(notebook),
            cells=len(notebook["cells"]),
            workflow=self._body.workflow,
            revision=self._revision,
            version=self._body.version,
            seed=opening["seed"],
            started_at=opening["started_at"],
            about={key: value for key, value in context.items() if key not in inputs or inputs[key] != value},
            cell=None,
        )
        if fork := self._recorded.get(FORK_STEP):
            segment["fork"] = fork.output
        return segment

    def _upgraded(self, segment: Segment) -> Segment | None:
        """If the run has moved to another notebook, cancels its open steps and gives the next segment."""
        if segment["revision"] == self._revision:
            return None
        stored = self._stored(notebook := notebook_of(self._content.notebook))
        if stored["digest"] == segment["notebook"]["digest"]:
            return None
        last = self._segments[-1]
        upgraded = segment | {"notebook": stored, "cells": len(notebook["cells"]), "revision": self._revision}
        self._cancel(last.name)
        if call := self._call_after(last.name):
            upgraded = _without_history(upgraded) | {"cell": cell_of(call.name)}
            self._cancel(segment.get("pending"))
            if call.kind == "task":
                self._cancel(call.name)
            elif call.kind != "marker":
                upgraded["pending"] = call.name
        return upgraded

    def _stored(self, notebook: JsonObject) -> JsonObject:
        text = orjson.dumps(notebook)
        name, digest = f"{os.path.splitext(self._file)[0]}.ipynb", hashlib.sha256(text).hexdigest()
        marker = {MARKER: "file", "digest": digest, "name": name, "bytes": len(text)}
        if (path := stored_path(marker, self._home)) and path.exists():
            path.touch()  # Pruning keeps a recent file, since the step that names it may not be committed.
            return marker
        return store_bytes(self._home, name, text)

    def _run_segment(self, name: str, segment: Segment) -> SegmentEnd:
        body = self._body
        # Each cell gets the policy's attempts. The step ends sooner when one cell has used up its own.
        if retry := self._content.notebook.retry:
            retry = retry | {"max_attempts": retry["max_attempts"] * (segment["cells"] + 1)}
        spec = ActionSpec(action=self._content.action, retry=retry or None)
        title = f"From cell {segment['cell']}" if segment["cell"] else self._file
        step = self._open(name, title, spec, body.opening["inputs"] | {SEGMENT_KEY: segment})
        body.wait_for(step)
        if error := step.error:
            reason = led_by_line(f"{error.type}: {error.message}", step._failure)
            body.end("failed", reason, error)
        outputs = dict(step._output or {})
        end: SegmentEnd = outputs.pop(SEGMENT_KEY, {})
        context = body.opening["context"] | outputs
        body.replace_payload(
            {key: value for key, value in context.items() if key not in end.get("removed", ())}
        )
        return end

    def _make_call(self, call: CellCall, segment: str, pending: str | None) -> CallResult:
        body, kind, spec = self._body, call["kind"], call["spec"]
        if kind == "block":
            body.block("missing", call["title"])
        if kind == "end":
            self._end(spec["status"], call["title"], segment)
        if pending and call.get("is_repeated"):
            name = pending
        else:
            self._cancel(pending)
            name = recorded.name if (recorded := self._call_after(segment)) else self._new_name(call)
        if kind == "marker":
            body.mark(name, lambda: call["input"])
        elif kind == "previous_run":
            body.previous_run(name, call["input"])
        else:
            if call.get("is_asked_again"):
                spec = spec | {"description": f"{_ASKED_AGAIN} {spec.get('description', '')}".strip()}
            body.wait_for(self._open(name, call["title"], read_spec(kind, spec), call["input"]))
        step = body.steps[name]
        return CallResult(
            step=name,
            name=call["name"],
            segment=segment,
            status=step.status,
            output=step._output,
            error=step._failure,
            ended_at=body.now,
        )

    def _end(self, status: str, reason: str, segment: str) -> NoReturn:
        if status == "cancelled":
            self._body.end("cancelled", reason)
        # With the segment as its cause, a retry runs the cell again.
        self._body.end("failed", reason, StepFailed(segment, "Failed", reason))

    def _call_after(self, segment: str) -> StepRow | None:
        """The step that was opened for the call with which a recorded segment ended."""
        if not (recorded := self._recorded.get(segment)) or segment in self._body.history.dropped:
            return None
        return next((s for s in self._recorded.values() if s.n > recorded.n and cell_of(s.name)), None)

    def _new_name(self, call: CellCall) -> str:
        """A step that did not complete is opened again, so a retry keeps its idempotency key or its child."""
        name = first = f"cell {call['cell']}/{call['name']}"
        for number in count(2):
            earlier = self._body.steps.get(name) or self._recorded.get(name)
            if not earlier:
                break
            if earlier.status in ("failed", "timed-out", "cancelled"):
                self._body.forget(name)
                break
            name = f"{first} ({number})"
        return name

    def _open(self, name: str, title: str, spec: StepSpec, input: Json) -> Step[Any]:
        return self._body.resume(name) or self._body.open(
            type(spec), name, lambda: (title, spec, input), _unchanged
        )

    def _cancel(self, name: str | None) -> None:
        if name and (step := self._body.resume(name)):
            step.cancel()


def _is_segment(name: str) -> bool:
    return name.partition("#")[0] == SEGMENT_STEP


def _without_history(segment: Segment) -> Segment:
    """Leaves out what was only for that one segment."""
    kept: Any = {key: value for key, value in segment.items() if key not in ("result", "pending", "fork")}
    following: Segment = kept
    return following


def _unchanged(output: Json) -> Json:
    return output
