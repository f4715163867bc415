"""Rules for Pillow's images. Its own pickles hold little but the pixels of one frame."""

import io
from typing import Any

from axiom_nb.actions.notebook.checkpoints.pickling import private_apis
from axiom_nb.actions.notebook.checkpoints.pickling.saving import (
    Call,
    Pickling,
    Reducer,
    with_state,
)


def _image(image: Any, _: Pickling) -> Any:
    """An image that still has its file keeps that, and is not decoded any sooner than the notebook would."""
    file = private_apis.open_file_of(image)
    if not file and private_apis.has_frames_in_decoder(image):
        raise TypeError(f"the frames of this {image.format} image are in its decoder")
    empty = Call(opened, _content(file), image.tell()) if file else Call(private_apis.new_image, type(image))
    pixels = None
    if not file or private_apis.is_decoded(image):
        palette = (
            image.mode in ("P", "PA")
            and image.palette
            and (image.getpalette(image.palette.mode), image.palette.mode)
        )
        pixels = image.mode, image.size, image.tobytes(), palette
    attributes = private_apis.image_attributes(image)
    return filled, (empty, pixels), attributes, None, None, private_apis.set_image_attributes


def _content(file: Any) -> bytes:
    position = file.tell()
    file.seek(0)
    content: bytes = file.read()
    file.seek(position)
    return content


def opened(content: bytes, frame: int) -> Any:
    from PIL import Image

    (image := Image.open(io.BytesIO(content))).seek(frame)
    return image


def filled(image: Any, pixels: Any) -> Any:
    from PIL import Image

    if pixels:
        mode, size, data, palette = pixels
        source = Image.frombytes(mode, size, data)
        if palette:
            source.putpalette(*palette)
            source.load()  # This puts the palette with the pixels.
        if private_apis.open_file_of(image):
            image.load()
        image.im = source.im
    return image


def _exif(exif: Any, _: Pickling) -> Any:
    """A TIFF's tags refer to its file, and were read when the image was decoded."""
    is_in_memory = isinstance(getattr(exif, "fp", None), io.BytesIO | None)
    return NotImplemented if is_in_memory else with_state(exif, vars(exif) | {"fp": None})


REDUCERS: dict[str, Reducer] = {"PIL.Image": _image, "PIL.Exif": _exif}
