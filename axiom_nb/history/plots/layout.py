"""Places a directed graph in rows from top to bottom, with a free lane for each edge that skips a row."""

from collections import defaultdict
from collections.abc import Hashable, Sequence
from itertools import pairwise
from statistics import fmean

Point = tuple[float, float]
_SWEEPS = 4


def lay_out(
    nodes: Sequence[str], edges: Sequence[tuple[str, str]]
) -> tuple[dict[str, Point], list[list[Point]]]:
    """Each node's column and row, and each edge's points. Nodes take even rows, and labels odd ones."""
    rows = _rows(nodes, edges)
    row_of: dict[Hashable, int] = {node: 2 * row for node, row in rows.items()}
    routes: list[list[Hashable]] = []
    for index, (source, target) in enumerate(edges):
        first, last = row_of[source], row_of[target]
        step = 1 if last >= first else -1
        between = range(first + step, last, step) or [first + 1]
        row_of |= {(index, row): row for row in between}
        routes.append([source, *((index, row) for row in between), target])
    column = _columns(row_of, [link for route in routes for link in pairwise(route)])
    places = {item: (column[item], float(row)) for item, row in row_of.items()}
    return {node: places[node] for node in nodes}, [[places[item] for item in route] for route in routes]


def _rows(nodes: Sequence[str], edges: Sequence[tuple[str, str]]) -> dict[str, int]:
    """The longest way down to each node, leaving out the edges that loop back."""
    targets = defaultdict(list)
    for source, target in edges:
        targets[source].append(target)
    finished: list[str] = []
    seen: set[str] = set()
    for root in nodes:
        trail = [] if root in seen else [(root, iter(targets[root]))]
        seen.add(root)
        while trail:
            if (onward := next((t for t in trail[-1][1] if t not in seen), None)) is None:
                finished.append(trail.pop()[0])
            else:
                seen.add(onward)
                trail.append((onward, iter(targets[onward])))
    order = {node: position for position, node in enumerate(reversed(finished))}
    rows = dict.fromkeys(nodes, 0)
    for source in order:
        for target in targets[source]:
            if order[target] > order[source]:
                rows[target] = max(rows[target], rows[source] + 1)
    return rows


def _columns(row_of: dict[Hashable, int], links: list[tuple[Hashable, Hashable]]) -> dict[Hashable, float]:
    """Sweeps up and down, moving each item towards its neighbours in the row before."""
    rows, neighbours = defaultdict(list), defaultdict(list)
    for item, row in row_of.items():
        rows[row].append(item)
    for one, other in links:
        neighbours[one, row_of[other]].append(other)
        neighbours[other, row_of[one]].append(one)
    column = {item: i - (len(items) - 1) / 2 for items in rows.values() for i, item in enumerate(items)}
    for sweep in range(2 * _SWEEPS + 1):
        for row in sorted(rows, reverse=bool(sweep % 2)):
            before = row + 1 if sweep % 2 else row - 1
            wish = {item: fmean(column[n] for n in neighbours[item, before] or [item]) for item in rows[row]}
            rows[row].sort(key=wish.__getitem__)
            packed: list[float] = []
            for item in rows[row]:
                packed.append(max(wish[item], packed[-1] + 1) if packed else wish[item])
            drift = fmean(packed) - fmean(wish.values())
            column |= {item: place - drift for item, place in zip(rows[row], packed, strict=True)}
    return column
