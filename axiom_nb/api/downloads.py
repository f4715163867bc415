"""Sends stored files as downloads. A browser never renders one, so no script in it runs on this origin."""

from typing import Any

from fastapi.responses import FileResponse

from axiom_nb.widgets.previews.attachments import Attachment

_BYTES = "application/octet-stream"
# The OpenAPI description of a route that sends a file.
DOWNLOAD: dict[str, Any] = {
    "response_class": FileResponse,
    "responses": {200: {"content": {_BYTES: {"schema": {"type": "string", "format": "binary"}}}}},
}


def download(file: Attachment) -> FileResponse:
    return FileResponse(file.path, filename=file.name, media_type=_BYTES)
