"""Ids for a push that repeats an earlier one, as force-pushes from A to B, back, and to B again do."""

from collections.abc import Callable, Container, Mapping
from itertools import count

from axiom_nb.model.times import SECOND_US

# The most by which the time of one push may differ between a webhook and the list of activity.
POLL_SLACK_US, WEBHOOK_SLACK_US = 60 * SECOND_US, 2 * SECOND_US

# Gives the time of each event that is stored under one of the ids, or None for one that has been pruned.
StoredTimes = Callable[[list[str]], Mapping[str, int | None]]


def own_id(id: str, stored: StoredTimes, not_before_us: int, taken: Container[str] = ()) -> str:
    """The first of `id`, `id#2`, `id#3`… that does not belong to an event from before `not_before_us`."""
    for candidate in (id if n == 1 else f"{id}#{n}" for n in count(1)):
        if candidate not in taken:
            times = stored([candidate])
            if candidate not in times or (times[candidate] or 0) >= not_before_us:
                return candidate
    raise AssertionError
