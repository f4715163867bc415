"""What the charts have in common: sizes, colours and axes."""

from typing import Any

import altair as alt

from axiom_nb.history.plots.units import duration_text

WIDTH = 560
# A chart shows this many rows at most. Its DataFrame has them all.
ROWS = 25
POINTS = 2000
# Times are drawn in the reader's own zone.
TIME_AXIS: dict[str, Any] = {"tickCount": 8, "labelOverlap": "greedy", "labelSeparation": 8}
GREEN, BLUE, ORANGE, RED, PURPLE, GREY = "#3f9b57", "#3f7fc4", "#e8a33d", "#d64b4b", "#9a6bc0", "#9aa0a6"
COLOURS = {
    "completed": GREEN,
    "running": BLUE,
    "started": BLUE,
    "waiting": ORANGE,
    "skipped": ORANGE,
    "blocked": PURPLE,
    "missed": PURPLE,
    "failed": RED,
    "cancelled": GREY,
}

_TICKS = (0, 0.01, 0.1, 1, 10, 60, 600, 3_600, 21_600, 86_400, 604_800, 2_592_000, 31_536_000)


def duration_axis(field: str, shortest: float, longest: float) -> Any:
    """Milliseconds and months on one axis."""
    least = max(tick for tick in _TICKS if tick <= max(shortest, 0) * 0.9)
    ticks = [tick for tick in _TICKS if least <= tick <= max(longest, 0.01) * 1.2]
    labels = "".join(f"datum.value == {tick} ? '{duration_text(tick)}' : " for tick in ticks if tick) + "'0'"
    return (
        alt.X(f"{field}:Q", title=None)
        .scale(
            type="symlog", constant=0.005, domain=[least, max(longest, 0.01) * 1.2], nice=False, zero=False
        )
        .axis(values=ticks, labelExpr=labels, labelOverlap="greedy", labelSeparation=6)
    )


def rows_axis(field: str = "label") -> Any:
    """Names down the side, in the table's order."""
    return alt.Y(f"{field}:N", title=None, sort=None).axis(labelLimit=300, ticks=False, labelPadding=6)


def count_axis(channel: Any, field: str, most: float) -> Any:
    return channel(f"{field}:Q", title=field).axis(format=",d", tickCount=int(max(min(most, 6), 1)))


def coloured(field: str, table: Any, colours: dict[str, str] = COLOURS) -> Any:
    present = [name for name in colours if name in set(table[field])]
    return alt.Color(f"{field}:N", title=None).scale(domain=present, range=[colours[n] for n in present])


def first_rows(table: Any, labels: Any) -> Any:
    """The table with a `label` column, cut to the labels that fit."""
    table = table.assign(label=labels)
    return table[table["label"].isin(table["label"].drop_duplicates()[:ROWS])]


def step_labels(table: Any) -> Any:
    return table["step"] if table["workflow"].nunique() == 1 else table["workflow"] + " · " + table["step"]


def blank() -> Any:
    return alt.Chart(
        alt.InlineData([{}]), width=WIDTH, height=1, view=alt.ViewBackground(stroke=None)
    ).mark_text()


def titled(chart: Any, title: str, subtitle: str) -> Any:
    return chart.properties(title=alt.Title(title, subtitle=subtitle, anchor="start", offset=10))
