"""Live views of a home. Python holds plain state, and the front end in extensions/widgets draws it.

A `View` gives state and takes commands, a `Feed` keeps one current for a front end, and `live` carries a
feed over a Jupyter widget. Only that last part needs anywidget or a kernel.
"""

from importlib import import_module
from typing import Any


def __getattr__(name: str) -> Any:
    """The widgets in `jupyter`, which is imported only when one is wanted."""
    if name[0].isupper():
        return getattr(import_module(f"{__name__}.jupyter"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
