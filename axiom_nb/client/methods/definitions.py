"""The methods of `Axiom` that define graphs, subscriptions, schedules and sources, and manage them."""

import os
from collections.abc import Mapping
from typing import Any

from axiom_nb.client.backfills import Backfill
from axiom_nb.client.methods import Methods
from axiom_nb.model.definitions import Kind, TimeInput
from axiom_nb.model.options.flow_control import BatchOptions
from axiom_nb.model.times import Duration, Moment
from axiom_nb.services.definitions import entries
from axiom_nb.services.definitions.applying import Applied
from axiom_nb.services.definitions.catalog import Defined, ListedDefinition
from axiom_nb.services.definitions.documents import Document, read_document
from axiom_nb.services.definitions.entries import IfActive, Names
from axiom_nb.services.definitions.schedules import ScheduleSettings
from axiom_nb.services.definitions.sources import SourceStatus
from axiom_nb.services.read_models.definitions import CatchUp
from axiom_nb.services.results import Table


class DefinitionMethods(Methods):
    def define(self, workflow: Document, *, replace: bool = False) -> Defined:
        """Publishes a graph from a path or a dict. Unchanged content makes no new revision."""
        limits = self._services.home.limits
        return self._services.definitions.define(
            entries.graph(*read_document(workflow, limits), limits), replace
        )

    def apply(
        self,
        *paths: str | os.PathLike[str],
        replace: bool = False,
        dry_run: bool = False,
        prune: bool = False,
    ) -> Table[Applied]:
        """Defines all that these files hold, or nothing if any of it is wrong.

        A folder stands for its JSON files. A Python file or a notebook is run, in a dry run too.
        `prune` also removes what came from these places and is no longer there.
        """
        files = self._services.definition_files
        return Table(files.apply(paths, replace=replace, dry_run=dry_run, prune=prune))

    def subscribe(
        self,
        name: str,
        *,
        on: Names = None,
        filter: str | None = None,
        start: object = None,
        dispatch: bool = False,
        if_active: IfActive = "skip",
        debounce: Duration | None = None,
        batch: BatchOptions | None = None,
        subject: str | None = None,
        enabled: bool | None = None,
        replace: bool = False,
    ) -> Defined:
        """From now on, events of the types `on` that pass `filter` start workflows, or wake waits.

        `debounce` and `batch` give several events to one run. `subject` is one ref for all of the runs.
        """
        limits = self._services.home.limits
        content = entries.subscription(
            on, filter, start, dispatch, if_active, limits, debounce=debounce, batch=batch, subject=subject
        )
        entry = entries.entry("subscription", name, content, enabled=enabled)
        return self._services.definitions.define(entry, replace)

    def define_subscription(self, subscription: Document, *, replace: bool = False) -> Defined:
        """A subscription from JSON."""
        limits = self._services.home.limits
        entry = entries.subscription_document(*read_document(subscription, limits), limits)
        return self._services.definitions.define(entry, replace)

    def schedule(
        self,
        name: str,
        cron: str,
        *,
        workflow: object = None,
        subject: str | None = None,
        notebook: str | os.PathLike[str] | None = None,
        inputs: Mapping[str, Any] | None = None,
        time_inputs: Mapping[str, TimeInput] | None = None,
        timezone: str = "UTC",
        catch_up: CatchUp = "latest",
        enabled: bool | None = None,
        timeout: Duration = "PT1H",
        live: bool = False,
        kernel: str | None = None,
        python: str | os.PathLike[str] | None = None,
        fork: bool = True,
        environment: Mapping[str, object] | None = None,
        expect_within: Duration | None = None,
        replace: bool = False,
    ) -> Defined:
        """Starts a workflow on a subject, or runs a trigger notebook with `inputs` as its parameters.

        With `expect_within`, the schedule is late if it has not succeeded that long after it was due.
        """
        given = {key: value for key, value in locals().items() if key in ScheduleSettings.__annotations__}
        entry = self._services.schedules.entry(ScheduleSettings(**given))
        return self._services.definitions.define(entry, replace)

    def fire(self, schedule: str, at: Moment | None = None, inputs: Mapping[str, Any] | None = None) -> None:
        """Fires the schedule or polls the source once: now, or as soon as its last firing has ended.

        With `at` the firing is for that instant, or that day. `inputs` are added to the schedule's own.
        """
        self._services.schedules.fire(schedule, at, inputs)

    def backfill(
        self,
        schedule: str,
        start: Moment,
        end: Moment,
        force: bool = False,
        dry_run: bool = False,
        concurrency: int = 1,
    ) -> Backfill:
        """Fires the past instants from `start` to `end` that have not succeeded, or with `force` all of them.

        Both ends are included, and a date as `end` includes that whole day. A time without a zone is taken to
        be in the schedule's zone. With `concurrency` above 1 each run's subject is `<subject>/<instant>`.
        """
        started = self._services.backfills.start(schedule, start, end, force, dry_run, concurrency)
        return Backfill(self._services, started.id, started.schedule, started.instants)

    def backfills(self) -> list[Backfill]:
        """The newest thousand backfills, newest first."""
        return [
            Backfill(self._services, each.id, each.schedule) for each in self._services.backfills.page().items
        ]

    def source(
        self,
        type: str,
        *,
        name: str | None = None,
        every: Duration | None = "PT1M",
        secret: str | None = None,
        webhook_secret: str | None = None,
        timeout: Duration = "PT30M",
        enabled: bool | None = None,
        replace: bool = False,
        **settings: Any,
    ) -> Defined:
        """Polls a source, and emits what is new from now on.

        `type` is "github", "jira", "folder", "query" or one that another package adds, and decides the other
        settings. `secret` and `webhook_secret` are the names of secrets.
        """
        settings |= {"name": name, "every": every, "timeout": timeout}
        settings |= {"secret": secret, "webhook_secret": webhook_secret}
        return self._services.definitions.define(
            self._services.sources.entry(type, settings, enabled), replace
        )

    def sources(self) -> Table[SourceStatus]:
        """Every source, with its last success and its last error."""
        return Table(self._services.sources.statuses())

    def definitions(self) -> Table[ListedDefinition]:
        """Every workflow, action, subscription and schedule, with where it was defined."""
        return Table(self._services.definitions.listed())

    def pause(self, name: str, *, kind: Kind | None = None) -> None:
        """Nothing of that name (and `kind`, if given) starts any more. What is under way continues."""
        self._services.definitions.set_paused(name, kind, True)

    def resume(self, name: str, *, kind: Kind | None = None) -> None:
        self._services.definitions.set_paused(name, kind, False)

    def remove(self, name: str, *, kind: Kind | None = None) -> None:
        """Removes a definition. Its history stays, and its active runs finish."""
        self._services.definitions.remove(name, kind)
