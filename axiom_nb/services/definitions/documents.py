"""Definitions that come as JSON: in a dict, or in a file."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

import orjson

from axiom_nb.model.data.plain import to_plain
from axiom_nb.model.errors import InvalidInput, require_path
from axiom_nb.model.limits import DEFAULT_LIMITS, Limits
from axiom_nb.model.values import Json

if TYPE_CHECKING:
    from axiom_nb.graph import Problem

Document = str | os.PathLike[str] | Mapping[str, Any]


def validate(workflow: Document) -> list["Problem"]:
    """Every problem of a graph workflow, errors first. Warnings would not stop it from being defined."""
    from axiom_nb import graph

    return graph.validate(read_document(workflow, DEFAULT_LIMITS)[0])


def read_document(document: Document, limits: Limits) -> tuple[Json, Path | None]:
    """The document's content, and the file that it came from, if any."""
    if not isinstance(document, str | os.PathLike):
        return to_plain(document, "The definition", limits, limit="context_bytes"), None
    path = require_path(document).absolute()
    try:
        if (size := path.stat().st_size) > limits.context_bytes:
            raise limits.exceeded("context_bytes", f"{path} is {size:,} bytes")
        return orjson.loads(path.read_text("utf-8-sig")), path.resolve()
    except OSError as error:
        raise InvalidInput(
            f"{str(document)[:200]} cannot be read: {error.strerror}. Give a JSON file's path, or a dict."
        ) from None
    except UnicodeDecodeError:
        raise InvalidInput(f"{path} is not UTF-8 text. Save it as UTF-8.") from None
    except orjson.JSONDecodeError as error:
        raise InvalidInput(
            f"{path} is not JSON: {error.msg}, at line {error.lineno}, column {error.colno}."
        ) from None
