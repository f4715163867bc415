"""Requests to GitHub or Jira. Whatever goes wrong becomes a SourceError that says what to do."""

import json
import re
import time
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from email.utils import parsedate_to_datetime
from typing import Any, Self

import httpx
import orjson

from axiom_nb.model import remedies
from axiom_nb.model.errors import SourceError
from axiom_nb.model.times import SECOND_US
from axiom_nb.model.values import Json
from axiom_nb.platform.certificates import ssl_context

_SILENCE_S = 60
_MOST_REDIRECTS = 5
# Both services ask a client to wait this long when a rate limit does not say when it ends.
_USUAL_WAIT_S, _LONGEST_WAIT_S = 60, 3600
_CAUSE_SHOWN = 300


class Refused(SourceError):
    """The same request would be refused again. `status` is that of the reply."""

    def __init__(self, message: str, status: int = 0) -> None:
        super().__init__(message)
        self.status = status


class Unreachable(SourceError):
    """The service did not answer at all."""


def affects_every_request(error: SourceError) -> bool:
    is_unauthenticated = isinstance(error, Refused) and error.status == 401
    return is_unauthenticated or isinstance(error, Unreachable) or error.wait is not None


def is_gone(error: SourceError) -> bool:
    return isinstance(error, Refused) and error.status in (404, 410)


