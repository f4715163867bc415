"""One subscription as a form, with a preview of what its filter makes of past events."""

from axiom_nb.client import entries
from axiom_nb.model.values import JsonObject
from axiom_nb.widgets.definitions.page import DefinitionPage
from axiom_nb.widgets.text import as_text, clipped, html_table

_NEW: JsonObject = {"on": [], "filter": None, "start": [], "dispatch": False, "if_active": "skip"}
_SHOWN = 10


class SubscriptionPage(DefinitionPage):
    kind, label, defines = "subscription", "Subscription", "subscription"
    commands = ("preview", "save", "pause", "remove")

    def preview(self, on: list[str], filter: str) -> JsonObject:
        """The events that it could not be evaluated for come first."""
        found = self.ax.preview_filter(filter, on)
        rows = [
            {
                "type": clipped(event.type),
                "ref": clipped(event.ref or ""),
                "received_at": event.received_at.isoformat(),
                "payload": clipped(as_text(event.payload)),
                "error": clipped(event.get("error") or ""),
            }
            for event in [*found.errors[:_SHOWN], *found.matches[:_SHOWN]]
        ]
        return {
            "examined": found.examined,
            "matches": len(found.matches),
            "errors": len(found.errors),
            "rows": rows,
        }

    def save(self, name: str, form: JsonObject, revision: int | None, replace: bool = False) -> str | None:
        content = entries.subscription(**form, limits=self.ax._home.limits)
        if (definition := self._definition()) and self._content(definition).get("of_workflow"):
            content["of_workflow"] = True
        return self._store(entries.entry("subscription", name.strip(), content), revision, replace)

    def state(self) -> JsonObject:
        definition = self._definition()
        content = self._content(definition) if definition else _NEW
        return {
            "definition": definition,
            "form": {key: content[key] for key in _NEW} | {"filter": content["filter"] or ""},
            "workflows": [row["name"] for row in self.query("workflow_names")],
        }

    def html(self, state: JsonObject) -> str:
        rows = [[name, as_text(value)] for name, value in state["form"].items()]
        return html_table(self._name or "A new subscription", ["Setting", "Value"], rows, len(rows))
