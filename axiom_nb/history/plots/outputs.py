"""A number in the runs' context, across the runs of one workflow."""

from collections.abc import Callable
from functools import partial
from typing import Any

from axiom_nb.history.plots.plot import Plot
from axiom_nb.history.selection import Selection
from axiom_nb.model.errors import require_text, unknown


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
    ) -> None:
        super().__init__(title, subtitle, table, draw)
        self.name, self.names = name, names


def outputs(title: str, runs: Selection, name: str | None, last: int) -> OutputsPlot:
    names = [found for (found,) in runs.result("output_names", last=last).fetchall()]
    chosen = next(iter(names), "") if name is None else require_text("The name of the output", name)
    table = runs.table("outputs", last=last, key=_pointer([chosen]), nested=_pointer(chosen.split(".")))
    if not table.empty:
        subtitle = f"{chosen} in {len(table):,} run{'s' * (len(table) != 1)} of {runs.workflow}."
        return OutputsPlot(title, subtitle, table, partial(_draw, chosen), chosen, names)
    if names:
        listed = ", ".join(map(repr, names[:10]))
        raise unknown(f"number in the runs of {runs.workflow!r} named", chosen, names, f"They have {listed}.")
    return OutputsPlot(title, "No such run has a number in its context yet.", table, None, chosen, names)


def _pointer(keys: list[str]) -> str:
    return "".join("/" + key.replace("~", "~0").replace("/", "~1") for key in keys)


def _draw(name: str, table: Any) -> Any:
    from axiom_nb.history.plots import charts

    return charts.outputs(table, name)
