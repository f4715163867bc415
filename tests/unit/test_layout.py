"""Holds the layout that `docs/architecture.md` describes, where import-linter cannot."""

import ast
from collections import Counter
from pathlib import Path

import axiom_nb

PACKAGE = Path(axiom_nb.__file__).parent
USERS_OF_SERVICES = ["api", "cli", "client", "demo", "history", "lab", "widgets"]


def nodes(*folders):
    for file in (file for folder in folders for file in (PACKAGE / folder).rglob("*.py")):
        for node in ast.walk(ast.parse(file.read_bytes())):
            yield f"{file.relative_to(PACKAGE)}:{getattr(node, 'lineno', 0)}", node


def reaches_inside(node):
    """Whether it names a private attribute of `ax`, of the services, or of one service."""
    if not isinstance(node, ast.Attribute) or not node.attr.startswith("_") or node.attr.endswith("__"):
        return False
    owner = ast.unparse(node.value).replace("_ax", "ax").replace("_services", "services").split(".")
    if node.attr == "_services":
        return owner != ["self"]
    return owner[-1] == "ax" or any(part.startswith("services") for part in owner)


def test_nothing_reaches_inside_the_facade_or_the_services():
    found = [place.partition(":")[0] for place, node in nodes(*USERS_OF_SERVICES) if reaches_inside(node)]
    assert found == ["client/methods/__init__.py"]  # `services_of` itself.


def test_that_check_knows_the_ways_to_reach_inside():
    def check(text):
        return reaches_inside(ast.parse(text, mode="eval").body)

    assert all(map(check, ["ax._home", "self._ax._ask", "run._services", "services_of(ax).runs._connection"]))
    assert not any(map(check, ["self._ax", "self._services", "self._services.runs", "ax.__class__"]))


def test_the_facade_has_no_state_but_its_services(ax):
    assert list(vars(ax)) == ["_services"]


def test_no_folder_has_more_than_twenty_modules():
    files = [*PACKAGE.rglob("*.py"), *Path(__file__).parents[1].rglob("*.py")]
    counts = Counter(f.parent for f in files if f.name != "__init__.py" and "node_modules" not in f.parts)
    assert {str(folder): count for folder, count in counts.items() if count > 20} == {}
