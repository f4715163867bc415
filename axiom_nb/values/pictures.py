"""Figures, charts and images, as the PNG files that views show."""

import io
from typing import Any

from axiom_nb.model.data.plain import is_a
from axiom_nb.model.errors import UnstorableValue
from axiom_nb.model.home import Home
from axiom_nb.model.values import JsonObject
from axiom_nb.values.storage import store_bytes

PICTURE_NAME = "picture.png"
_PNG_MODES = ("1", "L", "LA", "P", "RGB", "RGBA", "I;16")


def is_picture(value: object) -> bool:
    return is_plot(value) or is_a(value, "altair", "TopLevelMixin") or is_a(value, "PIL.Image", "Image")


def store_picture(home: Home, value: Any) -> JsonObject:
    return store_bytes(home, PICTURE_NAME, drawn(value))


def drawn(value: Any) -> bytes:
    png = io.BytesIO()
    try:
        if is_plot(value):
            value.figure.figure.savefig(png, format="png", bbox_inches="tight")
        elif is_a(value, "PIL.Image", "Image"):
            (value if value.mode in _PNG_MODES else value.convert("RGB")).save(png, format="png")
        else:
            value.save(png, format="png", scale_factor=2)
    except Exception as error:
        raise UnstorableValue(f"It could not be drawn: {type(error).__name__}: {error}") from None
    return png.getvalue()


def is_plot(value: object) -> bool:
    """pandas and seaborn give the axes, which stand for their figure."""
    return is_a(value, "matplotlib.figure", "Figure") or is_a(value, "matplotlib.axes", "Axes")
