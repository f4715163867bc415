"""When a failed attempt is tried again."""

import builtins
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, NotRequired, TypedDict

from axiom_nb.model import remedies
from axiom_nb.model.errors import InvalidInput, require_choice
from axiom_nb.model.times import LONGEST_US, Duration, duration_us, positive_duration_us

# Classes of exception, or their names.
ErrorTypes = type[BaseException] | str | Sequence[type[BaseException] | str] | None


class RetryPolicy(TypedDict):
    """The stored form. A fixed delay has a multiplier of 1."""

    max_attempts: int
    delay_us: int
    multiplier: float
    max_delay_us: int | None
    jitter: bool
    # Each is the name of a class, alone or after its package, as in "requests.ConnectionError".
    on: NotRequired[list[str]]
    never: NotRequired[list[str]]


@dataclass(frozen=True)
class Retry:
    """A retry policy. `max_attempts` counts the first; `jitter` draws each gap from zero to its delay.

    Only the errors in `on` are tried again, if it is given, and none in `never`. Both include subclasses.
    """

    max_attempts: int = 3
    delay: Duration = 0
    backoff: Literal["fixed", "exponential"] = "fixed"
    multiplier: float | None = None
    max_delay: Duration | None = None
    jitter: bool = False
    on: ErrorTypes = None
    never: ErrorTypes = None

    def __post_init__(self) -> None:
        if type(self.max_attempts) is not int or not 1 <= self.max_attempts < 2**31:
            raise InvalidInput(f"retry takes 1 or more attempts, or a Retry, not {self.max_attempts!r}.")
        require_choice("backoff", self.backoff, ["fixed", "exponential"])
        grows = isinstance(self.multiplier, int | float) and self.multiplier > 1
        if self.multiplier is not None and (self.backoff == "fixed" or not grows):
            raise InvalidInput(f"A retry multiplier must be above 1, {remedies.NEEDS_EXPONENTIAL}")
        if (delay := duration_us(self.delay)) < 0:
            raise InvalidInput(f"A retry delay cannot be negative, as {self.delay!r} is.")
        if self.max_delay is not None and positive_duration_us("max_delay", self.max_delay) < delay:
            raise InvalidInput(f"max_delay {self.max_delay!r} is shorter than delay {self.delay!r}.")
        on, never = _type_names("on", self.on), _type_names("never", self.never)
        if self.on is not None and not on:
            raise InvalidInput(
                "With an empty list for 'on', nothing would be tried again. Name an error, or leave it out."
            )
        if both := [name for name in on if name in never]:
            raise InvalidInput(f"{_bare(both[0])} is in both 'on' and 'never'. Choose one.")


def retry_policy(retry: "int | Retry") -> RetryPolicy:
    retry = retry if isinstance(retry, Retry) else Retry(retry)
    policy: RetryPolicy = {
        "max_attempts": retry.max_attempts,
        "delay_us": duration_us(retry.delay),
        "multiplier": 1.0 if retry.backoff == "fixed" else float(retry.multiplier or 2),
        "max_delay_us": None if retry.max_delay is None else duration_us(retry.max_delay),
        "jitter": bool(retry.jitter),
    }
    if on := _type_names("on", retry.on):
        policy["on"] = on
    if never := _type_names("never", retry.never):
        policy["never"] = never
    return policy


def is_retried(policy: RetryPolicy, error_type: str, classes: list[str] | None) -> bool:
    """`classes` is from `class_names`. There are none if only the name of the error's type is known."""
    if "on" not in policy and "never" not in policy:
        return True
    if not classes and isinstance(builtin := getattr(builtins, error_type, None), type):
        classes = class_names(builtin)
    known = classes or class_names(Exception)
    names = {*known, *map(_bare, known)}

    def includes(types: list[str]) -> bool:
        return any(name in names or (not classes and _bare(name) == error_type) for name in types)

    return ("on" not in policy or includes(policy["on"])) and not includes(policy.get("never", []))


def class_names(kind: type) -> list[str]:
    """The class and its bases, each after its package."""
    return [_short(f"{each.__module__}.{each.__name__}") for each in kind.__mro__]


def gap_us(policy: RetryPolicy, failed_attempt: int, chance: float) -> int:
    """The pause after that attempt. `chance`, from 0 to 1, is used for jitter."""
    cap = policy["max_delay_us"] or LONGEST_US
    try:
        gap = min(policy["delay_us"] * policy["multiplier"] ** (failed_attempt - 1), cap)
    except OverflowError:
        gap = cap if policy["delay_us"] else 0
    return round(gap * chance if policy["jitter"] else gap)


def _type_names(what: str, given: object) -> list[str]:
    if isinstance(given, str):
        given = [name.strip() for name in given.split(",")]
    several = given if isinstance(given, list | tuple) else [] if given is None else [given]
    return list(dict.fromkeys(_type_name(what, each) for each in several))


def _type_name(what: str, given: object) -> str:
    if isinstance(given, type) and issubclass(given, BaseException):
        # A class from a notebook, a script or a function gets another module when its source is restored.
        has_package = given.__module__ != "__main__" and "<locals>" not in given.__qualname__
        return class_names(given)[0] if has_package else given.__name__
    if isinstance(given, str) and all(part.isidentifier() for part in given.split(".")):
        return _short(given)
    raise InvalidInput(
        f"{what!r} takes classes of exception, such as ConnectionError, or their names, not {given!r}."
    )


def _short(name: str) -> str:
    """Leaves out the modules inside the package, since a class is often imported from several of them."""
    return f"{name.partition('.')[0]}.{_bare(name)}" if "." in name else name


def _bare(name: str) -> str:
    return name.rpartition(".")[2]
