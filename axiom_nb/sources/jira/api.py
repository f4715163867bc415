"""Jira's REST API. Cloud and Data Center differ in its version, and in how they search."""

from base64 import b64encode
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property
from typing import Any
from uuid import UUID

import httpx

from axiom_nb.model import remedies
from axiom_nb.model.errors import SourceError
from axiom_nb.model.values import Json, JsonObject
from axiom_nb.sources.service import Service

_PAGE_SIZE = 100


class Jira(Service):
    name = "Jira"

    def __init__(self, base_url: str, token: str, user: str | None = None) -> None:
        """With `user`, the token is Cloud's API token. Without, it is a personal access token."""
        super().__init__(base_url, token, {"Accept": "application/json"})
        self._user = user

    @cached_property
    def _server(self) -> JsonObject:
        # Most of the API treats a bad token as an anonymous visitor, who sees nothing. This endpoint refuses
        # it.
        self.get("/rest/api/2/myself")
        server: JsonObject = self.get("/rest/api/2/serverInfo")
        return server

    @property
    def is_cloud(self) -> bool:
        return self._server.get("deploymentType") == "Cloud"

    @property
    def site(self) -> str:
        """The address that people use, which is not base_url behind a gateway."""
        return str(self._server["baseUrl"]).rstrip("/")

    @property
    def api(self) -> str:
        return f"/rest/api/{3 if self.is_cloud else 2}"

    def search(self, jql: str, **query: Any) -> Iterator[JsonObject]:
        if not self.is_cloud:
            yield from self.every(f"{self.api}/search", "issues", jql=jql, **query)
            return
        tokens: list[str | None] = [None]
        while True:
            query["nextPageToken"] = tokens[-1]
            page = self.get(f"{self.api}/search/jql", jql=jql, maxResults=_PAGE_SIZE, **query)
            yield from _listed(page, "issues")
            if page.get("isLast", not page.get("nextPageToken")):
                return
            if (token := page["nextPageToken"]) in tokens:
                raise SourceError("Jira's search repeated a nextPageToken, so its results are incomplete.")
            tokens.append(token)

    def every(self, path: str, key: str, **query: Any) -> Iterator[JsonObject]:
        """The items under `key`, on all pages. A server may make its pages shorter than was asked."""
        done = 0
        while True:
            page = self.get(path, startAt=done, maxResults=_PAGE_SIZE, **query)
            if page["startAt"] != done:
                raise ValueError(f"{path} starts at {page['startAt']}, not at {done}")
            yield from (items := _listed(page, key))
            if (done := done + len(items)) >= page["total"]:
                return
            if not items:
                raise ValueError(f"{path} ends after {done} of its {page['total']} {key}")

    def _authorization(self) -> str:
        if self._user:
            return f"Basic {b64encode(f'{self._user}:{self._token}'.encode()).decode()}"
        return super()._authorization()

    def _is_unauthenticated(self, reply: httpx.Response) -> bool:
        reasons = reply.headers.get("x-seraph-loginreason", "")
        return reply.status_code == 401 or "AUTHENTICATED_FAILED" in reasons

    def _token_advice(self, reply: httpx.Response) -> str:
        if "scope" in self._cause(reply).lower():
            return (
                "The token lacks a scope. It needs read:jira-user and read:jira-work, "
                "and write:jira-work for an issue action."
            )
        if self._user and (cloud_id := self._cloud_id()):
            return (
                "Jira refused the token, which is wrong, expired or revoked, unless it has scopes. "
                f'Such a token works only with base_url="https://api.atlassian.com/ex/jira/{cloud_id}". '
                f"Otherwise {remedies.JIRA_NEW_TOKEN}"
            )
        return super()._token_advice(reply)

    def _cloud_id(self) -> str | None:
        """A Cloud site tells anybody its id."""
        with suppress(httpx.HTTPError, ValueError, LookupError, TypeError):
            return str(UUID(self._http.get(f"{self.base_url}/_edge/tenant_info").json()["cloudId"]))
        return None

    def _explanation(self, body: Json) -> str:
        said = [*body.get("errorMessages", ()), *body.get("errors", {}).values()]
        return " ".join(said) or str(body.get("message") or body["error"])

    def _advice(self, reply: httpx.Response) -> str:
        if reply.status_code == 410:
            return "Jira has withdrawn that part of its API. Upgrade axiom-nb."
        if reply.status_code == 403 and reply.request.url.path.endswith("/myself") and not self._user:
            return f"For Jira Cloud, {remedies.JIRA_USER} that the token belongs to."
        return super()._advice(reply)


def _listed(page: JsonObject, key: str) -> list[JsonObject]:
    if not isinstance(items := page[key], list):
        raise TypeError(f"its {key} are not a list")
    return items
