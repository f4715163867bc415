"""A stream of server-sent events that tells a client when to read again."""

import asyncio
import time
from collections.abc import AsyncIterator
from contextlib import suppress

from fastapi import Request
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import StreamingResponse

from axiom_nb.api.access import Ax, admit, routes_for
from axiom_nb.api.errors import Refused
from axiom_nb.api.routes.inbox import viewer
from axiom_nb.client import Axiom, services_of
from axiom_nb.model.errors import HomeError
from axiom_nb.model.people.tokens import TokenRole
from axiom_nb.widgets.view import rows_of

_ROLES: tuple[TokenRole, ...] = ("owner", "person")
router = routes_for(*_ROLES, tag="changes")

_CHANGE, _KEEP_ALIVE = b"event: change\ndata: {}\n\n", b": still here\n\n"
# Proxies drop a connection that is silent for long.
_SILENCE_S = 15
# The pause after looking at a person's inbox is this many times as long as that took.
_BACKOFF = 4


class _EventStream(StreamingResponse):
    media_type = "text/event-stream"


@router.get("/changes", response_class=_EventStream)
async def stream_changes(ax: Ax, request: Request) -> StreamingResponse:
    """Server-sent events: a `change` at once, and another soon after each commit. Several may become one.

    A person is told only of changes to their own inbox. The stream ends when the token does.
    """
    return _EventStream(_changes(ax, request), headers={"X-Accel-Buffering": "no"})


async def _changes(ax: Axiom, request: Request) -> AsyncIterator[bytes]:
    loop, changed, closing = asyncio.get_running_loop(), asyncio.Event(), asyncio.Event()

    def close_stream() -> None:
        closing.set()
        changed.set()

    request.app.state.stream_closers.add(close_stream)
    unwatch = services_of(ax).connection.watch(lambda: loop.call_soon_threadsafe(changed.set))
    changed.set()
    told, spoke_at = None, time.monotonic()
    try:
        while not closing.is_set():
            woken, started = changed.is_set(), time.monotonic()
            changed.clear()
            seen = await run_in_threadpool(_fingerprint, ax, request)
            looked_s = time.monotonic() - started
            if (news := woken and seen != told) or started - spoke_at >= _SILENCE_S:
                told, spoke_at = seen if news else told, started
                yield _CHANGE if news else _KEEP_ALIVE
            await asyncio.sleep(_BACKOFF * looked_s)
            with suppress(TimeoutError):
                await asyncio.wait_for(changed.wait(), spoke_at + _SILENCE_S - time.monotonic())
    except (Refused, HomeError):
        pass  # The client learns the cause when it connects again.
    finally:
        unwatch()
        request.app.state.stream_closers.discard(close_stream)


def _fingerprint(ax: Axiom, request: Request) -> object:
    """A value that differs from the previous one if something has changed for the token's holder."""
    token = admit(request, _ROLES)
    return object() if token.role == "owner" else rows_of(ax, "inbox_mark", **viewer(token))
