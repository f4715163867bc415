"""Gathers a function and everything it uses into one text."""

import sys
from collections import deque
from collections.abc import Callable, Collection, Iterable, Sequence
from types import ModuleType

from axiom_nb.model.stored_source import StoredSource
from axiom_nb.stored_code import modules
from axiom_nb.stored_code.analysis.bytecode import written_first
from axiom_nb.stored_code.analysis.history import History
from axiom_nb.stored_code.analysis.scopes import Scope, innermost, is_setup
from axiom_nb.stored_code.analysis.units import Def
from axiom_nb.stored_code.pieces import Finder, Kind, Piece, defined_name
from axiom_nb.stored_code.stored import reference_of


def _import_path(function: Callable[..., object]) -> tuple[str, str] | None:
    if path := modules.import_path(function):
        return path
    inner = innermost(function)
    if not inner or not inner.__code__.co_qualname.isidentifier():
        return None
    module, name = inner.__globals__.get("__name__", ""), inner.__code__.co_name
    if not modules.importable(module) or vars(sys.modules[module]) is not inner.__globals__:
        return None
    # Inside a decorator the name is not bound yet, or is bound to what a reload is about to replace.
    bound = inner.__globals__.get(name)
    found = History(inner.__globals__).locate(inner) if bound is None or reference_of(bound) else None
    statements = found[0].bindings().get(name, []) if found else []
    return (module, name) if sum(isinstance(each.node, Def) for each in statements) == 1 else None


def _ahead(name: str, main: Piece) -> bool:
    """Whether the cell that is defining the function is about to bind the name, perhaps over a leftover."""
    if not (scope := main.scope) or scope.history.running.get(scope.unit.filename) not in main.lines:
        return False
    return scope.comes_later(name, main.lines[-1])


class Gathered:
    """The pieces of one function, and a source that lacks only its setups and the verdict on it."""

    def __init__(
        self, function: Callable[..., object], setups: Sequence[Callable[..., object]], state: Collection[str]
    ) -> None:
        self.function, self.finder = function, Finder(setups, state)
        inner = innermost(getattr(function, "__func__", function))
        self.namespace = inner.__globals__ if inner else vars(sys.modules["__main__"])
        self.source = StoredSource(
            available=True,
            why_not=None,
            unbound=[],
            name=getattr(function, "__name__", type(function).__name__),
            module=None,
            text="",
            names=[],
            references={},
            folders={},
            setups=[],
        )
        self.pieces: dict[str, Piece] = {}
        self.scope: Scope | None = None
        # The variables that calling the function reads, each with where it is looked up.
        self.read_later: dict[str, Scope] = {}
        self.clashes: set[str] = set()
        self._submodules: set[str] = set()
        # A setup that assigns a global before it reads it does not use what was there.
        self.created = written_first(inner.__code__) if inner and is_setup(inner) else frozenset()
        if path := _import_path(function):
            self.source["module"], self.source["name"] = path
            self.source["text"] = f"from {path[0]} import {path[1]}\n"
            self.source["folders"] = modules.folders_for([path[0]])
        else:
            self._gather()

    def _gather(self) -> None:
        source = self.source
        main = self.finder.function(self.function, registered=True)
        main = main or Piece("sourceless", text=f"# {source['name']}: no source")
        if main.scope:
            source["name"], self.scope = defined_name(main), main.scope
        self._follow(main)
        source["unbound"] = self.named("unbound")
        source["names"] = [
            name for name in self.named("definition", "stale", "import") if name != source["name"]
        ]
        source["references"] = {
            name: list(reference_of(self.pieces[name].value) or ()) for name in self.named("reference")
        }
        pieces = self.pieces.values()
        folders = modules.folders_to_import({top for piece in pieces for top in piece.uses.imports})
        folders |= modules.folders_for([*(piece.module for piece in pieces), *self._submodules])
        source["folders"] = dict(sorted(folders.items()))
        source["text"] = self._text()

    def _follow(self, main: Piece) -> None:
        self.pieces[self.source["name"]] = main
        pending = deque([main])
        while pending:
            user = pending.popleft()
            if not (scope := user.scope):
                continue
            for name in sorted({*user.uses.reads, *user.uses.hints}):
                if name == self.source["name"] and not (scope.owner(name) and scope is not main.scope):
                    continue
                piece = self.finder.variable(name, scope)
                if name in user.uses.hints and piece.kind not in ("definition", "import"):
                    continue
                if piece.kind not in ("reference", "setup") and not scope.owner(name) and _ahead(name, main):
                    piece = Piece("unbound")
                if piece.kind == "computed" and name in self.created:
                    piece = Piece("unbound")
                if name in user.uses.later:
                    self.read_later.setdefault(name, scope)
                if isinstance(piece.value, ModuleType):
                    self._submodules.update(modules.submodules(piece.value, user.uses.reads.get(name, ())))
                if name not in self.pieces:
                    self.pieces[name] = piece
                    pending.append(piece)
                elif (known := self.pieces[name]).value is not piece.value and known.text != piece.text:
                    self.clashes.add(name)
        for piece in list(self.pieces.values()):  # a function may create the global that it reads
            for name in piece.uses.writes.intersection(self.named("unbound")):
                del self.pieces[name]

    def named(self, *kinds: Kind) -> list[str]:
        return sorted(name for name, piece in self.pieces.items() if piece.kind in kinds)

    def _text(self) -> str:
        imports = {self.pieces[name].text for name in self.named("import")}
        parents = {name.rpartition(".")[0] for name in self._submodules}
        for name in self._submodules - parents:
            imports.add(f"import {name}")
            imports.discard(f"import {name.partition('.')[0]}")
        # `import a.b` also binds `a`, so it goes before any import that means something else by `a`.
        lines = sorted(imports, key=lambda line: (line.startswith("from "), " as " in line, line))
        if any(piece.lazy_annotations for piece in self.pieces.values()):
            lines.insert(0, "from __future__ import annotations")
        # Each piece goes after all that it uses. In a cycle, it goes at least after what its definition
        # needs.
        by_use = self._after(lambda piece: {*piece.uses.reads, *piece.uses.hints}, [self.source["name"]])
        order = self._after(lambda piece: piece.uses.at_once, by_use)
        blocks = [self.pieces[name].text for name in order if self.pieces[name].kind != "import"]
        return "\n\n".join(filter(None, ["\n".join(lines), *blocks])) + "\n"

    def _after(self, needs: Callable[[Piece], Iterable[str]], names: list[str]) -> list[str]:
        order, seen = [], set()
        pending = [(name, False) for name in reversed(names)]
        while pending:
            name, ready = pending.pop()
            if ready:
                order.append(name)
            elif name in self.pieces and name not in seen:
                seen.add(name)
                pending.append((name, True))
                pending.extend((each, False) for each in sorted(needs(self.pieces[name]), reverse=True))
        return order
