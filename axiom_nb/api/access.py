"""Checks each request before its route runs: first the token, then its role, and only then the body."""

import re
from collections.abc import Callable, Coroutine
from typing import Annotated, Any
from urllib.parse import unquote

import orjson
from fastapi import APIRouter, Depends, Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.routing import APIRoute
from starlette.requests import ClientDisconnect

from axiom_nb.api.errors import Error, Refused
from axiom_nb.client import Axiom, services_of
from axiom_nb.model.errors import InvalidInput
from axiom_nb.model.people.tokens import TokenRole
from axiom_nb.model.values import Json
from axiom_nb.services import Services, origins
from axiom_nb.services.tokens import Token

_ORIGIN = "the HTTP API"
_MANY_DIGITS = re.compile(rb"\d{19}")
_STRING_OR_LONG_INTEGER = re.compile(rb'"(?:[^"\\]++|\\.)*+"|(?<![\d.eE+-])(-?\d{19,}+)(?![.eE])')
_ERRORS: dict[int | str, dict[str, Any]] = {
    "4XX": {"model": Error, "description": "Refused."},
    503: {"model": Error, "description": "The home cannot be read or written just now."},
}


async def _facade(request: Request) -> Axiom:
    ax: Axiom = request.app.state.ax
    return ax


async def _services(request: Request) -> Services:
    return services_of(request.app.state.ax)


async def _caller(request: Request) -> Token:
    token: Token = request.state.token
    return token


# A route asks for what it needs by the types of its parameters.
Ax = Annotated[Axiom, Depends(_facade)]
HomeServices = Annotated[Services, Depends(_services)]
Caller = Annotated[Token, Depends(_caller)]


def routes_for(*roles: TokenRole, tag: str, credential: str = "token") -> APIRouter:
    """A router for tokens with these roles. A route with another `credential` must check it itself."""
    security = [{credential: [role]} for role in roles] or [{credential: []}]

    class Guarded(APIRoute):
        def __init__(self, *args: Any, openapi_extra: dict[str, Any] | None = None, **options: Any) -> None:
            super().__init__(*args, openapi_extra={**(openapi_extra or {}), "security": security}, **options)

        def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
            handler = super().get_route_handler()

            # This is not a dependency, because FastAPI reads and parses the body before it runs those.
            async def guarded(request: Request) -> Response:
                if credential == "token":
                    request.state.token = await run_in_threadpool(admit, request, roles)
                # The app routes on the path as it was sent, so that a name can hold a slash.
                request.scope["path_params"] = {k: unquote(v) for k, v in request.path_params.items()}
                origins.on_behalf_of.set(_ORIGIN)
                return await handler(await _read_json(request) if self.body_field else request)

            return guarded

    return APIRouter(route_class=Guarded, tags=[tag], responses=_ERRORS)


def admit(request: Request, roles: tuple[TokenRole, ...]) -> Token:
    scheme, _, secret = request.headers.get("authorization", "").partition(" ")
    if scheme.lower() != "bearer":
        raise Refused(401, "Send a token, as `Authorization: Bearer …`. `axiom-nb token make` makes one.")
    token = services_of(request.app.state.ax).tokens.find(secret.strip())
    if token is None:
        raise Refused(401, "The token is unknown here, has expired or was revoked. Ask for a new one.")
    if token.role not in roles:
        raise Refused(403, f"This route is for the role {' or '.join(roles)}; the token's is {token.role}.")
    return token


async def read_body(request: Request) -> bytes:
    """Stops reading at the limit, whatever length was declared."""
    limits = services_of(request.app.state.ax).home.limits
    if (declared := int(request.headers.get("content-length", 0))) > limits.request_bytes:
        raise limits.exceeded("request_bytes", f"The request's body is {declared:,} bytes")
    body = bytearray()
    try:
        async for chunk in request.stream():
            body += chunk
            if len(body) > limits.request_bytes:
                raise limits.exceeded("request_bytes", "The request's body is too large")
    except ClientDisconnect:
        raise Refused(400, "The connection ended before the body did.") from None
    return bytes(body)


Body = Annotated[bytes, Depends(read_body)]


def media_type(content_type: str | None) -> str:
    return (content_type or "").partition(";")[0].strip().lower()


def is_json(content_type: str | None) -> bool:
    return media_type(content_type).endswith(("/json", "+json"))


def parsed(body: bytes) -> Json:
    """Unlike Python's own parser, this one refuses NaN, lone surrogates and very deep nesting."""
    try:
        value = orjson.loads(body)
    except orjson.JSONDecodeError as error:
        raise Refused(400, f"The body is not JSON: {error}.") from None
    # orjson would round a longer integer to a float.
    for digits in _STRING_OR_LONG_INTEGER.findall(body) if _MANY_DIGITS.search(body) else ():
        if digits and (len(digits) > 20 or not -(2**63) <= int(digits) < 2**64):
            raise InvalidInput(
                f"The integer {digits[:60].decode()} does not fit in 64 bits. Send it as text."
            )
    return value


class _ReadRequest(Request):
    """Gives FastAPI a body that has been read within the limit, and parsed by our stricter parser."""

    def __init__(self, request: Request, body: bytes, value: Json) -> None:
        super().__init__(request.scope, request.receive)
        self._read_bytes, self._read_value = body, value

    async def body(self) -> bytes:
        return self._read_bytes

    async def json(self) -> Json:
        return self._read_value


async def _read_json(request: Request) -> Request:
    if (body := await read_body(request)) and not is_json(request.headers.get("content-type")):
        raise Refused(415, "The body must be JSON, sent with `Content-Type: application/json`.")
    return _ReadRequest(request, body, await run_in_threadpool(parsed, body) if body else None)
