"""Nodes and edges as an Altair chart, in pixels."""

from math import isnan
from typing import Any

import altair as alt

from axiom_nb.history.plots import style
from axiom_nb.history.plots.layout import Point, lay_out
from axiom_nb.history.plots.units import duration_text
from axiom_nb.model.values import JsonObject

_COLUMN, _ROW = 170, 50
_BOX_WIDTH, _BOX_HEIGHT = 148, 38
_LETTERS, _LETTER_WIDTH = 22, 4.8
_THICKEST = 7
# Text has a light ground of its own, so that it can be read in a dark theme too.
_INK, _TINTS = "#202124", {style.BLUE: "#e8f0f8", style.RED: "#fae9e9", style.GREY: "#f1f3f4"}
_KINDS = {"next": style.BLUE, "timeout": style.ORANGE, "error": style.RED, "inside": style.GREY}


def drawing(nodes: list[JsonObject], edges: list[JsonObject]) -> Any:
    places, routes = lay_out([n["step"] for n in nodes], [(e["source"], e["target"]) for e in edges])
    everywhere = [*places.values(), *(point for route in routes for point in route)]
    left = min(column for column, _ in everywhere) - 0.5

    def pixels(point: Point) -> Point:
        return (point[0] - left) * _COLUMN, (point[1] + 0.5) * _ROW

    boxes = [_box(node, *pixels(places[node["step"]])) for node in nodes]
    most = max((edge["taken"] for edge in edges), default=0) or 1
    lines, labels, heads = [], [], []
    for index, (edge, route) in enumerate(zip(edges, routes, strict=True)):
        look = {
            "edge": index,
            "colour": _KINDS[edge["kind"]] if edge["taken"] else style.GREY,
            "width": 1 + (_THICKEST - 1) * edge["taken"] / most,
        }
        points = _attached([pixels(point) for point in route])
        lines += [look | {"x": x, "y": y, "order": order} for order, (x, y) in enumerate(points)]
        upwards = points[-1][1] < points[-2][1]
        heads.append(look | {"x": points[-1][0], "y": points[-1][1], "angle": 0 if upwards else 180})
        (x, y), text = _on_curve(*points[1:4]), _label(edge)
        half = _LETTER_WIDTH * len(text) / 2 + 4
        labels.append({"x": x, "y": y, "text": text, "left": x - half, "right": x + half})

    def layer(rows: list[JsonObject]) -> Any:
        return alt.Chart(alt.InlineData(rows)).encode(alt.X("x:Q").scale(None), alt.Y("y:Q").scale(None))

    colour = alt.Color("colour:N").scale(None)
    tips = ["step:N", "visits:Q", "runs:Q", "open:Q", "failed:Q"]
    return alt.layer(
        layer(lines)
        .mark_line(interpolate="basis", opacity=0.75)
        .encode(colour, alt.StrokeWidth("width:Q").scale(None), detail="edge:N", order="order:Q"),
        layer(heads)
        .mark_point(shape="triangle", filled=True, size=150, opacity=1)
        .encode(colour, alt.Angle("angle:Q").scale(None)),
        layer(boxes)
        .mark_rect(width=_BOX_WIDTH, height=_BOX_HEIGHT, cornerRadius=6)
        .encode(alt.Fill("tint:N").scale(None), alt.Stroke("colour:N").scale(None), tooltip=tips),
        layer(boxes).mark_text(dy=-7, fontWeight="bold", color=_INK).encode(text="name:N", tooltip=tips),
        layer(boxes).mark_text(dy=8, fontSize=10, color=_INK).encode(text="counts:N", tooltip=tips),
        layer(labels)
        .mark_rect(height=15, cornerRadius=7, fill=_TINTS[style.GREY])
        .encode(alt.X("left:Q").scale(None), x2="right:Q"),
        layer(labels).mark_text(fontSize=10, color=_INK).encode(text="text:N"),
        width=(max(column for column, _ in everywhere) + 0.7 - left) * _COLUMN,
        height=(max(row for _, row in everywhere) + 1) * _ROW,
        view=alt.ViewBackground(stroke=None),
    )


def _box(node: JsonObject, x: float, y: float) -> JsonObject:
    name = node["step"] if len(node["step"]) <= _LETTERS else f"{node['step'][: _LETTERS - 1]}…"
    counts = [f"{node['visits']:,}", *(f"{node[key]:,} {key}" for key in ("open", "failed") if node[key])]
    colour = style.RED if node["failed"] else style.BLUE if node["visits"] else style.GREY
    look = {"x": x, "y": y, "colour": colour, "tint": _TINTS[colour]}
    return node | look | {"name": name, "counts": " · ".join(counts)}


def _attached(centres: list[Point]) -> list[Point]:
    """The line leaves and meets its boxes at a right angle, on the side from which it comes."""

    def at_box(box: Point, towards: Point, gap: float, shift: float) -> list[Point]:
        side = 1 if towards[1] > box[1] else -1
        x = box[0] + shift + max(min((towards[0] - box[0]) * 0.35, 60), -60)
        return [(x, box[1] + side * (_BOX_HEIGHT / 2 + distance)) for distance in (gap, gap + 12)]

    first, *middle, last = centres
    apart = 22 if first == last else 0
    if first == last:  # A loop hangs below the side of its box on which it has a lane.
        middle = [(first[0] + max(min(middle[0][0] - first[0], 70), -70), middle[0][1] + 8)]
    return [*at_box(first, middle[0], 0, -apart), *middle, *reversed(at_box(last, middle[-1], 6, apart))]


def _on_curve(before: Point, point: Point, after: Point) -> Point:
    """Where a basis spline comes nearest to one of its points."""
    return (before[0] + 4 * point[0] + after[0]) / 6, (before[1] + 4 * point[1] + after[1]) / 6


def _label(edge: JsonObject) -> str:
    seconds = edge["median_seconds"]
    parts = [f"{edge['taken']:,}", *([] if isnan(seconds) or not seconds else [duration_text(seconds)])]
    return " · ".join([edge["kind"], *parts] if edge["kind"] in ("timeout", "error") else parts)
