"""A function's signature: the fields that it declares, and how inputs become its arguments."""

import dataclasses
import inspect
import os
import re
import reprlib
import sys
import typing
from collections import ChainMap
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from functools import cached_property, partial
from inspect import Parameter
from pathlib import PurePath
from types import GenericAlias, NoneType, SimpleNamespace, UnionType
from typing import Annotated, Any, Union

from msgspec import Struct

from axiom_nb.model.data.fields import Field
from axiom_nb.model.data.names import matched_names
from axiom_nb.model.data.plain import is_a, to_plain
from axiom_nb.model.errors import InvalidInput
from axiom_nb.model.limits import DEFAULT_LIMITS
from axiom_nb.values.equality import same
from axiom_nb.values.lossy import LIKELY_LOST, MAYBE_LOST, Converted

_ABSENT = object()
_FIELD_TYPES = {
    str: "string",
    int: "number",
    float: "number",
    bool: "boolean",
    dict: "object",
    list: "object",
}


class Binding(Struct):
    """One call of a function."""

    # As in "The action 'score'".
    who: str
    exact: bool
    # How the inputs that no annotation turned back differ from what was given.
    changes: list[str] = []


class Signature:
    def __init__(self, function: Callable[..., Any]) -> None:
        try:
            signature = inspect.signature(function)
        except (TypeError, ValueError):
            raise InvalidInput(f"An action must be a Python function, and {function!r} is not.") from None
        inner = inspect.unwrap(function.func if isinstance(function, partial) else function)
        namespace = getattr(inner, "__globals__", None) or _namespace_of(type(inner))
        # Where the classes of the objects that it is given are looked for.
        self.namespace: Mapping[str, Any] = ChainMap(_enclosed_classes(inner), namespace)
        self._returns = _resolved(signature.return_annotation, namespace)
        every = [
            p.replace(annotation=_resolved(p.annotation, namespace)) for p in signature.parameters.values()
        ]
        self._every = every
        self._named = {p.name: p for p in every if p.kind not in (p.VAR_POSITIONAL, p.VAR_KEYWORD)}
        # For each parameter, the type of the values that it takes as they are.
        self._unchecked = {name: _unchecked_type(p.annotation) for name, p in self._named.items()}
        self._positional = [p.name for p in every if p.kind <= p.POSITIONAL_OR_KEYWORD]
        self._positional_only = sum(p.kind is p.POSITIONAL_ONLY for p in every)
        self._more_arguments = next((p for p in every if p.kind is p.VAR_POSITIONAL), None)
        self.takes_any_keyword = any(p.kind is p.VAR_KEYWORD for p in every)
        self._more_keywords = next((p for p in every if p.kind is p.VAR_KEYWORD), None)

    def inputs(self) -> list[Field]:
        fields = [_input_field(parameter) for parameter in self._named.values()]
        for field in fields[len(self._positional) :] if self._more_arguments else ():
            field["keywordOnly"] = True
        return fields

    def path_inputs(self) -> dict[str, str | None]:
        """The parameters that take a path, or a collection of paths, each with its default."""
        return {
            name: os.fspath(p.default) if isinstance(p.default, str | PurePath) else None
            for name, p in self._named.items()
            if _holds_paths(p.annotation) or isinstance(p.default, PurePath)
        }

    def outputs(self) -> list[Field]:
        """The fields of the TypedDict, dataclass or pydantic model that the function returns."""
        returns = self._returns
        if hasattr(returns, "model_fields"):
            return [_field(f.alias or name, f.annotation) for name, f in returns.model_fields.items()]
        if dataclasses.is_dataclass(returns):
            annotations = {field.name: field.type for field in dataclasses.fields(returns)}
        else:
            annotations = returns.__annotations__ if hasattr(returns, "__required_keys__") else {}
        return [_field(name, _resolved(a, _namespace_of(returns))) for name, a in annotations.items()]

    def bind(
        self, call: Binding, arguments: list[Any], inputs: dict[str, Any]
    ) -> tuple[list[Any], dict[str, Any], list[str]]:
        """The checked arguments and keywords to call with, and the inputs that have no parameter."""
        given = dict(zip(self._positional, arguments, strict=False)) if arguments else {}
        if len(given) == len(arguments) >= self._positional_only and self._fit(given, inputs):
            return arguments, inputs, []
        names, others = matched_names(inputs, self._named), {}
        for name, value in inputs.items():
            if name not in names:
                others[name] = value
            elif names[name] in given:
                raise InvalidInput(f"{call.who} was given {names[name]!r} twice.")
            else:
                given[names[name]] = value
        keywords = {}
        for name, parameter in self._named.items():
            if name in given:
                keywords[name] = self._checked(call, parameter, name, given[name])
            elif parameter.default is Parameter.empty:
                got = ", ".join(map(repr, [*given, *others])) or "none"
                raise InvalidInput(f"{call.who} needs the input {name!r}. It was given: {got}.")
        by_position = self._positional[: max(len(arguments), self._positional_only)]
        checked = [keywords.pop(name, self._named[name].default) for name in by_position]
        if more := arguments[len(self._positional) :]:
            if not (rest := self._more_arguments):
                raise InvalidInput(
                    f"{call.who} takes {len(self._positional)} arguments, not {len(arguments)}."
                )
            checked += [self._checked(call, rest, rest.name, value) for value in more]
        if rest := self._more_keywords:
            keywords |= {name: self._checked(call, rest, name, value) for name, value in others.items()}
            others = {}
        return checked, keywords, list(others)

    def _fit(self, by_position: dict[str, Any], by_name: dict[str, Any]) -> bool:
        """Whether each parameter is given once, by its own name, with a value that needs no check."""
        if len(by_position) + len(by_name) != len(self._named):
            return False
        for name, kind in self._unchecked.items():
            value = by_position[name] if name in by_position else by_name.get(name, _ABSENT)
            if type(value) is not kind and (kind is not Any or value is _ABSENT or type(value) is Converted):
                return False
        return True

    @cached_property
    def _validators(self) -> dict[str, Callable[[tuple[Any]], tuple[Any]]]:
        """Built when first needed, since importing pydantic takes longer than a first run."""
        validators = {}
        for parameter in self._every:
            if parameter.annotation is not Any:
                # What pydantic cannot describe, such as a Protocol, is left unchecked.
                with suppress(Exception):
                    validators[parameter.name] = _validator(parameter.annotation)
        return validators

    def _checked(self, call: Binding, parameter: Parameter, name: str, value: object) -> object:
        if type(value) is Converted:
            return self._converted(call, parameter, name, value)
        is_exact = type(value) is parameter.annotation and type(value) in _FIELD_TYPES
        if is_exact or parameter.annotation is Any or not (validate := self._validators.get(parameter.name)):
            return value
        try:
            checked = validate((value,))[0]
        except ValueError as error:
            if value is None and parameter.default is not Parameter.empty:
                return parameter.default
            causes = "; ".join(_causes(name, error))
        else:
            return value if call.exact and _stands_for(value, checked) else checked
        raise InvalidInput(f"{call.who} cannot take its input {causes}.")

    def _converted(self, call: Binding, parameter: Parameter, name: str, given: Converted) -> object:
        """A parameter that takes no None gets back the infinity or NaN that JSON had turned into None."""
        if given.nulls in (LIKELY_LOST, MAYBE_LOST):
            if parameter.default not in (None, Parameter.empty) and self._needs_numbers(parameter, None):
                doubt = "may stand for an infinity or a NaN that an earlier step returned"
                if given.nulls == LIKELY_LOST and {int, float} & {*_alternatives(parameter.annotation)}:
                    raise InvalidInput(
                        f"{call.who} was given None for {name!r}, which {doubt}. "
                        'Use values="exact", or leave the input out for its default.'
                    )
                call.changes.append(f"{name!r} took its default for a None, which {doubt}")
        elif given.nulls and self._needs_numbers(parameter, given.value):
            return self._checked(call, parameter, name, given.with_numbers())
        checked = self._checked(call, parameter, name, given.value)
        is_text_array = is_a(checked, "numpy", "ndarray") and checked.dtype.kind == "U"  # type: ignore[attr-defined]
        if given.change and (is_text_array or same(checked, given.value)):
            call.changes.append(re.sub(r"^at \[.*?\]", repr(name), given.change))
        return checked

    def _needs_numbers(self, parameter: Parameter, nulls: object) -> bool:
        """Whether it is an array, or refuses the value that has nulls in place of numbers."""
        if not (validate := self._validators.get(parameter.name)):
            return False
        try:
            return is_a(validate((nulls,))[0], "numpy", "ndarray")
        except ValueError:
            return True


