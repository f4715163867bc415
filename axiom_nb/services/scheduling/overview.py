"""Summarizes schedules, and shows their firings day by day."""

import os
from calendar import monthrange
from collections.abc import Sequence
from datetime import date, timedelta
from functools import lru_cache
from itertools import islice

from axiom_nb.engine.cron import Cron
from axiom_nb.model.contents import (
    GraphContent,
    NoticeContent,
    ScheduleContent,
    notebook_in,
    workflows_started,
)
from axiom_nb.model.definitions import Definition, digest
from axiom_nb.model.errors import Conflict, InvalidInput
from axiom_nb.model.failures import without_traceback
from axiom_nb.model.times import instant_us, to_datetime
from axiom_nb.model.values import Json, JsonObject
from axiom_nb.services.backfills import Backfills
from axiom_nb.services.definitions.catalog import Definitions
from axiom_nb.services.definitions.schedules import Schedules
from axiom_nb.services.operations.mail_account import mailboxes_of, report_mailboxes
from axiom_nb.services.queries import Queries
from axiom_nb.services.read_models import Window
from axiom_nb.services.read_models.backfills import BackfillProgress
from axiom_nb.services.read_models.schedules import (
    BackfillPlan,
    CalendarDay,
    CalendarMonth,
    CronPreview,
    Executor,
    FiringMark,
    QueuedRange,
    ScheduleSummary,
    ShownBackfill,
)
from axiom_nb.services.scheduling.notebooks import StoredNotebooks, file_version
from axiom_nb.services.scheduling.times import (
    MOST_COUNTED,
    cron_of,
    day_span,
    in_words,
    local_time,
)

_SQL = "schedules.sql"
_RECENT, _PREVIEWED, _QUEUED_RANGES, _LISTED = 20, 5, 10, 8
# How long a backfill stays in view once it has ended.
_OUTCOME_SHOWN = timedelta(hours=1)


