"""Finds the last JSON object in what a program prints, in bounded memory."""

import re
from contextlib import suppress

import orjson

from axiom_nb.model.limits import Limits
from axiom_nb.model.values import JsonObject

_OPENING = re.compile(r'\{\s*+["}]')
# A JSON string ends with its line, so a stray quote hides no more than that.
_BRACE_OR_STRING = re.compile(r'[{}]|"(?:[^"\\\n]++|\\.)*+"?')
# Room for the indentation of an object that is within the limit once it is stored.
_SLACK = 2


class Printed:
    def __init__(self, limits: Limits) -> None:
        self._limits, self._kept = limits, _SLACK * limits.value_bytes
        self._pieces: list[str] = []
        self._length = 0
        self._was_cut = False
        # The last object in the text that has been discarded.
        self._earlier: JsonObject | None = None

    def write(self, text: str) -> None:
        self._pieces.append(text)
        self._length += len(text)
        if self._length > 2 * self._kept:
            text = self.text()
            cut = len(text) - self._kept
            self._earlier, start, end = _last_object(text) or (self._earlier, cut, cut)
            self._pieces, self._was_cut = [text[max(cut, end) if start < cut else cut :]], True
            self._length = len(self._pieces[0])

    def text(self) -> str:
        """The printed text, or its end if there was much."""
        return "".join(self._pieces)

    def last_object(self) -> JsonObject | None:
        text = self.text()
        found, _, end = _last_object(text) or (self._earlier, 0, 0)
        if self._was_cut and text[end:].rstrip().endswith("}"):
            raise self._limits.exceeded("value_bytes", "The JSON object that was printed last is too large")
        return found


def last_object(text: str) -> JsonObject | None:
    found = _last_object(text)
    return found[0] if found else None


def _last_object(text: str) -> tuple[JsonObject, int, int] | None:
    for start, end in reversed(_outermost_braces(text)):
        with suppress(orjson.JSONDecodeError):
            return orjson.loads(text[start:end]), start, end
    return None


def _outermost_braces(text: str) -> list[tuple[int, int]]:
    spans: list[tuple[int, int]] = []
    opened: list[int] = []
    position = 0
    while found := (_BRACE_OR_STRING if opened else _OPENING).search(text, position):
        position = found.end() if opened else found.start() + 1
        if (mark := text[found.start()]) == "{":
            opened.append(found.start())
        elif mark == "}":
            start = opened.pop()
            while spans and spans[-1][0] > start:
                spans.pop()
            spans.append((start, position))
    return spans
