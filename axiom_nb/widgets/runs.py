"""A list of runs."""

from typing import TYPE_CHECKING

from axiom_nb.model.values import Json, JsonObject
from axiom_nb.widgets.text import html_table, utc
from axiom_nb.widgets.view import PagedView, captions

if TYPE_CHECKING:
    from axiom_nb.client import Axiom


class RunsPage(PagedView):
    kind, label = "runs", "Runs"
    commands = ("turn",)
    size = 15

    def __init__(self, ax: "Axiom", **filters: Json) -> None:
        super().__init__(ax, filters)
        self._filters = filters

    def state(self) -> JsonObject:
        runs = self.ax.runs(**self._filters)
        page = self.page(len(runs))
        ids = [run.id for run in runs[page["offset"] : page["offset"] + self.size]]
        return page | {"rows": self.query("runs", ids=ids), "filters": captions(**self._filters)}

    def html(self, state: JsonObject) -> str:
        rows = ([run["status"], run["title"], utc(run["started_at"]), run["id"]] for run in state["rows"])
        caption = " · ".join([f"Runs: {state['total']:,}", *state["filters"]])
        return html_table(caption, ["Status", "Run", "Started", "Id"], rows, state["total"])