class ScheduleOverview:
    def __init__(
        self,
        definitions: Definitions,
        schedules: Schedules,
        backfills: Backfills,
        notebooks: StoredNotebooks,
        queries: Queries,
    ) -> None:
        self._definitions, self._schedules, self._backfills = definitions, schedules, backfills
        self._notebooks, self._queries = notebooks, queries

    def executor(self) -> Executor:
        status = self._schedules.status()
        return "none" if not status.executing else "kernel" if status.only_in_kernels else "lasting"

    def find(self, workflow: str | None = None, notebook: str | None = None) -> list[Definition]:
        """All schedules, or those that run the workflow or the notebook."""
        found = self._definitions.current("schedule")
        if workflow:
            return [each for each in found if workflow in workflows_started(self._definitions.content(each))]
        if notebook:
            return [each for each in found if self._notebooks.path_of(each) == notebook]
        return found

    def summaries(self, schedules: Sequence[Definition]) -> list[ScheduleSummary]:
        if not (names := [each.name for each in schedules]):
            return []
        states = self._by_name("schedule_states", names=names)
        firings = self._by_name("recent_firings", names=names, size=_RECENT)
        keys = [f"{row['recent'][0]['due_at']} {name}" for name, row in firings.items()]
        warnings = self._by_name("last_firing_warnings", keys=keys) if keys else {}
        backfills = self._shown_backfills()
        notices = {
            each.name: self._definitions.content(each).as_a(NoticeContent)
            for each in self._definitions.current("notice")
            if not each.paused
        }
        return [
            self._summary(
                each,
                states.get(name, {}) | firings.get(name, {}) | warnings.get(name, {}),
                backfills.get(name, []),
                notices,
            )
            for name, each in zip(names, schedules, strict=True)
        ]

    def preview(self, line: str, timezone: str) -> CronPreview:
        cron = Cron(line, timezone.strip())
        coming = [cron.after(self._queries.now())]
        while len(coming) < _PREVIEWED:
            coming.append(cron.after(coming[-1]))
        return CronPreview(line, in_words(line), [local_time(cron, instant) for instant in coming])

    def calendar(self, name: str, month: date | None) -> CalendarMonth:
        """The month that has that day. The default is the present month."""
        cron = self._cron(name)
        today = cron.day_of(self._queries.now())
        first = (month or today).replace(day=1)
        dates = [first.replace(day=n + 1) for n in range(monthrange(first.year, first.month)[1])]
        spans = [day_span(cron, day, day) for day in dates]
        backlog = self._backlog(name) + self._backfills.ranges_left(name)
        days = []
        for day, (start, end) in zip(dates, spans, strict=True):
            is_queued = any(_is_queued(cron, span, start, end) for span in backlog)
            days.append(CalendarDay(day, cron.after(start - 1) <= end, {"queued": 1} if is_queued else {}))
        starts = [start for start, _ in spans]
        for row in self._rows("firings_by_day", name=name, starts=starts, end=spans[-1][1]):
            days[row["day"]].counts[row["outcome"]] = row["count"]
        return CalendarMonth(first, today, days)

    def plan(self, name: str, first: date, last: date) -> BackfillPlan:
        """What a backfill of those days would find."""
        cron = self._cron(name)
        start, end = _checked_span(cron, first, last)
        due = list(islice(cron.between(start, min(end, self._queries.now())), MOST_COUNTED + 1))
        [completed] = self._rows("count_completed", name=name, instants=due[:MOST_COUNTED])
        firings = self._rows("newest_firings_between", name=name, start=start, end=end, size=_LISTED)
        marks = [_mark(cron, firing) for firing in firings]
        return BackfillPlan(min(len(due), MOST_COUNTED), completed["count"], len(due) > MOST_COUNTED, marks)

    def backfill_days(self, name: str, first: date, last: date, force: bool) -> None:
        """Refuses days that a backfill has yet to reach, since they would then run twice."""
        start, end = _checked_span(cron := self._cron(name), first, last)
        if any(_is_queued(cron, span, start, end) for span in self._backfills.ranges_left(name)):
            raise Conflict("A backfill is waiting to run some of these days. Let it finish, or cancel it.")
        self._backfills.start(name, first, last, force)

    def fire_once(self, name: str) -> None:
        """Refuses while an earlier request still waits, since the user most likely took that for lost."""
        if any(is_requested for _, _, *is_requested in self._backlog(name)):
            raise Conflict("It is queued already, and will fire once.")
        self._schedules.fire(name)

    def _shown_backfills(self) -> dict[str, list[BackfillProgress]]:
        """By schedule."""
        if not (newest := self._backfills.page(Window(_RECENT)).items):
            return {}
        found: dict[str, list[BackfillProgress]] = {}
        for each in self._backfills.active():
            found.setdefault(each.schedule, []).append(each)
        since = to_datetime(self._queries.now()) - _OUTCOME_SHOWN
        for each in newest:
            if each.ended_at and each.ended_at > since:
                found.setdefault(each.schedule, [each])
        return found

    def _summary(
        self,
        schedule: Definition,
        row: JsonObject,
        backfills: list[BackfillProgress],
        notices: dict[str, NoticeContent],
    ) -> ScheduleSummary:
        content = self._definitions.content(schedule).as_a(ScheduleContent)
        cron, workflow, backlog = cron_of(content), content.workflow, row.get("backlog") or []
        target = self._definitions.newest("workflow", workflow) if workflow else None
        runs = target.content if target else content
        notebook, is_removed = notebook_in(runs), bool(workflow and not target)
        path = notebook.path if notebook else None
        version = file_version(path) if path else None
        cannot_run = is_removed or bool(notebook and not version and not notebook.copy)
        fault = None
        if is_removed:
            fault = f"Its workflow {workflow!r} has been removed. Edit it to choose another, or remove it."
        elif path and not version:
            result = "It cannot run" if cannot_run else "The stored copy still runs"
            fault = f"{path} has been moved or deleted. {result}. Edit the schedule to give the new path."
        elif target and target.paused:
            fault = f"Its workflow {workflow!r} is paused, so each firing is skipped."
        is_failing = row.get("last_result") == "failed"
        return ScheduleSummary(
            name=schedule.name,
            revision=schedule.revision,
            status=(
                "paused"
                if schedule.paused
                else "cannot run"
                if cannot_run
                else "failing"
                if is_failing
                else "active"
            ),
            fault=fault,
            cron=content.cron,
            timezone=content.timezone,
            in_words=in_words(content.cron),
            next=local_time(cron, row["next_run_at"]) if row.get("next_run_at") else None,
            workflow=workflow,
            is_workflow_removed=is_removed,
            notebook=path,
            stale=os.path.basename(path) if path and self._notebooks.is_stale(schedule) else None,
            file_version=version,
            report_to=report_mailboxes(runs),
            told=_told(
                notices, {schedule.name, workflow, runs.name if isinstance(runs, GraphContent) else None}
            ),
            recent=[_mark(cron, firing) for firing in reversed(row.get("recent", []))],
            last_detail=row.get("detail") and without_traceback(row["detail"]),
            last_warnings=row.get("warnings", []),
            queued=[_queued(cron, first, last) for first, last, *_ in backlog[:_QUEUED_RANGES]],
            backfills=[_shown(cron, each) for each in backfills[:_QUEUED_RANGES]],
            version=digest(
                [schedule.revision, row.get("version"), backlog, [[b.id, b.status] for b in backfills]]
            ),
        )

    def _cron(self, name: str) -> Cron:
        return cron_of(
            self._definitions.content(self._definitions.named("schedule", name)).as_a(ScheduleContent)
        )

    def _backlog(self, name: str) -> list[list[int]]:
        return [span for row in self._rows("schedule_states", names=[name]) for span in row["backlog"]]

    def _rows(self, query: str, **params: Json) -> list[JsonObject]:
        return self._queries.named_records(_SQL, query, params)

    def _by_name(self, query: str, **params: Json) -> dict[str, JsonObject]:
        return {row["name"]: row for row in self._rows(query, **params)}


