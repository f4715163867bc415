"""Defines, fires and lists schedules."""

import os
from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, get_args
from zoneinfo import ZoneInfo

from axiom_nb.model import remedies
from axiom_nb.model.contents import Notebook, ScheduleContent
from axiom_nb.model.definitions import TimeInput
from axiom_nb.model.errors import InvalidInput, require_choice, require_text, unknown
from axiom_nb.model.times import Duration, Moment, as_day, instant_us, positive_duration_us
from axiom_nb.model.values import JsonObject
from axiom_nb.protocol.commands import CancelQueuedFirings, Entry, Fire
from axiom_nb.protocol.queries import GetScheduling, Scheduling
from axiom_nb.services.connection import Connection
from axiom_nb.services.definitions import entries, notebook_entries
from axiom_nb.services.definitions.catalog import Definitions
from axiom_nb.services.process.chains import chain_depth
from axiom_nb.services.read_models.definitions import CatchUp, Schedule
from axiom_nb.services.stored_values import StoredValues

if TYPE_CHECKING:
    from axiom_nb.engine.cron import Cron


@dataclass
class ScheduleSettings:
    """The arguments of `ax.schedule`, which are also the keys of a schedule's JSON file."""

    name: str
    cron: str
    workflow: object = None
    subject: str | None = None
    notebook: str | os.PathLike[str] | None = None
    inputs: Mapping[str, Any] | None = None
    timezone: str | ZoneInfo = "UTC"
    catch_up: CatchUp = "latest"
    enabled: bool | None = None
    timeout: Duration = "PT1H"
    live: bool = False
    kernel: str | None = None
    python: str | os.PathLike[str] | None = None
    fork: bool = True
    environment: Mapping[str, object] | None = None
    time_inputs: Mapping[str, TimeInput] | None = None
    expect_within: Duration | None = None


class Schedules:
    def __init__(self, connection: Connection, definitions: Definitions, values: StoredValues) -> None:
        self._connection, self._definitions, self._values = connection, definitions, values

    def entry(self, given: ScheduleSettings) -> Entry:
        """Checks the settings, and returns what `Definitions.define` takes."""
        from axiom_nb.engine.cron import Cron

        timezone = given.timezone.key if isinstance(given.timezone, ZoneInfo) else given.timezone
        Cron(require_text("cron", given.cron), require_text("timezone", timezone))
        require_choice("catch_up", given.catch_up, get_args(CatchUp))
        if (given.workflow is None) == (given.notebook is None):
            raise InvalidInput(f"The schedule {given.name!r} {remedies.WORKFLOW_OR_NOTEBOOK}")
        content: JsonObject = {"cron": given.cron, "timezone": timezone, "catch_up": given.catch_up}
        content["inputs"] = self._definitions.encode_inputs(given.inputs, given.workflow)
        if given.expect_within is not None:
            content["expect_within_us"] = positive_duration_us(
                "The time to expect success in", given.expect_within
            )
        # It is left out if unused, so that a schedule keeps the digest that it had before this option.
        if times := _time_inputs({} if given.time_inputs is None else given.time_inputs, content["inputs"]):
            content["time_inputs"] = times
        if given.notebook is None:
            subject = f"schedule/{given.name}" if given.subject is None else given.subject
            content["workflow"] = require_text("workflow", entries.name_of(given.workflow))
            content["subject"] = require_text("subject", subject)
        elif given.subject is not None:
            raise InvalidInput("A trigger notebook has no subject: each event that it emits has its own ref.")
        else:
            content |= notebook_entries.notebook(
                given.notebook,
                given.live,
                given.kernel,
                given.environment,
                None,
                python=given.python,
                fork=given.fork,
            )
            content |= entries.values_mode(self._values.mode)
            notebook_entries.warn_of_inputs(Notebook.read(content), content["inputs"] | times)
            content["timeout_us"] = positive_duration_us("timeout", given.timeout)
        return entries.entry("schedule", given.name, content, enabled=given.enabled)

    def named(self, schedule: object) -> tuple[str, ScheduleContent, "Cron"]:
        """Its name, its content and its cron line."""
        from axiom_nb.engine.cron import stored_cron

        known = {each.name: each for each in self._definitions.current("schedule")}
        if (name := require_text("schedule", entries.name_of(schedule))) not in known:
            raise unknown("schedule", name, known, remedies.LIST_DEFINITIONS())
        content = self._definitions.content(known[name]).as_a(ScheduleContent)
        return name, content, stored_cron(content.cron, content.timezone)

    def fire(
        self, schedule: object, at: Moment | None = None, inputs: Mapping[str, Any] | None = None
    ) -> None:
        """This also polls a source."""
        command = Fire(require_text("schedule", entries.name_of(schedule)), chain_depth(self._connection))
        if at is not None or inputs is not None:
            if self._definitions.newest("source", command.name):
                raise InvalidInput(f"{command.name!r} is a source, and a poll takes no time and no inputs.")
            _, content, cron = self.named(schedule)
            command.at = None if at is None else _instant_to_fire(cron, at)
            command.inputs = self._definitions.encode_inputs(inputs, content.workflow)
            if content.notebook:
                notebook_entries.warn_of_inputs(content.notebook, command.inputs)
        self._connection.send(command)

    def cancel_queued(self, name: str) -> None:
        """Drops the firings that wait for their turn. One that has begun goes on, and so do backfills."""
        self._connection.send(CancelQueuedFirings(name))

    def status(self) -> Scheduling:
        """The engine's time, and whether a schedule that fell due would fire."""
        return self._connection.send(GetScheduling())

    def of_workflow(self, workflow: str) -> list[Schedule]:
        rows = self._connection.read("api_schedules")
        return [Schedule.from_row(row) for row in rows if row["workflow"] == workflow]

    def target(self, name: str) -> str | None:
        """The workflow that the schedule starts or the notebook that it runs, if the schedule exists."""
        rows = self._connection.read("api_schedules")
        return next((row["workflow"] or row["notebook"] for row in rows if row["name"] == name), None)


def _time_inputs(given: object, inputs: JsonObject) -> JsonObject:
    if not isinstance(given, Mapping):
        raise InvalidInput(f"time_inputs is a dict such as {{'day': 'date'}}, not {given!r}.")
    for name, time in given.items():
        require_choice(
            f"time_inputs[{require_text('The name of an input', name)!r}]", time, get_args(TimeInput)
        )
        if name in inputs:
            raise InvalidInput(f"The input {name!r} is in both inputs and time_inputs. Keep one.")
    return dict(given)


def _instant_to_fire(cron: "Cron", at: Moment) -> int:
    """A date stands for the schedule's first instant on that day, or for midnight if it has none."""
    instant, day = instant_us(at, cron.zone), as_day(at)
    # These also refuse a time so far off that the engine could not name the firings around it.
    first, _ = cron.after(instant - 1), cron.before(instant)
    cron.after(first)
    return first if day and cron.day_of(first) == day else instant
