"""Keeps the earlier names of modules importable, since stored source and executed notebooks name them."""

import sys
from importlib import import_module
from importlib.machinery import ModuleSpec
from types import ModuleType

# The modules that defined something public in a release.
MOVED = {
    "axiom_nb.client.defining": "axiom_nb.services.definitions.catalog",
    "axiom_nb.client.documents": "axiom_nb.services.definitions.documents",
    "axiom_nb.client.results": "axiom_nb.services.results",
    "axiom_nb.client.upkeep": "axiom_nb.services.upkeep",
    "axiom_nb.code": "axiom_nb.replay",
    "axiom_nb.code.context": "axiom_nb.replay.context",
    "axiom_nb.code.handles": "axiom_nb.replay.handles",
    "axiom_nb.code.views": "axiom_nb.replay.views",
    "axiom_nb.model.records": "axiom_nb.model.data.records",
    "axiom_nb.workers": "axiom_nb.worker",
    "axiom_nb.workers.current": "axiom_nb.actions.current",
    "axiom_nb.workers.output": "axiom_nb.actions.output",
    "axiom_nb.workers.values": "axiom_nb.values",
    "axiom_nb.workers.values.file": "axiom_nb.values.file",
}


class _Importer:
    """Both a finder and a loader."""

    def find_spec(self, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        return ModuleSpec(name, self) if name in MOVED else None  # type: ignore[arg-type]

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        sys.modules[module.__name__] = import_module(MOVED[module.__name__])


def install() -> None:
    # It goes first, or a module in a moved package would be loaded a second time under its earlier name.
    sys.meta_path.insert(0, _Importer())
