"""The part of the facade that defines graphs, subscriptions and schedules."""

import os
from collections.abc import Collection, Mapping
from datetime import datetime
from typing import Any, Literal
from zoneinfo import ZoneInfo

from axiom_nb.actions.notebook import differs_from_file, read_notebook
from axiom_nb.client import action_types, entries, notebook_entries, origins
from axiom_nb.client.base import Base
from axiom_nb.client.chains import chain_depth
from axiom_nb.client.display import Table
from axiom_nb.client.documents import Document, read_document
from axiom_nb.client.entries import Names, entry
from axiom_nb.client.near_misses import near_misses
from axiom_nb.client.reports import check_addresses
from axiom_nb.model.data.records import Record
from axiom_nb.model.definitions import KINDS, Kind, is_function
from axiom_nb.model.errors import (
    DefinitionConflict,
    InvalidInput,
    require_choice,
    require_text,
    unknown,
)
from axiom_nb.model.times import Duration, Moment, instant_us, positive_duration_us, to_datetime
from axiom_nb.model.values import JsonObject
from axiom_nb.values import encode_inputs

IfActive = Literal["skip", "queue", "latest", "replace"]


class Defined(Record):
    kind: Kind
    name: str
    revision: int


class Definition(Record):
    kind: Kind
    name: str
    revision: int
    paused: bool
    # The notebook or script that defined it, and the file that it was read from.
    origin: str | None
    file: str | None
    defined_at: datetime
    # Whether it runs a stored notebook whose file has changed since.
    stale: bool


