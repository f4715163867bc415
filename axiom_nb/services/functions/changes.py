"""Stores an action again when a helper or a constant that it uses has changed in this process."""

import sys
import threading
import time
from collections import defaultdict
from collections.abc import Iterable
from typing import Any

from msgspec import Struct, field

from axiom_nb.actions.library import Library, here
from axiom_nb.actions.python.runner import PythonAction
from axiom_nb.model.contents import Executable
from axiom_nb.model.definitions import digest
from axiom_nb.model.errors import AxiomError
from axiom_nb.protocol.commands import Entry
from axiom_nb.services import origins
from axiom_nb.services.connection import Connection
from axiom_nb.services.definitions.catalog import Definitions
from axiom_nb.services.functions.drafts import (
    END_OF_SCRIPT_S,
    Draft,
    Drafts,
    entry_of,
    is_same_revision,
    plain,
    python_code,
    warnings_about,
    why_refused,
)
from axiom_nb.services.process.execution import Execution
from axiom_nb.stored_code.analysis.history import note_cell
from axiom_nb.stored_code.capturing import Captured
from axiom_nb.stored_code.stored import without_notes
from axiom_nb.stored_code.versions import with_caveats
from axiom_nb.stored_code.watching import Check

# A loop of calls from one line spends at most this share of its time looking for changes.
_MAX_TIME_SHARE = 0.02
_MAX_NAMED = 4


class _Update(Struct):
    """What one check of the functions has found to store, and to tell the user."""

    contents: dict[Draft, Executable] = field(default_factory=dict)
    amends: dict[Draft, str] = field(default_factory=dict)
    causes: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)


class ChangeTracker:
    def __init__(
        self,
        connection: Connection,
        library: Library,
        execution: Execution,
        definitions: Definitions,
        drafts: Drafts,
    ) -> None:
        self._connection, self._library, self._execution = connection, library, execution
        self._definitions, self._drafts = definitions, drafts
        # The call that last caused a check, and the time until which that call causes no other.
        self._last_check: tuple[object, float] = (None, 0.0)
        self._polling = False
        # How many `@ax.setup` functions are running.
        self.running_setups = 0

    def follow_cells(self) -> None:
        """In IPython, checks the functions after each cell."""
        if shell := origins.shell():
            shell.events.register("post_run_cell", self._cell_ended)
            self._connection.on_close(lambda: shell.events.unregister("post_run_cell", self._cell_ended))

    def follow_script(self, draft: Draft) -> None:
        """If a script defined the function, checks the functions from time to time."""
        in_script = getattr(draft.function, "__module__", None) == "__main__" and not origins.shell()
        if in_script and not self._polling:
            self._polling, closed = True, threading.Event()
            self._connection.on_close(closed.set)
            threading.Thread(target=self._poll, args=[closed], name="axiom-script", daemon=True).start()

    def _poll(self, closed: threading.Event) -> None:
        """A script may change a helper and then serve until it is killed, with no further call."""
        spent = 0.0
        while not closed.wait(max(END_OF_SCRIPT_S, spent / _MAX_TIME_SHARE)):
            began = time.thread_time()
            with self._drafts.lock:
                if not self._connection.is_closed:
                    self._follow(self._drafts.defined.values(), follow_place=False)
            spent = time.thread_time() - began

    def _cell_ended(self, result: Any) -> None:
        note_cell(origins.shell(), getattr(result, "error_in_exec", None))
        if not self._connection.is_closed:
            self._drafts.complete(now=False)
            self._follow(self._drafts.defined.values())

    def store_changes(self) -> None:
        if self._drafts.incomplete:
            self._drafts.complete(now=True)
        if not self._drafts.defined:
            return
        thread = threading.get_ident()
        if self._connection.is_closed:
            # IPython empties the namespace as it exits, which is no edit.
            self._follow(self._drafts.defined.values() if origins.in_cell() or not origins.shell() else ())
        # Only this thread's functions are checked, since another thread may be in the middle of a statement.
        elif mine := [each for each in list(self._drafts.defined.values()) if each.thread == thread]:
            if (line := origins.call_path()) != self._last_check[0]:
                self._follow(mine)
                self._last_check = line, 0.0
            elif (began := time.monotonic()) >= self._last_check[1]:
                spent = time.thread_time()
                self._follow(mine)
                self._last_check = (
                    line,
                    began + min((time.thread_time() - spent) / _MAX_TIME_SHARE, END_OF_SCRIPT_S),
                )

    def _follow(self, drafts: Iterable[Draft], follow_place: bool = True) -> None:
        if self.running_setups:  # A setup that is still running has made only some of its globals.
            return
        with self._drafts.lock:
            update, place = _Update(), here() if follow_place else None
            try:
                if not (changes := self._changes(drafts, place)):
                    return
                self._store_again(changes, place, update)
            except AxiomError as error:
                update.warnings.append(f"A function has changed, and could not be stored again. {error}")
        hidden = len(warnings := list(dict.fromkeys(update.warnings))) - 2 * _MAX_NAMED
        more = [f"{hidden} more warnings like these are left out."] * (hidden > 0)
        origins.warn([*warnings[: 2 * _MAX_NAMED], *more], again=True)

    def _changes(self, drafts: Iterable[Draft], place: list[str] | None) -> dict[Draft, list[str]]:
        check, changes, incomplete = Check(), {}, self._drafts.incomplete
        for draft in list(drafts):
            if draft.watch and draft.content and not (incomplete and draft.key in incomplete):
                changed, code = check.changed(draft.watch), draft.content.code
                if place and code and code.place != place and draft.kind == "action":
                    changed.append("the working folder")
                if changed:
                    changes[draft] = changed
        return changes

    def _store_again(self, changes: dict[Draft, list[str]], place: list[str] | None, update: _Update) -> None:
        before = [(draft, draft.watch, draft.warned) for draft in changes]
        try:
            for draft, changed in changes.items():
                self._reconsider(draft, changed, place, update)
            self._apply(update)
        except KeyboardInterrupt:  # The next request must find the same changes.
            for draft, watch, warned in before:
                draft.watch, draft.warned = watch, warned
            raise

    def _reconsider(self, draft: Draft, changed: list[str], place: list[str] | None, update: _Update) -> None:
        assert draft.content
        stored = (code := python_code(draft.content)).source
        if stored["module"] and draft.kind == "action":
            _take_reloaded(draft, stored["module"], stored["name"])
        source = (captured := self._drafts.capture(draft)).source
        draft.watch = captured.watch
        place = place if place and draft.kind == "action" else code.place
        # An action that is held back below still sees the live globals.
        unlike = self._library.unlike_source
        (unlike.discard if without_notes(source) == without_notes(stored) else unlike.add)(code.digest)
        if source == stored and place == code.place:
            draft.warned = None
            return
        if draft.warned == (state := (source, place)):
            return
        if not (newest := self._library.current(*draft.key)) or not is_same_revision(newest, draft.content):
            draft.watch = None  # It has been removed, or another process has defined it since.
        elif held := _held_back(draft, captured, changed, place):
            draft.warned, (warning, caveats) = state, held
            update.warnings += warning
            noted = with_caveats(
                source if without_notes(source) == without_notes(stored) else stored, caveats
            )
            if noted != stored:
                update.contents[draft], update.amends[draft] = (
                    draft.content.changed(source=noted),
                    digest(newest.stored),
                )
        else:
            draft.warned = None
            update.contents[draft] = self._drafts.make_live(draft, source).changed(place=place)
            update.causes += changed
            known = warnings_about(draft, stored)
            update.warnings += [each for each in warnings_about(draft, source) if each not in known]
            if source["unbound"]:
                self._drafts.incomplete[draft.key], draft.warned = draft, True
                update.warnings.append(str(source["why_not"]))

    def _apply(self, update: _Update) -> None:
        if not update.contents:
            return
        self._execution.announce_capabilities()
        by_origin = defaultdict[str, list[Entry]](list)
        for draft, content in update.contents.items():
            by_origin[draft.origin].append(
                found := entry_of(draft, content) | {"amend": update.amends.get(draft)}
            )
            # A workflow that is defined without its subscription loses it.
            if draft.subscription and (own := self._library.current("subscription", draft.name)):
                by_origin[draft.origin].append(found | {"kind": "subscription", "content": own.stored})
        for origin, entries in by_origin.items():
            self._definitions.store(entries, origin, replace=True)
        for draft, content in update.contents.items():
            draft.content = content
        if update.amends:
            self._library.forget_contents()
        if again := [repr(draft.name) for draft in update.contents if draft not in update.amends]:
            what = f"the action{'s' * (len(again) > 1)} {_listed(again)}"
            origins.say(f"Stored {what} again, since {_listed(update.causes)} changed.")


