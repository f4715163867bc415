"""The settings of tasks and gates. A graph's JSON and Python's keywords are read by the same rules."""

import reprlib
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any
from uuid import UUID

from axiom_nb.model.errors import InvalidInput, require_choice, require_names, require_text
from axiom_nb.model.people.conflicts import STRATEGIES
from axiom_nb.model.times import positive_duration_us
from axiom_nb.model.values import Json, JsonObject

PRIORITIES = ("low", "medium", "high", "urgent")
MOST_VOTERS = 100
PEOPLE = ("groups", "users", "excluded")

Gate = str | bool | Mapping[str, Any] | None
# Takes a validation code and a message.
Refuse = Callable[[str, str], None]
_Reader = Callable[[str, Any], Json]


def is_computed(name: str) -> bool:
    """Whether a name in a graph is an expression."""
    return name.startswith("${") and name.endswith("}")


def _names(what: str, value: object) -> list[str]:
    return list(dict.fromkeys(name.strip() for name in require_names(what, value)))


def _outcomes(what: str, value: object) -> list[str]:
    if isinstance(value, list):
        value = [each.get("name") if isinstance(each, dict) else each for each in value]
    return _names(what, value)


def _escalation(what: str, value: object) -> JsonObject:
    people = value if isinstance(value, Mapping) else {"groups": value}
    for key in people:
        require_choice(f"A key of {what}", key, ["groups", "users"])
    if not any((found := {key: _names(what, people.get(key)) for key in ("groups", "users")}).values()):
        raise InvalidInput(f"{what} names nobody. Give it a group, or {{'users': [...]}}.")
    return found


def _quorum(what: str, value: object) -> JsonObject:
    match (value.get("required"), value.get("of")) if isinstance(value, Mapping) else value:
        case [required, of] if type(required) is type(of) is int and 1 <= required <= of <= MOST_VOTERS:
            return {"required": required, "of": of}
    raise InvalidInput(
        f"{what} is {{'required': M, 'of': N}}, or (M, N) in Python, with whole numbers and "
        f"1 ≤ M ≤ N ≤ {MOST_VOTERS}; {reprlib.repr(value)} is not."
    )


def _uuid(what: str, value: object) -> str:
    try:
        return str(UUID(str(value)))
    except ValueError:
        raise InvalidInput(f"{what} must be a UUID, not {reprlib.repr(value)}.") from None


def _one_of(*choices: str) -> _Reader:
    def read(what: str, value: object) -> str:
        choice = next((each for each in choices if each.lower() == str(value).lower()), None)
        require_choice(what, choice or value, choices)
        return str(choice)

    return read


def _a(kind: type, noun: str) -> _Reader:
    def read(what: str, value: object) -> object:
        if not isinstance(value, kind):
            raise InvalidInput(f"{what} must be {noun}, not {reprlib.repr(value)}.")
        return value

    return read


@dataclass(frozen=True)
class _Setting:
    # Its name in JSON, in Python, and in a step's spec.
    json: str
    python: str
    key: str
    code: str
    read: _Reader


_CANDIDATES, _ROUTING = "INVALID_TASK_CANDIDATES", "INVALID_TASK_ROUTING"
_SHARED = (
    _Setting("candidateGroups", "groups", "groups", _CANDIDATES, _names),
    _Setting("candidateUsers", "users", "users", _CANDIDATES, _names),
    _Setting("excludedUsers", "excluded", "excluded", _CANDIDATES, _names),
    _Setting("priority", "priority", "priority", "INVALID_TASK_PRIORITY", _one_of(*PRIORITIES)),
    _Setting("timeout", "timeout", "timeout_us", "INVALID_TASK_TIMEOUT", positive_duration_us),
    _Setting("claimTimeout", "claim_timeout", "claim_timeout_us", "INVALID_ESCALATION", positive_duration_us),
    _Setting("escalateTo", "escalate_to", "escalate_to", "INVALID_ESCALATION", _escalation),
    _Setting("quorum", "quorum", "quorum", "INVALID_QUORUM", _quorum),
    _Setting("delivery", "delivery", "delivery", "INVALID_DELIVERY", _one_of("local", "cloudevents")),
    _Setting("scope", "scope", "scope", _ROUTING, require_text),
    _Setting("resolutionTypeName", "resolution_type", "resolution_type", _ROUTING, require_text),
)
_TASK = (
    *_SHARED,
    _Setting("outcomes", "outcomes", "outcomes", "INVALID_TASK_OUTCOMES", _outcomes),
    _Setting("outputMapping", "output_mapping", "mapping", "INVALID_OUTPUT_MAPPING", require_text),
    _Setting("conflict", "conflict", "conflict", "INVALID_CONFLICT", _one_of(*STRATEGIES)),
    _Setting("templateId", "template_id", "template_id", _ROUTING, _uuid),
    _Setting("payloadTypeName", "payload_type", "payload_type", _ROUTING, require_text),
    _Setting("candidateScores", "candidate_scores", "scores", _ROUTING, _a(dict, "an object")),
    _Setting("routingExperiences", "routing_experiences", "experiences", _ROUTING, _a(list, "a list")),
)
TASK_SETTINGS = tuple(setting.json for setting in _TASK)
_GATE = (
    *_SHARED,
    _Setting("reason", "reason", "title", "INVALID_GATE", require_text),
    _Setting("when", "when", "when", "INVALID_GATE", _one_of("before", "after")),
    _Setting("reversible", "reversible", "reversible", "INVALID_GATE", _a(bool, "true or false")),
)


