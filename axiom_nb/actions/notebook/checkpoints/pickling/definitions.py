"""Functions and classes that cannot be imported, above all those that cells define.

cloudpickle would give a function a copy of its globals, and give two closures a copy each of the variable
that they share. It would also run a class's metaclass and `__init_subclass__` again, and drop its slots.
"""

import abc
import functools
import importlib
import marshal
import sys
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from types import CellType, FunctionType, GetSetDescriptorType, MemberDescriptorType
from typing import Any

from axiom_nb.actions.notebook.checkpoints.pickling.loader import current_loader, python_here, referred
from axiom_nb.actions.notebook.checkpoints.pickling.private_apis import virtual_subclasses
from axiom_nb.actions.notebook.checkpoints.pickling.saving import Call, Pickling
from axiom_nb.actions.notebook.checkpoints.usage import library_name, reads_of_code

_FUNCTION_ATTRIBUTES = (
    *(
        "__name__",
        "__qualname__",
        "__module__",
        "__doc__",
        "__defaults__",
        "__kwdefaults__",
        "__annotations__",
    ),
    *("__dict__", "__type_params__"),
)
# Python makes these by itself.
_GENERATED = ("__dict__", "__weakref__", "__slotnames__", "_abc_impl", "__annotate_func__")
_METHODS = (FunctionType, staticmethod, classmethod, property)
_HEAP_TYPE, _IMMUTABLE_TYPE = 1 << 9, 1 << 8
# Later versions of the format depend on reference counts, so the same code would not give the same bytes.
_MARSHAL_VERSION = 2


def reduce(value: Any, pickling: Pickling) -> Any:
    if is_importable(value) and id(value) not in pickling.saving.replacements:
        pickling.reads.add(library_name(value.__module__))
        return NotImplemented
    if isinstance(value, type) and not is_python_class(value):
        return _builtin_class(value)
    pickling.defined.add(id(value))
    return _reduce_class(value, pickling) if isinstance(value, type) else _reduce_function(value, pickling)


def is_importable(value: Any) -> bool:
    module = getattr(value, "__module__", None)
    if not isinstance(module, str) or module in ("__main__", "__mp_main__"):
        return False
    found: object = sys.modules.get(module)
    for name in value.__qualname__.split("."):
        found = getattr(found, name, None)
    return found is value


def is_python_class(kind: type) -> bool:
    return bool(kind.__flags__ & _HEAP_TYPE) and not kind.__flags__ & _IMMUTABLE_TYPE


def _builtin_class(kind: type) -> Any:
    types = importlib.import_module("types")
    name = next((name for name, each in vars(types).items() if each is kind), None)
    return (getattr, (types, name)) if name else NotImplemented


def _reduce_function(function: Any, pickling: Pickling) -> Any:
    scope, module = function.__globals__, function.__globals__.get("__name__")
    if scope is pickling.saving.namespace:
        pickling.reads |= reads_of_code(function.__code__)
        scope = Call(referred, "namespace")
    elif isinstance(module, str) and getattr(sys.modules.get(module), "__dict__", None) is scope:
        pickling.reads.add(library_name(module))
        scope = Call(referred, "globals", module)
    code = marshal.dumps(function.__code__, _MARSHAL_VERSION)
    attributes = {name: getattr(function, name) for name in _FUNCTION_ATTRIBUTES if hasattr(function, name)}
    return new_function, (code, scope, function.__closure__), attributes, None, None, set_each


def new_function(code: bytes, scope: dict[str, Any], closure: tuple[CellType, ...] | None) -> FunctionType:
    # Another version's bytecode may load, and then crash or do something else.
    if (compiled_by := current_loader().state["python"][2]) != python_here()[2]:
        raise ValueError(f"it holds code that Python {compiled_by} compiled")
    return FunctionType(marshal.loads(code), scope, closure=closure)


def set_each(target: object, attributes: dict[str, Any]) -> None:
    for name, value in attributes.items():
        setattr(target, name, value)


def _reduce_class(kind: type, pickling: Pickling) -> Any:
    if not all(meta in (type, object) or is_python_class(meta) for meta in type(kind).__mro__):
        raise TypeError(f"the class {kind.__name__} is made by compiled code")
    classes = pickling.saving.classes
    token = next((token for token, each in classes.items() if each is kind), None) or uuid.uuid4().hex
    classes[token] = kind
    attributes = {
        name: value
        for name, value in vars(kind).items()
        if name not in _GENERATED
        and not (
            isinstance(value, MemberDescriptorType | GetSetDescriptorType) and value.__objclass__ is kind
        )
    }
    # Naming them here keeps their order.
    body: dict[str, Any] = {name: None for name in attributes if not name.startswith("__")}
    body |= {name: attributes[name] for name in ("__module__", "__slots__") if name in attributes}
    body["__qualname__"] = kind.__qualname__
    # The methods come first, since loading an instance that the class holds may call them.
    methods = {name: value for name, value in attributes.items() if isinstance(value, _METHODS)}
    registered = virtual_subclasses(kind) if isinstance(kind, abc.ABCMeta) else []
    state = Call(set_class_attributes, kind, methods), attributes, registered
    return new_class, (token, type(kind), kind.__name__, kind.__bases__, body), state, None, None, fill_class


def new_class(token: str, meta: Any, name: str, bases: tuple[type, ...], body: dict[str, Any]) -> type:
    classes = current_loader().classes
    if (kind := classes.get(token)) is None:
        maker: Any = abc.ABCMeta if issubclass(meta, abc.ABCMeta) else type
        with _without_subclass_hooks(bases):
            kind = classes[token] = maker.__new__(meta, name, bases, body)
    return kind


def set_class_attributes(kind: type, attributes: dict[str, Any]) -> None:
    for name, value in attributes.items():
        type.__setattr__(kind, name, value)


def fill_class(kind: Any, state: tuple[None, dict[str, Any], list[type]]) -> None:
    set_class_attributes(kind, state[1])
    for subclass in state[2]:
        abc.ABCMeta.register(kind, subclass)


@contextmanager
def _without_subclass_hooks(bases: tuple[type, ...]) -> Iterator[None]:
    """They ran when the cell defined the class, and what they did is in the checkpoint."""
    ancestors = {id(each): each for base in bases for each in base.__mro__ if is_python_class(each)}.values()
    hooks = [
        (each, vars(each)["__init_subclass__"]) for each in ancestors if "__init_subclass__" in vars(each)
    ]
    for owner, _ in hooks:
        type.__setattr__(owner, "__init_subclass__", functools.partial(bool))
    try:
        yield
    finally:
        for owner, hook in hooks:
            type.__setattr__(owner, "__init_subclass__", hook)
