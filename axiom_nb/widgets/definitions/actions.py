"""The action types, and one of them as a form or as its source."""

from axiom_nb.client.entries import values_mode
from axiom_nb.model.errors import Conflict
from axiom_nb.model.values import JsonObject
from axiom_nb.widgets.definitions.action_form import entry_of, form_of, other_settings
from axiom_nb.widgets.definitions.page import DefinitionPage
from axiom_nb.widgets.definitions.staleness import ShowsStale
from axiom_nb.widgets.runs.activity import quarantines
from axiom_nb.widgets.text import VALUE_CHARS, clipped, entries, html_table
from axiom_nb.widgets.view import PagedView


class ActionsPage(PagedView, ShowsStale):
    kind, label = "actions", "Action types"
    commands = ("turn", "filter")
    size = 15
    _search = ""

    def filter(self, search: str) -> None:
        self._search = search.strip()
        self.turn(0)

    def state(self) -> JsonObject:
        page = self.paged("actions", search=self._search)
        self.mark_stale("action", page["rows"])
        return page | {"search": self._search}

    def html(self, state: JsonObject) -> str:
        keys = ("name", "mode", "inputs", "outputs", "description")
        rows = ([row[key] for key in keys] for row in state["rows"])
        return html_table(f"Action types: {state['total']:,}", [*map(str.title, keys)], rows, state["total"])


class ActionPage(DefinitionPage, ShowsStale):
    kind, label, defines = "action", "Action type", "action"
    commands = ("form", "save", "pause", "remove", "store_notebook")

    def form(self) -> JsonObject:
        """Not in the state, which a notebook may save: an environment or a header can hold a credential."""
        definition = self._definition()
        if definition is None:
            return {"name": "", "revision": None, "form": form_of(values_mode(self.ax._values))}
        return {
            "name": self._name,
            "revision": definition["revision"],
            "form": form_of(self._content(definition)),
        }

    def save(self, name: str, form: JsonObject, revision: int | None, replace: bool = False) -> str | None:
        definition = self._definition()
        old = self._content(definition) if definition else {}
        if "code" in old:
            raise Conflict(f"{name!r} is a Python function. Change it where it is defined.")
        return self._store(entry_of(name.strip(), form, old), revision, replace)

    def state(self) -> JsonObject:
        definition = self._definition()
        content = self._content(definition) if definition else {}
        return {
            "definition": definition,
            "stale": definition and self.stale_files("action", [name := definition["name"]]).get(name),
            "quarantine": quarantines(self.ax, "action", [self._name or ""]),
            "gated": bool(content.get("gate")),
            "function": _function(content) if "code" in content else None,
            "uses": self.query("latest_uses", name=self._name) if definition else [],
        }

    def html(self, state: JsonObject) -> str:
        rows = [[use["status"], use["title"], use["error"]] for use in state["uses"]]
        return html_table(self._name or "A new action type", ["Status", "Run", "Error"], rows, len(rows))


def _function(content: JsonObject) -> JsonObject:
    source, settings = content["source"], other_settings(content)
    if timeout := form_of(content)["texts"]["timeoutSeconds"]:
        settings["timeout"] = f"{timeout} s"
    if "values" in content:
        settings["values"] = content["values"]
    if "environment" in settings:
        settings["environment"] = ", ".join(settings["environment"])
    imported = source["module"] and f"from {source['module']} import {source['name']}"
    return {
        "source": clipped(imported or source["text"] or source["why_not"] or "", VALUE_CHARS),
        "settings": entries(settings),
    }
