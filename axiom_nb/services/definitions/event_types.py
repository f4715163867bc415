"""Warns of a definition that listens for a type such as `issue.opened`, which no source emits."""

import re
from collections.abc import Iterable, Iterator

from axiom_nb.model.contents import Content, GraphContent, SubscriptionContent
from axiom_nb.protocol.commands import Entry
from axiom_nb.services.connection import Connection
from axiom_nb.services.definitions.entries import content_of

_EQUALS = r"\s*(?:==|\beq\b)\s*"
_TYPE = r"\bevent\.type\b"
_COMPARED = re.compile(rf"""{_TYPE}{_EQUALS}['"]([^'"]+)['"]|['"]([^'"]+)['"]{_EQUALS}{_TYPE}""")


def misspelt_event_types(entries: Iterable[Entry], connection: Connection) -> Iterator[str]:
    """If the home has had events of a type, the user emits that type, so it gets no warning."""
    from axiom_nb.sources.known_types import meant_by

    for entry in entries:
        for type in dict.fromkeys(_awaited(content_of(entry))):
            if (meant := meant_by(type)) and not connection.read("has_event_of_type", type=type):
                yield (
                    f"The {entry['kind']} {entry['name']!r} listens for {type!r}, which Axiom NB never emits "
                    f"itself. Did you mean {meant!r}?"
                )


def _awaited(content: Content) -> list[str]:
    if isinstance(content, SubscriptionContent):
        return [*content.on, *map("".join, _COMPARED.findall(content.filter or ""))]
    nodes = content.nodes if isinstance(content, GraphContent) else ()
    types = [(node.get("config") or {}).get("eventType") for node in nodes if node["type"] == "receive-event"]
    return [type for type in types if isinstance(type, str)]
