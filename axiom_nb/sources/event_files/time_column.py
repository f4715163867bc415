"""Reads a column of times, however they are spelt. One that names no zone is in UTC."""

import re
from collections.abc import Sequence
from contextlib import suppress
from datetime import date, datetime
from decimal import Decimal
from numbers import Number
from typing import Any

from axiom_nb.model.times import instant_us
from axiom_nb.sources.event_files.rows import Rows, shown

_NUMBER = re.compile(r"[0-9]{1,19}(\.[0-9]+)?")
_YEAR_LAST = re.compile(r"([0-9]{1,2})([-/.]) ?([0-9]{1,2})\2 ?([0-9]{4}|(?<!-)[0-9]{2})(?![0-9:])")
_YEAR_FIRST = re.compile(r"([0-9]{4})([-/.])([0-9]{1,2})\2([0-9]{1,2})(?![0-9])")
_MONTH_NAME = re.compile("jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec", re.IGNORECASE)
# dateutil reads `GMT+2` with the opposite sign, and cannot read the comment that JavaScript adds.
_ZONE_NOISE = re.compile(r"(GMT|UTC) ?(?=[-+])| \([^()]*\)$")
# 1979 to 2099, in which range the unit of a Unix time is plain from its size.
_UNIX_SECONDS = (300_000_000, 4_100_000_000)
_LONGEST = 100
_FIX = "Write times in ISO 8601, as in 2026-03-01 or 2026-03-01T09:30:00+01:00."


def read_times(rows: Rows, values: Sequence[Any]) -> list[int | None]:
    year_last = {
        index: parts
        for index, value in enumerate(values)
        if isinstance(value, str) and (parts := _YEAR_LAST.match(value.strip()))
    }
    day_first = _is_day_first(rows, year_last)
    times: list[int | None] = []
    for index, value in enumerate(values):
        try:
            times.append(_instant(_reordered(year_last[index], day_first) if index in year_last else value))
        except (ValueError, ArithmeticError):
            raise rows.refused(index, f"{shown(value)} is not a time. {_FIX}") from None
    return times


def _is_day_first(rows: Rows, dates: dict[int, re.Match[str]]) -> bool:
    """Whether 01/02/2024 is in February, going by the dates that can be read only one way."""
    first_seen: dict[bool, int] = {}
    unsettled = None
    for index, parts in dates.items():
        first, second = int(parts[1]), int(parts[3])
        if (first > 12) != (second > 12):
            first_seen.setdefault(first > 12, index)
        # With dots the day is first by custom.
        elif unsettled is None and first != second and first <= 12 and parts[2] != ".":
            unsettled = index
    if len(first_seen) > 1:
        earlier, later = first_seen.values()
        this, other = shown(dates[later].string), shown(dates[earlier].string)
        raise rows.refused(later, f"{this} and {other} put the day and month in different orders. {_FIX}")
    if not first_seen and unsettled is not None:
        cause = "could have the day or the month first, and no other row settles it"
        raise rows.refused(unsettled, f"{shown(dates[unsettled].string)} {cause}. {_FIX}")
    return next(iter(first_seen), True)


def _reordered(parts: re.Match[str], day_first: bool) -> str:
    day, month = (parts[1], parts[3]) if day_first else (parts[3], parts[1])
    year = parts[4] if len(parts[4]) == 4 else datetime.strptime(parts[4], "%y").year
    return f"{year}-{month:0>2}-{day:0>2}{parts.string[parts.end() :]}"


def _instant(value: Any) -> int | None:
    if value is None:
        return None
    if not isinstance(value, str):
        # Only NaN and NaT differ from themselves.
        if isinstance(value, date | Number) and value != value:
            return None
        if isinstance(value, date):
            return instant_us(value)
    text = str(value).strip()
    if text in ("", "NaT", "<NA>"):
        return None
    if _NUMBER.fullmatch(text):
        return _from_number(text)
    with suppress(ValueError):
        return instant_us(text)
    return _from_words(text)


def _from_number(text: str) -> int:
    for per_second in (1, 10**3, 10**6, 10**9):
        if _UNIX_SECONDS[0] <= (seconds := Decimal(text) / per_second) < _UNIX_SECONDS[1]:
            return int(seconds * 10**6)
    digits = text.removesuffix(".0")
    if len(digits) not in (8, 12, 14) or not digits.startswith(("19", "20")) or not digits.isdigit():
        raise ValueError
    return instant_us(f"{digits[:8]}T{digits[8:] or '00'}")


def _from_words(text: str) -> int:
    from dateutil import parser

    if parts := _YEAR_FIRST.match(text):
        day = date(int(parts[1]), int(parts[3]), int(parts[4]))
        text = f"{day}{text[parts.end() :]}"
    elif not _MONTH_NAME.search(text):
        raise ValueError
    if len(text) > _LONGEST:
        raise ValueError
    text = _ZONE_NOISE.sub(" ", text)
    # dateutil fills what is missing from a default, which a second default exposes.
    defaults = [datetime(2000, 1, 1)] if parts else [datetime(2000, 1, 1), datetime(2004, 3, 3)]
    [moment] = {parser.parse(text, default=default, tzinfos=_offset) for default in defaults}
    return instant_us(moment)


def _offset(zone_name: str | None, seconds: int | None) -> int | None:
    """Refuses a zone that is given only as letters, such as CST, which has several meanings."""
    if zone_name and seconds is None:
        raise ValueError
    return seconds
