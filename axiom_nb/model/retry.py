"""When a failed attempt is tried again."""

from dataclasses import dataclass
from typing import Literal, TypedDict

from axiom_nb.model.errors import InvalidInput, require_choice
from axiom_nb.model.times import LONGEST_US, Duration, duration_us, positive_duration_us


class RetryPolicy(TypedDict):
    """The stored form. A fixed delay has a multiplier of 1."""

    max_attempts: int
    delay_us: int
    multiplier: float
    max_delay_us: int | None
    jitter: bool


@dataclass(frozen=True)
class Retry:
    """A retry policy. `max_attempts` counts the first; `jitter` draws each gap from zero to its delay."""

    max_attempts: int
    delay: Duration = 0
    backoff: Literal["fixed", "exponential"] = "fixed"
    multiplier: float | None = None
    max_delay: Duration | None = None
    jitter: bool = False

    def __post_init__(self) -> None:
        if type(self.max_attempts) is not int or not 1 <= self.max_attempts < 2**31:
            raise InvalidInput(f"retry takes 1 or more attempts, or a Retry, not {self.max_attempts!r}.")
        require_choice("backoff", self.backoff, ["fixed", "exponential"])
        grows = isinstance(self.multiplier, int | float) and self.multiplier > 1
        if self.multiplier is not None and (self.backoff == "fixed" or not grows):
            raise InvalidInput("A retry multiplier must be above 1, and needs backoff='exponential'.")
        if (delay := duration_us(self.delay)) < 0:
            raise InvalidInput(f"A retry delay cannot be negative, as {self.delay!r} is.")
        if self.max_delay is not None and positive_duration_us("max_delay", self.max_delay) < delay:
            raise InvalidInput(f"max_delay {self.max_delay!r} is shorter than delay {self.delay!r}.")


def retry_policy(retry: "int | Retry") -> RetryPolicy:
    retry = retry if isinstance(retry, Retry) else Retry(retry)
    return {
        "max_attempts": retry.max_attempts,
        "delay_us": duration_us(retry.delay),
        "multiplier": 1.0 if retry.backoff == "fixed" else float(retry.multiplier or 2),
        "max_delay_us": None if retry.max_delay is None else duration_us(retry.max_delay),
        "jitter": bool(retry.jitter),
    }


def gap_us(policy: RetryPolicy, failed_attempt: int, chance: float) -> int:
    """The pause after that attempt. `chance`, from 0 to 1, is used for jitter."""
    cap = policy["max_delay_us"] or LONGEST_US
    try:
        gap = min(policy["delay_us"] * policy["multiplier"] ** (failed_attempt - 1), cap)
    except OverflowError:
        gap = cap if policy["delay_us"] else 0
    return round(gap * chance if policy["jitter"] else gap)
