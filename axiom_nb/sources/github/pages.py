"""Reads only what has changed since the last poll. GitHub does not count a 304 against the rate limit."""

from typing import Any

import httpx

from axiom_nb.model.values import JsonObject
from axiom_nb.sources.github.api import PAGE_SIZE, GitHub, next_page, require_new
from axiom_nb.sources.window import Window


class Pages:
    def __init__(self, github: GitHub, window: Window, before: JsonObject) -> None:
        self._github, self._window, self._before = github, window, before
        # For the cursor, by address: each page's `etag`, its `next` page and its `newest` time.
        self.known: JsonObject = {}

    def recent(self, path: str, time: str, **query: Any) -> list[JsonObject]:
        """From a list that has its newest items first, those whose `time` is in the window, oldest first."""
        return self._changed(path, time, query, to_the_end=False)[::-1]

    def anywhere(self, path: str, time: str) -> list[JsonObject]:
        """The same from a list that has its oldest items first."""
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
                found += [item for item in items if self._window.holds(item.get(time))]
                page = _summary(reply, items, time)
            self.known[address] = page
            address = page["next"] if to_the_end or self._window.holds(page["newest"]) else None
        return found


def _summary(reply: httpx.Response, items: list[JsonObject], time: str) -> JsonObject:
    following = next_page(reply)
    # A full last page can gain a next one and still answer 304.
    etag = reply.headers.get("etag") if following or len(items) < PAGE_SIZE else None
    # A draft release has null for a time, and a pending review has none.
    times = [item.get(time) if item.get("state") == "PENDING" else item[time] for item in items]
    return {"etag": etag, "next": following, "newest": max(filter(None, times), default=None)}
