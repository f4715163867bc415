"""Finds the earlier result for a step of an action with a cache, before the step is queued.

A worker computes the key, since that means reading files. On a miss the step runs, and equal steps wait.
"""

from collections.abc import Callable
from typing import cast

from msgspec import Struct
from msgspec.structs import replace

from axiom_nb.engine.batch import Batch
from axiom_nb.engine.catalog import Definitions
from axiom_nb.engine.dispatch.workers import Worker, Workers
from axiom_nb.engine.runs.refresh import is_refreshed
from axiom_nb.engine.steps.cache_entries import CacheEntries
from axiom_nb.model.attempts import Attempt
from axiom_nb.model.contents import ActionContent
from axiom_nb.model.options.caching import CachedResult, CacheEntry, CacheKey
from axiom_nb.model.runs import Run
from axiom_nb.model.specs import ActionSpec
from axiom_nb.model.steps import Step, call_of
from axiom_nb.protocol.commands import ClearCache
from axiom_nb.protocol.from_workers import ReportCacheKeys
from axiom_nb.protocol.to_workers import ComputeCacheKey
from axiom_nb.protocol.work import Outcome

_KEPT = CachedResult.__annotations__.keys()


class _Lookup(Struct):
    run: Run
    step: Step[ActionSpec]
    # These are set when a worker is asked. An answer counts only if it has the same `id`.
    id: int = 0
    worker: str = ""
    revision: int = 0


