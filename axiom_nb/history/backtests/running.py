"""Carries out a plan."""

import os
from collections.abc import Callable
from contextlib import closing, suppress
from functools import partial

import orjson

from axiom_nb import values
from axiom_nb.actions.library import here
from axiom_nb.history.backtests.plan import Plan, time_of
from axiom_nb.history.backtests.recordings import Recordings
from axiom_nb.history.backtests.script import Script
from axiom_nb.history.backtests.simulation import Simulation
from axiom_nb.history.backtests.stand_ins import StandIns
from axiom_nb.history.backtests.user_code import WORKER, UserCode
from axiom_nb.model.contents import SubscriptionContent, code_in
from axiom_nb.model.events import NewEvent
from axiom_nb.model.home import Home
from axiom_nb.model.runs import Subject
from axiom_nb.model.stopping import StopFlag
from axiom_nb.model.values import Json
from axiom_nb.protocol.commands import Define, Emit, SetWorkService
from axiom_nb.protocol.from_workers import Join
from axiom_nb.services import Services
from axiom_nb.services.definitions.entries import content_of


def simulate(services: Services, plan: Plan, scratch: Home, stop: StopFlag) -> Simulation:
    """`scratch` takes the tables, files and notebooks that the backtest makes."""
    events = plan.events
    sim = Simulation(scratch.limits, time_of(events[0]) if events else plan.until or 0, stop)
    refs = list({ref for event in events if (ref := event.get("ref"))})
    contents = list(map(content_of, plan.entries))
    refs += [each.subject for each in contents if isinstance(each, SubscriptionContent) and each.subject]
    borrow = partial(_borrow, services.home, scratch)
    scratch.secrets.symlink_to(services.home.secrets)
    scratch.settings.symlink_to(services.home.settings)
    with closing(UserCode(sim, scratch, services.library, plan.functions)) as code:
        recordings = Recordings(services.connection, plan.workflow, refs)
        script = Script(sim, code, recordings, plan.stubs, plan.live, borrow, horizon=sim.core.now)
        sim.observer = StandIns(script)
        functions = [function.digest for function in map(code_in, contents) if function]
        sim.command(Join(WORKER, {"functions": functions, "place": here(), "role": "process"}, holding=[]))
        sim.command(Define(plan.entries, replace=True))
        sim.command(SetWorkService(url="backtest:", tenant="backtest", secret=None))
        sim.core.parts.routing.read_ahead(events)
        introduce, gathering = _introducer(services, sim, refs), sim.core.parts.gathering
        for event in events:
            sim.run_until(time_of(event))
            introduce(event)
            borrow(event["payload"])
            sim.command(Emit([event]))
        sim.run_until(sim.core.now if plan.until is None else plan.until)
        # Events that wait for a debounce or a batch get their runs too.
        while plan.until is None and (end := max(script.horizon, gathering.next_due() or 0)) > sim.core.now:
            sim.run_until(end)
    sim.fold()
    sim.core.evict()
    return sim


def _introducer(services: Services, sim: Simulation, refs: list[str]) -> Callable[[NewEvent], None]:
    """An event about an unknown subject reaches every graph's wait, so the home's subjects are known here.

    An event that the home stored before it knew the subject does not make it known.
    """
    subjects = {row["ref"]: row for row in services.connection.read("subjects", refs=refs)}
    strays = {(source, id) for source, id in services.connection.read("stray_events", refs=list(subjects))}

    def introduce(event: NewEvent) -> None:
        if (ref := event.get("ref")) in subjects and (event["source"], event.get("id")) not in strays:
            row = subjects.pop(ref)
            if not sim.core.parts.subjects.find(row["ref"]):
                sim.core.parts.subjects.save(Subject(**row | {"n": sim.core.batch.next_n()}))

    return introduce


def _borrow(home: Home, scratch: Home, value: Json) -> None:
    if values.MARKER.encode() in orjson.dumps(value):
        scratch.files.mkdir(exist_ok=True)
        for _, path in values.stored_in(value, home):
            with suppress(FileExistsError):
                os.symlink(path, scratch.files / path.name)