def _held_back(
    draft: Draft, captured: Captured, changed: list[str], place: list[str]
) -> tuple[list[str], list[str]] | None:
    """None if the function is to be stored again. Otherwise the warnings for its author and for its runs."""
    code = python_code(draft.content)
    source, stored, name, what = captured.source, code.source, repr(draft.name), _listed(changed)
    lacking = [f"{name} ran as it was stored, before {what} changed in {draft.origin}. Define it again."]
    why = source["why_not"] or ""
    is_held = draft.kind == "workflow" or draft.settings.get("gate")
    if without_notes(source) == without_notes(stored) and place == code.place:
        added = [each for each in source.get("caveats", ()) if each not in stored.get("caveats", ())]
        # Other processes keep the revisions that they have read, so only a new one is sure to reach them.
        return None if added and not is_held else (added, [])
    if draft.kind == "workflow":
        return [
            f"The workflow {name} is not stored again now that {what} changed, since it keeps what it was"
            f" defined with. To take the change, run {draft.where} again. {why}".strip()
        ], lacking * (not source["available"] and not source["unbound"])
    if is_held:
        return [
            f"The gated action {name} is not stored again now that {what} changed, so after a restart it"
            f" would run as before. To store the change, run {draft.where} again. {why}".strip()
        ], lacking
    if not stored["available"]:
        return None
    gone = {*source["unbound"]} & {*stored["names"], *stored["references"], *changed}
    if gone or (captured.awaits_setup and source["text"] == stored["text"]) or why_refused(draft, source):
        why = f"It uses {_listed(sorted(gone))}, which has been deleted." if gone else why
        return [f"The action {name} is not stored again. {why or why_refused(draft, source)}"], lacking
    return None


def _take_reloaded(draft: Draft, module: str, name: str) -> None:
    """Another process would import the function that the module now has, so this one runs that too."""
    now = getattr(sys.modules.get(module), name, None)
    if callable(now) and (function := plain(now)) is not draft.function:
        fields = PythonAction(function)
        draft.function = function
        draft.settings = draft.settings | {"inputs": fields.inputs, "outputs": fields.outputs}


def _listed(names: Iterable[str]) -> str:
    *first, last = distinct = list(dict.fromkeys(names))
    if len(distinct) > _MAX_NAMED:
        first, last = first[: _MAX_NAMED - 1], f"{len(distinct) - _MAX_NAMED + 1} more"
    return f"{', '.join(first)} and {last}" if first else last
