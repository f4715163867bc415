"""A chart together with the table that it shows."""

from collections.abc import Callable
from functools import cached_property
from typing import TYPE_CHECKING, Any, cast

from axiom_nb.model.values import JsonObject

if TYPE_CHECKING:
    from altair.typing import ChartType

# JupyterLab and VS Code draw this type themselves, where Altair's own display loads scripts from a CDN.
MIME_TYPE = "application/vnd.vegalite.v5+json"
_SCHEMA = "https://vega.github.io/schema/vega-lite/v5.json"


class Plot:
    """As a cell's last line it is drawn. It shows the home as it was when it was made."""

    def __init__(self, title: str, subtitle: str, table: Any, draw: Callable[[Any], Any] | None) -> None:
        """With nothing to `draw`, the subtitle says why."""
        self.title, self.subtitle, self._table, self._draw = title, subtitle, table, draw
        self.has_drawing = draw is not None

    def df(self) -> Any:
        """The figures, as a pandas DataFrame. Durations are in seconds."""
        return self._table.copy()

    @cached_property
    def chart(self) -> "ChartType":
        """The Altair chart, to change or to save."""
        from axiom_nb.history.plots.style import blank, titled

        chart = self._draw(self.df()) if self._draw else blank()
        return cast("ChartType", titled(chart, self.title, self.subtitle))

    def __repr__(self) -> str:
        return f"{self.title}\n{self._table if self._draw else self.subtitle}"

    def _repr_mimebundle_(self, **_: object) -> JsonObject:
        return {MIME_TYPE: vega_lite(self), "text/plain": repr(self)}


def vega_lite(plot: Plot) -> JsonObject:
    return plot.chart.to_dict(validate=False) | {"$schema": _SCHEMA}
