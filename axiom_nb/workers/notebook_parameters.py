"""Writes a notebook's inputs as a cell of source code that gives each one intact, or refuses them."""

import json
import keyword
import re
import unicodedata
from collections.abc import Callable
from typing import Any

from papermill.exceptions import PapermillException
from papermill.translators import papermill_translators

from axiom_nb.model.errors import InvalidInput
from axiom_nb.model.home import Home
from axiom_nb.model.values import Json, JsonObject
from axiom_nb.workers.signature import matched_names
from axiom_nb.workers.values import replace_stored

INJECTED = "injected-parameters"
_ASSIGNED = re.compile(r"^(\w+)[ \t]*(?:[:=]|<-)", re.MULTILINE)
# IPython takes far longer over a long literal than over the same value as JSON text.
_LONGEST_LITERAL = 2000
# Papermill escapes text as Python does, which other languages misread. These read JSON's escapes.
_JSON_TEXT_LANGUAGES = ("R", "julia", "scala", ".net-csharp", ".net-fsharp")
_NEEDS_NO_ESCAPE = re.compile(r"[^\\$`'\"\x00-\x1f\x7f-\U0010ffff]*")


def with_parameters(notebook: JsonObject, inputs: JsonObject, language: str, home: Home) -> JsonObject:
    """The notebook with the inputs set after its cell tagged `parameters`, else before its first cell."""
    cells = [cell for cell in notebook["cells"] if INJECTED not in cell["metadata"]["tags"]]
    if inputs:
        after = next((n for n, cell in enumerate(cells, 1) if "parameters" in cell["metadata"]["tags"]), 0)
        declared = _ASSIGNED.findall(cells[after - 1]["source"]) if after else []
        names = matched_names(inputs, declared)
        values = {_variable(names.get(name, name)): value for name, value in inputs.items()}
        source = _python(values, home) if language.lower() == "python" else _other(values, language, home)
        cell = {"id": INJECTED, "cell_type": "code", "source": source, "metadata": {"tags": [INJECTED]}}
        cells.insert(after, cell | {"outputs": [], "execution_count": None})
    return {**notebook, "cells": cells}


def _variable(name: str) -> str:
    if not name.isidentifier() or keyword.iskeyword(name) or not unicodedata.is_normalized("NFKC", name):
        raise InvalidInput(
            f"The input {name!r} cannot be the name of a variable. Rename it, or set a variable with the "
            "same letters and digits in the cell tagged 'parameters', as cve_id stands for 'CVE ID'."
        )
    return name


def _python(values: JsonObject, home: Home) -> str:
    imports, lines = set(), []
    for name, value in values.items():
        if len(source := repr(value)) > _LONGEST_LITERAL and not isinstance(value, str):
            imports.add("from json import loads as _loads")
            source = f"_loads({json.dumps(value)!r})"
        if _with_paths(value, home) != value:
            # Only then does the kernel's environment need this package.
            imports.add("from axiom_nb.workers.values import restored as _restored")
            source = f"_restored({source}, {str(home.folder)!r})"
        lines.append(f"{name} = {source}")
    return "\n".join(["# Parameters", *sorted(imports), *lines])


def _other(values: JsonObject, language: str, home: Home) -> str:
    try:
        translator = papermill_translators.find_translator(None, language)
    except PapermillException:
        raise InvalidInput(f"Papermill cannot write parameters in {language}. Give no inputs.") from None
    translator = _careful(translator, language)
    lines = [translator.comment("Parameters")]
    for name, value in values.items():
        try:
            lines.append(translator.assign(name, translator.translate(_with_paths(value, home))))
        except (NotImplementedError, ValueError) as error:
            raise InvalidInput(
                f"The input {name!r} cannot be written intact in {language}: {error}."
            ) from None
    return "\n".join(lines)


def _with_paths(value: Json, home: Home) -> Json:
    return replace_stored(value, home, lambda _marker, path: str(path))


def _careful(translator: Any, language: str) -> Any:
    """Papermill's translator, made to refuse what it would alter."""
    write_text: Callable[[str], str] = translator.translate_escaped_str

    def text(value: str) -> str:
        if "\0" in value:
            raise ValueError("it has a NUL character")
        if language in _JSON_TEXT_LANGUAGES:
            quoted = json.dumps(value, ensure_ascii=False)
            return quoted.replace("$", r"\$") if language == "julia" else quoted
        if language != "bash" and not _NEEDS_NO_ESCAPE.fullmatch(value):
            raise ValueError("it has text that needs escaping")
        return write_text(value)

    class Careful(translator):  # type: ignore[misc]
        translate_escaped_str = staticmethod(text)

        @classmethod
        def translate(cls, value: Json) -> Any:
            if language == "bash" and isinstance(value, list) and any(isinstance(v, list) for v in value):
                raise ValueError("it has a list in a list")
            if isinstance(value, dict) and language not in _JSON_TEXT_LANGUAGES:
                for key in value:
                    text(key)
            return super().translate(value)

    return Careful