class Defining(Base):
    def define(self, workflow: Document, *, replace: bool = False) -> Defined:
        """Publishes a graph from a path or a dict. Unchanged content makes no new revision."""
        limits = self._home.limits
        return self._define([entries.graph(*read_document(workflow, limits), limits)], replace)[0]

    def subscribe(
        self,
        name: str,
        *,
        on: Names = None,
        filter: str | None = None,
        start: object = None,
        dispatch: bool = False,
        if_active: IfActive = "skip",
        enabled: bool | None = None,
        replace: bool = False,
    ) -> Defined:
        """From now on, events of the types `on` that pass `filter` start workflows, or wake waits."""
        content = entries.subscription(on, filter, start, dispatch, if_active, self._home.limits)
        return self._define([entry("subscription", name, content, enabled=enabled)], replace)[0]

    def define_subscription(self, subscription: Document, *, replace: bool = False) -> Defined:
        """A subscription from JSON."""
        limits = self._home.limits
        return self._define(
            [entries.subscription_document(*read_document(subscription, limits), limits)], replace
        )[0]

    def schedule(
        self,
        name: str,
        cron: str,
        *,
        workflow: object = None,
        subject: str | None = None,
        notebook: str | os.PathLike[str] | None = None,
        inputs: Mapping[str, Any] | None = None,
        timezone: str = "UTC",
        catch_up: Literal["latest", "all", "none"] = "latest",
        enabled: bool | None = None,
        timeout: Duration = "PT1H",
        live: bool = False,
        kernel: str | None = None,
        python: str | os.PathLike[str] | None = None,
        fork: bool = True,
        environment: Mapping[str, object] | None = None,
        replace: bool = False,
    ) -> Defined:
        """Starts a workflow on a subject, or runs a trigger notebook with `inputs` as its parameters."""
        timezone = timezone.key if isinstance(timezone, ZoneInfo) else timezone
        return self._define([self._schedule_entry(locals())], replace)[0]

    def fire(self, schedule: str) -> None:
        """Fires the schedule or polls the source once: now, or as soon as its last firing has ended."""
        self._call("fire", name=require_text("schedule", entries.name_of(schedule)), depth=chain_depth(self))

    def backfill(self, schedule: str, start: Moment, end: Moment) -> None:
        """Fires the instants from `start` to `end` that have not succeeded, in order, one at a time.

        Both ends count. A time that names no zone is in the schedule's.
        """
        self._complete_definitions()
        known = {d.name: d.revision for d in self.definitions() if d.kind == "schedule"}
        if (name := require_text("schedule", entries.name_of(schedule))) not in known:
            raise unknown("schedule", name, known, "ax.definitions() lists what is defined.")
        from axiom_nb.engine.cron import Cron

        content = self._library.content("schedule", name, known[name])
        zone = Cron(content["cron"], content["timezone"]).zone
        if (first := instant_us(start, zone)) > (last := instant_us(end, zone)):
            raise InvalidInput(f"The backfill would end at {end}, before its start at {start}.")
        self._call("backfill", name=name, start=first, end=last, depth=chain_depth(self))

    def definitions(self) -> Table[Definition]:
        """Every workflow, action, subscription and schedule, with where it was defined."""
        rows = sorted(self._ask("definitions"), key=lambda row: (KINDS.index(row["kind"]), row["name"]))
        return Table(
            Definition(
                {key: row.get(key) for key in Definition.__annotations__},
                defined_at=to_datetime(row["defined_at"]),
                stale=self._stale_notebook(row) is not None,
            )
            for row in rows
        )

    def pause(self, name: str, *, kind: Kind | None = None) -> None:
        """Nothing of that name (and `kind`, if given) starts any more. What is under way goes on."""
        self._call("pause", name=_definition_name(name, kind), kind=kind, paused=True)

    def resume(self, name: str, *, kind: Kind | None = None) -> None:
        self._call("pause", name=_definition_name(name, kind), kind=kind, paused=False)

    def remove(self, name: str, *, kind: Kind | None = None) -> None:
        """Its history stays, and active runs finish."""
        self._call("remove", name=_definition_name(name, kind), kind=kind)

    def _stale_notebook(self, definition: JsonObject) -> JsonObject | None:
        """The content of a definition whose stored notebook differs from its file."""
        if definition["kind"] not in ("action", "schedule"):
            return None
        content = self._library.content(definition["kind"], definition["name"], definition["revision"])
        return content if content.get("notebook") and differs_from_file(content) else None

    def _refresh_notebooks(self, names: Collection[str], kind: Kind = "action") -> None:
        """Stores the notebooks of those definitions again, as their files are now."""
        for row in self._ask("definitions"):
            if row["kind"] == kind and row["name"] in names and (content := self._stale_notebook(row)):
                content = content | {"notebook": read_notebook(content["path"])}
                self._store([entry(kind, row["name"], content, row["file"])], row["origin"], replace=True)

    def _schedule_entry(self, given: JsonObject) -> JsonObject:
        """`given` has every keyword of `schedule`."""
        from axiom_nb.engine.cron import Cron

        name, workflow, subject, notebook = (
            given[key] for key in ("name", "workflow", "subject", "notebook")
        )
        Cron(require_text("cron", given["cron"]), require_text("timezone", given["timezone"]))
        require_choice("catch_up", given["catch_up"], ["latest", "all", "none"])
        if (workflow is None) == (notebook is None):
            raise InvalidInput(f"The schedule {name!r} needs either workflow= or notebook=.")
        content = {key: given[key] for key in ("cron", "timezone", "catch_up")}
        content["inputs"] = self._inputs(given["inputs"], workflow)
        if notebook is None:
            content["workflow"] = require_text("workflow", entries.name_of(workflow))
            content["subject"] = f"schedule/{name}" if subject is None else require_text("subject", subject)
        elif subject is not None:
            raise InvalidInput("A trigger notebook has no subject: each event that it emits has its own ref.")
        else:
            content |= notebook_entries.notebook(
                notebook,
                given["live"],
                given["kernel"],
                given["environment"],
                None,
                python=given["python"],
                fork=given["fork"],
            )
            content |= entries.values_mode(self._values)
            notebook_entries.warn_of_inputs(content)
            content["timeout_us"] = positive_duration_us("timeout", given["timeout"])
        return entry("schedule", name, content, enabled=given["enabled"])

    def _inputs(self, inputs: Mapping[str, Any] | None, workflow: object) -> JsonObject:
        if inputs is not None and not isinstance(inputs, Mapping):
            raise InvalidInput(f"inputs is a dict of names to values, not {type(inputs).__name__}.")

        def exact() -> bool:
            """A function has a mode of its own. A graph or a notebook takes this process's."""
            name = entries.name_of(workflow)
            found = self._ask("defined", kind="workflow", name=name) if isinstance(name, str) else None
            is_own = found and is_function(found["content"])
            return bool((found["content"].get("values") if found and is_own else self._values) == "exact")

        return encode_inputs(inputs, "The input", self._home, exact=exact) if inputs else {}

    def _define(self, found: list[JsonObject], replace: bool) -> list[Defined]:
        return self._store(found, origins.origin(), replace)

    def _store(self, found: list[JsonObject], origin: str | None, replace: bool) -> list[Defined]:
        for each in found:
            if each["kind"] == "action":
                action_types.require_known_price(each["content"], self._home)
                check_addresses(each["content"], self._home)
        try:
            reply = self._session.call("define", entries=found, origin=origin, replace=bool(replace))
        except DefinitionConflict as conflict:
            # A notebook that has been renamed or deleted has no claim left.
            if len({e["name"] for e in found}) > 1 or any(
                p[0] != "/" or os.path.exists(p) for p in conflict.places
            ):
                raise
            reply = self._session.call("define", entries=found, origin=origin, replace=True)
        origins.warn([*reply["warnings"], *near_misses(found, self._session)])
        return [
            Defined(kind=e["kind"], name=e["name"], revision=n)
            for e, n in zip(found, reply["revisions"], strict=True)
        ]


def _definition_name(name: object, kind: Kind | None) -> str:
    if kind is not None:
        require_choice("kind", kind, KINDS)
    return require_text("A definition's name", entries.name_of(name))
