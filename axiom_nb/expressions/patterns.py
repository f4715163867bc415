"""The text methods that take a regular expression, each bounded in time and memory."""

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
_LONGEST_UNROLLED = 50_000
_PIECE = re.compile(r"(\+|\{([0-9]+),?[0-9]*\})|(\\.|\[\^?\]?(?:\\.|\[:\^?\w+:\]|[^\]\\])*+\]|.)", re.DOTALL)
# Recursion and versions, which Java lacks, and comments, which would mislead the check on size.
_UNSUPPORTED = re.compile(r"(?<!\\)(?:\\\\)*+\(\?(?:[R&0-9+#]|-[0-9]|P[>&]|[a-zA-Z0-9]*[xV])")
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
        raise Fault(f"{named} is too long, or its repeats are too large")
    if _UNSUPPORTED.search(pattern):
        raise Fault(f"{named} uses recursion or comments, which are not supported")
    try:
        return regex.compile(pattern, cache_pattern=False)
    except regex.error as error:
        raise Fault(f"{named} is not valid ({error})") from None


def _unrolled_length(pattern: str) -> int:
    """Compiling writes out `x{1000}` a thousand times and `x+` twice, and no timeout covers that."""
    groups, last = [0], 0
    for repeat, count, piece in _PIECE.findall(pattern):
        if repeat:
            added = last * int(count or 1)
            last += added
        elif piece == "(":
            groups.append(0)
            added = last = 0
        else:
            added = last = groups.pop() if piece == ")" and len(groups) > 1 else len(piece)
        groups[-1] += added
    return sum(groups)
