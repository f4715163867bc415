"""Instances of the author's classes, saved without running the author's code.

Pickle would call `__new__`, `__getattr__`, `__setitem__` and the like again, and would trust a `__getstate__`
that leaves something out.
"""

from collections import Counter, OrderedDict, defaultdict, deque
from functools import partial
from typing import Any

from axiom_nb.actions.notebook.checkpoints.origins import is_from_author
from axiom_nb.actions.notebook.checkpoints.pickling.definitions import is_python_class
from axiom_nb.actions.notebook.checkpoints.pickling.loader import current_loader
from axiom_nb.actions.notebook.checkpoints.pickling.private_apis import never_finalize
from axiom_nb.actions.notebook.checkpoints.pickling.saving import Pickling, Reducer

_PICKLING = {
    "__reduce__",
    "__reduce_ex__",
    "__getstate__",
    "__setstate__",
    "__getnewargs__",
    "__getnewargs_ex__",
}
_HOOKS = {*_PICKLING, "__del__", "__new__", "__getattr__", "__getattribute__", "__setattr__"}
_MAPPINGS = (dict, OrderedDict, defaultdict)
_IMMUTABLE = (str, bytes, int, float, tuple, frozenset)


def reducer_of(kind: type) -> Reducer | None:
    """None if pickle's own way runs nothing of the author's, or if a library knows better."""
    if not is_from_author(kind):
        return None
    own: set[str] = set()
    for each in filter(is_python_class, kind.__mro__):
        if is_from_author(each):
            own.update(vars(each))
        elif each is not Counter and _PICKLING & vars(each).keys():
            return None
    base = next(each for each in kind.__mro__ if not is_python_class(each))
    is_known = base in (*_MAPPINGS, *_IMMUTABLE, list, set, deque) or (base is object and own & _HOOKS)
    return partial(_instance, base, bool(own & _PICKLING)) if is_known else None


def _instance(base: Any, has_own_pickling: bool, value: Any, pickling: Pickling) -> Any:
    if has_own_pickling and pickling.may_use_own_pickling():
        return NotImplemented
    arguments: tuple[object, ...] = ()
    items = None
    if base in _IMMUTABLE:
        arguments = (list(base.__iter__(value)),) if base is frozenset else base.__getnewargs__(value)
    elif base is not object:
        items = list(base.items(value) if base in _MAPPINGS else base.__iter__(value))
    state = object.__getstate__(value)
    attributes, slots = state if type(state) is tuple else (state, None)
    option = value.default_factory if base is defaultdict else value.maxlen if base is deque else None
    state = base, items, option, None if attributes is value else attributes, slots
    return new_instance, (base, type(value), *arguments), state, None, None, fill_instance


def new_instance(base: Any, kind: type, *arguments: object) -> object:
    value = base.__new__(kind, *arguments)
    # Dropping a copy must not delete a file, say, that the notebook's own object still needs.
    if hasattr(kind, "__del__") and current_loader().makes_copies:
        never_finalize(value)
    return value


def fill_instance(value: object, state: tuple[Any, ...]) -> None:
    base, items, option, attributes, slots = state
    if attributes:
        object.__getattribute__(value, "__dict__").update(attributes)
    for name, each in (slots or {}).items():
        object.__setattr__(value, name, each)
    if isinstance(value, defaultdict):
        object.__setattr__(value, "default_factory", option)
    if base in _MAPPINGS:
        for key, each in items:
            base.__setitem__(value, key, each)
    elif items is not None:
        base.__init__(value, items, *([option] if base is deque else []))
