"""Rules for Matplotlib's objects. Its own pickles cut many of the links between them."""

import sys
from typing import Any

from axiom_nb.actions.notebook.checkpoints.pickling import private_apis
from axiom_nb.actions.notebook.checkpoints.pickling.saving import Pickling, Reducer, with_state
from axiom_nb.values.private_apis import reduce_figure, reduce_transform


def _figure(figure: Any, _: Pickling) -> Any:
    """pyplot's canvases serve a screen, and are made anew."""
    return reduce_figure(figure, None if figure.canvas.manager else figure.canvas)


def _callbacks(registry: Any, _: Pickling) -> Any:
    """Without them a colour bar would no longer follow its image, for example."""
    return with_state(registry, registry.__getstate__() | {"callbacks": private_apis.callbacks_of(registry)})


def _renderer(renderer: Any, _: Pickling) -> Any:
    size, pixels = (renderer.width, renderer.height, renderer.dpi), _pixels(renderer).copy()
    return type(renderer), size, pixels, None, None, set_pixels


def set_pixels(renderer: Any, pixels: Any) -> None:
    _pixels(renderer)[:] = pixels


def _pixels(renderer: Any) -> Any:
    return sys.modules["numpy"].asarray(renderer.buffer_rgba())


REDUCERS: dict[str, Reducer] = {
    "matplotlib.Figure": _figure,
    "matplotlib.TransformNode": lambda node, _: reduce_transform(node),
    "matplotlib.CallbackRegistry": _callbacks,
    "matplotlib.RendererAgg": _renderer,
}
