"""Instants and durations. Inside the engine both are whole microseconds; instants count from 1970 UTC."""

import math
import re
from datetime import UTC, date, datetime, timedelta, tzinfo
from decimal import Decimal
from functools import lru_cache
from numbers import Real

from axiom_nb.model.errors import InvalidInput

Duration = str | timedelta | float
Moment = str | datetime | date

SECOND_US = 1_000_000
# A thousand years: keeps every due time within what datetime and the store can hold.
LONGEST_US = 365_000 * 86_400 * SECOND_US

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_MICROSECOND = timedelta(microseconds=1)
_WHOLE = r"[-+]?[0-9]{1,19}"
_DURATION = re.compile(
    rf"([-+]?)P(?=.)(?:({_WHOLE})D)?"
    rf"(?:T(?=.)(?:({_WHOLE})H)?(?:({_WHOLE})M)?(?:({_WHOLE}(?:[.,][0-9]{{0,9}})?)S)?)?",
    re.IGNORECASE,
)


def duration_us(duration: Duration) -> int:
    """ISO 8601 text (`PnDTnHnMn.nS`), a timedelta or seconds, as microseconds. It may be negative."""
    if isinstance(duration, timedelta):
        length = duration // _MICROSECOND
    elif (
        isinstance(duration, (int, float, Real))
        and not isinstance(duration, bool)
        and math.isfinite(duration)
    ):
        length = round(max(min(float(duration), LONGEST_US), -LONGEST_US) * SECOND_US)
    elif isinstance(duration, str) and (parts := _DURATION.fullmatch(duration)):
        days, hours, minutes, seconds = (Decimal(p.replace(",", ".")) for p in parts.groups("0")[1:])
        length = int((((days * 24 + hours) * 60 + minutes) * 60 + seconds) * SECOND_US)
        length = -length if parts[1] == "-" else length
    else:
        raise InvalidInput(
            f"{duration!r} is not a duration. Write days, hours, minutes and seconds as in 'P3D', "
            "'PT90S' or 'P1DT2H30M'; weeks, months and years are not allowed."
        )
    if abs(length) > LONGEST_US:
        raise InvalidInput(f"The duration {duration!r} is longer than a thousand years.")
    return length


def positive_duration_us(what: str, duration: Duration) -> int:
    if (length := duration_us(duration)) <= 0:
        raise InvalidInput(f"{what} must be longer than zero, not {duration!r}.")
    return length


def iso_duration(length_us: int | None) -> str:
    """ISO 8601 text in seconds, or "" for no length."""
    seconds, fraction = divmod(length_us or 0, SECOND_US)
    return f"PT{seconds}.{fraction:06}".rstrip("0").removesuffix(".") + "S" if length_us else ""


def instant_us(moment: Moment, zone: tzinfo = UTC) -> int:
    """A datetime, a date or ISO 8601 text as an instant. One that names no zone is read in `zone`."""
    try:
        parsed = datetime.fromisoformat(moment.strip() if isinstance(moment, str) else moment.isoformat())
        return (parsed.replace(tzinfo=parsed.tzinfo or zone).astimezone(UTC) - _EPOCH) // _MICROSECOND
    except (ValueError, AttributeError, OverflowError):
        raise InvalidInput(
            f"{moment!r} is not a time. Give a datetime, or ISO 8601 text such as '2026-03-01T09:30:00Z'."
        ) from None


def as_day(moment: Moment) -> date | None:
    """The day, if the moment is a date with no time of day."""
    if not isinstance(moment, str):
        return moment if isinstance(moment, date) and not isinstance(moment, datetime) else None
    try:
        return date.fromisoformat(moment.strip())
    except ValueError:
        return None


def to_datetime(instant: int) -> datetime:
    return _EPOCH + timedelta(microseconds=instant)


@lru_cache(maxsize=16)  # The events of one commit were all received at the same instant.
def to_iso(instant: int) -> str:
    return to_datetime(instant).isoformat().replace("+00:00", "Z")
