"""The title and the body of each kind of message."""

from collections.abc import Iterator
from itertools import groupby
from zoneinfo import ZoneInfo

from axiom_nb.engine.notices.incidents import Incident, Occurrence
from axiom_nb.model.failures import brief
from axiom_nb.model.operations.notices import Occasion
from axiom_nb.model.operations.problems import counted
from axiom_nb.model.remedies import worded
from axiom_nb.model.times import to_datetime

# A title and a body.
Text = tuple[str, str]

_CAUSE_BYTES = 1500
_INCIDENTS_LISTED = 100
_NOUNS: dict[Occasion, str] = {
    "failed": "failure",
    "blocked": "blocked run",
    "missed": "missed firing",
    "late": "late firing",
    "task": "task",
}


def single(occurrence: Occurrence, incident: Incident) -> Text:
    what, cause = _subject(incident), worded(brief(occurrence.detail, _CAUSE_BYTES), "screen")
    times = "\n".join(_days(occurrence.instants, occurrence.timezone))
    run = occurrence.run_id and f"Run: {occurrence.run_title} ({occurrence.run_id})"
    match occurrence.occasion:
        case "task":
            return f"Please answer: {occurrence.detail}", _joined(
                f"A task is waiting: {occurrence.detail}", run
            )
        case "missed":
            title = f"{what} missed {counted(len(occurrence.instants), 'firing')}"
            return title, _joined(cause, times, "A backfill runs them.")
        case "late":
            return f"{what} is late", _joined(cause, times)
        case "blocked":
            return f"A run of {occurrence.name!r} is blocked", _joined(cause, run)
    again = f"It has failed {incident.total:,} times since {_time(incident.since, incident.timezone)}."
    return f"{what} failed", _joined(
        cause,
        times and f"It was due at {times}.",
        run,
        again if incident.total > 1 else None,
    )


def summary(incidents: list[Incident]) -> Text:
    totals = dict.fromkeys(_NOUNS, 0)
    for incident in incidents:
        totals[incident.occasion] += incident.held
    counts = ", ".join(counted(count, f"more {_NOUNS[kind]}") for kind, count in totals.items() if count)
    return f"Summary: {counts}", _listed(["\n".join(_summary_lines(each)) for each in incidents])


def recovery(incidents: list[Incident]) -> Text:
    what = _subject(incidents[0])
    others = len({(each.about, each.name) for each in incidents}) - 1
    title = f"{what} and {counted(others, 'other')} have recovered" if others else f"{what} has recovered"
    return title, _listed([_recovery_sentence(each) for each in incidents])


def _summary_lines(incident: Incident) -> Iterator[str]:
    since = _time(incident.since, incident.timezone)
    more = counted(incident.held, f"more {_NOUNS[incident.occasion]}")
    start = "" if incident.occasion == "task" else f"{_subject(incident)}: "
    yield f"{start}{more}, which makes {incident.total:,} since {since}."
    if incident.occasion in ("missed", "late"):
        yield from (f"  {day}" for day in _days(incident.instants, incident.timezone))
        listed = len(incident.instants)
    else:
        causes = sorted(incident.causes.values(), key=lambda cause: -cause[1])
        yield from (f"  {count:,} like this: {worded(example, 'screen')}" for example, count in causes)
        listed = sum(count for _, count in causes)
    if listed < incident.held:
        yield f"  And {counted(incident.held - listed, 'other')}."


def _recovery_sentence(incident: Incident) -> str:
    what, since = _subject(incident), _time(incident.since, incident.timezone)
    before = f"{counted(incident.total, _NOUNS[incident.occasion])} since {since}"
    if incident.occasion == "blocked":
        return f"{what} has no blocked run any more, after {before}."
    return f"{what} succeeded at {_time(incident.recovered_at or 0, incident.timezone)}, after {before}."


def _subject(incident: Incident) -> str:
    return f"The {incident.about} {incident.name!r}"


def _days(instants: list[int], timezone: str) -> Iterator[str]:
    """One line for each day, so that a long downtime stays readable."""
    moments = [to_datetime(instant).astimezone(ZoneInfo(timezone)) for instant in sorted(instants)]
    for (day, zone), same_day in groupby(moments, lambda moment: (moment.date(), moment.tzname())):
        times = (f"{moment:%H:%M:%S}".removesuffix(":00") for moment in same_day)
        yield f"{day} {', '.join(times)} {zone}"


def _time(instant: int, timezone: str) -> str:
    return f"{to_datetime(instant).astimezone(ZoneInfo(timezone)):%Y-%m-%d %H:%M %Z}"


def _listed(paragraphs: list[str]) -> str:
    left_out = len(paragraphs[_INCIDENTS_LISTED:])
    return _joined(
        *paragraphs[:_INCIDENTS_LISTED], f"And {counted(left_out, 'other')}." if left_out else None
    )


def _joined(*paragraphs: str | None) -> str:
    return "\n\n".join(filter(None, paragraphs))
