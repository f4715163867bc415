"""Stored files as responses. No browser renders one, so a script in it never runs as this server's."""

from typing import Any

from fastapi.responses import FileResponse

from axiom_nb.widgets.previews.attachments import Attachment

_BYTES = "application/octet-stream"
# What describes a route that gives one.
DOWNLOAD: dict[str, Any] = {
    "response_class": FileResponse,
    "responses": {200: {"content": {_BYTES: {"schema": {"type": "string", "format": "binary"}}}}},
}


def download(file: Attachment) -> FileResponse:
    return FileResponse(file.path, filename=file.name, media_type=_BYTES)
