"""A reply as it travels to an attached process. An error arrives with its own class and attributes."""

from dataclasses import is_dataclass
from pkgutil import resolve_name
from typing import Any

from axiom_nb.model.errors import AxiomError
from axiom_nb.model.values import Json


def packed(reply: Json) -> tuple[str, Json]:
    """A reply's form and content."""
    return ("error", _described(reply)) if isinstance(reply, AxiomError) else ("value", reply)


def unpacked(form: str, content: Json) -> Json:
    return _rebuilt(content) if form == "error" else content


def _described(value: Any) -> Json:
    """Not a pickle, since a process that only looks at a home runs no code that the home names."""
    if isinstance(value, AxiomError) or is_dataclass(value):
        ours = next((kind for kind in type(value).__mro__ if _is_ours(kind.__module__)), None)
        if ours:
            arguments = getattr(value, "args", None)
            return [f"{ours.__module__}:{ours.__qualname__}", _described(vars(value)), _described(arguments)]
    if isinstance(value, dict):
        return ["dict", [[_described(key), _described(each)] for key, each in value.items()]]
    if isinstance(value, list | tuple):
        return ["list" if isinstance(value, list) else "tuple", [_described(each) for each in value]]
    if value is None or isinstance(value, int | float):
        return value
    return str(value).encode(errors="backslashreplace").decode()


def _rebuilt(description: Json) -> Any:
    match description:
        case ["dict", pairs]:
            return {_rebuilt(key): _rebuilt(each) for key, each in pairs}
        case ["list" | "tuple" as kind, items]:
            return (list if kind == "list" else tuple)(map(_rebuilt, items))
        case [name, attributes, arguments] if _is_ours(name):
            # Constructors differ in what they take, so none is called.
            made = (cls := resolve_name(name)).__new__(cls)
            vars(made).update(_rebuilt(attributes))
            if isinstance(made, AxiomError):
                made.args = _rebuilt(arguments)
            return made
    return description


def _is_ours(name: str) -> bool:
    return name.startswith("axiom_nb.")
