"""A cron line's instants and its meaning, in words that a person can read."""

from datetime import date, datetime, time, timedelta
from functools import lru_cache

from axiom_nb.engine.cron import Cron, five_fields, stored_cron
from axiom_nb.model.contents import ScheduleContent
from axiom_nb.model.times import instant_us, to_datetime

# Counting stops here, since a range of a minutely schedule may hold millions of instants.
MOST_COUNTED = 1000

_parsed = lru_cache(maxsize=256)(stored_cron)


def cron_of(schedule: ScheduleContent) -> Cron:
    return _parsed(schedule.cron, schedule.timezone)


@lru_cache(maxsize=256)
def in_words(line: str) -> str:
    from cron_descriptor import ExpressionDescriptor, FormatError, MissingFieldError

    line = five_fields(line)
    try:
        words = str(ExpressionDescriptor(line, use_24hour_time_format=True, locale_code="en_US"))
    except (FormatError, MissingFieldError, ValueError, LookupError):
        return f"By the cron line {line}"
    minute, hour, day, month, weekday = line.split()
    if "*" in (day[0], weekday[0]):  # A day must then match both fields.
        words = words.replace(", or on ", ", only on ")
    is_daily = minute.isdigit() and hour.isdigit() and {day, month, weekday} == {"*"}
    return f"{words}, every day" if is_daily else words


def local_time(cron: Cron, instant: int) -> str:
    return f"{to_datetime(instant).astimezone(cron.zone):%a %Y-%m-%d %H:%M %Z}"


def day_span(cron: Cron, first: date, last: date) -> tuple[int, int]:
    """The first and the last microsecond of those days, in the schedule's zone."""
    start, end = (datetime.combine(day, time(), cron.zone) for day in (first, last + timedelta(days=1)))
    return instant_us(start), instant_us(end) - 1