class ResultCache:
    # `ActionHandler` sets these two. They queue the step, and end it with an earlier result.
    on_miss: Callable[[Run, Step[ActionSpec]], None]
    on_hit: Callable[[Run, Step[ActionSpec], Attempt, Outcome], None]

    def __init__(self, batch: Batch, actions: Definitions[ActionContent], workers: Workers) -> None:
        self._batch, self._actions, self._workers = batch, actions, workers
        self.entries = CacheEntries(batch)
        # All three are by the step's number.
        self._to_ask: dict[int, _Lookup] = {}
        self._asked: dict[int, _Lookup] = {}
        self._following: dict[int, str] = {}
        # By digest: the step that is computing it, and the equal steps that wait for that one.
        self._leaders: dict[str, tuple[int, dict[int, _Lookup]]] = {}
        workers.interrupted.connect(self._ask_again)

    # For the action's handler.

    def looks_up(self, run: Run, step: Step[ActionSpec]) -> bool:
        """Whether the cache takes the step. If so, it calls `on_miss` or `on_hit` later."""
        content = self._actions.newest.get(step.spec.action)
        if not (content and content.cache) or step.spec.send_to is not None or is_refreshed(run, step):
            return False
        self.release(step)
        if step.spec.cached_from:  # It was a hit that lacked a required output, or that met a new gate.
            step.spec = replace(step.spec, cached_from=None)
        self._to_ask[step.n] = _Lookup(run, step)
        return True

    def lead(self, step: Step[ActionSpec]) -> None:
        if digest := step.spec.cache_key:
            self._leaders.setdefault(digest, (step.n, {}))

    def release(self, step: Step[ActionSpec]) -> None:
        """The step is no longer about to give a result, so those that waited for it look again."""
        n, digest = step.n, step.spec.cache_key
        self._to_ask.pop(n, None)
        self._asked.pop(n, None)
        if followed := self._following.pop(n, None):
            del self._leaders[followed][1][n]
        if digest in self._leaders and self._leaders[digest][0] == n:
            for follower, lookup in self._leaders.pop(digest)[1].items():
                del self._following[follower]
                self._to_ask[follower] = lookup

    def store(self, run: Run, step: Step[ActionSpec], attempt: Attempt, outcome: Outcome) -> None:
        self.release(step)
        settings, now = self._actions.revision(step.spec.action, attempt.revision).cache, self._batch.now
        if settings and (key := outcome.get("cache_key")):
            result = cast(CachedResult, {name: part for name, part in outcome.items() if name in _KEPT})
            entry = CacheEntry(
                attempt.n, step.run, run.start.id, step.spec.action, key["digest"], key["files"], result, now
            )
            entry.expires_at = settings["for_us"] and now + settings["for_us"]
            self.entries.put(entry)
            step.spec = replace(step.spec, cache_key=key["digest"])

    def abandon(self, run: Run, step: Step[ActionSpec]) -> None:
        """The step has not succeeded. A result that was rejected or never sent is not served again."""
        self.release(step)
        maker = run.steps.get(step.spec.report_of) if step.spec.report_of else None
        had_result = maker or step.spec.report or "output" in (step.gating or ())
        if had_result and (digest := (maker or step).spec.cache_key):
            self.entries.remove(digest)

    # For the core.

    def clear(self, command: ClearCache) -> None:
        self.entries.clear(command.action and self._actions.require(command.action).name)

    def in_progress(self) -> bool:
        return bool(self._to_ask or self._asked)

    def waiting_for(self, step: Step) -> str | None:
        if step.n in self._following:
            return "an equal step, whose result it will share"
        return "its cache key to be computed" if step.n in self._asked else None

    def _ask_again(self, worker: str) -> None:
        for n in [n for n, lookup in self._asked.items() if lookup.worker == worker]:
            self._to_ask[n] = self._asked.pop(n)

    def ask_workers(self) -> None:
        # Until then, the process that has the function may be missing.
        if not self._to_ask or self._workers.expected:
            return
        lookups, self._to_ask = self._to_ask, {}
        for lookup in lookups.values():
            run, step = lookup.run, lookup.step
            if not (worker := self._worker_for(name := step.spec.action)):
                self._batch.later(self._run_uncached, run, step)
                continue
            lookup.id, lookup.worker = self._batch.next_n(), worker.id
            lookup.revision = self._actions.by_name[name].revision
            self._asked[step.n] = lookup
            arguments, inputs = call_of(step)
            subject = run.start.subject, run.start.about["subject"]["id"]
            message = ComputeCacheKey(step.n, lookup.id, name, lookup.revision, arguments, inputs, *subject)
            self._batch.send(worker.id, message)

    def take_keys(self, report: ReportCacheKeys) -> None:
        self.entries.read_ahead(found.key["digest"] for found in report.found if found.key)
        for found in report.found:
            if (lookup := self._asked.get(found.step)) and lookup.id == found.id:
                del self._asked[found.step]
                self._answered(lookup, found.key, found.warnings)
                self._batch.run_deferred()

    def _worker_for(self, name: str) -> Worker | None:
        """None if the step cannot run now. The action's queue then says why."""
        definition, content = self._actions.find(name), self._actions.newest[name]
        if not definition or definition.paused or not content.cache:
            return None
        users = [worker for worker in reversed(self._workers.by_id.values()) if not worker.on_demand]
        code = content.code.digest if content.code else None
        return max(users, key=lambda worker: code in worker.capabilities["functions"], default=None)

    def _run_uncached(self, run: Run, step: Step[ActionSpec]) -> None:
        if step.n in run.steps:
            self.on_miss(run, step)

    def _answered(self, lookup: _Lookup, key: CacheKey | None, warnings: list[str]) -> None:
        run, step, now = lookup.run, lookup.step, self._batch.now
        if self._actions.by_name[step.spec.action].revision != lookup.revision:
            self._to_ask[step.n] = lookup
        elif key is None:
            self.on_miss(run, step)
        elif (entry := self.entries.find(digest := key["digest"])) and entry.fits(key, now):
            self._hit(lookup, entry, warnings)
        elif digest in self._leaders:
            self._following[step.n], self._leaders[digest][1][step.n] = digest, lookup
        else:
            step.spec = replace(step.spec, cache_key=digest)
            self.lead(step)
            self.on_miss(run, step)

    def _hit(self, lookup: _Lookup, entry: CacheEntry, warnings: list[str]) -> None:
        """The hit has an attempt of its own, which keeps the executed notebook from being pruned."""
        step, now, outcome = lookup.step, self._batch.now, cast(Outcome, dict(entry.result))
        step.spec = replace(step.spec, cache_key=entry.digest, cached_from=entry.run_id)
        attempt = Attempt(
            lookup.id, lookup.worker, lookup.revision, step.attempt, now, step.run, step.n, step.name
        )
        attempt.started_at, attempt.ended_at, attempt.outcome = now, now, "cached"
        attempt.log, attempt.notebook = outcome.get("log") or None, outcome.get("notebook")
        self._batch.facts.put("attempts", attempt.n, attempt)
        if warnings:
            outcome["warnings"] = list(dict.fromkeys([*outcome.get("warnings", ()), *warnings]))
        if "report" in outcome:  # It has been sent already.
            outcome["report"] = outcome["report"] | {"addresses": 0}
        self.on_hit(lookup.run, step, attempt, outcome)
