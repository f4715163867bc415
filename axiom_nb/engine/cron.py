"""When a schedule fires. croniter finds the wall-clock times; what they mean in a zone is decided here."""

import re
from bisect import bisect_left
from collections.abc import Iterator
from datetime import date, datetime, time, timedelta
from functools import lru_cache
from itertools import accumulate, count, pairwise
from zoneinfo import ZoneInfo, available_timezones

from axiom_nb.model.errors import InvalidInput, unknown
from axiom_nb.model.times import SECOND_US, instant_us, to_datetime

# Each field's name, its lowest and highest value, and what else it takes.
_FIELDS = [
    ("minute", 0, 59, ""),
    ("hour", 0, 23, ""),
    ("day of month", 1, 31, " or L"),
    ("month", 1, 12, " or JAN-DEC"),
    ("day of week", 0, 7, " or SUN-SAT"),
]
_SHORTHANDS = {
    "@hourly": "0 * * * *",
    "@daily": "0 0 * * *",
    "@midnight": "0 0 * * *",
    "@weekly": "0 0 * * 0",
    "@monthly": "0 0 1 * *",
    "@yearly": "0 0 1 1 *",
    "@annually": "0 0 1 1 *",
}
_RANDOM_OR_HASHED = re.compile(r"(?<![a-z])[rh](?![a-z])")
# croniter reads `5-5` as every value.
_RANGE_OF_ONE = re.compile(r"(?<![^,])0*(\w{1,3})-0*\1(?:/[0-9]+)?(?![^,])")
_DAYS_COMPARED = 62


class Cron:
    """A five-field cron expression in a time zone. Instants are microseconds.

    As in Vixie cron, a day must match both day fields if either begins with `*`, and else one of them.
    With `either_day`, one is always enough, as it was in format 1.
    """

    def __init__(self, expression: str, timezone: str, either_day: bool = False) -> None:
        from croniter import CroniterError, croniter

        self.zone = _zone(timezone)
        self._expression = expression
        self._line = _checked_line(five_fields(expression))
        self._either_day = either_day or not any(field[0] == "*" for field in self._line.split()[2::2])
        try:
            calendar = croniter(self._line, datetime(2000, 1, 1), day_or=self._either_day)
            calendar.get_next()
        except CroniterError:
            raise InvalidInput(
                f"The cron expression {expression!r} can never fire: no date has that day of month, "
                "month and day of week."
            ) from None
        self._hourly = calendar.expanded[1] == ["*"]
        minutes, hours = (
            range(count) if values == ["*"] else values
            for values, count in zip(calendar.expanded, (60, 24), strict=False)
        )
        self._times_of_day = sorted(
            (hour * 60 + minute) * 60 * SECOND_US for hour in hours for minute in minutes
        )

    def after(self, instant_us: int) -> int:
        """The first firing that is strictly later."""
        return self._nearest(instant_us, 1)

    def before(self, instant_us: int) -> int:
        """The last firing that is strictly earlier."""
        return self._nearest(instant_us, -1)

    def between(self, first: int, last: int) -> Iterator[int]:
        """The firings in that range, with both ends. It asks croniter only once for each day."""
        instant = self.after(first - 1)
        while instant <= last:
            day = [instant]
            midnight = datetime.combine(self._wall_time(instant), time(), self.zone)
            if midnight.utcoffset() == (midnight + timedelta(days=1)).utcoffset():
                start = instant_us(midnight)
                day += [start + since for since in self._times_of_day if instant < start + since <= last]
            yield from day
            instant = self.after(day[-1])

    def day_of(self, instant: int) -> date:
        return self._wall_time(instant).date()

    def _nearest(self, instant: int, direction: int) -> int:
        distances: list[int] = []
        try:
            for wall in self._wall_times(instant, direction):
                firings = [(firing - instant) * direction for firing in self._firings(wall)]
                distances += [distance for distance in firings if distance > 0]
                # Until then a further wall time, in an hour that is repeated, may still be nearer.
                if firings and min(firings) > 0:
                    break
        except (ValueError, OverflowError):
            side = "after" if direction > 0 else "before"
            raise InvalidInput(
                f"The cron expression {self._expression!r} has no firing {side} that time within the "
                "years 1 to 9999."
            ) from None
        return instant + min(distances) * direction

    def _wall_times(self, instant: int, direction: int) -> Iterator[datetime]:
        """Matching times, from the furthest back that could fire beyond `instant` in that direction."""
        from croniter import croniter

        local = to_datetime(instant).astimezone(self.zone)
        offsets = [local.replace(fold=fold).utcoffset() or timedelta() for fold in (0, 1)]
        start = to_datetime(instant) + (
            min(offsets) if direction > 0 else max(offsets) + timedelta(minutes=1)
        )
        start = start.replace(second=0, microsecond=0, tzinfo=None)
        calendar = croniter(self._line, start, datetime, day_or=self._either_day)
        return (calendar.get_next() if direction > 0 else calendar.get_prev() for _ in count())

    def _firings(self, wall: datetime) -> list[int]:
        first, second = (instant_us(wall.replace(tzinfo=self.zone, fold=f).isoformat()) for f in (0, 1))
        if first <= second:
            return [first, second] if self._hourly else [first]
        if self._hourly:
            return []
        # The clocks jumped over this time, at some second between its two readings.
        seconds = range(second, first + 1, SECOND_US)
        return [seconds[bisect_left(seconds, wall, key=self._wall_time)]]

    def _wall_time(self, instant: int) -> datetime:
        return to_datetime(instant).astimezone(self.zone).replace(tzinfo=None)


