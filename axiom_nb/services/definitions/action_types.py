"""Checks what all declared actions share. The runner of each mode checks that mode's own settings."""

import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, cast

from axiom_nb.actions.call import PLACEHOLDER
from axiom_nb.actions.declared import require_mapping
from axiom_nb.actions.modes import MODES, runner_for
from axiom_nb.actions.notebook.files import notebook_of
from axiom_nb.actions.runner import GetSetting
from axiom_nb.model.contents import ActionContent, Notebook
from axiom_nb.model.data.fields import Field
from axiom_nb.model.data.plain import to_plain
from axiom_nb.model.data.spelling import SOMEWHAT_ALIKE, VERY_ALIKE, nearest
from axiom_nb.model.errors import InvalidInput, require_choice, require_names, require_text, unknown
from axiom_nb.model.home import Home
from axiom_nb.model.limits import DEFAULT_LIMITS
from axiom_nb.model.retry import Retry
from axiom_nb.model.values import Json, JsonObject
from axiom_nb.protocol.commands import Entry
from axiom_nb.replay.forms import Form
from axiom_nb.services import origins
from axiom_nb.services.definitions import entries, notebook_entries
from axiom_nb.services.definitions.entries import ActionSettings, Names, entry
from axiom_nb.services.definitions.reports import report_settings

# Fields as Axiom's JSON lists them, names with their types as in {"ok": bool}, or a pydantic model.
Fields = Sequence[Mapping[str, Any]] | Mapping[str, Any] | type | None


class Declaration(ActionSettings, total=False):
    """The settings of an action that has no Python function to read them from."""

    description: str | None
    inputs: Fields
    outputs: Fields
    labels: Names
    environment: Mapping[str, object] | None


_TYPES = ("string", "number", "integer", "boolean", "object", "array", "any")


def declared(mode: str, given: Declaration, own: JsonObject, folder: Path | None = None) -> JsonObject:
    """An action's content. `own` holds the settings of its mode."""
    description = given.get("description")
    content: JsonObject = entries.action_settings(given, folder) | {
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
    if "concurrency_key" in content and (known := names or _undeclared_inputs(mode, own)):
        entries.require_key_is_input(content, known)
    return content | own


def _undeclared_inputs(mode: str, own: JsonObject) -> list[str]:
    """Those that a notebook assigns or a template uses. A script that uses none reads them as it likes."""
    from axiom_nb.actions.notebook.parameters.assignments import assigned_names, is_tagged

    if mode == "notebook":
        cells = notebook_of(Notebook.read(own))["cells"]
        return assigned_names([cell for cell in cells if is_tagged(cell)] or cells)
    return list(dict.fromkeys(_inputs_used(own)))


def check_budget(action: ActionContent, home: Home) -> None:
    """Refuses an agent whose budget could not be kept, since its model's price is not known."""
    if action.agent:
        from axiom_nb.actions.agent.runner import require_known_price

        require_known_price(action.agent, action.environment, home)


def tool_names(tools: object) -> list[str]:
    """Each tool is an action, given as an object or by its name."""
    several = tools if isinstance(tools, list | tuple) else [] if tools is None else [tools]
    return list(dict.fromkeys(require_names("the tools", [entries.name_of(tool) for tool in several])))


def toolset_document(document: JsonObject, file: Path | None) -> Entry:
    return entry("toolset", document.get("name"), {"tools": tool_names(document["tools"])}, file)


def action_document(
    document: Json, file: Path | None, folder: Path | None = None, *, is_strict: bool = False
) -> Entry:
    """Relative paths begin at `folder`, or else beside the file. `is_strict` refuses unknown keys."""
    if not isinstance(document, dict):
        raise InvalidInput(f"An action type is a JSON object, not {type(document).__name__}.")
    if "tools" in document and "executionMode" not in document:
        return toolset_document(document, file)
    read: set[str] = set()

    def get(key: str) -> Json:
        read.add(key)
        return document.get(key)

    name, mode = get("name"), get("executionMode")
    own = _mode_settings(mode, get, folder or (file.parent if file else Path()))
    given = {
        key: get("timeoutSeconds" if key == "timeout" else _camel(key)) for key in Declaration.__annotations__
    }
    given["retry"] = _retry(given["retry"])
    for key in ("inputs", "outputs"):
        # An object would be read as names with their Python types, and text as a type is evaluated.
        if given[key] and not isinstance(given[key], list):
            raise InvalidInput(f"{key} is a list of fields, each with a 'name', not {given[key]!r}.")
    for key in document.keys() - read - {""}:
        alike = SOMEWHAT_ALIKE if is_strict else VERY_ALIKE
        near = next((k for k in read if k.startswith(key)), None) or nearest(key, read, alike)
        if is_strict:
            advice = f"Did you mean {near!r}?" if near else "Take it out."
            raise InvalidInput(f"An action of the mode {mode!r} has no setting {key!r}. {advice}")
        if near:
            origins.warn([f"The action {name!r} has {key!r}, which means nothing. Did you mean {near!r}?"])
    return entry(
        "action", name, declared(mode, cast(Declaration, given), own, folder or (file and file.parent)), file
    )


def _mode_settings(mode: Json, get: GetSetting, folder: Path) -> JsonObject:
    if mode == "notebook":
        return _notebook(get, folder)
    try:
        if isinstance(mode, str) and mode != "python":
            return runner_for(mode).settings(get, folder)
    except InvalidInput:
        if mode in MODES.names():
            raise
    *others, last = [repr(name) for name in MODES.names() if name != "python"]
    raise InvalidInput(
        f"The action {get('name')!r} has the executionMode {mode!r}. From JSON it must be "
        f"{', '.join(others)} or {last}; a Python action is defined with @ax.action. "
        "If another package adds that mode, install it in this environment."
    )


def _notebook(get: GetSetting, folder: Path) -> JsonObject:
    """A relative path begins at `folder`."""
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
    own |= notebook_entries.checkpoint(get("checkpoint") or False)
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
        require_text(f"The name of each of the {what}", require_mapping(f"Each of the {what}", f).get("name"))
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


def _inputs_used(template: Json) -> Iterator[str]:
    if isinstance(template, str):
        yield from (found["input"] for found in PLACEHOLDER.finditer(template))
    elif isinstance(template, dict | list):
        for item in template.values() if isinstance(template, dict) else template:
            yield from _inputs_used(item)
