"""Checks what users give as definitions, and makes the entries that the engine's catalog takes."""

import math
import sys
from collections.abc import Collection, Iterable, Mapping
from pathlib import Path
from typing import Any, Literal, Unpack, cast, get_args

from axiom_nb.expressions import compile_expression
from axiom_nb.model import remedies
from axiom_nb.model.contents import Content, read_content
from axiom_nb.model.definitions import Kind
from axiom_nb.model.errors import InvalidInput, require_choice, require_names, require_text
from axiom_nb.model.limits import Limits
from axiom_nb.model.options.flow_control import GatheringOptions, gathering_settings, require_count
from axiom_nb.model.options.rates import Rate, rate_limit
from axiom_nb.model.people.asking import Gate, action_gate
from axiom_nb.model.retry import Retry, retry_policy
from axiom_nb.model.times import Duration, positive_duration_us
from axiom_nb.model.values import VALUES_MODES, Json, JsonObject, ValuesMode
from axiom_nb.protocol.commands import Entry
from axiom_nb.services.definitions.caching import CacheOptions, cache_settings

Names = str | Iterable[str] | None
IfActive = Literal["skip", "queue", "latest", "replace"]

IF_ACTIVE = get_args(IfActive)


class ActionSettings(CacheOptions, total=False):
    """What every kind of action takes."""

    retry: int | Retry | None
    # The time limit of each attempt.
    timeout: Duration | None
    # "fail" never runs an attempt twice.
    on_crash: Literal["retry", "fail"] | None
    # How many attempts may run at once, across all runs and processes.
    concurrency: int | None
    # Makes a person approve each call. It is a reason, or settings such as {"groups": [...]}.
    gate: Gate
    rate: Rate | None
    # The name of an input. `concurrency` and `rate` then count apart for each of its values.
    concurrency_key: str | None


def entry(
    kind: Kind,
    name: object,
    content: JsonObject,
    file: Path | str | None = None,
    *,
    alias: str | None = None,
    enabled: bool | None = None,
) -> Entry:
    name = require_text(f"The name of {'an' if kind == 'action' else 'a'} {kind}", name)
    path = str(file) if file else None
    return Entry(kind=kind, name=name, content=content, file=path, alias=alias, enabled=enabled)


def content_of(entry: Entry) -> Content:
    return read_content(entry["kind"], entry["content"])


def name_of(definition: object) -> object:
    """A workflow, an action or a step may be given as an object or by its name."""
    return definition if isinstance(definition, str) else getattr(definition, "name", definition)


def graph(document: Json, file: Path | None, limits: Limits) -> Entry:
    from axiom_nb.graph import require_valid, unwrap

    require_valid(document, limits)
    content = unwrap(document)
    return entry("workflow", content["id"], content, file, alias=content["name"])


def action_settings(given: ActionSettings, folder: Path | None = None) -> JsonObject:
    retry, timeout, concurrency = given.get("retry"), given.get("timeout"), given.get("concurrency")
    on_crash = given.get("on_crash") or "retry"
    require_choice("on_crash", on_crash, ["retry", "fail"])
    if (
        (key := given.get("concurrency_key")) is not None
        and concurrency is None
        and given.get("rate") is None
    ):
        raise InvalidInput(
            "A concurrency key says what a concurrency or a rate counts for. Give one of them too."
        )
    return {
        "retry": None if retry is None else retry_policy(retry),
        "timeout_us": None if timeout is None else positive_duration_us("timeout", timeout),
        "on_crash": on_crash,
        "concurrency": None if concurrency is None else require_count("concurrency", concurrency),
        "gate": action_gate(given.get("gate")),
        "rate": None if (rate := given.get("rate")) is None else rate_limit(rate),
        **cache_settings(given, folder),
        **({} if key is None else {"concurrency_key": require_text("concurrency_key", key)}),
    }


def require_key_is_input(content: JsonObject, inputs: Collection[str]) -> None:
    if (key := content.get("concurrency_key")) and key not in inputs:
        known = ", ".join(map(repr, inputs)) or "none"
        raise InvalidInput(
            f"The concurrency key {key!r} is not an input of the action. Its inputs are: {known}."
        )


def executor(name: str | None, resources: Mapping[str, float] | None, choices: list[str]) -> JsonObject:
    if name is not None:
        require_choice("executor", name, choices)
    if name != "dask":
        if resources:
            raise InvalidInput(f"resources are those of Dask workers, {remedies.NEEDS_DASK}")
        return {"executor": name}
    if resources is None and (dask := sys.modules.get("dask")):
        resources = dask.get_annotations().get("resources")
    if not isinstance(resources := resources or {}, Mapping) or not all(
        isinstance(key, str) and type(amount) in (int, float) and 0 < amount < math.inf
        for key, amount in resources.items()
    ):
        raise InvalidInput(
            f"resources maps names to amounts above zero, as in {{'GPU': 1}}, not {resources!r}."
        )
    return {"executor": name, "resources": dict(resources)}


