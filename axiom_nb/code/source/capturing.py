"""Gathers a function and everything it uses into one text."""

import sys
from collections import deque
from collections.abc import Callable, Iterable, Sequence
from types import ModuleType

from axiom_nb.code.source import modules, versions
from axiom_nb.code.source.history import History
from axiom_nb.code.source.pieces import Finder, Kind, Piece, defined_name
from axiom_nb.code.source.scopes import innermost
from axiom_nb.code.source.stored import StoredSetup, StoredSource, reference_of
from axiom_nb.code.source.units import Def


def capture(function: Callable[..., object], *, setups: Sequence[Callable[..., object]] = ()) -> StoredSource:
    """The function's source with what it uses, or its import path. No computed value is ever part of it."""
    while reference_of(function):
        function = function.__wrapped__  # type: ignore[attr-defined]
    source = StoredSource(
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
    if path := _import_path(function):
        source["module"], source["name"] = path
        source["text"] = f"from {path[0]} import {path[1]}\n"
        source["folders"] = modules.folders_for([path[0]])
    else:
        others = [setup for setup in setups if innermost(setup) is not innermost(function)]
        _Capture(source, others).gather(function)
    digests = {name: version.digest for name, version in versions.imported_by(source["text"]).items()}
    for setup in source["setups"]:
        digests |= setup["source"].get("modules", {})
    if digests:
        source["modules"] = digests
    return source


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


class _Capture:
    def __init__(self, source: StoredSource, setups: Sequence[Callable[..., object]]) -> None:
        self._source = source
        self._setups = setups
        self._finder = Finder(setups)
        self._pieces: dict[str, Piece] = {}
        self._submodules: set[str] = set()
        self._clashes: set[str] = set()

    def gather(self, function: Callable[..., object]) -> None:
        source = self._source
        main = self._finder.function(function) or Piece("sourceless", text=f"# {source['name']}: no source")
        if main.scope:
            source["name"] = defined_name(main)
        self._follow(main)
        source["unbound"] = self._named("unbound")
        source["names"] = [
            name for name in self._named("definition", "stale", "import") if name != source["name"]
        ]
        source["references"] = {
            name: list(reference_of(self._pieces[name].value) or ()) for name in self._named("reference")
        }
        pieces = self._pieces.values()
        folders = modules.folders_to_import({top for piece in pieces for top in piece.uses.imports})
        folders |= modules.folders_for([*(piece.module for piece in pieces), *self._submodules])
        source["folders"] = dict(sorted(folders.items()))
        source["text"] = self._text()
        problems = self._problems() + self._add_setups()
        source["available"], source["why_not"] = not problems, " ".join(problems) or None

    def _follow(self, main: Piece) -> None:
        self._pieces[self._source["name"]] = main
        pending = deque([main])
        while pending:
            user = pending.popleft()
            if not (scope := user.scope):
                continue
            for name in sorted({*user.uses.reads, *user.uses.hints}):
                if name == self._source["name"] and not (scope.owner(name) and scope is not main.scope):
                    continue
                piece = self._finder.variable(name, scope)
                if name in user.uses.hints and piece.kind not in ("definition", "import"):
                    continue
                if piece.kind not in ("reference", "setup") and not scope.owner(name) and _ahead(name, main):
                    piece = Piece("unbound")
                if isinstance(piece.value, ModuleType):
                    self._submodules.update(modules.submodules(piece.value, user.uses.reads.get(name, ())))
                if name not in self._pieces:
                    self._pieces[name] = piece
                    pending.append(piece)
                elif (known := self._pieces[name]).value is not piece.value and known.text != piece.text:
                    self._clashes.add(name)
        for piece in list(self._pieces.values()):  # a function may create the global that it reads
            for name in piece.uses.writes.intersection(self._named("unbound")):
                del self._pieces[name]

    def _named(self, *kinds: Kind) -> list[str]:
        return sorted(name for name, piece in self._pieces.items() if piece.kind in kinds)

    def _text(self) -> str:
        imports = {self._pieces[name].text for name in self._named("import")}
        parents = {name.rpartition(".")[0] for name in self._submodules}
        for name in self._submodules - parents:
            imports.add(f"import {name}")
            imports.discard(f"import {name.partition('.')[0]}")
        # `import a.b` binds `a` in passing, so it goes before any import that means something else by `a`.
        lines = sorted(imports, key=lambda line: (line.startswith("from "), " as " in line, line))
        if any(piece.lazy_annotations for piece in self._pieces.values()):
            lines.insert(0, "from __future__ import annotations")
        # Everything goes after all that it uses; in a cycle, at least after what it needs to be defined.
        by_use = self._after(lambda piece: {*piece.uses.reads, *piece.uses.hints}, [self._source["name"]])
        order = self._after(lambda piece: piece.uses.at_once, by_use)
        blocks = [self._pieces[name].text for name in order if self._pieces[name].kind != "import"]
        return "\n\n".join(filter(None, ["\n".join(lines), *blocks])) + "\n"

    def _after(self, needs: Callable[[Piece], Iterable[str]], names: list[str]) -> list[str]:
        order, seen = [], set()
        pending = [(name, False) for name in reversed(names)]
        while pending:
            name, ready = pending.pop()
            if ready:
                order.append(name)
            elif name in self._pieces and name not in seen:
                seen.add(name)
                pending.append((name, True))
                pending.extend((each, False) for each in sorted(needs(self._pieces[name]), reverse=True))
        return order

    def _add_setups(self) -> list[str]:
        needed = [self._pieces[name].value for name in self._named("setup")]
        problems = []
        for setup in dict.fromkeys(needed):
            stored = capture(setup, setups=self._setups)
            self._source["setups"].append(
                StoredSetup(makes=sorted(self._finder.made_by(setup)), source=stored)
            )
            self._source["unbound"] = sorted({*self._source["unbound"], *stored["unbound"]})
            if stored["why_not"]:
                problems.append(stored["why_not"])
        return problems

    def _problems(self) -> list[str]:
        function, computed = self._source["name"], self._named("computed")
        sentences = {
            "{function} uses {names}, computed or changed while the code ran, and such values are never"
            " stored. Make them in a function marked @ax.setup, or inside {function}.": [
                name for name in computed if name != "get_ipython"
            ],
            "{function} uses a magic, a ! command or {names}, which only IPython has. Write it in plain"
            " Python.": [name for name in computed if name == "get_ipython"],
            "{function} uses {names}, not defined yet.": self._named("unbound"),
            "The source of {names} cannot be found. Define it with def, in a cell, a script or a module.": (
                self._named("sourceless")
            ),
            "A default argument of {names} has been given another value since. Run the definition again.": (
                self._named("stale")
            ),
            "{function} uses different variables that share the name {names}. Rename one of them.": sorted(
                self._clashes
            ),
        }
        return [
            sentence.format(function=repr(function), names=", ".join(map(repr, names)))
            for sentence, names in sentences.items()
            if names
        ]
