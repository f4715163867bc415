"""A short pass of the simulation, and three planted bugs that it must find."""

import pytest

from axiom_nb.engine.event_log import EventLog
from axiom_nb.engine.functions import Functions
from axiom_nb.engine.run_cache import RunCache
from tests.simulation.play import simulate


@pytest.mark.parametrize("seed", range(3))
def test_every_guarantee_holds_through_crashes(seed):
    assert simulate(seed).crashes


def test_every_guarantee_holds_for_seeds_that_share_a_world():
    assert simulate(100, seeds=20).crashes


def test_a_seed_reproduces_its_history():
    assert simulate(5).journal == simulate(5).journal


def forgets_active_runs(cache, recover=RunCache.recover):
    runs = recover(cache)
    cache.active_run = lambda subject, workflow: None
    cache.deactivate = lambda run: None
    return runs


@pytest.mark.parametrize(
    ("part", "method", "bug", "broken"),
    [
        (EventLog, "read_ahead", lambda log, ids: None, "nothing_acknowledged_is_lost_or_doubled"),
        (RunCache, "recover", forgets_active_runs, "no_subject_has_two_active_runs"),
        (Functions, "recover", lambda functions, run: None, "no_run_is_stranded"),
    ],
)
def test_a_planted_bug_is_found(monkeypatch, part, method, bug, broken):
    monkeypatch.setattr(part, method, bug)
    with pytest.raises(AssertionError, match=broken):
        for seed in range(1, 20, 2):
            simulate(seed)
