"""Reads a notebook down to what its author wrote, so that running or saving it again changes nothing."""

import json
import os
from functools import lru_cache
from pathlib import Path

import orjson

from axiom_nb.actions.notebook.kernels.fork_server.dependencies import stamp
from axiom_nb.model.contents import Notebook
from axiom_nb.model.errors import InvalidInput
from axiom_nb.model.values import Json, JsonObject

_JUPYTEXT_SUFFIXES = (".py", ".md", ".myst", ".rmd", ".r", ".jl")
# Metadata that kernels, editors and papermill write by themselves.
_NOTEBOOK_STATE = {
    *("kernelspec", "kernel_info", "language_info", "widgets", "papermill", "jupytext", "signature"),
    *("orig_nbformat", "orig_nbformat_minor", "interpreter", "vscode", "colab"),
}
_CELL_STATE = {
    *("execution", "ExecuteTime", "executionInfo", "outputId", "papermill", "trusted", "colab", "pycharm"),
    *("vscode", "collapsed", "scrolled", "lines_to_next_cell", "lines_to_end_of_cell_marker", "cell_marker"),
}
_JUPYTER_STATE = {"outputs_hidden", "is_executing"}
# Editors write these out for a cell that is merely selected.
_DEFAULTS = {"editable": True, "deletable": True, "slideshow": {"slide_type": ""}, "jupyter": {}, "name": ""}


def read_notebook(path: str | os.PathLike[str]) -> JsonObject:
    try:
        notebook: JsonObject = orjson.loads(orjson.dumps(_stripped(_parsed(Path(path)))))
        return notebook
    except OSError as error:
        raise InvalidInput(f"The notebook {path} cannot be read: {error.strerror}. Check the path.") from None
    except (ValueError, RecursionError, orjson.JSONEncodeError) as error:
        raise InvalidInput(
            f"{path} is not a notebook: {error}. Give an .ipynb file, or a Jupytext .py or .md file."
        ) from None


def notebook_of(settings: Notebook) -> JsonObject:
    """The notebook that a definition runs now: the stored one, or for a live one its file."""
    return settings.copy or read_notebook(settings.path)


def differs_from_file(settings: Notebook) -> bool:
    """Whether a definition's file now has other cells, tags or kernel. One that is gone has nothing newer."""
    if not (stored := settings.copy) or not os.path.exists(path := settings.path):
        return False
    try:
        return _what_runs(read_once(path, *(stamp(path) or ())), settings) != _what_runs(stored, settings)
    except InvalidInput:
        return True


def is_run(cell: JsonObject) -> bool:
    """Whether a kernel is sent that cell."""
    is_skipped = "skip-execution" in cell["metadata"]["tags"]
    return cell["cell_type"] == "code" and bool(cell["source"].strip()) and not is_skipped


def kernel_name(settings: Notebook, notebook: JsonObject) -> str:
    name: str = settings.kernel or notebook["metadata"].get("kernelspec", {}).get("name") or "python3"
    # Jupyter takes `python` for its default kernel.
    return "python3" if name.lower() in ("python", "python3") else name


@lru_cache(maxsize=64)
def read_once(path: str, *_stamp: int) -> JsonObject:
    """Reads the file again only if `_stamp` has changed, since a file with its outputs may be large."""
    return read_notebook(path)


def _what_runs(notebook: JsonObject, settings: Notebook) -> object:
    cells = [(cell["cell_type"], cell["source"], cell["metadata"]["tags"]) for cell in notebook["cells"]]
    return cells, kernel_name(settings, notebook)


def _parsed(path: Path) -> Json:
    text = path.read_text("utf-8-sig")
    if path.suffix.lower() in _JUPYTEXT_SUFFIXES:
        return _from_jupytext(text, path.suffix)
    match notebook := json.loads(text):
        case {"nbformat": 2 | 3}:
            return _from_old_format(text)
    return notebook


def _from_jupytext(text: str, suffix: str) -> Json:
    import jupytext

    try:
        notebook = jupytext.reads(text, fmt={"extension": suffix})
    except Exception as error:
        raise ValueError(f"Jupytext cannot read it ({error})") from None
    if not any(cell.cell_type == "code" for cell in notebook.cells):
        raise ValueError("it has no code")
    return notebook


def _from_old_format(text: str) -> Json:
    import nbformat

    try:
        return nbformat.convert(nbformat.reader.reads(text), 4)  # type: ignore[no-untyped-call]
    except Exception as error:
        raise ValueError(f"it cannot be converted to format 4 ({error})") from None


def _stripped(notebook: Json) -> JsonObject:
    match notebook:
        case {"nbformat": 4, "cells": list(cells)} if isinstance(notebook.get("metadata", {}), dict):
            metadata = notebook.get("metadata", {})
            return {
                "nbformat": 4,
                "nbformat_minor": 5,
                "metadata": _authored(metadata, _NOTEBOOK_STATE) | _kernel(metadata.get("kernelspec")),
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


def _authored(metadata: JsonObject, state: set[str]) -> JsonObject:
    if isinstance(view := metadata.get("jupyter"), dict):
        view = {key: value for key, value in view.items() if key not in _JUPYTER_STATE and value is not False}
        metadata = {**metadata, "jupyter": view}
    return {
        key: value
        for key, value in metadata.items()
        if key not in state and (key, value) not in _DEFAULTS.items()
    }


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
    metadata = _authored(metadata, _CELL_STATE) | {"tags": tags}
    kept = {"id": f"cell-{number}", "cell_type": kind, "source": "".join(source), "metadata": metadata}
    if kind == "code":
        return kept | {"outputs": [], "execution_count": None}
    return kept | {"attachments": cell["attachments"]} if cell.get("attachments") else kept


def _is_text_list(value: Json) -> bool:
    return isinstance(value, list) and all(isinstance(item, str) for item in value)
