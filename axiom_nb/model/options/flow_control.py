"""Checks the options that decide when runs start and execute, and gives their stored form.

An option that is not given is left out, so that a definition without it keeps its digest.
"""

from collections.abc import Mapping
from typing import Any, TypedDict, cast

from axiom_nb.model.errors import InvalidInput, require_choice, require_text
from axiom_nb.model.times import Duration, iso_duration, positive_duration_us
from axiom_nb.model.values import JsonObject

_LARGEST = 2**31 - 1


class RunOptions(TypedDict, total=False):
    """What every kind of workflow takes."""

    # The most runs that execute at once. Those that wait for people, events, time or children do not count.
    concurrency: int | None
    # A higher number goes first wherever work queues.
    priority: int | None
    # A run fails when it has been active for this long.
    timeout: Duration | None


class BatchOptions(TypedDict, total=False):
    # A run starts when there are this many events, or when the first of them has waited this long.
    size: int
    within: Duration


class BatchLimits(TypedDict):
    size: int | None
    within_us: int | None


class GatheringOptions(TypedDict, total=False):
    """How a subscription gives several events to one run."""

    # Starts a subject's run once its events have paused for this long.
    debounce: Duration | None
    batch: BatchOptions | None
    # The ref of one subject for all of the events.
    subject: str | None


def run_settings(given: Mapping[str, Any]) -> JsonObject:
    """`given` holds `RunOptions`."""
    settings: JsonObject = {}
    if (concurrency := given.get("concurrency")) is not None:
        settings["concurrency"] = require_count("concurrency", concurrency)
    if (priority := given.get("priority")) is not None:
        settings["priority"] = require_priority(priority)
    if (timeout := given.get("timeout")) is not None:
        settings["timeout_us"] = positive_duration_us("timeout", timeout)
    return settings


def gathering_settings(given: Mapping[str, Any]) -> JsonObject:
    """`given` holds `GatheringOptions`."""
    settings: JsonObject = {}
    if (debounce := given.get("debounce")) is not None:
        settings["debounce_us"] = positive_duration_us("debounce", debounce)
    if (batch := given.get("batch")) is not None:
        if settings:
            raise InvalidInput("Give either debounce or batch, since each decides when the run starts.")
        settings["batch"] = _batch_limits(batch)
    if (subject := given.get("subject")) is not None:
        settings["subject"] = require_text("subject", subject)
    return settings


def gathering_of(subject: str | None, debounce_us: int | None, batch: BatchLimits | None) -> GatheringOptions:
    """The reverse of `gathering_settings`."""
    options = GatheringOptions(subject=subject) if subject else GatheringOptions()
    if debounce_us:
        options["debounce"] = iso_duration(debounce_us)
    if batch:
        given = {"size": batch["size"], "within": iso_duration(batch["within_us"])}
        options["batch"] = cast(BatchOptions, {key: value for key, value in given.items() if value})
    return options


def require_count(what: str, value: object) -> int:
    if type(value) is not int or not 1 <= value <= _LARGEST:
        raise InvalidInput(f"{what} must be a whole number above zero, not {value!r}.")
    return value


def require_priority(value: object) -> int:
    if type(value) is not int or abs(value) > _LARGEST:
        raise InvalidInput(f"priority must be a whole number, such as 10 or -1, not {value!r}.")
    return value


def _batch_limits(batch: object) -> BatchLimits:
    if not isinstance(batch, Mapping) or all(value is None for value in batch.values()):
        raise InvalidInput(f'batch must be like {{"size": 100, "within": "PT1M"}}, not {batch!r}.')
    for key in batch:
        require_choice("A key of batch", key, list(BatchOptions.__annotations__))
    size, within = batch.get("size"), batch.get("within")
    return {
        "size": None if size is None else require_count("The size of a batch", size),
        "within_us": None if within is None else positive_duration_us("within", within),
    }
