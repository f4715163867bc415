"""How often an action may begin."""

import math
import re

from axiom_nb.model.errors import InvalidInput
from axiom_nb.model.times import Duration, positive_duration_us
from axiom_nb.model.values import JsonObject

# "10/minute", "10/PT5M", (10, duration), or a number for each second.
Rate = str | tuple[int, Duration] | float

_SECONDS = {"s": 1, "sec": 1, "second": 1, "m": 60, "min": 60, "minute": 60}
_SECONDS |= {"h": 3600, "hour": 3600, "d": 86_400, "day": 86_400}
_MOST = 1_000_000


def rate_limit(rate: Rate) -> JsonObject:
    """The stored form."""
    count: object = None
    period: Duration = 1
    if isinstance(rate, str) and (parts := re.fullmatch(r" *([0-9]{1,9}) */ *(\S+) *", rate)):
        unit = parts[2].lower()
        count, period = (
            int(parts[1]) if unit in _SECONDS or unit[0] == "p" else None,
            _SECONDS.get(unit, parts[2]),
        )
    elif isinstance(rate, tuple | list) and len(rate) == 2:
        count, period = rate
    elif isinstance(rate, int | float) and not isinstance(rate, bool) and 0 < rate < math.inf:
        count = math.ceil(rate)
        period = count / rate
    if not isinstance(count, int) or not 1 <= count <= _MOST:
        raise InvalidInput(
            f"rate is 1 to {_MOST:,} attempts and a period, as in '10/minute', '10/PT5M' or (10, 300), "
            f"not {rate!r}."
        )
    return {"count": count, "per_us": positive_duration_us("A rate's period", period)}
