"""The text methods that take a regular expression, each bounded in time and memory."""

import math
import re
import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from typing import Any

from axiom_nb.expressions.coercion import shortened
from axiom_nb.expressions.scope import Fault, Scope

_SECONDS = 1.0
_LONGEST = 4096
_LONGEST_UNROLLED = 200_000
_COUNTED_REPEAT = re.compile(r"(\)?)\{([0-9]+)")
# Java has no recursion, and comments mode would hide counted repeats from the check on size.
_UNSUPPORTED = re.compile(r"(?<!\\)(?:\\\\)*+\(\?(?:[R&0-9+]|-[0-9]|P[>&]|[a-zA-Z0-9]*x)")
_REPLACEMENT_PART = re.compile(r"\$([0-9])|\$\{(\w+)\}|\\(.)|([^$\\]+|.)", re.DOTALL)


def matches(scope: Scope, text: str, pattern: str) -> bool:
    with _timed(scope, pattern) as (compiled, options):
        return compiled.fullmatch(text, **options) is not None


def replace(scope: Scope, text: str, pattern: str, replacement: str, count: int = 0) -> str:
    """`replacement` names groups as Java does: `$1` or `${name}`."""
    scope.spend(len(replacement))
    parts = [
        (int(number) if number else name or None, escaped or plain)
        for number, name, escaped, plain in _REPLACEMENT_PART.findall(replacement)
    ]

    def expanded(match: Any) -> str:
        scope.spend(2)
        pieces = []
        for group, literal in parts:
            pieces.append(literal if group is None else match[group] or "")
            scope.spend_text(len(pieces[-1]))
        return "".join(pieces)

    with _timed(scope, pattern) as (compiled, options):
        try:
            return str(compiled.sub(expanded, text, count, **options))
        except IndexError:
            raise Fault(f"{shortened(replacement, 40)!r} names a group that the pattern lacks") from None


def split(scope: Scope, text: str, pattern: str, limit: int = 0) -> list[str]:
    """At most `limit` pieces if that is positive; with zero, empty pieces at the end are dropped."""
    pieces: list[str] = []
    start = 0
    with _timed(scope, pattern) as (compiled, options):
        for match in compiled.finditer(text, **options):
            if len(pieces) + 1 == limit:
                break
            if match.end():
                scope.spend(2)
                pieces.append(text[start : match.start()])
                start = match.end()
    pieces.append(text[start:])
    while text and not limit and pieces and not pieces[-1]:
        pieces.pop()
    return pieces


@contextmanager
def _timed(scope: Scope, pattern: str) -> Iterator[tuple[Any, dict[str, Any]]]:
    """The compiled pattern and the options to search with. An evaluation's patterns share one allowance."""
    began = time.thread_time()
    scope.spend(10)
    try:
        if scope.pattern_seconds >= _SECONDS:
            raise TimeoutError
        # The timeout counts the whole process's time, so other threads must not run meanwhile.
        yield _compiled(pattern), {"timeout": _SECONDS - scope.pattern_seconds, "concurrent": False}
    except TimeoutError:
        raise Fault(f"the pattern {shortened(pattern, 40)!r} takes more than {_SECONDS:g} s") from None
    scope.pattern_seconds += time.thread_time() - began


@lru_cache(maxsize=32)
def _compiled(pattern: str) -> Any:
    import regex

    named = f"the pattern {shortened(pattern, 40)!r}"
    if len(pattern) > _LONGEST or _unrolled_length(pattern) > _LONGEST_UNROLLED:
        raise Fault(f"{named} is too long, or its counted repeats are too large")
    if _UNSUPPORTED.search(pattern):
        raise Fault(f"{named} uses recursion or comments mode, which are not supported")
    try:
        return regex.compile(pattern, cache_pattern=False)
    except regex.error as error:
        raise Fault(f"{named} is not valid ({error})") from None


def _unrolled_length(pattern: str) -> int:
    """An upper bound. Compiling writes out `x{1000}` a thousand times, and no timeout covers that."""
    repeats = [(bool(group), max(int(count), 1)) for group, count in _COUNTED_REPEAT.findall(pattern)]
    flat = len(pattern) + sum(count for of_group, count in repeats if not of_group)
    return flat * math.prod(count for of_group, count in repeats if of_group)
