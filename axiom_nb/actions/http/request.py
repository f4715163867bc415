"""Sends an HTTP action's one request. Each input is encoded for the place where it goes."""

import os
import re
import time
from collections.abc import Callable
from contextlib import suppress
from email.utils import parsedate_to_datetime
from html import escape
from typing import Any
from urllib.parse import quote, urlsplit

import httpx
import orjson

from axiom_nb.actions.call import PLACEHOLDER, Call, Failed
from axiom_nb.model.contents import Content
from axiom_nb.model.errors import unknown
from axiom_nb.model.times import LONGEST_US, SECOND_US
from axiom_nb.model.values import Json, JsonObject
from axiom_nb.platform.certificates import ssl_context
from axiom_nb.secrets.storage import mask_of, reveal

# All in one pass, so that nothing in an input's value is ever taken for a reference.
_REFERENCE = re.compile(
    PLACEHOLDER.pattern + r"|\$\{secret:(?P<secret>[^}]*)\}|\$\{env:(?P<variable>[^}]*)\}"
)
# How long a server may stay silent when the step has no timeout.
_SILENCE_S = 300
_BODY_SHOWN = 1000


class _Template(Content, frozen=True, kw_only=True):
    url: str
    method: str
    headers: dict[str, str]
    query: JsonObject
    body: Json = None


def send_request(call: Call) -> Json:
    template = _Template.read(call.content)
    request = _request(call, template, address := _address(call, template.url))
    # The address is masked first, since all of it may be one secret. Then its password and query are left
    # out.
    shown = re.sub(r"(?s)(?<=://)[^/?#]*@|[?#].*", "", mask_of(call.home).text(address))
    where = f"{request.method} {shown}"
    try:
        response, body = call.until_stopped(_exchange(call, request))
    except httpx.HTTPError as error:
        raise Failed("HttpError", f"{where} got no answer: {str(error) or type(error).__name__}") from None
    call.log.write(summary := f"{where} answered {response.status_code} {response.reason_phrase}.\n")
    text = body.decode(response.encoding or "utf-8", errors="replace")
    if not response.is_success:
        moved = f"It points to {response.headers['location']}.\n" if response.has_redirect_location else ""
        raise Failed(
            "HttpError",
            (summary + moved + mask_of(call.home).text(text)[:_BODY_SHOWN]).strip(),
            final=response.status_code not in (408, 429) and not response.is_server_error,
            retry_after_us=_retry_after_us(response.headers),
        )
    return _output(call, response, _parsed(text, response, where))


async def _exchange(call: Call, request: httpx.Request) -> tuple[httpx.Response, bytearray]:
    limits, body = call.home.limits, bytearray()
    request.extensions["timeout"] = httpx.Timeout(None if call.job["timed"] else _SILENCE_S).as_dict()
    async with httpx.AsyncClient(verify=ssl_context()) as client:
        response = await client.send(request, stream=True)
        async for chunk in response.aiter_bytes():
            body += chunk
            if len(body) > limits.value_bytes:
                if not response.is_success:
                    break
                cause = limits.exceeded("value_bytes", "The reply is too long")
                raise Failed(type(cause).__name__, str(cause), final=True)
    return response, body


def _parsed(text: str, response: httpx.Response, where: str) -> Json:
    if not re.search(r"[/+]json\s*(;|$)", response.headers.get("content-type", "")) or not text:
        return text
    try:
        return orjson.loads(text.removeprefix("\ufeff"))
    except orjson.JSONDecodeError as error:
        raise Failed("HttpError", f"{where} answered with JSON that is malformed: {error}.") from None


def _output(call: Call, response: httpx.Response, body: Json) -> JsonObject:
    if not (declared := call.action.outputs):
        return {"status": response.status_code, "body": body}
    known = {"status": response.status_code, "headers": dict(response.headers), "body": body}
    known |= body if isinstance(body, dict) else {}
    return {field["name"]: known[field["name"]] for field in declared if field["name"] in known}


