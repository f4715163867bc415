import random
from datetime import UTC, datetime, timedelta
from itertools import pairwise
from zoneinfo import ZoneInfo

import pytest

from axiom_nb.engine.cron import Cron
from axiom_nb.model.errors import InvalidInput
from axiom_nb.model.times import instant_us, to_datetime

MINUTE = timedelta(minutes=1)


def firings(expression, zone, start, count):
    cron, instant, found = Cron(expression, zone), instant_us(start, ZoneInfo(zone)), []
    for _ in range(count):
        instant = cron.after(instant)
        found.append(to_datetime(instant).astimezone(cron.zone).strftime("%m-%d %H:%M%z"))
    return found


def test_a_fixed_time_fires_once_when_clocks_go_back():
    assert firings("30 1 * * *", "America/New_York", "2026-11-01", 2) == [
        "11-01 01:30-0400",
        "11-02 01:30-0500",
    ]


def test_a_fixed_time_fires_at_the_next_valid_time_when_clocks_go_forward():
    found = firings("15,30 2 * * *", "America/New_York", "2026-03-08", 2)
    assert found == ["03-08 03:00-0400", "03-09 02:15-0400"]


def test_an_hourly_schedule_fires_every_real_hour():
    back = firings("30 * * * *", "America/New_York", "2026-11-01T01:00", 3)
    assert back == ["11-01 01:30-0400", "11-01 01:30-0500", "11-01 02:30-0500"]
    forward = firings("30 * * * *", "America/New_York", "2026-03-08T01:00", 2)
    assert forward == ["03-08 01:30-0500", "03-08 03:30-0400"]


@pytest.mark.parametrize(
    ("expression", "first", "second"),
    [
        (" 0  9 * * mon-FRI ", "01-01 09:00", "01-02 09:00"),
        ("0 0 L * *", "01-31 00:00", "02-28 00:00"),
        ("0 0 29 2 *", "02-29 00:00", "02-29 00:00"),
        ("0 0 * mar THU#2", "03-12 00:00", "03-11 00:00"),
        ("0 0 3 * 7", "01-03 00:00", "01-04 00:00"),
        ("0 9-9 * * *", "01-01 09:00", "01-02 09:00"),
        ("59/15 0 * * *", "01-01 00:59", "01-02 00:59"),
        ("0 0 * * 6/2", "01-03 00:00", "01-10 00:00"),
        ("0 0 1 dec/2 *", "12-01 00:00", "12-01 00:00"),
    ],
)
def test_fields_mean_what_they_do_in_cron(expression, first, second):
    assert firings(expression, "UTC", "2026-01-01", 2) == [f"{first}+0000", f"{second}+0000"]
    cron = Cron(expression, "UTC")
    instant = cron.after(instant_us("2026-01-01"))
    assert cron.before(cron.after(instant)) == instant


@pytest.mark.parametrize(
    ("expression", "message"),
    [
        ("* * * *", "five fields, not 4"),
        ("* * * * * *", "five fields, not 6"),
        ("@dayly", "Did you mean '@daily'"),
        ("@reboot", "five fields"),
        (None, "five fields"),
        ("60 * * * *", "minute field '60'"),
        ("*/0 * * * *", "minute field"),
        ("*/90 * * * *", "step"),
        ("0 24 * * *", "hour field '24'"),
        ("0 0 0 * *", "day of month field"),
        ("0 0 * 13 *", "month field '13'"),
        ("0 0 * * funday", "day of week field"),
        ("R * * * *", "Random"),
        ("0 H(0-5) * * *", "hour field.*hashed"),
        ("0 0 31 2 *", "never fire"),
        ("0 0 31 4,6 *", "never fire"),
    ],
)
def test_a_bad_expression_is_refused_with_the_field_at_fault(expression, message):
    with pytest.raises(InvalidInput, match=message):
        Cron(expression, "UTC")


@pytest.mark.parametrize(
    ("zone", "suggestion"),
    [
        ("Europe/Berln", "Europe/Berlin"),
        ("new york", "America/New_York"),
        ("Europe", "Europe/"),
        ("", "Europe/Paris"),
        (None, ""),
    ],
)
def test_an_unknown_zone_is_refused_with_the_nearest(zone, suggestion):
    with pytest.raises(InvalidInput, match=f"no time zone.*{suggestion}"):
        Cron("* * * * *", zone)


