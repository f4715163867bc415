"""What every source's `poll` is given, and how a source remembers what it has emitted."""

import base64
from collections.abc import Iterable
from hashlib import blake2b
from typing import Any, NamedTuple, Protocol

from axiom_nb.model.errors import SourceError
from axiom_nb.model.values import Json

# How a shipped notebook gets the value of its source's secret.
SECRET_VARIABLE = "AXIOM_SOURCE_SECRET"
# This many marks fit in a cursor, with room to spare.
MOST_MARKS = 300_000
_MARK_BYTES = 9
_MOST_NAMED = 5


class PollNotes(NamedTuple):
    """What a poll has to say besides its events."""

    # Part of the poll failed. The rest is committed, and then this error is raised.
    error: SourceError | None = None
    # Says which items were skipped because they no longer exist.
    skipped: str | None = None
    # How long the next poll must wait, to stay within a rate limit.
    pause_s: float = 0


class Trigger(Protocol):
    """The `t` of `with ax.trigger(name) as t`."""

    name: str
    cursor: Json

    def emit(self, type: str, payload: object = None, **options: Any) -> None: ...

    def _stored(self, ids: list[str]) -> dict[str, int | None]:
        """The time of each event that the source has stored under one of these ids, or None if pruned."""

    def _other_cursor(self, name: str) -> Json: ...

    def _note(self, notes: "PollNotes") -> None: ...


def mark(identity: str) -> str:
    """Twelve characters that stand for a file, a row or an event, however long its identity."""
    digest = blake2b(identity.encode(errors="surrogateescape"), digest_size=_MARK_BYTES).digest()
    return base64.b64encode(digest).decode()


def packed(marks: Iterable[str]) -> str:
    return "".join(sorted(marks))


def unpacked(text: str) -> set[str]:
    width = _MARK_BYTES * 4 // 3
    return {text[start : start + width] for start in range(0, len(text), width)}


def require_few(count: int, what: str, remedy: str) -> None:
    if count > MOST_MARKS:
        raise SourceError(f"{what}: a source keeps track of {MOST_MARKS:,} at most. {remedy}")


def combined(errors: list[SourceError]) -> SourceError:
    if len(errors) == 1:
        return errors[0]
    return SourceError(listed([str(error) for error in errors], " "), errors[-1].wait)


def listed(texts: list[str], between: str) -> str:
    texts = list(dict.fromkeys(texts))
    more = f" (and {len(texts) - _MOST_NAMED:,} more)" if len(texts) > _MOST_NAMED else ""
    return between.join(texts[:_MOST_NAMED]) + more
