"""Runs in the kernel: converts an input by the annotation that the notebook gives it."""

import warnings
from types import SimpleNamespace
from typing import Any, get_type_hints

from axiom_nb.actions.python.signature import Binding, Signature
from axiom_nb.model.errors import AxiomWarning


def converted(name: str, value: object, annotation: str, namespace: dict[str, Any]) -> object:
    """Executed notebooks call this by name."""
    try:
        holder = SimpleNamespace(__annotations__={name: annotation})
        return checked(name, value, get_type_hints(holder, namespace, include_extras=True)[name])
    except (NameError, AttributeError, SyntaxError, TypeError) as error:
        warnings.warn(f"The input {name!r} was not converted to {annotation}: {error}.", AxiomWarning, 2)
        return value


def checked(name: str, value: object, kind: object) -> object:
    def function(**inputs: object) -> None:
        """Has the annotation, so that a notebook's inputs are checked as a function's are."""

    function.__annotations__ = {"inputs": kind}
    return Signature(function).bind(Binding("The notebook", exact=True), [], {name: value})[1][name]
