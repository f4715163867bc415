"""Finds the subscriptions for a type of event."""

from typing import NamedTuple

from axiom_nb.engine.catalog import Definitions
from axiom_nb.model.contents import SubscriptionContent

_MOST_UNNAMED = 1000


class Subscription(NamedTuple):
    name: str
    content: SubscriptionContent


class Subscriptions:
    # The enabled ones, or None if they must be listed again.
    _all: list[Subscription] | None

    def __init__(self, definitions: Definitions[SubscriptionContent]) -> None:
        self._definitions = definitions
        self._forget()
        definitions.changed.connect(lambda _: self._forget())

    def to_type(self, type: str) -> list[Subscription]:
        """Those that take events of this type, in the order of their names."""
        if (found := self._by_type.get(type)) is None:
            found = [each for each in self._enabled() if not each.content.on or type in each.content.on]
            # There is no limit to the types that nobody names.
            if len(self._by_type) < _MOST_UNNAMED or any(each.content.on for each in found):
                self._by_type[type] = found
        return found

    def naming(self, type: str) -> list[Subscription]:
        """Those that name this type in `on` or in their filter."""
        if (found := self._by_named_type.get(type)) is None:
            found = self._by_named_type[type] = [
                each for each in self._enabled() if _names(each.content, type)
            ]
        return found

    def _enabled(self) -> list[Subscription]:
        if self._all is None:
            names = sorted(each.name for each in self._definitions.current() if not each.paused)
            self._all = [Subscription(name, self._definitions.newest[name]) for name in names]
        return self._all

    def _forget(self) -> None:
        self._all = None
        self._by_type: dict[str, list[Subscription]] = {}
        self._by_named_type: dict[str, list[Subscription]] = {}


def _names(content: SubscriptionContent, type: str) -> bool:
    return type in content.on or any(f"{quote}{type}{quote}" in (content.filter or "") for quote in "'\"")
