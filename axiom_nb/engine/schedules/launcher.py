"""Starts the run or the trigger notebook of one firing of a schedule, and ends the firing with its run."""

from axiom_nb.engine.catalog import Definitions
from axiom_nb.engine.cron import stored_cron
from axiom_nb.engine.runs.cache import RunCache
from axiom_nb.engine.runs.runs import Runs
from axiom_nb.engine.schedules.firings import Firings
from axiom_nb.model.contents import ScheduleContent
from axiom_nb.model.definitions import Firing
from axiom_nb.model.errors import AxiomError, Conflict, HomeError
from axiom_nb.model.runs import Run
from axiom_nb.model.times import to_datetime, to_iso
from axiom_nb.model.values import JsonObject
from axiom_nb.protocol.work import Job


class Launcher:
    def __init__(
        self, schedules: Definitions[ScheduleContent], firings: Firings, runs: Runs, cache: RunCache
    ) -> None:
        self._contents, self._firings, self._runs, self._cache = schedules.newest, firings, runs, cache
        runs.ended.connect(self._run_ended)
        firings.complete_job["schedule"] = self._complete_job

    def is_busy(self, name: str) -> bool:
        """Whether the schedule's notebook is running, or its own subject has a run of its workflow."""
        content = self._contents[name]
        return name in self._firings.active or bool(
            content.workflow and self._cache.active_run(content.subject, content.workflow)
        )

    def launch(self, firing: Firing, depth: int) -> None:
        content = self._contents[firing.schedule]
        self._firings.begin(firing, notebook=not content.workflow, depth=depth)
        if not content.workflow:
            return
        subject = f"{content.subject}/{to_iso(firing.due_at)}" if firing.is_parallel else content.subject
        local = to_datetime(firing.due_at).astimezone(stored_cron(content.cron, content.timezone).zone)
        try:
            run = self._runs.create(
                content.workflow,
                subject,
                content.inputs | self._own_inputs(firing),
                schedule=self._view(firing),
                title_suffix=f" — {local.date()} {local:%H:%M}",
            )
        except HomeError:
            raise
        except AxiomError as error:
            self._firings.end(
                firing, "skipped" if isinstance(error, Conflict) else "failed", str(error), depth=depth
            )
            return
        firing.run_id, run.start.schedule, run.start.due_at = run.start.id, firing.schedule, firing.due_at
        firing.inputs, run.state.depth = None, depth

    def _view(self, firing: Firing) -> JsonObject:
        """A firing as its run or its notebook sees it."""
        content = self._contents[firing.schedule]
        day = stored_cron(content.cron, content.timezone).day_of(firing.due_at)
        return {"name": firing.schedule, "dueAt": to_iso(firing.due_at), "date": day.isoformat()}

    def _own_inputs(self, firing: Firing) -> JsonObject:
        """The inputs that differ from one firing to the next."""
        content, view = self._contents[firing.schedule], self._view(firing)
        times = {"date": view["date"], "due_at": view["dueAt"]}
        if "previous_due_at" in content.time_inputs.values():
            previous = stored_cron(content.cron, content.timezone).before(firing.due_at)
            times["previous_due_at"] = to_iso(previous)
        return {name: times[time] for name, time in content.time_inputs.items()} | (firing.inputs or {})

    def _complete_job(self, job: Job, firing: Firing) -> None:
        job["schedule"], job["depth"] = self._view(firing), self._firings.depths.get(firing.schedule, 0)
        job["inputs"] = job["inputs"] | self._own_inputs(firing)

    def _run_ended(self, run: Run) -> None:
        start, state = run.start, run.state
        if start.schedule is None or start.due_at is None:
            return
        if (firing := self._firings.find(start.schedule, start.due_at)) and firing.run_id == start.id:
            if state.status == "completed":
                self._firings.end(firing, "completed")
            else:
                reason = state.failure_reason or f"The run was {state.status}."
                self._firings.end(firing, "failed", reason, depth=state.depth if firing.is_parallel else 0)
