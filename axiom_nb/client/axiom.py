"""The facade. To add a group of methods, write a module in `methods/` and list its class here."""

from pathlib import Path
from typing import TYPE_CHECKING, Self

from axiom_nb.client.methods.actions import ActionMethods
from axiom_nb.client.methods.definitions import DefinitionMethods
from axiom_nb.client.methods.events import EventMethods
from axiom_nb.client.methods.functions import FunctionMethods
from axiom_nb.client.methods.history import HistoryMethods
from axiom_nb.client.methods.notebooks import NotebookMethods
from axiom_nb.client.methods.operations import OperationsMethods
from axiom_nb.client.methods.runs import RunMethods
from axiom_nb.client.methods.upkeep import UpkeepMethods
from axiom_nb.host import Session
from axiom_nb.services import Services

if TYPE_CHECKING:
    from axiom_nb.host.clock import Clock


class Axiom(
    ActionMethods,
    DefinitionMethods,
    EventMethods,
    FunctionMethods,
    HistoryMethods,
    NotebookMethods,
    OperationsMethods,
    RunMethods,
    UpkeepMethods,
):
    """A home, as `axiom_nb.open()` returns it. Every call works from any thread, and is on disk on return."""

    # Stored source that uses this object gets the `Axiom` of the process that runs it.
    _axiom_reference = ("home", "")

    def __init__(self, session: Session, clock: "Clock | None") -> None:
        self._services = Services(session, clock, self._resolve)

    @property
    def home(self) -> Path:
        """The home's folder."""
        return self._services.home.folder

    def close(self) -> None:
        """Running actions get a second to finish. What is cut off runs again when the home is next open."""
        self._services.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __repr__(self) -> str:
        connection = self._services.connection
        state = "closed" if connection.is_closed else "hosting" if connection.is_hosting else "attached"
        return f"<Axiom {':memory:' if connection.home.in_memory else self.home}, {state}>"

    def _resolve(self, kind: str, name: str) -> object:
        """What a name in stored source stands for. `stored_code` also reads `home` off this bound method."""
        return self if kind == "home" else self._services.functions.resolve(kind, name)
