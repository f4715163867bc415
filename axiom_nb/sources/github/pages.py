"""Reads only what has changed since the last poll. GitHub does not count a 304 against the rate limit."""

from functools import partial
from typing import Any

import httpx

from axiom_nb.model.times import instant_us
from axiom_nb.model.values import JsonObject
from axiom_nb.sources.faults import Faults
from axiom_nb.sources.github.api import PAGE_SIZE, GitHub, next_page, require_new
from axiom_nb.sources.window import Window


class Pages:
    def __init__(self, github: GitHub, window: Window, before: JsonObject, faults: Faults) -> None:
        self._github, self._window, self._before, self._faults = github, window, before, faults
        # For the cursor, by address: each page's `etag`, its `next` page and its `newest` time.
        self.known: JsonObject = {}

    def recent(self, path: str, time: str, **query: Any) -> list[JsonObject]:
        """From a list that has its newest items first, those whose `time` is in the window, oldest first."""
        return self._changed(path, time, query, to_the_end=False)[::-1]

    def anywhere(self, path: str, time: str) -> list[JsonObject]:
        """The same from a list in any other order."""
        return self._changed(path, time, {}, to_the_end=True)

    def _changed(self, path: str, time: str, query: JsonObject, to_the_end: bool) -> list[JsonObject]:
        """An ETag covers one page only, so the pages after an unchanged page are still requested."""
        found: list[JsonObject] = []
        visited: set[str] = set()
        address: str | None = self._github.address(path, **query, per_page=PAGE_SIZE)
        while address:
            require_new(address, visited)
            page = self._before.get(address, {})
            reply = self._github.send("GET", address, page.get("etag"))
            if reply.status_code != 304:
                items = self._github.items(reply)
                timed = self._faults.each(items, partial(_with_time, time))
                found += [item for at, item in timed if self._window.holds(at)]
                page = _summary(reply, len(items), [at for at, _ in timed])
            self.known[address] = page
            address = page["next"] if to_the_end or self._window.holds(page["newest"]) else None
        return found


def _with_time(key: str, item: JsonObject) -> list[tuple[str, JsonObject]]:
    # A draft release has null for a time, and a pending review has none.
    at = item.get(key) if item.get("state") == "PENDING" else item[key]
    return [(at, item)] if at and instant_us(at) else []


def _summary(reply: httpx.Response, count: int, times: list[str]) -> JsonObject:
    following = next_page(reply)
    # A full last page can gain a next one and still answer 304.
    etag = reply.headers.get("etag") if following or count < PAGE_SIZE else None
    return {"etag": etag, "next": following, "newest": max(times, default=None)}
