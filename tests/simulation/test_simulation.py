"""A short pass of the simulation, and the planted bugs that it must find."""

from itertools import count, islice

import pytest

from axiom_nb.engine.dispatch.rates import Rates
from axiom_nb.engine.events.gathering import Gathering
from axiom_nb.engine.events.log import EventLog
from axiom_nb.engine.people.answers import Answers
from axiom_nb.engine.queues import PriorityQueue
from axiom_nb.engine.runs.cache import RunCache
from axiom_nb.engine.runs.concurrency import RunConcurrency
from axiom_nb.engine.runs.timeouts import RunTimeouts
from axiom_nb.engine.schedules.schedules import Schedules
from axiom_nb.engine.steps.actions import _ActionWork
from axiom_nb.engine.steps.cache_entries import CacheEntries
from axiom_nb.engine.steps.cached import ResultCache
from axiom_nb.engine.steps.gates import Gates
from axiom_nb.engine.workflows import forks
from axiom_nb.engine.workflows.children import ChildHandler
from axiom_nb.engine.workflows.functions import FunctionDecider
from axiom_nb.host.worker_monitor import WorkerMonitor
from axiom_nb.host.writer.storage import Storage
from axiom_nb.protocol.from_workers import Leave
from tests.simulation.feature_checks import extent
from tests.simulation.play import simulate


@pytest.mark.parametrize("seed", [2, 3], ids=["stormy", "on-disk"])
def test_every_guarantee_holds_through_crashes(seed):
    assert simulate(seed).crashes


def test_every_guarantee_holds_for_seeds_that_share_a_world():
    world = simulate(50, seeds=10)
    assert all(extent(world).values())
    assert world.crashes


def test_a_seed_reproduces_its_history():
    assert simulate(12, seeds=2).journal == simulate(12, seeds=2).journal


def forgets_active_runs(cache, recover=RunCache.recover):
    runs = recover(cache)
    cache.active_run = lambda subject, workflow: None
    cache.deactivate = lambda run: None
    return runs


def forgets_the_dead(monitor, known, check_workers=WorkerMonitor.check_workers):
    return [command for command in check_workers(monitor, known) if not isinstance(command, Leave)]


def keeps_an_approval_for_a_new_revision(gates, run, step, holds=Gates.holds):
    if step.gating:
        step.gating = step.gating | {"digest": gates._actions.by_name[step.spec.action].digest}
    return holds(gates, run, step)


def lets_people_vote_again(answers, run, task, quorum, answer, vote=Answers._vote):
    task.votes = [each for each in task.votes if each["by"] != answer.by]
    vote(answers, run, task, quorum, answer)


def gives_the_same_key(work, attempt, content, job=_ActionWork.job):
    return job(work, attempt, content) | {"idempotency_key": attempt.step}


def ignores_priority(queue, key, value, priority, add=PriorityQueue.add):
    add(queue, key, value, 0)


def reverses_the_events(gathering, group, next_events=Gathering._next_events):
    events, views = next_events(gathering, group)
    return events, views[::-1]


def finds_any_entry(entries, digest):
    return next(filter(None, entries._recent.values()), None)


# Bugs in parts that have nothing to do with each other share a world, which saves time.
BUGS = {
    "events": [(EventLog, "read_ahead", lambda log, ids: None, "nothing_acknowledged_is_lost_or_doubled")],
    "recovery": [
        (RunCache, "recover", forgets_active_runs, "no_subject_has_two_active_runs"),
        (FunctionDecider, "recover", lambda functions, run: None, "no_run_is_stranded"),
    ],
    "writer": [
        (Storage, "_is_stored", lambda storage, n, error: False, "nothing_acknowledged_is_lost_or_doubled")
    ],
    "takeover": [(WorkerMonitor, "check_workers", forgets_the_dead, "never came to rest")],
    "features": [
        (Schedules, "_record_missed", lambda *_: None, "each_instant_of_a_schedule"),
        (Gates, "holds", keeps_an_approval_for_a_new_revision, "no_action_runs_without_an_approval"),
        (Gates, "withholds", lambda *_: False, "no_output_gets_out_without_an_approval"),
        (Answers, "_vote", lets_people_vote_again, "a_quorum_is_decided"),
        (Rates, "_stored_times", lambda *_: [], "than_a_rate_allows"),
        (forks, "_ended_before", lambda step, n: step.ended_n is not None, "a_fork_reuses"),
        (_ActionWork, "job", gives_the_same_key, "share_an_idempotency_key"),
    ],
    "flow": [
        (CacheEntries, "find", finds_any_entry, "a_hit_has_the_result"),
        (ResultCache, "lead", lambda *_: None, "equal_steps_never_run_at_once"),
        (ChildHandler, "closed", lambda *_: None, "a_child_is_active"),
        (RunConcurrency, "holds_back", lambda *_: False, "no_concurrency_is_ever_exceeded"),
        (PriorityQueue, "add", ignores_priority, "no_step_is_passed"),
        (RunTimeouts, "fire_due", lambda timeouts: timeouts._due.take_due(2**62), "a_run_times_out"),
        (Gathering, "_next_events", reverses_the_events, "each_gathered_event"),
    ],
}
# The seed from which a part's bugs are found soonest.
QUICKEST = {"writer": 6, "features": 210, "flow": 20}


@pytest.mark.parametrize("part", BUGS)
def test_planted_bugs_are_found(monkeypatch, part):
    for owner, name, bug, _ in BUGS[part]:
        monkeypatch.setattr(owner, name, bug)
    missed = {broken for *_, broken in BUGS[part]}
    seeds = 10 if part in ("features", "flow") else 3
    for first in islice(count(QUICKEST.get(part, 0), seeds), 15):
        try:
            simulate(first, seeds)
        except AssertionError as error:
            if not (missed := {broken for broken in missed if broken not in str(error)}):
                break
    assert not missed
