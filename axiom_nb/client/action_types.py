"""Checks the definitions of notebook, script, HTTP and agent actions, given in Python or as Axiom's JSON."""

import math
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from difflib import get_close_matches
from importlib.util import find_spec
from pathlib import Path
from typing import Any, cast

from axiom_nb.actions.call import PLACEHOLDER
from axiom_nb.client import entries, notebook_entries, origins
from axiom_nb.client.entries import ActionSettings, Names, entry
from axiom_nb.client.reports import report_settings
from axiom_nb.model.data.fields import Field
from axiom_nb.model.data.plain import to_plain
from axiom_nb.model.errors import InvalidInput, require_choice, require_names, require_text, unknown
from axiom_nb.model.home import Home
from axiom_nb.model.limits import DEFAULT_LIMITS
from axiom_nb.model.retry import Retry
from axiom_nb.model.values import Json, JsonObject
from axiom_nb.replay.forms import Form
from axiom_nb.secrets.storage import REFERENCE
from axiom_nb.settings import is_price, read_settings

# Fields as Axiom's JSON lists them, names with their types as in {"ok": bool}, or a pydantic model.
Fields = Sequence[Mapping[str, Any]] | Mapping[str, Any] | type | None


class Declaration(ActionSettings, total=False):
    """What an action takes that has no function to say so."""

    description: str | None
    inputs: Fields
    outputs: Fields
    labels: Names
    environment: Mapping[str, object] | None