def _stands_for(value: Any, checked: Any) -> bool:
    """Whether it fits the annotation as it is, as a `Counter` fits `dict` and a `float32` fits `float`."""
    if value is checked or type(checked) not in (bool, int, float, str, list, tuple, dict):
        return value is checked
    if not isinstance(value.item() if is_a(value, "numpy", "generic") else value, type(checked)):
        return False
    if isinstance(checked, dict):
        return _stands_for([*value, *value.values()], [*checked, *checked.values()])
    if isinstance(checked, list | tuple):
        return len(value) == len(checked) and all(map(_stands_for, value, checked))
    return bool(value == checked or value != value)


def _validator(annotation: Any) -> Callable[[tuple[Any]], tuple[Any]]:
    from pydantic import ConfigDict, TypeAdapter

    # In a tuple, since pydantic refuses a config for a type that can carry its own.
    holder: Any = GenericAlias(tuple, _taking_lists(annotation))
    adapter: TypeAdapter[Any] = TypeAdapter(holder, config=ConfigDict(arbitrary_types_allowed=True))
    adapter.rebuild(raise_errors=True)
    return adapter.validator.validate_python


def _taking_lists(annotation: Any) -> Any:
    """The annotation, in which each `ndarray` also takes the list that JSON makes of an array."""
    from pydantic import BeforeValidator

    origin, arguments = typing.get_origin(annotation), typing.get_args(annotation)
    if (numpy := sys.modules.get("numpy")) and (origin or annotation) is numpy.ndarray:
        return Annotated[numpy.ndarray, BeforeValidator(_as_array)]
    if origin in (Union, UnionType, list, tuple, dict):
        return (
            (Union if origin is UnionType else origin)[tuple(map(_taking_lists, arguments))]
            if arguments
            else annotation
        )
    return annotation


