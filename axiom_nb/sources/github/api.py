"""GitHub's REST API, on github.com or an Enterprise Server."""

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
        return str(body["message"])

    def _advice(self, reply: httpx.Response) -> str:
        if reply.status_code == 403 and (needed := reply.headers.get("x-accepted-github-permissions")):
            return f"The token lacks a permission: {needed}."
        return super()._advice(reply)


def next_page(reply: httpx.Response) -> str | None:
    link = reply.links.get("next")
    return httpx.URL(link["url"]).raw_path.decode() if link else None


def require_new(address: str, visited: set[str]) -> None:
    if address in visited:
        raise ValueError("its pages link in a circle")
    visited.add(address)
