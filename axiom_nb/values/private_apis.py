"""How Matplotlib's objects are pickled. tests/unit/test_private_apis.py fails if its private parts change."""

import copyreg
from typing import Any

_NEW = copyreg.__newobj__  # type: ignore[attr-defined]


def reduce_figure(figure: Any) -> tuple[Any, ...]:
    """Otherwise loading the figure would open it in pyplot, and show it under an unrelated cell."""
    state = figure.__getstate__()
    state.pop("_restore_to_pylab", None)
    return _NEW, (type(figure),), state


def reduce_transform(node: Any) -> tuple[Any, ...]:
    return _NEW, (type(node),), node.__getstate__(), None, None, restore_transform


def restore_transform(node: Any, state: dict[str, Any]) -> None:
    """Stored pickles name this function.

    A transform lists those that depend on it by their addresses, and Matplotlib loads the old addresses. A
    new transform at one of them would push out the loaded one, and a line would then be cut off or misplaced.
    """
    node.__setstate__(state)
    dependents, node._parents = [reference() for reference in node._parents.values()], {}
    for dependent in dependents:
        dependent.set_children(node)
