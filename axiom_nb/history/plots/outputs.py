"""A number in the runs' context, across the runs of one workflow."""

from collections.abc import Callable
from functools import partial
from importlib import import_module
from typing import TYPE_CHECKING, Any

from axiom_nb.history.plots.plot import MIME_TYPE, Plot
from axiom_nb.history.selection import Selection
from axiom_nb.model.errors import require_text, unknown
from axiom_nb.model.values import JsonObject

if TYPE_CHECKING:
    from axiom_nb.client import Axiom


class OutputsPlot(Plot):
    """`name` is the number that it shows, and `names` are all the numbers that these runs have."""

    def __init__(
        self,
        title: str,
        subtitle: str,
        table: Any,
        draw: Callable[[Any], Any] | None,
        name: str,
        names: list[str],
        ax: "Axiom",
    ) -> None:
        super().__init__(title, subtitle, table, draw)
        self.name, self.names, self._ax = name, names, ax

    def widget(self) -> Any:
        """The plot with links to its runs, where two can be chosen and opened side by side."""
        # The widgets import this package, so they are loaded by name.
        return import_module("axiom_nb.widgets.history").plot_widget(self._ax, self)

    def _repr_mimebundle_(self, **options: object) -> JsonObject:
        bundle = super()._repr_mimebundle_(**options)
        if self.has_drawing:
            bundle[MIME_TYPE]["title"]["subtitle"] += " Add .widget() to open two of them side by side."
        return bundle


def outputs(title: str, runs: Selection, name: str | None, last: int) -> OutputsPlot:
    names = [found for (found,) in runs.result("output_names", last=last).fetchall()]
    chosen = next(iter(names), "") if name is None else require_text("The name of the output", name)
    table = runs.table("outputs", last=last, key=_pointer([chosen]), nested=_pointer(chosen.split(".")))
    if not table.empty:
        subtitle = f"{chosen} in {len(table):,} run{'s' * (len(table) != 1)} of {runs.workflow}."
        return OutputsPlot(title, subtitle, table, partial(_draw, chosen), chosen, names, runs.ax)
    if names:
        listed = ", ".join(map(repr, names[:10]))
        raise unknown(f"number in the runs of {runs.workflow!r} named", chosen, names, f"They have {listed}.")
    return OutputsPlot(
        title, "No such run has a number in its context yet.", table, None, chosen, names, runs.ax
    )


def _pointer(keys: list[str]) -> str:
    return "".join("/" + key.replace("~", "~0").replace("/", "~1") for key in keys)


def _draw(name: str, table: Any) -> Any:
    from axiom_nb.history.plots import charts

    return charts.outputs(table, name)
