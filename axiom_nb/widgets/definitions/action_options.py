"""The part of an action's form that every mode has: its retries, its cache and its limit."""

from axiom_nb.model.contents import ActionContent
from axiom_nb.model.retry import RetryPolicy
from axiom_nb.model.times import iso_duration
from axiom_nb.model.values import JsonObject
from axiom_nb.services.editing.json_text import whole_number
from axiom_nb.services.read_models import ReadModel


class ActionOptions(ReadModel):
    # As in an action's JSON. None means a single attempt.
    retry: JsonObject | None
    is_cached: bool
    cached_for: str
    # One path on each line.
    depends_on: str
    is_cache_shared: bool
    concurrency: str
    concurrency_key: str


def options_of(content: ActionContent) -> ActionOptions:
    retry, cache = content.retry, content.cache
    return ActionOptions(
        retry=_retry_json(retry) if retry else None,
        is_cached=bool(cache),
        cached_for=iso_duration(cache["for_us"] if cache else None),
        depends_on="\n".join(cache["depends_on"] if cache else ()),
        is_cache_shared=bool(cache and not cache["is_by_subject"]),
        concurrency=str(content.concurrency or ""),
        concurrency_key=content.concurrency_key or "",
    )


def options_json(options: ActionOptions) -> JsonObject:
    """Leaves out what is not set."""
    settings: JsonObject = {
        "retry": options.retry,
        "concurrency": whole_number("At once", options.concurrency),
        "concurrencyKey": options.concurrency_key or None,
    }
    if options.is_cached:
        settings |= {
            "cache": options.cached_for or True,
            "dependsOn": [line.strip() for line in options.depends_on.splitlines() if line.strip()] or None,
            "cacheScope": "home" if options.is_cache_shared else None,
        }
    return {key: value for key, value in settings.items() if value is not None}


def _retry_json(retry: RetryPolicy) -> JsonObject:
    grows = retry["multiplier"] > 1
    settings = {
        "maxAttempts": retry["max_attempts"],
        "delay": iso_duration(retry["delay_us"]),
        "backoff": grows and "exponential",
        "multiplier": grows and retry["multiplier"],
        "maxDelay": iso_duration(retry["max_delay_us"]),
        "jitter": retry["jitter"],
        "on": retry.get("on"),
        "never": retry.get("never"),
    }
    return {key: value for key, value in settings.items() if value}
