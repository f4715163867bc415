"""Steps that run an action: their attempts, retries and timeouts, and what a crash means for them."""

from functools import partial
from typing import cast

from msgspec import Struct
from msgspec.structs import replace

from axiom_nb.engine.batch import Batch
from axiom_nb.engine.catalog import Definitions
from axiom_nb.engine.dispatch.attempts import Attempts
from axiom_nb.engine.dispatch.job_queue import QueueName
from axiom_nb.engine.dispatch.quarantine import MAX_CRASHES, Crash, Quarantine
from axiom_nb.engine.people.answers import Answers
from axiom_nb.engine.runs.concurrency import RunConcurrency
from axiom_nb.engine.runs.outside_paths import OutsidePaths
from axiom_nb.engine.runs.steps import StepHandler, Steps, timed_out
from axiom_nb.engine.runs.timers import Timers
from axiom_nb.engine.runs.warnings import Warnings
from axiom_nb.engine.steps.cached import ResultCache
from axiom_nb.engine.steps.gates import Gates
from axiom_nb.engine.steps.reports import Reports
from axiom_nb.engine.steps.tasks import TaskHandler
from axiom_nb.expressions import as_key
from axiom_nb.model.attempts import Attempt
from axiom_nb.model.contents import ActionContent
from axiom_nb.model.data.fields import missing
from axiom_nb.model.data.markers import as_mapping, json_form
from axiom_nb.model.data.names import matched_names
from axiom_nb.model.definitions import Definition, digest
from axiom_nb.model.retry import gap_us, is_retried
from axiom_nb.model.rows import as_journalled
from axiom_nb.model.runs import Run, Task
from axiom_nb.model.specs import ActionSpec
from axiom_nb.model.steps import MORE_ARGUMENTS, Step, call_of, named_arguments
from axiom_nb.model.values import Json
from axiom_nb.protocol.work import Job, Outcome


