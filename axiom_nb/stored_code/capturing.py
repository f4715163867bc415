"""Makes a function's stored source, and judges whether another process would get the same results from it."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import takewhile
from weakref import WeakValueDictionary

from axiom_nb.model.stored_source import StoredSetup, StoredSource
from axiom_nb.stored_code import modules, sentences, setups, versions
from axiom_nb.stored_code.analysis.effects import Effect
from axiom_nb.stored_code.analysis.history import History
from axiom_nb.stored_code.analysis.reach import Reach, bearing
from axiom_nb.stored_code.analysis.scopes import MISSING, Scope, innermost
from axiom_nb.stored_code.changes import Changes, needs
from axiom_nb.stored_code.gathering import Gathered
from axiom_nb.stored_code.pieces import Finder
from axiom_nb.stored_code.stored import reference_of, without_notes
from axiom_nb.stored_code.watching import Snapshot, Variable, Watch

Function = Callable[..., object]

_snapshots: WeakValueDictionary[object, Snapshot] = WeakValueDictionary()


@dataclass
class Captured:
    source: StoredSource
    watch: Watch
    # Set if the source is unavailable only because a setup has to be run again.
    awaits_setup: bool = False


def capture(function: Function, *, setups: Sequence[Function] = ()) -> StoredSource:
    """Returns the function's source with what it uses, or its import path.

    Computed values are never stored.
    """
    return examine(function, setups).source


def examine(function: Function, setups: Sequence[Function] = (), strict: bool = True) -> Captured:
    """Unless `strict`, a change that cannot be stored is only a caveat, and the source stays available."""
    while reference_of(function):
        function = function.__wrapped__  # type: ignore[attr-defined]
    return _Capture(function, setups, strict).captured()


class _Capture:
    def __init__(self, function: Function, known: Sequence[Function], strict: bool) -> None:
        def is_other(setup: Function) -> bool:
            return innermost(setup) is not innermost(function)

        self._others = others = list(filter(is_other, known))
        # A setup cannot have relied on the effects of a later setup.
        self._earlier, self._strict = list(takewhile(is_other, known)), strict
        self._state = frozenset[str]()
        while True:
            self._found = Gathered(function, others, self._state)
            self._changes = Changes(self._found)
            if self._changes.state <= self._state:
                break
            self._state |= self._changes.state
        self._source = self._found.source
        self._watch = self._watched()

    def captured(self) -> Captured:
        source, found, changes = self._source, self._found, self._changes
        needed = self._needed_setups()
        nested = [self._add_setup(setup) for setup in needed]
        self._add_modules()
        names = {*found.pieces, *(setup.__name__ for setup in needed)}
        self._watch.uses_setup.append(partial(_uses_setup, names, changes.reach))
        lost = changes.lost(needed)
        computed = found.named("computed")
        problems = self._sentences(
            {
                sentences.COMPUTED: _quoted(name for name in computed if name != "get_ipython"),
                sentences.MAGIC: _quoted(name for name in computed if name == "get_ipython"),
                sentences.UNBOUND: _quoted(found.named("unbound")),
                sentences.SOURCELESS: _quoted(found.named("sourceless")),
                sentences.STALE: _quoted(found.named("stale")),
                sentences.CLASH: _quoted(sorted(found.clashes)),
            }
        )
        problems += [why for each in nested if (why := each.source["why_not"]) and not each.awaits_setup]
        changed = self._sentences(
            {
                sentences.OUTDATED: _quoted(
                    sorted(name for name, piece in found.pieces.items() if piece.outdated)
                ),
                sentences.LOST: sorted(
                    {*self._changed_in_place(), *(each for each in lost if lost[each] == "certain")}
                ),
            }
        )
        old = [setup.__name__ for setup in needed if (run := setups.runs.get(setup)) and run.is_outdated()]
        waits = self._sentences({sentences.OLD_SETUP: _quoted(old)})
        waits += [why for each in nested if (why := each.source["why_not"]) and each.awaits_setup]
        caveats = self._sentences(
            {
                sentences.DOUBT: sorted(each for each in lost if lost[each] == "possible"),
                sentences.SHARED: _quoted(changes.shared(self._state)),
                sentences.BEHIND: versions.behind_a_reload(changes.modules),
            }
        )
        caveats += [each for setup in nested for each in setup.source.get("caveats", ())]
        awaits_setup = bool(self._strict and waits and not problems and not changed)
        (problems if self._strict else caveats).extend(changed + waits)
        source["available"], source["why_not"] = not problems, " ".join(problems) or None
        return Captured(
            source if problems else versions.with_caveats(source, caveats), self._watch, awaits_setup
        )

    def _sentences(self, names: dict[str, list[str]]) -> list[str]:
        function = repr(self._source["name"])
        return [text.format(function=function, names=", ".join(each)) for text, each in names.items() if each]

    def _needed_setups(self) -> list[Function]:
        makers = [self._found.pieces[name].value for name in self._found.named("setup")]
        for_effects = [
            each
            for each in self._earlier
            if needs(self._changes.reach, each, self._found.finder.made_by(each))
        ]
        # A setup that makes a variable may rely on what another setup has configured.
        return list(dict.fromkeys([*(each for each in for_effects if each not in makers), *makers]))

    def _add_setup(self, setup: Function) -> Captured:
        nested = examine(setup, self._others, self._strict)
        makes = sorted(self._found.finder.made_by(setup))
        self._source["setups"].append(StoredSetup(makes=makes, source=without_notes(nested.source)))
        self._source["unbound"] = sorted({*self._source["unbound"], *nested.source["unbound"]})
        self._watch.extend(nested.watch)
        return nested

    def _add_modules(self) -> None:
        digests = {name: version.digest for name, version in self._changes.modules.items()}
        folders = {name: modules.folder_for(name, each.file) for name, each in self._changes.modules.items()}
        tops = {name.partition(".")[0]: folder for name, folder in folders.items() if folder}
        self._source["folders"] = dict(sorted((tops | self._source["folders"]).items()))
        for setup in self._source["setups"]:
            digests |= setup["source"].get("modules", {})
        if digests:
            self._source["modules"] = self._watch.modules = digests

    def _changed_in_place(self) -> Iterator[str]:
        """These objects have no literal to be compared with, so the statements that ran are read instead."""
        for name, piece in self._found.pieces.items():
            if piece.kind == "setup" and (run := setups.runs.get(piece.value)):
                effects = self._changes.on(name, since=run.position)
            else:
                effects = (
                    self._changes.on(name) if piece.kind == "definition" and callable(piece.value) else []
                )
            if name in self._changes.reach.words:
                yield from (effect.label for effect in effects)

    def _watched(self) -> Watch:
        found = self._found
        names = {name for name, piece in found.pieces.items() if piece.kind in ("definition", "setup")}
        concerns = partial(_concerns, names & found.read_later.keys(), self._changes.reach)
        watch = Watch(found.namespace, self._changes.standing, [concerns])
        loose = frozenset({*self._state, *found.named("computed")})
        watch.snapshots.append((self._source["name"], _snapshot(found.function, loose)))
        # A variable that is read only while a definition runs can change later without affecting the
        # function.
        for name, scope in found.read_later.items():
            if not (piece := found.pieces.get(name)):
                continue
            if piece.kind == "definition" and name not in loose:
                watch.snapshots.append((name, _snapshot(piece.value, loose)))
            if not scope.owner(name) and name != "__file__":
                value = scope.history.namespace.get(name, MISSING)
                variable = Variable(scope.history.namespace, name, id(value), held=(piece.kind, piece.text))
                if name in loose or piece.kind == "setup":
                    finder = partial(Finder, self._others, self._state)
                    bare = Scope(scope.history, scope.unit)
                    variable.is_stored_alike = partial(_is_alike, finder, bare, name, piece.kind, piece.text)
                else:
                    variable.held = value  # The value is kept alive, so that no other object takes its id.
                watch.variables.append(variable)
        return watch


def _concerns(names: set[str], reach: Reach, effect: Effect) -> object:
    return bearing(effect, reach) if effect.imported else effect.target[0] in names


def _uses_setup(names: set[str], reach: Reach, setup: Function) -> bool:
    makes = Finder(()).made_by(setup)
    return bool(names & {setup.__name__, *makes}) or needs(reach, setup, makes)


def _is_alike(finder: Callable[[], Finder], scope: Scope, name: str, kind: str, text: str) -> bool:
    now = finder().variable(name, replace(scope, history=History(scope.history.namespace)))
    return (now.kind, now.text) == (kind, text)


def _snapshot(value: object, loose: frozenset[str]) -> Snapshot:
    """Functions that use one constant share its snapshot."""
    if (
        not (known := _snapshots.get(key := (id(value), loose)))
        or known.value is not value
        or known.changed()
    ):
        known = _snapshots[key] = Snapshot(value, loose)
    return known


def _quoted(names: Iterable[str]) -> list[str]:
    return list(map(repr, names))
