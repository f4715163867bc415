"""Keeps the definitions that run a notebook in step with its file."""

import ast
import os
from collections.abc import Iterator
from pathlib import Path

from axiom_nb.actions.notebook.parameters.assignments import statements_of
from axiom_nb.model.contents import Notebook, ScheduleContent, SubscriptionContent, notebook_in
from axiom_nb.model.definitions import Definition
from axiom_nb.model.errors import NotFound
from axiom_nb.model.values import JsonObject
from axiom_nb.protocol.commands import Entry
from axiom_nb.services.definitions import entries
from axiom_nb.services.definitions.catalog import Definitions


class StoredNotebooks:
    def __init__(self, definitions: Definitions) -> None:
        self._definitions = definitions

    def users(self, path: str) -> list[Definition]:
        """The definitions that name the notebook. A workflow stands for its own action."""
        return [each for each, notebook in self._all() if notebook.path == path and not notebook.of_workflow]

    def holder(self, definition: Definition) -> Definition | None:
        """The definition that has the notebook which this one runs: itself, or a schedule's workflow."""
        content = self._definitions.content(definition)
        if isinstance(content, ScheduleContent) and (name := content.workflow):
            found = (each for each in self._definitions.current("workflow") if each.name == name)
            return next(filter(self.notebook_of, found), None)
        return definition if notebook_in(content) else None

    def notebook_of(self, holder: Definition | None) -> Notebook | None:
        return notebook_in(self._definitions.content(holder)) if holder else None

    def path_of(self, definition: Definition) -> str | None:
        return notebook.path if (notebook := self.notebook_of(self.holder(definition))) else None

    def path_used_by(self, name: str) -> str:
        """Definitions of different kinds may share the name. One that is stale is preferred."""
        named = [(self.is_stale(each), notebook.path) for each, notebook in self._all() if each.name == name]
        if not named:
            raise NotFound(f"Nothing named {name!r} runs a notebook.")
        return max(named)[1]

    def is_stale(self, definition: Definition) -> bool:
        holder = self.holder(definition)
        return bool(holder and self._definitions.is_stale(holder.kind, holder.name, holder.revision))

    def store_again(self, definition: Definition) -> None:
        """Replaces the stored notebook that the definition runs with the file as it is now."""
        if (holder := self.holder(definition)) and self.is_stale(holder):
            self._definitions.refresh_notebooks([holder.name], holder.kind)

    def follow_rename(self, old: Path, new: Path) -> None:
        """Gives the new path to each definition of that notebook, or of a notebook in that folder."""
        for definition, notebook in list(self._all()):
            if (path := Path(notebook.path)).is_relative_to(old):
                moved = notebook.stored | {"path": str(new / path.relative_to(old))}
                self._definitions.store(self.changed(definition, moved), definition.origin, replace=True)

    def changed(self, definition: Definition, content: JsonObject) -> list[Entry]:
        """The entries that give a definition other content, and change nothing else."""
        found = [entries.entry(definition.kind, definition.name, content, definition.file)]
        # A workflow that is stored without the subscription that `on=` made would lose it.
        own = definition.kind == "workflow" and self._definitions.newest("subscription", definition.name)
        if own and own.content.as_a(SubscriptionContent).of_workflow:
            found.append(entries.entry("subscription", definition.name, own.content.stored))
        return found

    def _all(self) -> Iterator[tuple[Definition, Notebook]]:
        for each in self._definitions.current():
            can_have_one = each.kind in ("workflow", "action", "schedule")
            if can_have_one and (notebook := self.notebook_of(each)):
                yield each, notebook


def file_version(path: str) -> str | None:
    """Changes whenever the file is written. None if there is no such file."""
    try:
        status = os.stat(path)
    except (OSError, ValueError):
        return None
    return f"{status.st_ctime_ns} {status.st_size}"


def calls_trigger(notebook: JsonObject) -> bool:
    """Whether the notebook's code calls `ax.trigger`, under whichever name it gives to `ax`."""
    cells = notebook["cells"]
    nodes = (node for each in statements_of(cells) if each.node for node in ast.walk(each.node))
    return any("axiom_nb" in cell["source"] for cell in cells) and any(
        isinstance(node, ast.Call) and getattr(node.func, "attr", None) == "trigger" for node in nodes
    )
