"""Runs in the kernel: converts an input by the annotation that the notebook gives it."""

import warnings
from typing import Any, get_type_hints

from axiom_nb.model.errors import AxiomWarning, InvalidInput
from axiom_nb.workers.signature import Signature


def converted(name: str, value: object, annotation: str, namespace: dict[str, Any]) -> object:
    """Executed notebooks call this by name."""

    def parameter(**inputs: object) -> None:
        """Has the annotation, so that a notebook's inputs are checked as a function's are."""

    parameter.__annotations__ = {"inputs": annotation}
    try:
        parameter.__annotations__ = get_type_hints(parameter, namespace, include_extras=True)
    except (NameError, AttributeError, SyntaxError, TypeError) as error:
        warnings.warn(f"The input {name!r} was not converted to {annotation}: {error}.", AxiomWarning, 2)
        return value
    try:
        return Signature(parameter).bind("", [], {name: value})[1][name]
    except InvalidInput as error:
        raise InvalidInput(str(error).replace("The action ''", "The notebook", 1)) from None
