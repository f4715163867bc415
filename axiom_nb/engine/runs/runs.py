"""The life cycle of a run: how it starts, which decider it has, what its status is, and how it ends."""

from collections.abc import Callable, Mapping
from typing import TypeVarTuple

import orjson

from axiom_nb import graph
from axiom_nb.engine.batch import Batch
from axiom_nb.engine.catalog import Definitions
from axiom_nb.engine.runs.cache import RunCache
from axiom_nb.engine.runs.changes import RunChanges
from axiom_nb.engine.runs.control import Control
from axiom_nb.engine.runs.retry_notes import can_resume, note_unfinished
from axiom_nb.engine.runs.steps import Steps
from axiom_nb.engine.runs.subjects import Subjects
from axiom_nb.engine.signals import Signal
from axiom_nb.model import remedies
from axiom_nb.model.contents import FunctionContent, GraphContent, WorkflowContent
from axiom_nb.model.data.fields import Field
from axiom_nb.model.data.names import matched_names
from axiom_nb.model.deciding import Decider
from axiom_nb.model.errors import AxiomError, Conflict, HomeError, InvalidInput, RunAlreadyActive
from axiom_nb.model.events import ENGINE_SOURCE, Event
from axiom_nb.model.runs import RULES, Run, RunStart, RunState, RunStatus
from axiom_nb.model.steps import Step
from axiom_nb.model.values import Json, JsonObject

_Args = TypeVarTuple("_Args")

_CACHED_DECIDERS = 256