def _retry_after_us(headers: httpx.Headers) -> int:
    asked, seconds = headers.get("retry-after", "").strip(), 0.0
    if re.fullmatch(r"[0-9]+(\.[0-9]+)?", asked):
        seconds = float(asked)
    else:
        with suppress(ValueError, OverflowError):
            # A date is on the server's clock.
            now = parsedate_to_datetime(headers["date"]).timestamp() if "date" in headers else time.time()
            seconds = parsedate_to_datetime(asked).timestamp() - now
    return round(min(max(seconds, 0) * SECOND_US, LONGEST_US))


def _request(call: Call, template: _Template, address: str) -> httpx.Request:
    headers = httpx.Headers({"User-Agent": "axiom-nb"}, encoding="utf-8")
    if template.method in ("POST", "PATCH"):
        headers["Idempotency-Key"] = call.job["idempotency_key"]
    for name, text in template.headers.items():
        if re.search(r"[\x00-\x08\x0a-\x1f\x7f]", value := _text(call, text).strip()):
            raise Failed("InvalidInput", f"The header {name} cannot hold a line break.", final=True)
        headers[name] = value
    body = _body(call, template.body, headers)
    return httpx.Request(template.method, _url(call, address, template.query), headers=headers, **body)


def _address(call: Call, template: str) -> str:
    # A reference at the very start stands for the address itself.
    base = first[0] if (first := _REFERENCE.match(template)) else ""
    return _text(call, base) + _text(call, template[len(base) :], lambda value: quote(value, safe=""))


def _url(call: Call, text: str, query: JsonObject) -> httpx.URL:
    try:
        url = httpx.URL(text)
        if {".", ".."} & set(urlsplit(text).path.split("/")):
            raise ValueError("'.' or '..' in its path would lead elsewhere")
        if url.scheme not in ("http", "https") or not url.host:
            raise ValueError("it must begin with http:// or https:// and a host")
    except (httpx.InvalidURL, ValueError) as error:
        raise Failed("InvalidInput", f"The URL {text!r} cannot be used: {error}.", final=True) from None
    return url.copy_merge_params(pairs) if (pairs := _pairs(call, query)) else url


def _body(call: Call, body: Json, headers: httpx.Headers) -> dict[str, Any]:
    kind = headers.get("content-type", "")
    if body is None:
        return {}
    if "x-www-form-urlencoded" in kind and isinstance(body, dict):
        return {"data": _pairs(call, body)}
    whole = PLACEHOLDER.fullmatch(body) if isinstance(body, str) else None
    if whole and (path := call.path(whole["input"])):
        headers.setdefault("Content-Type", "application/octet-stream")
        return {"content": path.read_bytes()}
    if not isinstance(value := _json(call, body), str) or "json" in kind:
        headers.setdefault("Content-Type", "application/json")
        # Text that is more than one input was written as JSON by its author.
        return {"content": value.encode() if isinstance(body, str) and not whole else orjson.dumps(value)}
    headers.setdefault("Content-Type", "text/plain; charset=utf-8")
    is_markup = re.search("xml|html", kind) and not whole
    return {"content": _text(call, body, escape if is_markup else str).encode()}


def _pairs(call: Call, templates: JsonObject) -> dict[str, list[str]]:
    """For a query or a form. A list repeats its name, and a null is left out."""
    values = {name: _json(call, template) for name, template in templates.items()}
    return {
        name: [
            v if isinstance(v, str) else orjson.dumps(v).decode()
            for v in (value if isinstance(value, list) else [value])
        ]
        for name, value in values.items()
        if value is not None
    }


def _json(call: Call, template: Json) -> Json:
    """A string that is nothing but one input becomes that input, with its type."""
    if isinstance(template, dict):
        return {name: _json(call, item) for name, item in template.items()}
    if isinstance(template, list):
        return [_json(call, item) for item in template]
    if not isinstance(template, str):
        return template
    return call.input(whole["input"]) if (whole := PLACEHOLDER.fullmatch(template)) else _text(call, template)


def _text(call: Call, template: str, encoded: Callable[[str], str] = str) -> str:
    def value(found: re.Match[str]) -> str:
        if found["input"]:
            return call.text(found["input"])
        if found["secret"] is not None:
            return reveal(call.home, found["secret"])
        if (name := found["variable"]) not in (variables := {**os.environ, **call.environment}):
            raise unknown("variable", name, call.environment, "Add it to the action's environment.")
        return variables[name]

    return _REFERENCE.sub(lambda found: encoded(value(found)), template)