def _as_array(value: Any) -> Any:
    import numpy

    if value is None or isinstance(value, numpy.ndarray):
        return value
    try:
        # Nulls would make it an array of objects.
        return array.astype(float) if (array := numpy.asarray(value)).dtype == object else array
    except TypeError:
        raise ValueError("An array needs numbers") from None


def _causes(name: str, error: Any) -> Iterable[str]:
    for fault in error.errors()[:5]:
        path = "".join(f"[{key!r}]" for key in fault["loc"][1:])
        yield f"{name!r}{path}: {fault['msg']} (got {reprlib.repr(fault['input'])})"


def _enclosed_classes(function: Any) -> dict[str, type]:
    found = {}
    for cell in getattr(function, "__closure__", None) or ():
        with suppress(ValueError):  # It has no value yet.
            if isinstance(cell.cell_contents, type):
                found[cell.cell_contents.__name__] = cell.cell_contents
    return found


def _namespace_of(cls: Any) -> dict[str, Any]:
    return getattr(sys.modules.get(cls.__module__), "__dict__", {})


def _resolved(annotation: object, namespace: dict[str, Any]) -> Any:
    """The annotation as a type. One that is absent or names something unknown is `Any`."""
    holder = SimpleNamespace(__annotations__={"it": Any if annotation is Parameter.empty else annotation})
    try:
        return typing.get_type_hints(holder, namespace, include_extras=True)["it"]
    except Exception:
        return Any


def _alternatives(annotation: Any) -> list[Any]:
    origin, arguments = typing.get_origin(annotation), typing.get_args(annotation)
    if origin in (Annotated, typing.Required, typing.NotRequired):
        return _alternatives(arguments[0])
    if origin in (Union, UnionType):
        return [alternative for argument in arguments for alternative in _alternatives(argument)]
    return [origin or annotation]


def _holds_paths(annotation: Any) -> bool:
    if arguments := typing.get_args(annotation):
        return any(map(_holds_paths, arguments))
    return isinstance(annotation, type) and issubclass(annotation, PurePath)


def _field(name: str, annotation: Any) -> Field:
    kinds = {_FIELD_TYPES.get(kind) for kind in _alternatives(annotation) if kind is not NoneType}
    kind = kinds.pop() if len(kinds) == 1 else None
    return {"name": name, "type": kind} if kind else {"name": name}


def _input_field(parameter: Parameter) -> Field:
    field = _field(parameter.name, parameter.annotation)
    has_default = parameter.default is not Parameter.empty
    field["required"] = not has_default and NoneType not in _alternatives(parameter.annotation)
    if has_default and parameter.default is not None:
        with suppress(InvalidInput):
            field["defaultValue"] = to_plain(parameter.default, "The default", DEFAULT_LIMITS)
    return field


def workflow_inputs(function: Callable[..., Any]) -> list[Field]:
    """The fields of a workflow's parameters after `ctx`."""
    return Signature(partial(function, None)).inputs()


def _unchecked_type(annotation: object) -> object:
    return annotation if annotation is Any or any(annotation is kind for kind in _FIELD_TYPES) else None
