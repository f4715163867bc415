"""Rules for the standard library's objects that pickle refuses, or that it would change."""

import functools
import importlib
import io
import logging
import operator
import random
import sys
import typing
import weakref
from enum import Enum
from pathlib import PurePath
from types import CellType, FunctionType, MappingProxyType, ModuleType
from typing import Any, NoReturn

from axiom_nb.actions.notebook.checkpoints.pickling.definitions import (
    is_importable,
    is_python_class,
    set_each,
)
from axiom_nb.actions.notebook.checkpoints.pickling.instances import new_instance
from axiom_nb.actions.notebook.checkpoints.pickling.private_apis import (
    CachedFunction,
    CacheEntries,
    cache_entries,
    handler_state,
    viewed_mapping,
)
from axiom_nb.actions.notebook.checkpoints.pickling.saving import Pickling, Reducer, set_attributes
from axiom_nb.actions.notebook.checkpoints.usage import library_name


def refuse(value: object, _: Pickling) -> NoReturn:
    raise TypeError(f"cannot pickle {type(value).__name__!r} object")


def _module(module: ModuleType, _: Pickling) -> Any:
    if sys.modules.get(module.__name__) is not module:
        raise TypeError(f"the module {module.__name__} cannot be imported by its name")
    return importlib.import_module, (module.__name__,)


def _cell(cell: CellType, _: Pickling) -> Any:
    try:
        return CellType, (), {"cell_contents": cell.cell_contents}, None, None, set_each
    except ValueError:  # It is empty.
        return CellType, ()


def _enum_member(member: Enum, _: Pickling) -> Any:
    """By value, it would be looked up in a class that is still being loaded."""
    if is_importable(kind := type(member)):
        return NotImplemented
    base = next(each for each in kind.__mro__ if not issubclass(each, Enum) and "__new__" in vars(each))
    arguments = base.__getnewargs__(member) if hasattr(base, "__getnewargs__") else ()
    if base is not object and not arguments:
        arguments = base.__reduce__(member)[1]
    return new_instance, (base, kind, *arguments), vars(member), None, None, set_attributes


def _exception(error: BaseException, _: Pickling) -> Any:
    """Pickle would drop its cause, and call the class with `args`, which is seldom what `__init__` takes."""
    kind = type(error)
    base: Any = next(each for each in kind.__mro__ if not is_python_class(each))
    if isinstance(kind.__reduce__, FunctionType) or base.__module__ != "builtins":
        return NotImplemented
    _, arguments, *state = base.__reduce__(error)
    attributes = {**vars(error), **(state[0] if state else {})}
    attributes |= {
        name: getattr(error, name) for name in ("__cause__", "__context__", "__suppress_context__")
    }
    return new_exception, (base, kind, arguments), attributes, None, None, fill_exception


def new_exception(base: Any, kind: type, arguments: tuple[object, ...]) -> object:
    base.__init__(error := base.__new__(kind, *arguments), *arguments)
    return error


def fill_exception(error: BaseException, attributes: dict[str, Any]) -> None:
    for name, value in attributes.items():
        BaseException.__setattr__(error, name, value)


def _generator(generator: random.Random, _: Pickling) -> Any:
    """Pickle would drop the attributes of a subclass."""
    state = random.Random.getstate(generator), vars(generator)
    return new_instance, (random.Random, type(generator)), state, None, None, fill_generator


def fill_generator(generator: random.Random, state: tuple[Any, dict[str, Any]]) -> None:
    random.Random.setstate(generator, state[0])
    vars(generator).update(state[1])


def _cached_function(function: Any, pickling: Pickling) -> Any:
    if is_importable(function) and id(function) not in pickling.saving.replacements:
        pickling.reads.add(library_name(function.__module__))
        return NotImplemented
    attributes = {name: value for name, value in vars(function).items() if name != "cache_parameters"}
    state = attributes, cache_entries(function)
    return new_cached_function, (function.cache_parameters(),), state, None, None, fill_cache


