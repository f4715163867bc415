"""Action steps: their retries and timeouts, and what a crash means for them."""

from axiom_nb.engine.lanes import OpenAttempts
from axiom_nb.engine.part import Part
from axiom_nb.engine.quarantine import MAX_CRASHES, Crash
from axiom_nb.engine.steps import timed_out
from axiom_nb.model.attempts import Attempt
from axiom_nb.model.data.fields import missing
from axiom_nb.model.data.markers import as_mapping
from axiom_nb.model.retry import gap_us
from axiom_nb.model.rows import as_journalled
from axiom_nb.model.runs import Run
from axiom_nb.model.steps import MORE_ARGUMENTS, Failure, Step, StepStatus, call_of, named_arguments
from axiom_nb.model.values import Json, JsonObject
from axiom_nb.protocol.work import Job, Outcome


class Actions(Part):
    def name_arguments(self, step: Step) -> None:
        """Moves what was given by position into the step's input, where users look for it."""
        if not (action := self.core.catalog.get("action", step.spec["action"])):
            return
        fields = self.core.catalog.content(action).get("inputs") or []
        named = named_arguments(step.spec.pop("arguments"), step.input, fields)
        step.spec["positional"] = list(named)[:-1] if MORE_ARGUMENTS in named else list(named)
        step.input = named | step.input

    def complete(self, run: Run, step: Step, output: Json) -> None:
        if "report" in step.spec:
            self.core.reports.publish(run, step, output)
        else:
            self.core.steps.end(run, step, "completed", output)

    def open(self, run: Run, step: Step) -> None:
        if not self.core.gates.holds(run, step):
            self.set_status(run, step, "running")
            self.core.attempts.request(_ActionWork(self, run, step))

    def closed(self, run: Run, step: Step) -> None:
        run.busy.discard(step.n)
        if step.status != "completed":
            self.core.attempts.withdraw(("action", step.spec["action"]), step.n, "cancelled")
        if self.core.quarantine.records:
            is_unresolved = bool(step.error and step.error["type"] == "Indeterminate")
            self.core.quarantine.ended("action", step.spec["action"], step.n, is_guilty=is_unresolved)

    def recover(self, run: Run, open_attempts: OpenAttempts) -> None:
        for step in run.steps.values():
            if step.kind == "action" and step.status != "waiting":
                run.busy.add(step.n)
                self.core.attempts.request(_ActionWork(self, run, step), open_attempts.get(step.n))

    def timer_fired(self, run: Run, step: Step) -> None:
        if step.status == "waiting":
            step.attempt += 1
            self.open(run, step)
        else:
            attempt = self.core.attempts.withdraw(("action", step.spec["action"]), step.n, "timed-out")
            assert attempt is not None
            attempt.error = timed_out(step, self.setting(step, attempt, "timeout_us"))
            self.attempt_failed(run, step, attempt, attempt.error)

    def setting(self, step: Step, attempt: Attempt, name: str) -> Json:
        """The step's own setting, else that of the revision which the attempt runs."""
        content = self.core.catalog.revision("action", step.spec["action"], attempt.revision)
        return step.spec.get(name) or content.get(name)

    def set_status(self, run: Run, step: Step, status: StepStatus, reason: str | None = None) -> None:
        step.status = status
        (run.busy.add if status == "running" else run.busy.discard)(step.n)
        if reason:
            run.blocks[step.n] = reason
        else:
            run.blocks.pop(step.n, None)
        self.core.steps.save(step)
        self.core.runs.touch(run)

    def attempt_failed(
        self, run: Run, step: Step, attempt: Attempt, error: Failure, least_gap_us: int = 0
    ) -> None:
        core, policy = self.core, self.setting(step, attempt, "retry")
        if policy and step.attempt < policy["max_attempts"]:
            step.error, step.crashes = error, 0
            self.set_status(run, step, "waiting")
            gap = gap_us(policy, step.attempt, core.random.random())
            core.timers.set(step, core.now + max(gap, least_gap_us))
        else:
            core.steps.end(run, step, "failed", error=error)