_TYPES = ("string", "number", "integer", "boolean", "object", "array", "any")
_METHODS = ("GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "OPTIONS")
_DEFAULT_ENGINE = "pydantic-ai"


def declared(mode: str, given: Declaration, own: JsonObject) -> JsonObject:
    """An action's content. `own` is what is particular to its mode."""
    description = given.get("description")
    content: JsonObject = entries.action_settings(given) | {
        "mode": mode,
        "description": description and require_text("description", description),
        "inputs": _fields("inputs", given.get("inputs")),
        "outputs": _fields("outputs", given.get("outputs")),
        "labels": require_names("labels", given.get("labels")),
        "environment": entries.variables(given.get("environment")),
    }
    names = [field["name"] for field in content["inputs"]]
    for name in _inputs_used(own) if names and mode != "notebook" else ():
        if name not in names:
            raise InvalidInput(f"{{{{inputs.{name}}}}}: {unknown('input', name, names, 'Declare it.')}")
    for name in names if mode != "notebook" else ():
        if re.search(rf"(?<!\$)\{{\{{ *{re.escape(name)} *\}}\}}", str(own)):
            origins.warn([f"{{{{{name}}}}} stays as it is. The input is {{{{inputs.{name}}}}}."])
    return content | own


def script(template: str) -> JsonObject:
    from axiom_nb.actions.script.shell import compiled

    # bash takes the carriage return of a Windows line ending for part of a word.
    compiled(template := require_text("The script", template).replace("\r\n", "\n"))
    if found := REFERENCE.search(template):
        raise InvalidInput(
            f"{found[0]} means nothing to bash. Make it the value of a variable in the environment."
        )
    return {"script": template}


def http(url: str, method: str | None, headers: Json, query: Json, body: Json) -> JsonObject:
    if not re.match(r"https?://|\{\{|\$\{", require_text("url", url), re.IGNORECASE):
        raise InvalidInput(f"The url must begin with http:// or https://, and {url!r} does not.")
    method = require_text("method", method or ("GET" if body is None else "POST")).upper()
    require_choice("method", method, _METHODS)
    headers = {name: str(value) for name, value in _mapping("headers", headers).items()}
    for name in headers:
        if not re.fullmatch(r"[\w!#$%&'*+.^`|~-]+", name, re.ASCII):
            raise InvalidInput(f"{name!r} cannot be the name of a header.")
    kind = next((value for name, value in headers.items() if name.lower() == "content-type"), "")
    if isinstance(body, str) and PLACEHOLDER.search(body) and not PLACEHOLDER.fullmatch(body):
        looks_like_json = re.match(r'\s*(\{\s*"|\[\s*["{])', body) and not kind
        if looks_like_json or "json" in kind or "urlencoded" in kind:
            raise InvalidInput("Give this body as an object, not as text, so that its inputs can be encoded.")
    body = to_plain(body, "The body", DEFAULT_LIMITS)
    return {"url": url, "method": method, "headers": headers, "query": _mapping("query", query), "body": body}


def agent(
    prompt: str,
    model: str | None,
    engine: str | None,
    allowed_tools: object,
    max_steps: int | None,
    max_budget_usd: float | None,
    base_url: str | None,
    price: Mapping[str, float] | None,
) -> JsonObject:
    if max_steps is not None and (type(max_steps) is not int or max_steps < 1):
        raise InvalidInput(f"The most steps must be a whole number above zero, not {max_steps!r}.")
    if (budget := max_budget_usd) is not None and not (
        type(budget) in (int, float) and 0 < budget < math.inf
    ):
        raise InvalidInput(f"The budget must be a number of dollars above zero, not {budget!r}.")
    if price is not None and not is_price(price):
        raise InvalidInput(
            f"price is dollars for a million tokens, as in {{'input': 3, 'output': 15}}, not {price!r}."
        )
    content = {
        "prompt": require_text("The prompt", prompt),
        "model": require_text("model", model) if model else None,
        "engine": require_text("engine", engine) if engine and engine != _DEFAULT_ENGINE else None,
        "allowed_tools": tool_names(allowed_tools),
        "max_steps": max_steps,
        "max_budget_usd": budget,
        "base_url": require_text("base_url", base_url) if base_url else None,
        "price": price,
    }
    if content["engine"] and (base_url or price):
        raise InvalidInput(
            f"The engine {engine!r} finds and pays its model itself. Drop the URL and the price."
        )
    return content


def issue(
    source: str, comment: str | None, add: Names, remove: Names, ref: str | None, secret: str | None
) -> JsonObject:
    content = {
        "source": require_text("source", entries.name_of(source)),
        "comment": None if comment is None else require_text("comment", comment),
        "add_labels": require_names("the labels to add", add),
        "remove_labels": require_names("the labels to remove", remove),
        "ref": None if ref is None else require_text("ref", ref),
        "secret": entries.secret_name("secret", secret),
    }
    if not (comment or content["add_labels"] or content["remove_labels"]):
        raise InvalidInput("An issue action needs a comment, labels to add, or labels to remove.")
    return content


def require_known_price(content: JsonObject, home: Home) -> None:
    """Refuses a budget that could not be kept. Each attempt checks again, since settings change."""
    if content.get("max_budget_usd") and not content["engine"] and find_spec("pydantic_ai"):
        from axiom_nb.actions.agent.models import chosen

        if choice := chosen(content, read_settings(home)["agent"], content["environment"]):
            choice.require_price()


def tool_names(tools: object) -> list[str]:
    """An action may be given as itself or by name."""
    several = tools if isinstance(tools, list | tuple) else [] if tools is None else [tools]
    return list(dict.fromkeys(require_names("the tools", [entries.name_of(tool) for tool in several])))


def toolset_document(document: JsonObject, file: Path | None) -> JsonObject:
    return entry("toolset", document.get("name"), {"tools": tool_names(document["tools"])}, file)


def action_document(document: Json, file: Path | None) -> JsonObject:
    if not isinstance(document, dict):
        raise InvalidInput(f"An action type is a JSON object, not {type(document).__name__}.")
    if "tools" in document and "executionMode" not in document:
        return toolset_document(document, file)
    read: set[str] = set()

    def get(key: str) -> Json:
        read.add(key)
        return document.get(key)

    name, own = get("name"), _own(mode := get("executionMode"), get, file)
    given = {
        key: get("timeoutSeconds" if key == "timeout" else _camel(key)) for key in Declaration.__annotations__
    }
    given["retry"] = _retry(given["retry"])
    for key in ("inputs", "outputs"):
        # An object would be read as names with their Python types, and text as a type is evaluated.
        if given[key] and not isinstance(given[key], list):
            raise InvalidInput(f"{key} is a list of fields, each with a 'name', not {given[key]!r}.")
    for key in document.keys() - read - {""}:
        if near := [k for k in read if k.startswith(key)] or get_close_matches(key, read, n=1, cutoff=0.85):
            origins.warn([f"The action {name!r} has {key!r}, which means nothing. Did you mean {near[0]!r}?"])
    return entry("action", name, declared(mode, cast(Declaration, given), own), file)


def _own(mode: Json, get: Callable[[str], Json], file: Path | None) -> JsonObject:
    match mode:
        case "script":
            return script(require_text("scriptTemplate", get("scriptTemplate")))
        case "http":
            return http(*map(get, ["url", "method", "headers", "query", "body"]))
        case "agent":
            options = ["model", "engine", "allowedTools", "maxSteps", "maxBudgetUsd", "baseUrl", "price"]
            return agent(require_text("promptTemplate", get("promptTemplate")), *map(get, options))
        case "issue":
            return issue(*map(get, ["source", "comment", "addLabels", "removeLabels", "ref", "secret"]))
        case "notebook":
            return _notebook(get, file.parent if file else Path())
    raise InvalidInput(
        f"The action {get('name')!r} has the executionMode {mode!r}. From JSON it must be 'script', 'http', "
        "'agent', 'issue' or 'notebook'; a Python action is defined with @ax.action."
    )


def _notebook(get: Callable[[str], Json], folder: Path) -> JsonObject:
    """Relative paths are from `folder`."""
    path, python = folder / require_text("An action type's 'path'", get("path")), get("python") or None
    if isinstance(python, str) and ("/" in python or (folder / python).exists()):
        python = folder / Path(python).expanduser()
    own = notebook_entries.notebook(
        path,
        bool(get("live")),
        get("kernel"),
        get("environment"),
        get("preload"),
        python=python,
        fork=True if get("fork") is None else get("fork"),
        is_remote=get("executor") is not None,
    )
    own |= entries.values_mode(get("values") or "json") | report_settings(get("report") or False)
    return own | entries.executor(get("executor"), get("resources"), ["dask"])


def _camel(name: str) -> str:
    return re.sub(r"_(.)", lambda found: found[1].upper(), name)


def _retry(retry: Json) -> Json:
    """A number of attempts, or an object as on a graph's node."""
    if not isinstance(retry, dict):
        return retry
    names = {_camel(name): name for name in Retry.__annotations__}
    for key in retry:
        require_choice("A key of retry", key, names)
    given: JsonObject = {names[key]: value for key, value in retry.items() if value is not None}
    return Retry(given.pop("max_attempts", None), **given)


def _fields(what: str, given: Fields) -> list[Field]:
    if not isinstance(given, list | tuple):
        if not isinstance(given, Mapping | type | None):
            raise InvalidInput(
                f"{what} is a list of fields, or a dict such as {{'ok': bool}}, not {given!r}."
            )
        spec = Form(given).spec()
        parts = spec.get("schema", {}).get("properties", {})
        given = [
            f | {"type": "array"} if parts.get(f["name"], {}).get("type") == "array" else f
            for f in spec["form"]
        ]
    fields: list[Field] = to_plain(given, f"The list of {what}", DEFAULT_LIMITS)
    names = [
        require_text(f"The name of each of the {what}", _mapping(f"Each of the {what}", f).get("name"))
        for f in fields
    ]
    for name, field in zip(names, fields, strict=True):
        require_choice(f"The type of {name!r}", field.get("type") or "any", _TYPES)
        options = field.get("options") or []
        if not isinstance(options, list) or not all(isinstance(o, dict) and "value" in o for o in options):
            raise InvalidInput(f"The options of {name!r} are a list of objects that each have a 'value'.")
    if len(set(names)) < len(names):
        raise InvalidInput(f"Two of the {what} have the same name.")
    return fields


def _mapping(what: str, value: object) -> JsonObject:
    if not isinstance(value, Mapping | None):
        raise InvalidInput(f"{what} maps names to values; {value!r} does not.")
    plain: JsonObject = to_plain(value or {}, what, DEFAULT_LIMITS)
    return plain


def _inputs_used(template: Json) -> Iterator[str]:
    if isinstance(template, str):
        yield from (found["input"] for found in PLACEHOLDER.finditer(template))
    elif isinstance(template, dict | list):
        for item in template.values() if isinstance(template, dict) else template:
            yield from _inputs_used(item)
