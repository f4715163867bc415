"""Isolates the Python code that was running when a process died, until it has shown itself to be safe.

After a crash, every action and workflow function that was running is a suspect. The crash is counted against
one only if it ran alone. All the work of a suspect's definition is isolated, since any of it may crash too.
"""

from collections.abc import Iterable

from msgspec import Struct, field

from axiom_nb.engine.batch import Batch
from axiom_nb.engine.catalog import Catalog
from axiom_nb.engine.dispatch.runners import Runners
from axiom_nb.engine.signals import Signal
from axiom_nb.model.contents import Content, Executable
from axiom_nb.model.definitions import Kind
from axiom_nb.protocol.work import Isolation

MAX_CRASHES = 3

# The kind, the name and the revision of a definition.
RevisionKey = tuple[Kind, str, int]


class Crash(Struct, frozen=True):
    """Work is known here by its mark, which is the number of an attempt, or of a function's run."""

    # The Python code that was running in the process, and the part of it that was still loading.
    suspects: frozenset[int] = frozenset()
    loading: frozenset[int] = frozenset()

    def counts_against(self, mark: int) -> bool:
        return self.suspects <= {mark}

    def detail(self, mark: int, content: Content) -> str:
        if mark not in self.loading:
            return ""
        setups = "".join(f" or the setup {name!r}" for name in _setups(content))
        return f" It died before the function began, in an import{setups}."


class _Record(Struct):
    # The kind of a definition, or "setup".
    kind: str
    name: str
    # By the number of each suspect step or run: its revision, and the crashes that were counted against it.
    suspects: dict[str, list[int]] = field(default_factory=dict)
    # The revisions that stay isolated. While the record is open, all the other revisions are isolated too.
    guilty: list[int] = field(default_factory=list)
    is_open: bool = True


class Quarantine:
    def __init__(self, batch: Batch, catalog: Catalog, runners: Runners) -> None:
        self._facts, self._catalog, self._runners = batch.facts, catalog, runners
        self.records = {
            (row["kind"], row["name"]): _Record(**row) for row in batch.reader.read("quarantines")
        }
        # What a separate process could not run, such as a function that needs one of the user's components.
        self.needs_user: set[RevisionKey] = set()
        self.lifted: Signal[[]] = Signal()

    def isolation(self, key: RevisionKey, content: Executable, tools: Iterable[str] = ()) -> Isolation | None:
        """How to isolate that revision. For an agent, `content` is that of a Python tool that it calls."""
        if not self.records or not (code := content.code) or content.executor:
            return None
        actions = filter(None, map(self._catalog.actions.by_name.get, tools))
        keys = [key, *((action.kind, action.name, action.revision) for action in actions)]
        if not any(map(self._is_isolated, keys)) and not any(
            ("setup", n) in self.records for n in code.setups
        ):
            return None
        can_move = not code.why_not_portable and key not in self.needs_user
        return "solo" if can_move and not self._runners.why_unusable(code.place) else "fork"

    def suspect(self, key: RevisionKey, n: int, crash: Crash, mark: int) -> int:
        """Returns how many crashes have now been counted against the step or run with the number `n`."""
        record = self.open(*key[:2])
        crashes = record.suspects.get(str(n), [0, 0])[1] + crash.counts_against(mark)
        record.suspects[str(n)] = [key[2], crashes]
        for name in self._setups_of(key) if mark in crash.loading else ():
            self.open("setup", name)
        return crashes

    def survived(self, key: RevisionKey, n: int, has_ended: bool) -> None:
        """The code returned without a crash. After a guilty revision, a workflow must also reach its end."""
        for name in self._setups_of(key):
            self.lift("setup", name)
        if not (record := self.records.get(key[:2])) or not record.is_open:
            return
        was_suspect = record.suspects.pop(str(n), None)
        record.is_open = bool(record.suspects or key[2] in record.guilty or (record.guilty and not has_ended))
        if not record.is_open and not record.guilty:
            self.lift(*key[:2])
        elif was_suspect or not record.is_open:
            self._save(record)

    def ended(self, kind: str, name: str, n: int, is_guilty: bool = False) -> None:
        """If a suspect ends before it is cleared, any evidence against it makes its revision guilty."""
        if (record := self.records.get((kind, name))) and (suspect := record.suspects.pop(str(n), None)):
            revision, crashes = suspect
            if crashes or is_guilty:
                record.guilty = sorted({*record.guilty, revision})
            self._save(record)

    def open(self, kind: str, name: str) -> _Record:
        """Isolates every revision of the definition."""
        record = self.records.setdefault((kind, name), _Record(kind, name))
        record.is_open = True
        self._save(record)
        return record

    def lift(self, kind: str, name: str) -> None:
        if self.records.pop((kind, name), None):
            self._facts.delete("quarantines", (kind, name), kind=kind, name=name)
            self.lifted.send()

    def _is_isolated(self, key: RevisionKey) -> bool:
        record = self.records.get(key[:2])
        return record is not None and (record.is_open or key[2] in record.guilty)

    def _setups_of(self, key: RevisionKey) -> list[str]:
        return _setups(self._catalog[key[0]].revision(*key[1:]))

    def _save(self, record: _Record) -> None:
        self._facts.put("quarantines", (record.kind, record.name), record)


def _setups(content: Content) -> list[str]:
    return content.code.setups if isinstance(content, Executable) and content.code else []