class ActionHandler(StepHandler[ActionSpec]):
    def __init__(
        self,
        batch: Batch,
        actions: Definitions[ActionContent],
        steps: Steps,
        timers: Timers,
        attempts: Attempts,
        quarantine: Quarantine,
        answers: Answers,
        gates: Gates,
        task_handler: TaskHandler,
        reports: Reports,
        warnings: Warnings,
        outside_paths: OutsidePaths,
        results: ResultCache,
        concurrency: RunConcurrency,
    ) -> None:
        # `_ActionWork` below uses these too.
        self.batch, self.actions, self.steps, self.timers = batch, actions, steps, timers
        self.quarantine, self.gates, self.warnings, self.outside_paths = (
            quarantine,
            gates,
            warnings,
            outside_paths,
        )
        self._attempts, self._task_handler, self._reports = attempts, task_handler, reports
        self.results, results.on_miss, results.on_hit = results, self._request, self._take_cached
        self._concurrency = concurrency
        answers.gate_approved.connect(self._gate_approved)
        actions.changed.connect(self._action_changed)

    def prepare(self, step: Step[ActionSpec]) -> None:
        """Moves the positional arguments into the step's input, where users look for them."""
        spec = step.spec
        if spec.arguments is not None and (action := self.actions.newest.get(spec.action)):
            named = named_arguments(spec.arguments, step.input, action.inputs)
            names = list(named)[:-1] if MORE_ARGUMENTS in named else list(named)
            step.spec, step.input = replace(spec, arguments=None, positional=names), named | step.input

    def begin(self, run: Run, step: Step[ActionSpec]) -> None:
        """Also begins each later attempt."""
        if not self.gates.holds(run, step):
            self.steps.set_status(run, step, "running")
            if not (
                (self._concurrency.limits and self._needs_place(run, step))
                or self.results.looks_up(run, step)
            ):
                self._attempts.request(self._work(run, step))

    def recover(self, run: Run, step: Step[ActionSpec]) -> None:
        if step.status != "waiting":
            run.busy.add(step.n)
            if not self._attempts.had_worker(step.n) and self._needs_place(run, step):
                return
            if self._attempts.recover(work := self._work(run, step)):
                self.results.lead(step)
            elif step.status == "running" and self.results.looks_up(run, step):
                self._attempts.withdraw(work.queue, work.key, "cancelled")

    def timer_fired(self, run: Run, step: Step[ActionSpec]) -> None:
        if step.n in run.tasks:
            self._task_handler.timer_fired(run, step)
        elif step.status == "waiting":
            step.attempt += 1
            self.begin(run, step)
        else:
            attempt = self._attempts.withdraw(("action", step.spec.action), step.n, "timed-out")
            assert attempt is not None
            attempt.error = timed_out(step, self.timeout_us(step, attempt))
            self.attempt_failed(run, step, attempt, {})

    def closed(self, run: Run, step: Step[ActionSpec]) -> None:
        if step.status != "completed":
            self._attempts.withdraw(("action", step.spec.action), step.n, "cancelled")
            self.results.abandon(run, step)
        if self.quarantine.records:
            is_unresolved = bool(step.error and step.error["type"] == "Indeterminate")
            self.quarantine.ended("action", step.spec.action, step.n, is_guilty=is_unresolved)
        if step.n in run.tasks:
            self._task_handler.closed(run, step)
        if step.spec.send_to is not None:
            self.steps.hide_from_decider(step)
            self.batch.later(self._reports.send_ended, run, step)

    def complete(self, run: Run, step: Step[ActionSpec], output: Json) -> None:
        if step.spec.report:
            self._reports.publish(run, step, step.spec.report, output)
        else:
            self.steps.end(run, step, "completed", output)

    def attempt_failed(self, run: Run, step: Step[ActionSpec], attempt: Attempt, outcome: Outcome) -> None:
        policy, error = step.spec.retry or self.content(step, attempt).retry, attempt.error
        assert error is not None
        self.results.release(step)
        is_left = policy and step.attempt < policy["max_attempts"] and not outcome.get("final")
        if policy and is_left and is_retried(policy, error["type"], outcome.get("error_classes")):
            step.error, step.crashes = error, 0
            self.steps.set_status(run, step, "waiting")
            gap = gap_us(policy, step.attempt, self.batch.random.random())
            self.steps.set_timer(step, max(gap, outcome.get("retry_after_us", 0)))
        else:
            self.steps.end(run, step, "failed", error=error)

    def content(self, step: Step[ActionSpec], attempt: Attempt) -> ActionContent:
        return self.actions.revision(step.spec.action, attempt.revision)

    def timeout_us(self, step: Step[ActionSpec], attempt: Attempt) -> int | None:
        return step.spec.timeout_us or self.content(step, attempt).timeout_us

    def _work(self, run: Run, step: Step[ActionSpec]) -> "_ActionWork":
        size, priority = len(as_journalled(step.input)), run.start.priority or 0
        return _ActionWork(self, run, step, ("action", step.spec.action), step.n, step.run, size, priority)

    def _needs_place(self, run: Run, step: Step[ActionSpec]) -> bool:
        return self._concurrency.holds_back(run, step.n, partial(self._begin_if_open, run, step))

    def _begin_if_open(self, run: Run, step: Step[ActionSpec]) -> None:
        if step.n in run.steps:
            self.begin(run, step)

    def _request(self, run: Run, step: Step[ActionSpec]) -> None:
        """The action may have got a gate while the cache was being asked."""
        self.steps.save(step)
        if self.gates.holds(run, step):
            self.results.release(step)
        else:
            self._attempts.request(self._work(run, step))

    def _take_cached(self, run: Run, step: Step[ActionSpec], attempt: Attempt, outcome: Outcome) -> None:
        if not self.gates.holds(run, step):
            self._work(run, step).finished(attempt, outcome)

    def _gate_approved(self, run: Run, step: Step[ActionSpec], gate: Task) -> None:
        assert step.gating is not None and gate.gate is not None
        step.gating["passed"] += 1
        if gate.gate["when"] == "before":
            self.begin(run, step)
        elif not self.gates.still_withholds(run, step):
            self.complete(run, step, step.gating.pop("output"))

    def _action_changed(self, action: Definition) -> None:
        """Its queued steps may now have a gate to pass, or an approval that no longer counts."""
        for work in cast(list[_ActionWork], self._attempts.queued(("action", action.name))):
            if self.gates.holds(work.run, work.step):
                self._attempts.withdraw(work.queue, work.key, "cancelled")
                self.results.release(work.step)


