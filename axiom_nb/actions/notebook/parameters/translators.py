"""Writes inputs in a language other than Python, each one intact, or refuses them."""

import json
import re
from collections.abc import Callable
from typing import Any

from papermill.exceptions import PapermillException
from papermill.translators import papermill_translators

from axiom_nb.model.errors import InvalidInput
from axiom_nb.model.home import Home
from axiom_nb.model.values import Json, JsonObject
from axiom_nb.values import as_plain, replace_stored

# Papermill escapes text as Python does, which other languages misread. These read JSON's escapes.
_JSON_TEXT_LANGUAGES = ("R", "julia", "scala", ".net-csharp", ".net-fsharp")
_NEEDS_NO_ESCAPE = re.compile(r"[^\\$`'\"\x00-\x1f\x7f-\U0010ffff]*")


def translated(values: JsonObject, language: str, home: Home) -> str:
    try:
        translator = papermill_translators.find_translator(None, language)
    except PapermillException:
        raise InvalidInput(f"Papermill cannot write parameters in {language}. Give no inputs.") from None
    translator = _careful(translator, language)
    lines = [translator.comment("Parameters")]
    for name, value in as_plain(values, "The input", home).items():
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