class Runs:
    # The decider of every workflow that is a function. It sets this itself.
    function_decider: Decider

    def __init__(
        self,
        batch: Batch,
        workflows: Definitions[WorkflowContent],
        cache: RunCache,
        changes: RunChanges,
        steps: Steps,
        subjects: Subjects,
    ) -> None:
        self._batch, self._workflows, self._cache = batch, workflows, cache
        self._changes, self._steps, self._subjects = changes, steps, subjects
        self._control_parts = batch.limits, batch, changes, steps, self.end
        self._deciders: dict[tuple[str, int], Decider] = {}
        # By run, the open steps that depend on its context. Such a run is put in `decided` after a decision.
        self.context_readers: dict[int, set[int]] = {}
        self.decided: dict[int, Run] = {}
        # The run has started, or has been retried.
        self.activated: Signal[[Run]] = Signal()
        self.ended: Signal[[Run]] = Signal()
        # Is sent after `ended`.
        self.failed: Signal[[Run]] = Signal()
        # The run has become blocked, or is now blocked for another reason.
        self.blocked: Signal[[Run]] = Signal()
        # A run that a parent's step waits for has another status, or is blocked for another reason.
        self.child_changed: Signal[[Run]] = Signal()
        steps.deliver_result = self._step_ended

    # Starting.

    def create(
        self,
        workflow: str,
        ref: str,
        inputs: JsonObject | None = None,
        *,
        event: Event | None = None,
        schedule: JsonObject | None = None,
        id: str | None = None,
        title: str | None = None,
        title_suffix: str = "",
        labels: list[str] | None = None,
        replacing: Run | None = None,
        events: list[JsonObject] | None = None,
    ) -> Run:
        """`events` are the views of a batch's events, of which `event` is the last."""
        definition = self._workflows.require(workflow)
        if definition.paused:
            raise Conflict(f"The workflow {workflow!r} is paused. {remedies.RESUME_TO_START(workflow)}")
        if not replacing:
            self.require_no_active_run(ref, definition.name)
        content, subject = self._workflows.newest[definition.name], self._subjects.draft(ref, event)
        about: JsonObject = {"subject": subject.view(), **({"schedule": schedule} if schedule else {})}
        if events:
            about["events"] = events
        if isinstance(content, FunctionContent):
            labels = [*content.labels, *(labels or ())]
            if content.inputs:
                _require_inputs(definition.name, content.inputs, inputs or {})
        title = title or f"{definition.alias or definition.name} — {subject.title}{title_suffix}"
        id = id or self._batch.new_id()
        start = RunStart(
            n=0,  # `launch` numbers it.
            id=id,
            workflow=definition.name,
            subject=ref,
            title=title,
            labels=list(dict.fromkeys(labels or ())),
            inputs=inputs or {},
            about=about,
            trace_id=(event and event.trace_id) or id.replace("-", ""),
            started_at=self._batch.now,
            quiet=False,
            rules=RULES,
            priority=content.priority,
        )
        if event:
            start.event, start.event_id = event.n, event.id
            start.quiet = event.source == ENGINE_SOURCE and event.type.startswith("axiom.")
        run = self.draft(start, definition.revision, event)
        if replacing:
            self.end(replacing, "cancelled", f"It was replaced by the run {id}.")
        if not self._subjects.find(ref):
            self._subjects.save(subject)
        self.launch(run)
        return run

    def require_no_active_run(self, ref: str, workflow: str) -> None:
        if active := self._cache.active_run(ref, workflow):
            raise RunAlreadyActive(
                f"{ref!r} already has an active run of {workflow!r}, {active.start.id}, which is "
                f"{active.state.status}. Let it end or cancel it first.",
                active.start.id,
            )

    def draft(self, start: RunStart, revision: int, event: Event | None) -> Run:
        """A run that does not exist until it is launched. Raises if the workflow refuses its inputs."""
        limits = self._batch.limits
        context = start.first_context(event.view() if event else None)
        context |= self._decider(start.workflow, revision).inputs(context)
        if (size := len(orjson.dumps(context))) > limits.context_bytes:
            raise limits.exceeded("context_bytes", f"The run's context would be {size:,} bytes")
        depth = event.depth if event else 0
        state = RunState(0, revision, "running", depth, self.version(start.workflow, revision))
        return Run(start, state, context, size)

    def launch(self, run: Run) -> None:
        run.start.n = run.state.n = self._batch.next_n()
        self._cache.activate(run)
        self._batch.facts.put("run_starts", run.start.n, run.start)
        self._changes.save(run)
        self._changes.context_changed(run)
        self.activated.send(run)
        self._batch.later(self.decide, run, self.decider_of(run).begin)

    def reactivate(self, run: Run) -> None:
        """For a retry."""
        run.state.status, run.state.failure_reason, run.state.ended_at = "running", None, None
        self._changes.save(run)
        self._cache.activate(run)
        self.activated.send(run)

    # Revisions and their deciders.

    def version(self, workflow: str, revision: int) -> str | None:
        version = self._workflows.revision(workflow, revision).version
        return None if version is None else str(version)

    def is_function(self, run: Run) -> bool:
        return isinstance(self._workflows.revision(run.start.workflow, run.state.revision), FunctionContent)

    def require_upgradable(self, run: Run, open_steps: list[Step]) -> None:
        name = run.start.workflow
        newest = self._workflows.newest[self._workflows.require(name).name]
        if isinstance(newest, FunctionContent) != self.is_function(run):
            raise Conflict(f"{name!r} has changed between a graph and a function, so this run cannot follow.")
        if type(newest) is not type(self._workflows.revision(name, run.state.revision)):
            raise Conflict(
                f"{name!r} has changed between a notebook and a function, so this run cannot follow."
            )
        if isinstance(newest, GraphContent):
            nodes = {node["id"] for node in newest.nodes}
            if gone := [s.name for s in open_steps if not nodes & {s.name, s.name.split("/")[0]}]:
                raise Conflict(f"The run is at {gone[0]!r}, a node that the newest {name!r} does not have.")

    def move_to_newest(self, run: Run) -> None:
        """A function's run keeps its version, which only `ctx.migrate_version` raises."""
        newest = self._workflows.by_name[run.start.workflow]
        run.state.revision = newest.revision
        if not self.is_function(run):
            run.state.version = self.version(newest.name, newest.revision)
        self._changes.save(run)

    def decider_of(self, run: Run) -> Decider:
        return self._deciders.get(key := (run.start.workflow, run.state.revision)) or self._decider(*key)

    def context_for(self, run: Run, step: Step) -> Mapping[str, Json]:
        """The context as the step sees it. In a graph, that includes the variables of its branch."""
        return self.decider_of(run).context_for(Control(run, *self._control_parts), step)

    def decide(self, run: Run, decide: Callable[[Control, *_Args], None], *args: *_Args) -> None:
        """Calls a method of the run's decider. An error there fails this run and no other."""
        if run.state.ended_at is not None:
            return
        self._changes.touched[run] = None
        try:
            decide(Control(run, *self._control_parts), *args)
        except HomeError:
            raise
        except Exception as error:
            self.end(run, "failed", str(error) if isinstance(error, AxiomError) else repr(error))
        if run.state.n in self.context_readers:
            self.decided[run.state.n] = run

    def evict(self) -> None:
        if len(self._deciders) > _CACHED_DECIDERS:
            self._deciders.clear()

    def _decider(self, workflow: str, revision: int) -> Decider:
        if (found := self._deciders.get((workflow, revision))) is None:
            match self._workflows.revision(workflow, revision):
                case GraphContent(stored=document):
                    found = graph.GraphDecider(document, self._batch.limits)
                case FunctionContent():
                    found = self.function_decider
            self._deciders[workflow, revision] = found
        return found

    def _step_ended(self, run: Run, step: Step) -> None:
        if run.state.ended_at is None:
            self.decide(run, self.decider_of(run).step_ended, step)
        elif can_resume(run):
            note_unfinished(self._changes, run, [step.n])

    # Status.

    def end(self, run: Run, status: RunStatus, reason: str | None = None) -> None:
        if (state := run.state).ended_at is not None:
            return
        state.status, state.failure_reason, state.blocked_reason = status, reason, None
        state.ended_at = self._batch.now
        self.decider_of(run).run_ending(Control(run, *self._control_parts))
        if can_resume(run):
            note_unfinished(self._changes, run, list(run.steps))
        else:
            for key in list(run.memory):
                self._changes.remember(run, key, None)
        for step in list(run.steps.values()):
            self._steps.close(run, step, "cancelled")
        self._changes.save(run)
        self._cache.deactivate(run)
        self._batch.halted[run.start.id] = run.state
        self.ended.send(run)
        if status == "failed":
            self.failed.send(run)

    def update_statuses(self) -> None:
        touched = list(self._changes.touched)
        self._changes.touched.clear()
        for run in touched:
            state, reason = run.state, next(iter(run.blocks.values())) if run.blocks else None
            status: RunStatus = "blocked" if reason else "running" if run.busy else "waiting"
            if state.ended_at is None and (status != state.status or reason != state.blocked_reason):
                self._set_status(run, status, reason)

    def _set_status(self, run: Run, status: RunStatus, blocked_reason: str | None) -> None:
        run.state.status, run.state.blocked_reason = status, blocked_reason
        self._changes.save(run)
        if run.state.parent_step:
            self.child_changed.send(run)
        if status == "waiting":
            self._cache.waiting.add(run.state.n)
        elif status == "blocked":
            self._batch.halted[run.start.id] = run.state
            self.blocked.send(run)


def _require_inputs(workflow: str, parameters: list[Field], inputs: JsonObject) -> None:
    given = matched_names(inputs, [field["name"] for field in parameters]).values()
    for field in parameters:
        if field.get("required") and field["name"] not in given:
            raise InvalidInput(
                f"The workflow {workflow!r} needs the input {field['name']!r}. "
                f"It was given: {', '.join(map(repr, inputs)) or 'none'}."
            )