def variables(environment: Mapping[str, object] | None) -> dict[str, str]:
    """Checks an `environment`. Its `${secret:NAME}` references stay as they are until an attempt begins."""
    if not isinstance(environment or {}, Mapping):
        raise InvalidInput(f"environment is a dict of names to text, not {type(environment).__name__}.")
    texts = {require_text("A variable's name", k): str(v) for k, v in (environment or {}).items()}
    for name, text in texts.items():
        if "=" in name or "\0" in name + text:
            raise InvalidInput(f"The variable {name!r} cannot have '=' in its name, or NUL anywhere.")
    return texts


def values_mode(mode: ValuesMode) -> JsonObject:
    """The default is left out, so that a definition keeps the digest that it had in format 1."""
    require_choice("values", mode, VALUES_MODES)
    return {"values": mode} if mode == "exact" else {}


def subscription(
    on: Names,
    filter: str | None,
    start: object,
    dispatch: bool,
    if_active: str,
    limits: Limits,
    **gathering: Unpack[GatheringOptions],
) -> JsonObject:
    require_choice("if_active", if_active, IF_ACTIVE)
    gathered = gathering_settings(gathering)
    if gathered.keys() - {"subject"} and if_active in ("latest", "replace"):
        raise InvalidInput(
            f"With debounce or batch every event waits for its run, so {if_active!r} cannot apply."
        )
    if filter is not None and not isinstance(filter, str):
        raise InvalidInput(f'A filter is an expression such as "event.payload.amount > 5", not {filter!r}.')
    if (filter := filter and filter.strip()) and (
        names := set(compile_expression(filter, limits).names) - {"event"}
    ):
        raise InvalidInput(f"The filter {filter!r} uses {names.pop()!r}, but a filter sees only `event`.")
    workflows = [name_of(each) for each in start] if isinstance(start, list | tuple) else name_of(start)
    if not workflows and not dispatch:
        raise InvalidInput(remedies.START_OR_DISPATCH())
    if gathered and not workflows:
        raise InvalidInput("A debounce, a batch and a fixed subject need a workflow to start.")
    return {
        "on": require_names("on", on),
        "filter": filter or None,
        "start": list(dict.fromkeys(require_names("start", workflows))),
        "dispatch": bool(dispatch),
        "if_active": if_active,
        **gathered,
    }


def own_subscription(workflow: str, options: Mapping[str, Any], limits: Limits) -> JsonObject | None:
    """The one that a workflow's `on=` makes."""
    require_choice("if_active", if_active := options.get("if_active", "skip"), IF_ACTIVE)
    gathering = gathering_options(options)
    if types := require_names("on", options.get("on")):
        return subscription(types, None, workflow, False, if_active, limits, **gathering) | {
            "of_workflow": True
        }
    if gathering:
        raise InvalidInput(
            f"{next(iter(gathering))!r} is for the events that start the workflow. Name them in 'on'."
        )
    return None


def gathering_options(given: Mapping[str, Any]) -> GatheringOptions:
    return cast(
        GatheringOptions, {k: given[k] for k in GatheringOptions.__annotations__ if given.get(k) is not None}
    )


def subscription_document(document: Json, file: Path | None, limits: Limits) -> Entry:
    rules = _object(document, "A subscription").get("routing")
    if not isinstance(rules, list) or not all(isinstance(rule, dict) for rule in rules):
        raise InvalidInput("A subscription needs 'routing', a list of objects that each have a 'type'.")
    for rule in rules:
        require_choice("A routing rule's type", rule.get("type"), ["create-workflow", "workflow-dispatch"])
    start = [
        require_text(
            "workflowDefinitionName", rule.get("workflowDefinitionName") or rule.get("workflowDefinitionId")
        )
        for rule in rules
        if rule["type"] == "create-workflow"
    ]
    filter, if_active = document.get("filterExpression"), document.get("ifActive") or "skip"
    content = subscription(
        document.get("on"),
        filter,
        start,
        len(start) < len(rules),
        if_active,
        limits,
        **gathering_options(document),
    )
    return entry("subscription", document.get("name"), content, file, enabled=enabled(document))


def _object(document: Json, what: str) -> JsonObject:
    if not isinstance(document, dict):
        raise InvalidInput(f"{what} is a JSON object, not {type(document).__name__}.")
    return document


def enabled(document: JsonObject) -> bool | None:
    if (given := document.get("enabled")) is None or isinstance(given, bool):
        return given
    raise InvalidInput(f"'enabled' is true or false, not {given!r}.")
