"""How Matplotlib's objects are pickled. tests/unit/test_private_apis.py fails if its private parts change."""

import copyreg
from typing import Any

_NEW = copyreg.__newobj__  # type: ignore[attr-defined]


def reduce_figure(figure: Any, canvas: object = None) -> tuple[Any, ...]:
    """Without `canvas`, the loaded figure gets a plain one."""
    state = figure.__getstate__()
    # Otherwise loading the figure would open it in pyplot, and show it under an unrelated cell.
    state.pop("_restore_to_pylab", None)
    dpi = figure.dpi if (ratio := figure.canvas.device_pixel_ratio) == 1 else figure.dpi / ratio
    return _NEW, (type(figure),), (state, dpi, canvas), None, None, restore_figure


def restore_figure(figure: Any, saved: tuple[dict[str, Any], float, object]) -> None:
    """Stored pickles name this function. Matplotlib would go back to the dpi that the figure began with."""
    state, dpi, canvas = saved
    figure.__setstate__(state | {"_dpi": dpi, "_original_dpi": dpi})
    figure._original_dpi = state["_dpi"]
    if canvas:
        figure.set_canvas(canvas)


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