class Service(ABC):
    name: str

    def __init__(self, base_url: str, token: str | None, headers: dict[str, str]) -> None:
        self.base_url, self._token = base_url.rstrip("/"), (token or "").strip()
        self._base = httpx.URL(self.base_url)
        headers = {"User-Agent": "axiom-nb", **headers}
        self._http = httpx.Client(headers=headers, timeout=_SILENCE_S, verify=ssl_context())
        # The time of the latest reply, by the service's own clock.
        self.now_us = 0

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._http.close()

    @contextmanager
    def reading(self, what: str) -> Iterator[None]:
        """In this block, a reply of the wrong shape is a SourceError too."""
        try:
            yield
        except (LookupError, TypeError, ValueError, AttributeError, httpx.InvalidURL) as error:
            cause = f"it has no {error}" if isinstance(error, KeyError) else str(error).rstrip(".")
            raise SourceError(f"{self.name}'s reply about {what} is malformed: {cause}.") from error

    def get(self, path: str, **query: Any) -> Json:
        return self.parsed(self.send("GET", self.address(path, **query)))

    def find(self, path: str, **query: Any) -> Json:
        """Returns None if the item has been deleted."""
        try:
            return self.get(path, **query)
        except Refused as refusal:
            if is_gone(refusal):
                return None
            raise

    def write(self, method: str, path: str, body: Json = None) -> Json:
        reply = self.send(method, self.address(path), json=body)
        return self.parsed(reply) if reply.content else None

    def address(self, path: str, **query: Any) -> str:
        given = {name: value for name, value in query.items() if value is not None}
        return httpx.URL(self.base_url + path, params=given or None).raw_path.decode()

    def send(self, method: str, address: str, etag: str | None = None, json: Json = None) -> httpx.Response:
        """`address` is a path and a query, so the token goes to no other host, whatever a reply links to."""
        if not re.fullmatch(r"[!-~]*", self._token):
            odd = "it has spaces or other odd characters"
            raise Refused(f"The secret is not a {self.name} token: {odd}.", 401)
        headers = {"Authorization": self._authorization()} if self._token else {}
        headers |= {"If-None-Match": etag} if etag else {}
        url = self._base.copy_with(raw_path=address.encode())
        for _ in range(_MOST_REDIRECTS):
            try:
                reply = self._http.request(method, url, headers=headers, json=json)
            except httpx.HTTPError as error:
                cause = str(error).rstrip(".") or type(error).__name__
                raise Unreachable(f"{self.name} at {self.base_url} did not answer: {cause}.") from None
            if not (moved := reply.next_request) or _origin(moved.url) != _origin(url):
                break
            url = moved.url
        self.now_us = _date_us(reply.headers.get("date")) or time.time_ns() // 1000
        self._check(reply, conditional=bool(etag))
        return reply

    def parsed(self, reply: httpx.Response) -> Json:
        try:
            # Half an emoji, which a shortened text may end in, must not hold up every later event.
            return orjson.loads(
                json.dumps(json.loads(reply.content), ensure_ascii=False).encode(errors="replace")
            )
        except (ValueError, RecursionError):
            kind = reply.headers.get("content-type", "no type")
            raise SourceError(
                f"{self.name}'s reply to {_asked(reply)} is malformed: it is not JSON ({kind}). "
                "If this goes on, check that base_url is the address of its API."
            ) from None

    def _check(self, reply: httpx.Response, conditional: bool) -> None:
        status, asked = reply.status_code, _asked(reply)
        if self._is_unauthenticated(reply):
            raise Refused(self._token_advice(reply), 401)
        if reply.is_success or (status == 304 and conditional):
            return
        cause = self._cause(reply)
        answer = f"{self.name} answered {asked} with {status}{f' ({cause})' if cause else ''}."
        asked_wait = self._asked_wait(reply.headers)
        if self._is_rate_limited(reply):
            wait = asked_wait or _USUAL_WAIT_S
            raise SourceError(f"{self.name}'s rate limit is reached, for {wait:g} s or more. {answer}", wait)
        if reply.is_server_error or status == 408:
            wait_s = asked_wait if "retry-after" in reply.headers else None
            raise SourceError(f"{self.name} is down or in trouble. {answer}", wait_s)
        if reply.has_redirect_location:
            place = reply.headers["location"].partition("?")[0][:_CAUSE_SHOWN]
            raise Refused(f"{answer} It points to {place}. Check base_url.", status)
        raise Refused(f"{answer} {self._advice(reply)}".rstrip(), status)

    def _asked_wait(self, headers: httpx.Headers) -> float | None:
        after, reset = headers.get("retry-after", "").strip(), headers.get("x-ratelimit-reset", "")
        if after.isdecimal():
            seconds = float(after)
        elif until_us := _date_us(after):
            seconds = (until_us - self.now_us) / SECOND_US
        elif headers.get("x-ratelimit-remaining") == "0" and reset.isdecimal():
            seconds = float(reset) - self.now_us / SECOND_US
        else:
            return None
        return min(max(seconds, 1), _LONGEST_WAIT_S)

    def _cause(self, reply: httpx.Response) -> str:
        """The service's own error message, if it sent one."""
        with suppress(ValueError, LookupError, TypeError, AttributeError):
            return " ".join(self._explanation(orjson.loads(reply.content)).split())[:_CAUSE_SHOWN]
        return ""

    def _authorization(self) -> str:
        return f"Bearer {self._token}"

    def _is_unauthenticated(self, reply: httpx.Response) -> bool:
        return reply.status_code == 401

    def _is_rate_limited(self, reply: httpx.Response) -> bool:
        says_so = self._asked_wait(reply.headers) or "rate limit" in self._cause(reply).lower()
        return reply.status_code == 429 or (reply.status_code == 403 and bool(says_so))

    def _token_advice(self, reply: httpx.Response) -> str:
        problem = "refused the token, which is wrong, expired or revoked" if self._token else "needs a token"
        return f"{self.name} {problem}. {remedies.STORE_NEW_TOKEN}"

    def _advice(self, reply: httpx.Response) -> str:
        return {
            403: "The token lacks a permission for that.",
            404: "Check the name and base_url, and that the token may see it.",
        }.get(reply.status_code, "")

    @abstractmethod
    def _explanation(self, body: Json) -> str: ...


def _asked(reply: httpx.Response) -> str:
    return f"{reply.request.method} {reply.request.url.path}"


def _origin(url: httpx.URL) -> tuple[str, str, int | None]:
    return url.scheme, url.host, url.port


def _date_us(text: str | None) -> int | None:
    try:
        return round(parsedate_to_datetime(text or "").timestamp()) * SECOND_US
    except (ValueError, OverflowError):
        return None
