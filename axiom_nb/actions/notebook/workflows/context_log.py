"""What a notebook has done to its run's context. It is kept in the file that `axiom_nb.output` writes to."""

from collections.abc import Iterable
from typing import NamedTuple

import orjson

from axiom_nb.model.data.markers import MARKER
from axiom_nb.model.values import JsonObject


class Changes(NamedTuple):
    values: JsonObject
    removed: set[str]


def change_line(values: JsonObject, removed: Iterable[str] = ()) -> bytes:
    line = {MARKER: "outputs", "stored": values, "change": None, "removed": list(removed)}
    return orjson.dumps(line) + b"\n"


def read_changes(text: bytes) -> Changes:
    values: JsonObject = {}
    removed: set[str] = set()
    for line in map(orjson.loads, filter(bytes.strip, text.splitlines())):
        is_ours = line.get(MARKER) == "outputs"
        values |= (written := line["stored"] if is_ours else line)
        removed = (removed - written.keys()) | set(line.get("removed", ()) if is_ours else ())
    return Changes(values, removed)