def new_cached_function(parameters: dict[str, Any]) -> Any:
    def call(*arguments: object, **keywords: object) -> object:
        known = vars(cached).get("known_result")
        return known[0] if known else cached.__wrapped__(*arguments, **keywords)

    cached = functools.lru_cache(**parameters)(call)
    return cached


def fill_cache(function: Any, state: tuple[dict[str, Any], CacheEntries]) -> None:
    vars(function).update(state[0])
    for arguments, keywords, result in state[1]:
        function.known_result = [result]
        function(*arguments, **keywords)
        del function.known_result


def _cached_property(value: Any, _: Pickling) -> Any:
    attributes = {name: each for name, each in vars(value).items() if name != "lock"}
    return type(value), (value.func,), attributes, None, None, set_attributes


def _new_type(value: Any, _: Pickling) -> Any:
    if is_importable(value):
        return NotImplemented
    return typing.NewType, (value.__name__, value.__supertype__), vars(value), None, None, set_attributes


def _handler(handler: logging.Handler, _: Pickling) -> Any:
    return new_handler, (type(handler),), handler_state(handler), None, None, set_attributes


def new_handler(kind: type[logging.Handler]) -> logging.Handler:
    logging.Handler.__init__(handler := kind.__new__(kind))
    return handler


def _weak_reference(reference: Any, pickling: Pickling) -> Any:
    if (
        reference.__class__ is not weakref.ref
        or getattr(reference, "__callback__", None)
        or reference() is None
    ):
        refuse(reference, pickling)
    return weakref.ref, (reference(),)


def _weak_mapping(mapping: Any, _: Pickling) -> Any:
    return type(mapping), (), None, None, iter(list(mapping.items()))


def _path(path: PurePath, pickling: Pickling) -> Any:
    """As one text, in which a folder that moves can be found."""
    return (type(path), (str(path),)) if pickling.saving.path_reference(str(path)) else NotImplemented


def _view(method: str) -> Reducer:
    return lambda view, _: (operator.call, (operator.methodcaller(method), viewed_mapping(view)))


def _iterator(method: str) -> Reducer:
    """Pickle would save the values that are left, and miss a later change to one."""

    def reduce(iterator: Any, _: Pickling) -> Any:
        if not (left := operator.length_hint(iterator)):
            return NotImplemented
        return new_iterator, (mapping := viewed_mapping(iterator), method, len(mapping) - left)

    return reduce


def new_iterator(mapping: dict[Any, Any], method: str, used: int) -> object:
    iterator = iter(getattr(dict, method)(mapping))
    for _ in range(used):
        next(iterator)
    return iterator


def _name(kind: type) -> str:
    return f"{kind.__module__}.{kind.__qualname__}"


REDUCERS: dict[str, Reducer] = {
    _name(ModuleType): _module,
    _name(CellType): _cell,
    "pathlib.PurePath": _path,
    _name(Enum): _enum_member,
    _name(BaseException): _exception,
    _name(random.Random): _generator,
    _name(random.SystemRandom): lambda generator, _: (type(generator), ()),
    _name(CachedFunction): _cached_function,
    _name(functools.cached_property): _cached_property,
    _name(typing.NewType): _new_type,
    _name(logging.Handler): _handler,
    _name(weakref.ref): _weak_reference,
    _name(weakref.WeakKeyDictionary): _weak_mapping,
    _name(weakref.WeakValueDictionary): _weak_mapping,
    _name(MappingProxyType): lambda proxy, _: (MappingProxyType, (viewed_mapping(proxy),)),
    **{_name(type(getattr({}, method)())): _view(method) for method in ("keys", "values", "items")},
    **{_name(type(iter(getattr({}, method)()))): _iterator(method) for method in ("values", "items")},
    # These would pickle, but come back as something else: a file as a `StringIO`, and the finalizer of a
    # `TemporaryDirectory` without the folder that it has deleted.
    **dict.fromkeys(map(_name, (io.TextIOWrapper, memoryview, weakref.finalize)), refuse),
}