def _mark(cron: Cron, firing: JsonObject) -> FiringMark:
    return FiringMark.from_row(firing | {"local_time": local_time(cron, firing["due_at"])})


def _told(notices: dict[str, NoticeContent], names: set[str | None]) -> list[str]:
    """`names` are those by which a notice can cover the schedule."""
    return [
        mailboxes_of(content.address) or name
        for name, content in notices.items()
        if "failed" in content.on and (content.workflows is None or names & set(content.workflows))
    ]


def _shown(cron: Cron, backfill: BackfillProgress) -> ShownBackfill:
    days = (str(cron.day_of(instant_us(at))) for at in (backfill.first_at, backfill.last_at) if at)
    return ShownBackfill(backfill, " to ".join(dict.fromkeys(days)))


@lru_cache(maxsize=64)
def _queued(cron: Cron, first: int, last: int) -> QueuedRange:
    # A summary is made after every commit, so it counts less far than a plan does.
    most = MOST_COUNTED // 10
    count = 1 + len(list(islice(cron.between(first + 1, last), most)))
    final = first if count == 1 else cron.before(last + 1)
    return QueuedRange(local_time(cron, first), local_time(cron, final), min(count, most), count > most)


def _is_queued(cron: Cron, span: list[int], start: int, end: int) -> bool:
    first, last, *_ = span
    return start <= first <= end or (first < start <= last and cron.after(start - 1) <= min(end, last))


def _checked_span(cron: Cron, first: date, last: date) -> tuple[int, int]:
    if first > last:
        raise InvalidInput("The last day comes before the first.")
    if first.year < 1970 or last.year > 9000:
        raise InvalidInput("Choose days from the years 1970 to 9000.")
    return day_span(cron, first, last)
