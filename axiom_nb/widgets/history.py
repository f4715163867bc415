"""The plots of `ax.history`, one at a time."""

from typing import TYPE_CHECKING

from axiom_nb.model.errors import require_choice
from axiom_nb.model.values import JsonObject
from axiom_nb.widgets.text import clipped, html_table
from axiom_nb.widgets.view import STATIC, View

if TYPE_CHECKING:
    from axiom_nb.client import Axiom

_PERIODS = {"All time": None, "Last 24 hours": "P1D", "Last 7 days": "P7D", "Last 30 days": "P30D"}
_ROWS = 100
_WORKFLOWS = "SELECT DISTINCT name FROM revisions WHERE kind = 'workflow' ORDER BY name LIMIT 500"


class HistoryPage(View):
    """A plot may read all of history, so it is made when it is asked for, and not after every change."""

    kind, label = "history", "History"
    commands = ("choose", "script")

    def __init__(self, ax: "Axiom") -> None:
        super().__init__(ax)
        self._plots = ax.history._plots()
        self._chosen = {"plot": next(iter(self._plots)), "workflow": "", "period": next(iter(_PERIODS))}
        self._state: JsonObject | None = None

    def choose(self, **changes: str) -> None:
        """With no change, it makes the same plot afresh."""
        chosen = self._chosen | changes
        require_choice("The plot", chosen["plot"], self._plots)
        require_choice("The period", chosen["period"], _PERIODS)
        self._state, self._chosen = self._made(chosen), chosen

    def script(self) -> str:
        """Vega is twice the size of all the other views, so only a page that draws a plot gets it."""
        return (STATIC / "charts.js").read_text("utf-8")

    def state(self) -> JsonObject:
        self._state = self._state or self._made(self._chosen)
        return self._state

    def html(self, state: JsonObject) -> str:
        return html_table(state["chosen"]["plot"], state["columns"], state["rows"], state["total"])

    def _made(self, chosen: dict[str, str]) -> JsonObject:
        plot = self._plots[chosen["plot"]](chosen["workflow"] or None, since=_PERIODS[chosen["period"]])
        shown = (table := plot.df()).head(_ROWS).astype(object)
        return {
            "chosen": chosen,
            "plots": list(self._plots),
            "periods": list(_PERIODS),
            "workflows": [name for (name,) in self.ax.sql(_WORKFLOWS)],
            "spec": plot._spec(),
            "columns": list(table.columns),
            "rows": [[_cell(value) for value in row] for row in shown.where(shown.notna(), "").to_numpy()],
            "total": len(table),
        }


def _cell(value: object) -> str:
    return f"{value:,.3f}" if isinstance(value, float) else clipped(str(value))