def five_fields(expression: str) -> str:
    """The line that a shorthand such as `@daily` stands for. Any other line is returned as it is."""
    if not isinstance(expression, str) or not (word := expression.strip().lower()).startswith("@"):
        return expression
    if word not in _SHORTHANDS:
        advice = "Use @hourly, @daily, @weekly, @monthly, @yearly or five fields."
        raise InvalidInput(str(unknown("cron shorthand", expression, _SHORTHANDS, advice)))
    return _SHORTHANDS[word]


@lru_cache(maxsize=1024)
def stored_cron(expression: str, timezone: str) -> Cron:
    """A line from format 1 that could never fire by today's rule keeps the old one."""
    try:
        return Cron(expression, timezone)
    except InvalidInput:
        return Cron(expression, timezone, either_day=True)


def changed_since_format_1(expression: str) -> bool:
    """Whether the line fires on fewer days than it did."""
    daily = " ".join(["0 0", *five_fields(expression).split()[2:]])
    new, old = stored_cron(daily, "UTC"), Cron(daily, "UTC", either_day=True)
    # The two rules differ only in how weekdays meet days of the month, which shows within a few weeks.
    days = accumulate(range(_DAYS_COMPARED), lambda day, _: old.after(day), initial=0)
    return any(new.after(day) != following for day, following in pairwise(days))


def _zone(name: str) -> ZoneInfo:
    try:
        return ZoneInfo(name)
    except (LookupError, ValueError, OSError, TypeError):
        zones = sorted(available_timezones())
        city = "/" + str(name).strip().lower().replace(" ", "_")
        likely = [zone for zone in zones if f"/{zone}".lower().endswith(city)] or zones
        advice = f"Use an IANA name such as {likely[0] if likely is not zones else 'Europe/Paris'!r}."
        raise InvalidInput(str(unknown("time zone", name, likely, advice))) from None


def _checked_line(expression: str) -> str:
    fields = expression.split() if isinstance(expression, str) else []
    if len(fields) != len(_FIELDS):
        raise InvalidInput(
            f"The cron expression {expression!r} must have five fields, not {len(fields)}: minute, hour, "
            "day of month, month and day of week, as in '30 9 * * MON-FRI'."
        )
    return " ".join(_checked_field(expression, position, field) for position, field in enumerate(fields))


def _checked_field(expression: str, position: int, field: str) -> str:
    from croniter import croniter

    name, lowest, highest, words = _FIELDS[position]
    checked = _RANGE_OF_ONE.sub(r"\1", field.lower())
    steps = [int(step) for step in re.findall(r"/([0-9]{1,9})", field)]
    if _RANDOM_OR_HASHED.search(checked):
        advice = "Random (R) and hashed (H) values are not supported; choose a number."
    elif max(steps, default=0) > highest - lowest + 1:
        advice = f"A step counts within {lowest}-{highest}, so it cannot be longer than that."
    elif 0 in steps or not croniter.is_valid(" ".join(checked if n == position else "*" for n in range(5))):
        advice = f"It takes {lowest}-{highest}{words}, or *, with lists (1,5), ranges (1-5) and steps (*/5)."
    else:
        return checked
    raise InvalidInput(f"The {name} field {field!r} of the cron expression {expression!r} is wrong. {advice}")
