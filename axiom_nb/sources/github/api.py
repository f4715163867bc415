"""GitHub's REST API, on github.com or an Enterprise Server."""

import re
from collections.abc import Iterator
from typing import Any

import httpx

from axiom_nb.model.values import Json, JsonObject
from axiom_nb.sources.service import Service

PAGE_SIZE = 100


class GitHub(Service):
    name = "GitHub"

    def __init__(self, base_url: str, token: str | None = None) -> None:
        super().__init__(base_url, token, {"Accept": "application/vnd.github+json"})
        # Without a token every request counts against the hourly limit, even one that is answered 304.
        self.pause_s = 0.0

    def send(self, method: str, address: str, etag: str | None = None, json: Json = None) -> httpx.Response:
        reply = super().send(method, address, etag, json)
        if not self._token and (limit := reply.headers.get("x-ratelimit-limit", "")).isdecimal():
            self.pause_s += 3600 / max(int(limit), 1)
        return reply

    def every(self, path: str, **query: Any) -> Iterator[JsonObject]:
        """The items on all pages of a list."""
        address: str | None = self.address(path, **query, per_page=PAGE_SIZE)
        visited: set[str] = set()
        while address:
            require_new(address, visited)
            reply = self.send("GET", address)
            yield from self.items(reply)
            address = next_page(reply)

    def items(self, reply: httpx.Response) -> list[JsonObject]:
        if not isinstance(items := self.parsed(reply), list):
            raise TypeError(f"{reply.request.url.path} is not a list")
        return items

    def _explanation(self, body: Json) -> str:
        return ": ".join([str(body["message"]), *map(_detail, body.get("errors") or ())])

    def _is_rate_limited(self, reply: httpx.Response) -> bool:
        """Posting too fast is refused as a failed validation."""
        is_too_fast = reply.status_code == 422 and re.search(rb'"code"\s*:\s*"abuse"', reply.content)
        return bool(is_too_fast) or super()._is_rate_limited(reply)

    def _advice(self, reply: httpx.Response) -> str:
        if reply.status_code == 403 and (needed := reply.headers.get("x-accepted-github-permissions")):
            return f"The token lacks a permission: {needed}."
        return super()._advice(reply)


def _detail(error: Json) -> str:
    if not isinstance(error, dict):
        return str(error)
    return str(error.get("message") or f"{error.get('field', 'it')} is {error.get('code', 'invalid')}")


def next_page(reply: httpx.Response) -> str | None:
    link = reply.links.get("next")
    return httpx.URL(link["url"]).raw_path.decode() if link else None


def require_new(address: str, visited: set[str]) -> None:
    if address in visited:
        raise ValueError("its pages link in a circle")
    visited.add(address)
