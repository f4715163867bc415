"""Linear walks over a directed graph. None recurses, since a workflow may be 10,000 nodes deep."""

from collections.abc import Callable, Iterable

Neighbours = Callable[[str], Iterable[str]]


def reachable(roots: Iterable[str], neighbours: Neighbours) -> list[str]:
    """Breadth first, roots included."""
    order = list(dict.fromkeys(roots))
    seen = set(order)
    for node in order:
        for neighbour in neighbours(node):
            if neighbour not in seen:
                seen.add(neighbour)
                order.append(neighbour)
    return order


def postorder(roots: Iterable[str], neighbours: Neighbours) -> list[str]:
    """Depth first, each node after all that were first found through it."""
    order: list[str] = []
    trail: list[str] = []
    seen, unexplored = set(), [iter(roots)]
    while unexplored:
        node = next((node for node in unexplored[-1] if node not in seen), None)
        if node is None:
            unexplored.pop()
            if trail:
                order.append(trail.pop())
        else:
            seen.add(node)
            trail.append(node)
            unexplored.append(iter(neighbours(node)))
    return order


def components(roots: Iterable[str], successors: Neighbours) -> list[list[str]]:
    """The groups of nodes that all reach each other, each before those that it leads to (Kosaraju)."""
    order = postorder(roots, successors)
    unplaced: dict[str, list[str]] = {node: [] for node in order}
    for node in order:
        for successor in successors(node):
            unplaced[successor].append(node)

    def predecessors(node: str) -> list[str]:
        return [source for source in unplaced.pop(node) if source in unplaced]

    return [reachable([node], predecessors) for node in reversed(order) if node in unplaced]
