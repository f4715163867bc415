"""Python code that was running when a process died. It runs apart from other work until it is cleared.

A crash makes a suspect of each action and body that was running, and is counted only against one that
ran alone. Meanwhile all the work of a suspect's definition runs apart, since any of it may do the same.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from axiom_nb.engine.part import Part
from axiom_nb.model.definitions import Kind
from axiom_nb.model.values import JsonObject
from axiom_nb.protocol.work import Isolation

if TYPE_CHECKING:
    from axiom_nb.engine.core import Core

MAX_CRASHES = 3

# The kind, the name and the revision of a definition.
RevisionKey = tuple[Kind, str, int]


@dataclass(frozen=True)
class Crash:
    """Work is known by its mark: its attempt's number, or for a body its run's."""

    # The Python code that was running in the process, and that of it which was still loading.
    suspects: frozenset[int] = frozenset()
    loading: frozenset[int] = frozenset()

    def counts_against(self, mark: int) -> bool:
        return self.suspects <= {mark}

    def detail(self, mark: int, content: JsonObject) -> str:
        if mark not in self.loading:
            return ""
        setups = "".join(f" or the setup {name!r}" for name in _setups(content))
        return f" It died before the function began, in an import{setups}."


@dataclass
class _Record:
    # The kind is that of a definition, or "setup".
    kind: str
    name: str
    # By the number of the step or run: its revision, and the crashes that were counted against it.
    suspects: dict[str, list[int]] = field(default_factory=dict)
    # The revisions that run apart for good. While it is open, so do all the others.
    guilty: list[int] = field(default_factory=list)
    is_open: bool = True


class Quarantine(Part):
    def __init__(self, core: "Core") -> None:
        super().__init__(core)
        self.records = {(row["kind"], row["name"]): _Record(**row) for row in core.reader.read("quarantines")}
        # What a solo could not run, such as a body that needs one of the user's components.
        self.needs_user: set[RevisionKey] = set()

    def crash(self, worker: str, marks: list[int] | None) -> Crash:
        """What the marks of a dead worker say. Without them, nobody is suspected."""
        core, begun = self.core, {mark for mark in marks or () if mark > 0}
        suspects = {n for n in begun if core.attempts.is_python(n) or core.functions.is_under_way(n)}
        # A solo ends itself to stop its job. Any other may have died of a thread that it had abandoned.
        stopped = [n for n in begun - suspects if not core.attempts.running(n)]
        if stopped and not worker.startswith("solo-"):
            core.reader.fold()
            for n, action in core.reader.read("abandoned_actions", attempts=stopped):
                suspects.add(n)
                self._save(self._opened("action", action))
        return Crash(frozenset(suspects), frozenset(-mark for mark in marks or () if mark < 0))

    def isolation(self, key: RevisionKey, content: JsonObject, tools: Iterable[str] = ()) -> Isolation | None:
        """How to run that revision. `content` is that of the function which it runs, if any."""
        if not self.records or "code" not in content or content.get("executor"):
            return None
        actions = filter(None, (self.core.catalog.get("action", name) for name in tools))
        keys = [key, *((action.kind, action.name, action.revision) for action in actions)]
        if not any(map(self._holds, keys)) and not any(
            ("setup", n) in self.records for n in _setups(content)
        ):
            return None
        can_move = content["source"]["available"] and key not in self.needs_user
        return "solo" if can_move and not self.core.runners.why_unusable(content["place"]) else "fork"

    def suspect(self, key: RevisionKey, n: int, crash: Crash, mark: int) -> int:
        """Returns how many crashes have now been counted against that step or run."""
        record = self._opened(*key[:2])
        crashes = record.suspects.get(str(n), [0, 0])[1] + crash.counts_against(mark)
        record.suspects[str(n)] = [key[2], crashes]
        self._save(record)
        for name in _setups(self.core.catalog.revision(*key)) if mark in crash.loading else ():
            self._save(self._opened("setup", name))
        return crashes

    def survived(self, key: RevisionKey, n: int, has_ended: bool) -> None:
        """Its code has returned. After a guilty revision, a workflow's next must get to its end."""
        for name in _setups(self.core.catalog.revision(*key)):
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
        """A suspect that ends before it is cleared leaves its revision guilty, if there is any evidence."""
        if (record := self.records.get((kind, name))) and (suspect := record.suspects.pop(str(n), None)):
            revision, crashes = suspect
            if crashes or is_guilty:
                record.guilty = sorted({*record.guilty, revision})
            self._save(record)

    def lift(self, kind: str, name: str) -> None:
        if self.records.pop((kind, name), None):
            self.core.facts.delete("quarantines", (kind, name), kind=kind, name=name)
            self.core.attempts.reconsider()

    def _holds(self, key: RevisionKey) -> bool:
        record = self.records.get(key[:2])
        return record is not None and (record.is_open or key[2] in record.guilty)

    def _opened(self, kind: str, name: str) -> _Record:
        record = self.records.setdefault((kind, name), _Record(kind, name))
        record.is_open = True
        return record

    def _save(self, record: _Record) -> None:
        self.core.facts.put("quarantines", (record.kind, record.name), record)


def _setups(content: JsonObject) -> Iterator[str]:
    for setup in content["source"].get("setups", ()) if "source" in content else ():
        yield from _setups(setup)
        yield setup["source"]["name"]
