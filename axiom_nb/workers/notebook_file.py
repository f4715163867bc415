"""Reads a notebook down to what decides how it runs, so that running or saving it again changes nothing."""

import os
from pathlib import Path

import orjson

from axiom_nb.model.errors import InvalidInput
from axiom_nb.model.values import Json, JsonObject


def read_notebook(path: str | os.PathLike[str]) -> JsonObject:
    try:
        return _stripped(orjson.loads(Path(path).read_bytes()))
    except OSError as error:
        raise InvalidInput(f"The notebook {path} cannot be read: {error.strerror}. Check the path.") from None
    except ValueError as error:
        raise InvalidInput(
            f"{path} is not a notebook in format 4: {error}. Give an .ipynb file saved by JupyterLab."
        ) from None


def _stripped(notebook: Json) -> JsonObject:
    match notebook:
        case {"nbformat": 4, "cells": list(cells)} if isinstance(notebook.get("metadata", {}), dict):
            return {
                "nbformat": 4,
                "nbformat_minor": 5,
                "metadata": _kernel(notebook.get("metadata", {}).get("kernelspec")),
                "cells": [_cell(number, cell) for number, cell in enumerate(cells, 1)],
            }
        case {"nbformat": version} if version != 4:
            raise ValueError(f"its format is {version!r}")
    raise ValueError("it needs 'nbformat', 'metadata' and a list of 'cells'")


def _kernel(spec: Json) -> JsonObject:
    match spec:
        case {"name": str(name)} if name:
            return {"kernelspec": {"name": name, "display_name": name}}
    return {}


def _cell(number: int, cell: Json) -> JsonObject:
    match cell:
        case {"cell_type": "code" | "markdown" | "raw" as kind, "source": str() | list() as source}:
            metadata = cell.get("metadata", {})
        case _:
            raise ValueError(f"cell {number} needs a 'source' and a 'cell_type' of code, markdown or raw")
    if isinstance(source, list) and not _is_text_list(source):
        raise ValueError(f"the source of cell {number} is not text")
    if not isinstance(metadata, dict) or not _is_text_list(tags := metadata.get("tags", [])):
        raise ValueError(f"the tags of cell {number} are not a list of text")
    kept = {"id": f"cell-{number}", "cell_type": kind, "source": "".join(source), "metadata": {"tags": tags}}
    if kind == "code":
        return kept | {"outputs": [], "execution_count": None}
    return kept | {"attachments": cell["attachments"]} if cell.get("attachments") else kept


def _is_text_list(value: Json) -> bool:
    return isinstance(value, list) and all(isinstance(item, str) for item in value)
