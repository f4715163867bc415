"""What an open attempt has published so far: its log, its progress and its executed copy."""

from axiom_nb.actions import live
from axiom_nb.client import Axiom, services_of
from axiom_nb.model.values import JsonObject
from axiom_nb.widgets.text import ends, plain

_LOG_CHARS = 8000


def published(ax: Axiom, attempt: int) -> JsonObject:
    found = live.read(services_of(ax).home, attempt)
    log = ends(plain(found.get("log", "")), _LOG_CHARS)
    return {key: found.get(key) for key in ("progress", "cell", "notebook")} | {"log": log}


def with_published(ax: Axiom, attempt: JsonObject) -> JsonObject:
    """An attempt's row. While it is open, it has the log and the executed copy as they are so far."""
    return attempt if attempt["outcome"] else attempt | published(ax, attempt["n"])
