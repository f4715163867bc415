"""The settings of an HTTP action, and its runner."""

import re
from pathlib import Path

from axiom_nb.actions.call import PLACEHOLDER, Call
from axiom_nb.actions.declared import require_mapping
from axiom_nb.actions.runner import GetSetting, JsonRunner
from axiom_nb.model.data.plain import to_plain
from axiom_nb.model.errors import InvalidInput, require_choice, require_text
from axiom_nb.model.limits import DEFAULT_LIMITS
from axiom_nb.model.values import Json, JsonObject

_METHODS = ("GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "OPTIONS")


class HttpRunner(JsonRunner):
    def settings(self, get: GetSetting, folder: Path) -> JsonObject:
        return http_settings(*map(get, ["url", "method", "headers", "query", "body"]))

    def output(self, call: Call) -> object:
        from axiom_nb.actions.http.request import send_request

        return send_request(call)


def http_settings(url: str, method: str | None, headers: Json, query: Json, body: Json) -> JsonObject:
    if not re.match(r"https?://|\{\{|\$\{", require_text("url", url), re.IGNORECASE):
        raise InvalidInput(f"The url must begin with http:// or https://, and {url!r} does not.")
    method = require_text("method", method or ("GET" if body is None else "POST")).upper()
    require_choice("method", method, _METHODS)
    headers = {name: str(value) for name, value in require_mapping("headers", headers).items()}
    for name in headers:
        if not re.fullmatch(r"[\w!#$%&'*+.^`|~-]+", name, re.ASCII):
            raise InvalidInput(f"{name!r} cannot be the name of a header.")
    kind = next((value for name, value in headers.items() if name.lower() == "content-type"), "")
    if isinstance(body, str) and PLACEHOLDER.search(body) and not PLACEHOLDER.fullmatch(body):
        looks_like_json = re.match(r'\s*(\{\s*"|\[\s*["{])', body) and not kind
        if looks_like_json or "json" in kind or "urlencoded" in kind:
            raise InvalidInput("Give this body as an object, not as text, so that its inputs can be encoded.")
    body = to_plain(body, "The body", DEFAULT_LIMITS)
    return {
        "url": url,
        "method": method,
        "headers": headers,
        "query": require_mapping("query", query),
        "body": body,
    }
