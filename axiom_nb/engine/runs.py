"""A run's life: how it starts, what its status is, and how it ends."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, cast
from uuid import NAMESPACE_URL, uuid5

import orjson

from axiom_nb.engine.control import Control
from axiom_nb.engine.part import Part, command
from axiom_nb.graph import GraphDecider
from axiom_nb.model.data.fields import Field
from axiom_nb.model.data.names import matched_names
from axiom_nb.model.deciding import Decider
from axiom_nb.model.definitions import is_function
from axiom_nb.model.errors import AxiomError, Conflict, HomeError, InvalidInput, RunAlreadyActive
from axiom_nb.model.events import ENGINE_SOURCE, Event
from axiom_nb.model.runs import RULES, Run, RunStart, RunState, RunStatus
from axiom_nb.model.values import Json, JsonObject

if TYPE_CHECKING:
    from axiom_nb.engine.core import Core

# Above this in one commit, contexts are journalled by the keys that changed, which costs a fold more.
_PATCH_ABOVE_BYTES = 16 * 1024
_CACHED_DECIDERS = 256


class Runs(Part):
    def __init__(self, core: "Core") -> None:
        super().__init__(core)
        self._deciders: dict[tuple[str, int], Decider] = {}
        self._touched: dict[int, Run] = {}
        # The keys written in this batch, by run; None when the context is to be written whole.
        self._written: dict[Run, set[str] | None] = {}

    @command
    def start(
        self,
        workflow: str,
        subject: str,
        inputs: JsonObject,
        title: str | None,
        labels: list[str],
        event: JsonObject | None,
        key: str | None,
        depth: int = 0,
    ) -> Json:
        """`depth` is the length of the chain of events and starts that led to this one."""
        core = self.core
        core.routing.require_short_chain(f"Starting {workflow!r}", depth)
        id = None if key is None else str(uuid5(NAMESPACE_URL, f"axiom-nb:run:{key}"))
        if run := core.cache.find(id) if id else None:
            if run.start.workflow != core.catalog.workflow_id(workflow):
                raise Conflict(
                    f"The id {key!r} has started the run {id} of {run.start.workflow!r}. "
                    f"Give {workflow!r} an id of its own."
                )
            return run.start
        cause = core.event_log.identified(**event) if event else None
        run = self.create(workflow, subject, inputs, event=cause, id=id, title=title, labels=labels)
        run.state.depth = max(run.state.depth, depth)
        if cause:
            core.routing.record(cause, None, "started", run, "It was started by hand.")
        return run.start

    @command
    def cancel(self, id: str, reason: str | None) -> None:
        run = self.core.cache.require(id)
        if run.active:
            self.end(run, "cancelled", reason)
        elif run.state.status != "cancelled":
            raise Conflict(f"The run {id} has already {run.state.status}, so there is nothing to cancel.")

    @command
    def peek(self, id: str, context: bool) -> Json:
        """The run's state or context if it is in memory. If it is not, what is stored is current."""
        run = self.core.cache.in_memory(id)
        # The state itself, so the caller sees it as it is when this batch commits.
        return run and [dict(run.context) if context else run.state]

    @command
    def peek_state(self, id: str) -> Json:
        return (found := self.peek(id, False)) and found[0]

    @command
    def peek_context(self, id: str) -> Json:
        return (found := self.peek(id, True)) and found[0]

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
        labels: list[str] | None = None,
        replacing: Run | None = None,
    ) -> Run:
        core = self.core
        definition = core.catalog.require("workflow", workflow)
        if definition.paused:
            raise Conflict(f"The workflow {workflow!r} is paused. ax.resume({workflow!r}) lets it start.")
        if not replacing:
            self.require_room(ref, definition.name)
        content, subject = core.catalog.content(definition), core.subjects.draft(ref, event)
        about = {"subject": subject.view(), **({"schedule": schedule} if schedule else {})}
        if is_function(content) and "inputs" in content:
            _require_inputs(definition.name, content["inputs"], inputs or {})
        own_labels = content["labels"] if is_function(content) else []
        title = title or f"{definition.alias or definition.name} — {subject.title}"
        id = id or core.new_id()
        start = RunStart(
            0, id, definition.name, ref, title, list(dict.fromkeys([*own_labels, *(labels or ())])),
            inputs or {}, about, (event and event.trace_id) or id.replace("-", ""), core.now, quiet=False,
            rules=RULES,
        )  # fmt: skip
        if event:
            start.event, start.event_id = event.n, event.id
            start.quiet = event.source == ENGINE_SOURCE and event.type.startswith("axiom.")
        run = self.draft(start, definition.revision, event)
        if replacing:
            self.end(replacing, "cancelled", f"It was replaced by the run {id}.")
        if not core.subjects.find(ref):
            core.subjects.save(subject)
        self.launch(run)
        return run

    def require_room(self, ref: str, workflow: str) -> None:
        if active := self.core.cache.active_run(ref, workflow):
            raise RunAlreadyActive(
                f"{ref!r} already has an active run of {workflow!r}, {active.start.id}, which is "
                f"{active.state.status}. Let it end or cancel it first.",
                active.start.id,
            )

    def draft(self, start: RunStart, revision: int, event: Event | None) -> Run:
        """A run that does not exist until it is launched. Raises if its inputs will not do."""
        limits = self.core.limits
        context = start.first_context(event.view() if event else None)
        context |= self.decider(start.workflow, revision).inputs(context)
        if (size := len(orjson.dumps(context))) > limits.context_bytes:
            raise limits.exceeded("context_bytes", f"The run's context would be {size:,} bytes")
        depth = event.depth if event else 0
        state = RunState(0, revision, "running", depth, self.version(start.workflow, revision))
        return Run(start, state, context, size)

    def launch(self, run: Run) -> None:
        run.start.n = run.state.n = self.core.next_n()
        self.core.cache.activate(run)
        self.core.facts.put("run_starts", run.start.n, run.start)
        self.save(run)
        self.context_changed(run, None)
        self.core.later(self.decide, run, lambda decider, control: decider.begin(control))

    def version(self, workflow: str, revision: int) -> str | None:
        version = self.core.catalog.revision("workflow", workflow, revision).get("version")
        return None if version is None else str(version)

    def decider(self, workflow: str, revision: int) -> Decider:
        if (found := self._deciders.get((workflow, revision))) is None:
            content = self.core.catalog.revision("workflow", workflow, revision)
            found = self.core.functions if is_function(content) else GraphDecider(content, self.core.limits)
            self._deciders[workflow, revision] = found
        return found

    def is_function(self, run: Run) -> bool:
        return self.decider(run.start.workflow, run.state.revision) is cast(Decider, self.core.functions)

    def evict(self) -> None:
        if len(self._deciders) > _CACHED_DECIDERS:
            self._deciders.clear()

    def decide(self, run: Run, ask: Callable[..., None], *args: Any) -> None:
        """Puts a question to the run's decider. Whatever goes wrong there fails this run and no other."""
        if not run.active:
            return
        self._touched[run.state.n] = run
        try:
            ask(self.decider(run.start.workflow, run.state.revision), Control(self.core, run), *args)
        except HomeError:
            raise
        except Exception as error:
            self.end(run, "failed", str(error) if isinstance(error, AxiomError) else repr(error))
        if run.state.n in self.core.waits.following:
            self.core.waits.run_moved(run)

    def end(self, run: Run, status: RunStatus, reason: str | None = None) -> None:
        if not run.active:
            return
        core, state, control = self.core, run.state, Control(self.core, run)
        state.status, state.failure_reason, state.blocked_reason = status, reason, None
        state.ended_at = core.now
        self.decider(run.start.workflow, state.revision).run_ending(control)
        if status == "failed":
            core.reruns.note_unfinished(control)
        else:
            for key in list(run.memory):
                control.remember(key, None)
        for step in list(run.steps.values()):
            core.steps.close(run, step, "cancelled")
        self.save(run)
        core.cache.deactivate(run)
        core.result.halted.append(run.start.id)
        core.routing.run_ended(run)
        if run.start.schedule:
            core.schedules.run_ended(run)
        if status == "failed":
            core.routing.notify_about(run, "axiom.run.failed", reason=reason)

    def save(self, run: Run) -> None:
        self.core.facts.put("run_states", run.state.n, run.state)

    def touch(self, run: Run) -> None:
        """Its status may have changed."""
        self._touched[run.state.n] = run

    def context_changed(self, run: Run, keys: JsonObject | None) -> None:
        if keys is None:
            self._written[run] = None
        elif (written := self._written.setdefault(run, set())) is not None:
            written.update(keys)

    def update_statuses(self) -> None:
        touched, self._touched = self._touched, {}
        for run in touched.values():
            if run.active:
                self._update_status(run)

    def write_contexts(self) -> None:
        are_small = sum(run.context_bytes for run in self._written) <= _PATCH_ABOVE_BYTES
        for run, keys in self._written.items():
            n = run.state.n
            if keys is None or are_small:
                self.core.facts.put("contexts", n, {"run": n, "context": run.context})
            else:
                patch = {key: value for key, value in run.context.items() if key in keys}
                self.core.facts.put("context_patches", n, {"run": n, "context": patch})
        self._written.clear()

    def _update_status(self, run: Run) -> None:
        state, reason = run.state, next(iter(run.blocks.values())) if run.blocks else None
        status: RunStatus = "blocked" if reason else "running" if run.busy else "waiting"
        if (status, reason) == (state.status, state.blocked_reason):
            return
        state.status, state.blocked_reason = status, reason
        self.save(run)
        if status == "waiting":
            self.core.cache.parked.add(state.n)
        if reason:
            self.core.result.halted.append(run.start.id)
            if self.core.registry.executing:  # Otherwise everything is blocked, and nobody could be told.
                self.core.routing.notify_about(run, "axiom.run.blocked", reason=reason)


def _require_inputs(workflow: str, parameters: list[Field], inputs: JsonObject) -> None:
    given = matched_names(inputs, [field["name"] for field in parameters]).values()
    for field in parameters:
        if field.get("required") and field["name"] not in given:
            raise InvalidInput(
                f"The workflow {workflow!r} needs the input {field['name']!r}. "
                f"It was given: {', '.join(map(repr, inputs)) or 'none'}."
            )