def _raise(code: str, message: str) -> None:
    raise InvalidInput(message)


def node_settings(config: JsonObject, refuse: Refuse = _raise) -> JsonObject:
    """The part of a task's spec that a graph's node sets."""
    spec = _read({setting.json: setting for setting in _TASK}, config, refuse)
    check_together(spec, bool(config.get("outputs")), refuse)
    return spec


def ask_settings(options: Mapping[str, Any], has_form: bool) -> JsonObject:
    """The part of a task's spec that the keywords of `ctx.ask` set."""
    spec = _read({setting.python: setting for setting in _TASK}, options, _raise)
    check_together(spec, has_form)
    return spec


def gate_settings(gate: object) -> JsonObject | None:
    """A gate's spec, from its settings in either spelling, from its reason alone, or from True."""
    if gate is None or gate is False:
        return None
    given = {} if gate is True else {"reason": gate} if isinstance(gate, str) else gate
    if not isinstance(given, Mapping):
        raise InvalidInput(f"A gate is a reason, or settings such as {{'reason': ...}}, not {gate!r}.")
    settings = {name: setting for setting in _GATE for name in (setting.json, setting.python)}
    for key in given:  # A misspelt restriction would otherwise open the gate to everybody.
        require_choice("A gate's setting", key, settings)
    spec = {"when": "before"} | _read(settings, given, _raise)
    check_together(spec)
    return spec


def action_gate(gate: object) -> JsonObject | None:
    """An action's own gate, which sees no run's context."""
    spec = gate_settings(gate)
    if name := next((name for key in PEOPLE for name in (spec or {}).get(key, ()) if "${" in name), None):
        raise InvalidInput(
            f"An action's own gate takes plain names. Put {name} in a gate on the graph's node."
        )
    return spec


def _read(settings: Mapping[str, _Setting], given: Mapping[str, Any], refuse: Refuse) -> JsonObject:
    spec = {}
    for name, setting in settings.items():
        if (value := given.get(name)) is None:
            continue
        if name == setting.json and setting.read in (_names, _escalation):
            value = _split(value)
        try:
            spec[setting.key] = setting.read(name, value)
        except (InvalidInput, OverflowError) as error:
            refuse(setting.code, str(error) if name in str(error) else f"{name}: {error}")
    return spec


def _split(names: object) -> object:
    """JSON may give names as one text with commas, and may leave some blank."""
    names = names.split(",") if isinstance(names, str) else names
    return [name for name in names if str(name).strip()] if isinstance(names, list) else names


def check_together(spec: JsonObject, has_form: bool = False, refuse: Refuse = _raise) -> None:
    if "escalate_to" in spec and "claim_timeout_us" not in spec:
        refuse("INVALID_ESCALATION", "Nothing escalates without a claim timeout. Set one, as in 'PT4H'.")
    if quorum := spec.get("quorum"):
        if has_form or spec.get("outcomes") or "mapping" in spec:
            message = "A vote is approve or reject, so a quorum takes no form, outcomes or output mapping."
            refuse("INVALID_QUORUM", message)
        voters = set(spec.get("users", ())) - set(spec.get("excluded", ()))
        closed = spec.get("users") and not spec.get("groups") and "escalate_to" not in spec
        if closed and not any(map(is_computed, voters)) and len(voters) < quorum["required"]:
            message = f"The quorum needs {quorum['required']} approvals, and only {len(voters)} may vote."
            refuse("INVALID_QUORUM", message)
    if spec.get("delivery") == "cloudevents":
        names: Iterable[str] = (*spec.get("groups", ()), *spec.get("users", ()))
        if name := next((name for name in names if "," in name and not is_computed(name)), None):
            refuse(_CANDIDATES, f"The work service would read {name!r} as two names. Leave out the comma.")
