"""What the pages that edit one definition share."""

from typing import TYPE_CHECKING, ClassVar

from axiom_nb.client import origins
from axiom_nb.model.definitions import Kind
from axiom_nb.model.errors import Conflict, DefinitionConflict, NotFound
from axiom_nb.model.values import JsonObject
from axiom_nb.widgets.view import View

if TYPE_CHECKING:
    from axiom_nb.client import Axiom


class DefinitionPage(View):
    """With no name, it makes a new definition, and is that one's page from then on."""

    defines: ClassVar[Kind]

    def __init__(self, ax: "Axiom", name: str | None = None) -> None:
        super().__init__(ax, name)
        self._name = name

    def pause(self, paused: bool) -> None:
        (self.ax.pause if paused else self.ax.resume)(self._name or "", kind=self.defines)

    def remove(self) -> None:
        self.ax.remove(self._name or "", kind=self.defines)
        self._name = None

    def _definition(self) -> JsonObject | None:
        if self._name is None:
            return None
        for found in self.query("definition", kind=self.defines, name=self._name):
            return found
        raise NotFound(f"The {self.defines} {self._name!r} has been removed.")

    def _content(self, definition: JsonObject) -> JsonObject:
        return self.ax._library.content(self.defines, definition["name"], definition["revision"])

    def _store(self, entry: JsonObject, revision: int | None, replace: bool) -> str | None:
        """`revision` is the one that was edited. Gives what the user must first agree to replace, or None."""
        name = entry["name"]
        found = self.query("definition", kind=self.defines, name=name)
        if found and name != self._name:
            raise Conflict(f"The {self.defines} {name!r} exists already. Choose another name.")
        if found and found[0]["revision"] != revision and not replace:
            return f"{name!r} has been changed since you began. Saving replaces those changes."
        try:
            self.ax._store([entry], origins.origin(), replace)
        except DefinitionConflict as conflict:
            return (
                f"{name!r} was defined in {' and '.join(sorted(conflict.places))}. If you save it here, "
                "defining it there again will need replace=True."
            )
        self._name = name
        return None
