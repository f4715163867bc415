"""A list of runs."""

from typing import TYPE_CHECKING

from axiom_nb.model.runs import ACTIVE, ENDED
from axiom_nb.model.values import Json, JsonObject
from axiom_nb.widgets.text import html_table, utc
from axiom_nb.widgets.view import PagedView, captions

if TYPE_CHECKING:
    from axiom_nb.client import Axiom


class RunsPage(PagedView):
    kind, label = "runs", "Runs"
    commands = ("turn", "filter")
    size = 15

    def __init__(self, ax: "Axiom", **filters: Json) -> None:
        super().__init__(ax, filters)
        self._filters: JsonObject = {"search": ""}
        self.filter(**filters)

    def filter(self, **changes: Json) -> None:
        """Takes the filters of `ax.runs`, and `search`: a part of a run's title or subject, or its id."""
        wanted = self._filters | changes
        search = wanted.pop("search").strip()
        self._filters = self.ax.runs(**wanted)._filters | {"search": search}
        self.turn(0)

    def state(self) -> JsonObject:
        others = {name: value for name, value in self._filters.items() if name != "status"}
        counts = dict.fromkeys([*ACTIVE, *ENDED], 0)
        counts |= {row["status"]: row["runs"] for row in self.query("runs_by_status", **others)}
        page = self.page(sum(counts[status] for status in set(self._filters["status"] or counts)))
        [choices] = self.query("run_filter_choices")
        rows = self.query("run_page", **self._filters, size=self.size, skip=page["offset"])
        warned = self._warning_counts([row["n"] for row in rows]) if rows else {}
        return page | {
            "rows": [row | {"warnings": warned.get(row["n"], 0)} for row in rows],
            "filters": self._filters,
            "counts": counts,
            "choices": choices,
        }

    def _warning_counts(self, numbers: list[int]) -> dict[int, int]:
        rows = self.query("warning_counts", numbers=numbers, first=numbers[-1], last=numbers[0])
        return {row["run"]: row["count"] for row in rows}

    def html(self, state: JsonObject) -> str:
        rows = ([run["status"], run["title"], utc(run["started_at"]), run["id"]] for run in state["rows"])
        caption = " · ".join([f"Runs: {state['total']:,}", *captions(**state["filters"])])
        return html_table(caption, ["Status", "Run", "Started", "Id"], rows, state["total"])