class _ActionWork:
    __slots__ = ("actions", "input_bytes", "key", "lane", "run", "run_n", "step")

    def __init__(self, actions: Actions, run: Run, step: Step) -> None:
        self.actions, self.run, self.step = actions, run, step
        self.lane, self.key, self.run_n = ("action", step.spec["action"]), step.n, step.run
        self.input_bytes = len(as_journalled(step.input))

    def job(self, attempt: Attempt, content: JsonObject) -> Job:
        step, start = self.step, self.run.start
        if step.status == "blocked":  # As an earlier host left it.
            self.blocked(None)
        if (outside_paths := self.actions.core.outside_paths).warnings:
            outside_paths.warn_run(self.run, "action", self.lane[1], attempt.revision, step.n)
        attempt.run, attempt.step_n, attempt.step, attempt.attempt = step.run, step.n, step.name, step.attempt
        job: Job = {
            "id": attempt.n,
            "kind": "action",
            "name": step.spec["action"],
            "revision": attempt.revision,
            "inputs": step.input or {},
            "attempt": step.attempt,
            "idempotency_key": f"{start.id}:{step.spec.get('key', step.n)}",
            "timed": bool(step.spec.get("timeout_us") or content["timeout_us"]),
            "once": step.spec.get("on_crash", content["on_crash"]) == "fail",
            "run_id": start.id,
            "step": step.name,
            "subject": start.subject,
            "subject_id": start.about["subject"]["id"],
        }
        if "positional" in step.spec or "arguments" in step.spec:
            job["arguments"], job["inputs"] = call_of(step)
        if "send_to" in step.spec:
            job["send_to"] = step.spec["send_to"]
        if self.run.state.depth:
            job["depth"] = self.run.state.depth
        if start.rules is None:
            job["first_rules"] = True
        return job

    def blocked(self, reason: str | None) -> None:
        self.actions.core.timers.clear(self.step)
        self.actions.set_status(self.run, self.step, "blocked" if reason else "running", reason)

    def began(self, attempt: Attempt) -> None:
        core = self.actions.core
        if timeout_us := self.actions.setting(self.step, attempt, "timeout_us"):
            core.timers.set(self.step, core.now + timeout_us)

    def finished(self, attempt: Attempt, outcome: Outcome) -> None:
        step, output, error = self.step, outcome.get("output"), outcome.get("error")
        if (quarantine := self.actions.core.quarantine).records:
            quarantine.survived(("action", self.lane[1], attempt.revision), step.n, has_ended=True)
        if "warnings" in outcome or "converted" in outcome:
            self.actions.core.warnings.of_attempt(self.run, step.n, step.spec["action"], outcome)
        if not error and (declared := step.spec.get("outputs")) is not None:
            name = declared[0]["name"] if len(declared) == 1 else step.spec["action"]
            output = {} if output is None else as_mapping(output, name)
            if declared and (absent := missing(output, declared)):
                message = f"{step.spec['action']!r} gave no value for the required output {absent[0]!r}."
                error = {"type": "MissingOutput", "message": message}
        if error:
            attempt.outcome, attempt.error = "failed", error
            if outcome.get("final"):
                self.actions.core.steps.end(self.run, step, "failed", error=error)
            else:
                self.actions.attempt_failed(self.run, step, attempt, error, outcome.get("retry_after_us", 0))
            return
        if "report" in outcome:
            step.spec = step.spec | {"report": outcome["report"]}
        if not self.actions.core.gates.withholds(self.run, step, attempt.revision, output):
            self.actions.complete(self.run, step, output)

    def lost(self, attempt: Attempt, begun: bool, crash: Crash | None) -> None:
        core, step, name = self.actions.core, self.step, self.step.spec["action"]
        core.timers.clear(step)
        detail = ""
        if crash:
            step.crashes += crash.counts_against(attempt.n)
            detail = crash.detail(attempt.n, core.catalog.revision("action", name, attempt.revision))
            if attempt.n in crash.suspects:
                core.quarantine.suspect(("action", name, attempt.revision), step.n, crash, attempt.n)
        if begun and self.actions.setting(step, attempt, "on_crash") == "fail":
            message = f"The process running {name!r} ended first, so it may or may not have taken effect."
            core.steps.end(
                self.run, step, "failed", error={"type": "Indeterminate", "message": message + detail}
            )
        elif step.crashes >= MAX_CRASHES:
            message = f"The process running {name!r} died {MAX_CRASHES} times in a row.{detail}"
            core.steps.end(self.run, step, "failed", error={"type": "Crashed", "message": message})
        else:
            self.actions.open(self.run, step)