def test_the_end_of_the_calendar_is_an_error():
    with pytest.raises(InvalidInput, match="no firing after"):
        Cron("0 0 1 1 *", "UTC").after(instant_us("9999-06-01"))


def brute_force(minutes, hours, weekdays, clock):
    """Watches the wall clock, minute by minute."""

    def due(wall):
        return wall.minute in minutes and wall.hour in hours and wall.isoweekday() in weekdays

    latest = clock[0][1]
    for instant, wall in clock[1:]:
        newly_passed = [latest + MINUTE * n for n in range(1, (wall - latest) // MINUTE + 1)]
        if due(wall) if len(hours) == 24 else any(map(due, newly_passed)):
            yield instant
        latest = max(latest, wall)


@pytest.mark.parametrize(
    ("zone", "day"),
    [
        ("America/New_York", "2026-03-08"),
        ("America/New_York", "2026-11-01"),
        ("Europe/Dublin", "2026-10-25"),
        ("Australia/Lord_Howe", "2026-04-05"),
        ("Australia/Lord_Howe", "2026-10-04"),
        ("America/Santiago", "2026-04-05"),
        ("America/Santiago", "2026-09-06"),
        ("Antarctica/Troll", "2026-10-25"),
        ("Pacific/Apia", "2011-12-30"),
        ("Asia/Kathmandu", "2026-03-01"),
    ],
)
def test_after_and_before_agree_with_brute_force(zone, day):
    rng = random.Random(zone + day)
    start = datetime.fromisoformat(day).replace(tzinfo=UTC) - timedelta(days=2)
    moments = [start + MINUTE * n for n in range(4 * 1440)]
    clock = [(instant_us(m), m.astimezone(ZoneInfo(zone)).replace(tzinfo=None)) for m in moments]
    for _ in range(10):
        minutes = rng.sample([0, 1, 15, 30, 45, 59], rng.randint(1, 2))
        hours = range(24) if rng.random() < 0.3 else rng.sample([0, 1, 2, 3, 23], rng.randint(1, 4))
        weekdays = rng.sample(range(1, 8), rng.choice([6, 7]))
        lists = [",".join(map(str, values)) for values in (minutes, hours, weekdays)]
        cron = Cron("{} {} * * {}".format(*lists), zone)
        expected = list(brute_force(minutes, hours, weekdays, clock))
        assert len(expected) > 1
        for earlier, later in pairwise(expected):
            between = rng.choice([earlier + 1, later - 1, rng.randrange(earlier + 1, later)])
            assert cron.after(earlier) == cron.after(between) == later, lists
            assert cron.before(later) == cron.before(between) == earlier, lists


@pytest.mark.parametrize(
    "shorthand, first",
    [
        ("@hourly", "01-05 10:00"),
        ("@daily", "01-06 00:00"),
        ("@weekly", "01-11 00:00"),
        ("@Monthly", "02-01 00:00"),
        ("@yearly", "01-01 00:00"),
    ],
)
def test_a_shorthand_fires_as_in_vixie_cron(shorthand, first):
    assert firings(shorthand, "UTC", "2026-01-05T09:30", 1) == [f"{first}+0000"]


@pytest.mark.parametrize("line", ["*/40 * * * *", "0,30 0-2,23 * * *", "30 2 * * 0,6", "0 0 * * *"])
@pytest.mark.parametrize(
    "zone, day",
    [
        ("America/New_York", "2026-03-07"),
        ("America/New_York", "2026-10-31"),
        # These change their clocks at midnight.
        ("America/Havana", "2026-03-07"),
        ("America/Havana", "2026-10-31"),
        ("America/Santiago", "2026-04-03"),
        ("America/Nuuk", "2026-03-27"),
    ],
)
def test_a_range_has_the_instants_that_fire_one_by_one_when_clocks_change(line, zone, day):
    cron, first = Cron(line, zone), instant_us(f"{day}T00:20")
    last, expected = first + 70 * 3600 * 10**6, [cron.after(first - 1)]
    while (following := cron.after(expected[-1])) <= last:
        expected.append(following)
    assert list(cron.between(first, last)) == expected