class _ActionWork(Struct):
    """A step's need for an attempt. `Work` in `dispatch/job_queue.py` describes its methods."""

    handler: ActionHandler
    run: Run
    step: Step[ActionSpec]
    queue: QueueName
    key: int
    run_n: int
    input_bytes: int
    priority: int

    def limit_key(self, content: ActionContent) -> str:
        given = self.step.input or {}
        inputs = named_arguments(self.step.spec.arguments or [], given, content.inputs) | given
        name = content.concurrency_key or ""
        reached = matched_names(inputs, {name, *(field["name"] for field in content.inputs)})
        default = next((field.get("defaultValue") for field in content.inputs if field["name"] == name), None)
        value = next((inputs[key] for key in reached if reached[key] == name), default)
        return digest(as_key(json_form(value)))

    def job(self, attempt: Attempt, content: ActionContent) -> Job:
        run, step, start, spec = self.run, self.step, self.run.start, self.step.spec
        if step.status == "blocked":  # An earlier host left it so.
            self.blocked(None)
        if self.handler.outside_paths.messages:
            self.handler.outside_paths.warn_run(run, (*self.queue, attempt.revision), step.n)
        attempt.run, attempt.step_n, attempt.step, attempt.attempt = step.run, step.n, step.name, step.attempt
        job: Job = {
            "id": attempt.n,
            "kind": "action",
            "name": spec.action,
            "revision": attempt.revision,
            "inputs": step.input or {},
            "attempt": step.attempt,
            "idempotency_key": f"{start.id}:{spec.key or step.n}",
            "timed": bool(spec.timeout_us or content.timeout_us),
            "once": (spec.on_crash or content.on_crash) == "fail",
            "run_id": start.id,
            "step": step.name,
            "subject": start.subject,
            "subject_id": start.about["subject"]["id"],
        }
        if spec.positional is not None or spec.arguments is not None:
            job["arguments"], job["inputs"] = call_of(step)
        if spec.send_to is not None:
            job["send_to"] = spec.send_to
        if self.priority:
            job["priority"] = self.priority
        if run.state.depth:
            job["depth"] = run.state.depth
        if start.rules is None:
            job["first_rules"] = True
        return job

    def blocked(self, reason: str | None) -> None:
        self.handler.timers.clear(self.step)
        self.handler.results.release(self.step)
        self.handler.steps.set_status(self.run, self.step, "blocked" if reason else "running", reason)

    def began(self, attempt: Attempt) -> None:
        self.handler.steps.set_timer(self.step, self.handler.timeout_us(self.step, attempt))

    def finished(self, attempt: Attempt, outcome: Outcome) -> None:
        handler, run, step, spec = self.handler, self.run, self.step, self.step.spec
        output, error = outcome.get("output"), outcome.get("error")
        if handler.quarantine.records:
            handler.quarantine.survived((*self.queue, attempt.revision), step.n, has_ended=True)
        if "warnings" in outcome or "converted" in outcome:
            handler.warnings.of_attempt(run, step.n, spec.action, outcome)
        if not error and (declared := spec.outputs) is not None:
            name = declared[0]["name"] if len(declared) == 1 else spec.action
            output = {} if output is None else as_mapping(output, name)
            if declared and (absent := missing(output, declared)):
                message = f"{spec.action!r} gave no value for the required output {absent[0]!r}."
                error = {"type": "MissingOutput", "message": message}
        if error:
            attempt.outcome, attempt.error = "failed", error
            handler.attempt_failed(run, step, attempt, outcome)
            return
        if "cache_key" in outcome or spec.cache_key:
            handler.results.store(run, step, attempt, outcome)
        if "report" in outcome:
            step.spec = replace(step.spec, report=outcome["report"])
        if not handler.gates.withholds(run, step, attempt.revision, output):
            handler.complete(run, step, output)

    def lost(self, attempt: Attempt, begun: bool, crash: Crash | None) -> None:
        handler, run, step, name = self.handler, self.run, self.step, self.step.spec.action
        content, detail = handler.content(step, attempt), ""
        handler.timers.clear(step)
        if crash:
            step.crashes += crash.counts_against(attempt.n)
            detail = crash.detail(attempt.n, content)
            if attempt.n in crash.suspects:
                handler.quarantine.suspect((*self.queue, attempt.revision), step.n, crash, attempt.n)
        if begun and (step.spec.on_crash or content.on_crash) == "fail":
            message = f"The process running {name!r} ended first, so it may or may not have taken effect."
            handler.steps.end(
                run, step, "failed", error={"type": "Indeterminate", "message": message + detail}
            )
        elif step.crashes >= MAX_CRASHES:
            message = f"The process running {name!r} died {MAX_CRASHES} times in a row.{detail}"
            handler.steps.end(run, step, "failed", error={"type": "Crashed", "message": message})
        else:
            handler.begin(run, step)
