"""A graph's `retry` setting: its rules, and its reading as a policy."""

from sys import float_info

from axiom_nb.graph.document import whole
from axiom_nb.graph.problems import Report, shown
from axiom_nb.model.errors import InvalidInput
from axiom_nb.model.retry import Retry, RetryPolicy, retry_policy
from axiom_nb.model.times import duration_us
from axiom_nb.model.values import Json, JsonObject


def check_retry(retry: Json, report: Report) -> None:
    if not isinstance(retry, dict):
        report.error("INVALID_RETRY_POLICY", f'retry must be like {{"maxAttempts": 3}}, not {shown(retry)}.')
        return

    def refuse(code: str, key: str, rule: str) -> None:
        report.error(f"INVALID_RETRY_{code}", f"retry.{key} must be {rule}, not {shown(retry.get(key))}.")

    if not whole(attempts := retry.get("maxAttempts")) or retry["maxAttempts"] < 1:
        refuse("MAX_ATTEMPTS", "maxAttempts", "1 or more" if whole(attempts) else "a whole number")
    if (delay_us := 0 if retry.get("delay") is None else _length_us(retry["delay"])) < 0:
        refuse("DELAY", "delay", "a duration of zero or more, such as 'PT30S'")
    if retry.get("backoff") not in (None, "fixed", "exponential"):
        refuse("BACKOFF", "backoff", "'fixed' or 'exponential'")
    if (multiplier := retry.get("multiplier")) is not None:
        if retry.get("backoff") != "exponential":
            refuse("MULTIPLIER", "multiplier", "left out unless backoff is 'exponential'")
        elif type(multiplier) not in (int, float) or not 1 < multiplier <= float_info.max:
            refuse("MULTIPLIER", "multiplier", "a number above 1")
    if retry.get("maxDelay") is not None and _length_us(retry["maxDelay"]) < max(delay_us, 1):
        refuse("MAX_DELAY", "maxDelay", "a duration above zero and no shorter than delay")
    if not isinstance(retry.get("jitter"), bool | None):
        refuse("JITTER", "jitter", "true or false")
    try:
        Retry(on=retry.get("on"), never=retry.get("never"))
    except InvalidInput as error:
        report.error("INVALID_RETRY_ERRORS", str(error))


def read_retry(retry: JsonObject) -> RetryPolicy:
    return retry_policy(
        Retry(
            max_attempts=int(retry["maxAttempts"]),
            delay=retry.get("delay") or 0,
            backoff=retry.get("backoff") or "fixed",
            multiplier=retry.get("multiplier"),
            max_delay=retry.get("maxDelay"),
            jitter=bool(retry.get("jitter")),
            on=retry.get("on"),
            never=retry.get("never"),
        )
    )


def _length_us(text: Json) -> int:
    """Negative for what is no duration."""
    try:
        return duration_us(text) if isinstance(text, str) else -1
    except InvalidInput:
        return -1
