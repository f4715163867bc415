"""Stores a function's source as a revision, once the names that it uses have been defined."""

import inspect
import threading
from collections.abc import Callable

from msgspec import Struct, field

from axiom_nb.actions.library import Function, Library, here
from axiom_nb.model.contents import Content, Executable, PythonCode, code_in
from axiom_nb.model.definitions import Kind, digest
from axiom_nb.model.errors import InvalidInput
from axiom_nb.model.options.caching import why_uncacheable
from axiom_nb.model.stored_source import StoredSource
from axiom_nb.model.values import JsonObject
from axiom_nb.protocol.commands import Entry
from axiom_nb.protocol.queries import ListDefinitions
from axiom_nb.services import origins
from axiom_nb.services.connection import Connection
from axiom_nb.services.definitions.catalog import Definitions
from axiom_nb.services.definitions.entries import entry
from axiom_nb.services.functions.callables import Action, Workflow
from axiom_nb.services.functions.names import Claim
from axiom_nb.services.process.execution import Execution
from axiom_nb.stored_code import code_of, pinned
from axiom_nb.stored_code.capturing import Captured, examine
from axiom_nb.stored_code.restoring import is_restoring
from axiom_nb.stored_code.stored import without_digests, without_notes
from axiom_nb.stored_code.versions import edited_since_import
from axiom_nb.stored_code.watching import Watch

# A script has no cells, so this delay stands in for the end of a cell.
END_OF_SCRIPT_S = 1.0
ONLY_HERE = "Until then it runs only while this process lives."


class Draft(Struct, eq=False):
    """A function that this process has defined, with what has been stored for it so far."""

    name: str
    claim: Claim
    function: Function
    settings: JsonObject
    # What its author would run to define it again.
    where: str
    subscription: JsonObject | None = None
    # It is read at once, since a script's name is no longer known by the time Python exits.
    origin: str = field(default_factory=origins.origin)
    thread: int = field(default_factory=threading.get_ident)
    content: Executable | None = None
    watch: Watch | None = None
    # What its author was last warned about.
    warned: object = None

    @property
    def kind(self) -> Kind:
        return self.claim.kind

    @property
    def key(self) -> tuple[str, str]:
        return self.kind, self.name


class Drafts:
    def __init__(
        self, connection: Connection, library: Library, execution: Execution, definitions: Definitions
    ) -> None:
        self._connection, self._library = connection, library
        self._execution, self._definitions = execution, definitions
        self.setups: dict[str, Function] = {}
        self.defined: dict[tuple[str, str], Draft] = {}
        # The drafts that use names which are not defined yet.
        self.incomplete: dict[tuple[str, str], Draft] = {}
        self.lock = threading.RLock()

    def submit(self, draft: Draft) -> None:
        with self.lock:
            self.incomplete.pop(draft.key, None)
            captured = self.capture(draft)
            # If the name has a revision already, an incomplete one would last only until the cell ends.
            if not (captured.source["unbound"] and self._library.current(*draft.key)):
                self._store_draft(draft, captured)
            self.defined[draft.key] = draft
            if captured.source["unbound"]:
                self.incomplete[draft.key] = draft
                if not origins.shell():
                    timer = threading.Timer(END_OF_SCRIPT_S, self._complete_quietly)
                    timer.daemon = True
                    timer.start()

    def _complete_quietly(self) -> None:
        if not self._connection.is_closed:
            self.complete(now=False)

    def complete(self, now: bool) -> None:
        """Stores the drafts whose names have been defined. With `now`, it stores the rest and warns."""
        if not self.incomplete:
            return
        with self.lock:
            for key, draft in list(self.incomplete.items()):
                source = (captured := self.capture(self.incomplete.pop(key))).source
                if not source["unbound"] or (now and not draft.content):
                    self._store_draft(draft, captured)
                if source["unbound"]:
                    self.incomplete[key] = draft
                    if now and not draft.warned:
                        draft.warned = True
                        origins.warn([source["why_not"]])

    def capture(self, draft: Draft) -> Captured:
        # A function that runs in another process never sees this one's objects, so they may have changed.
        strict = not draft.settings.get("executor")
        captured = examine(draft.function, list(self.setups.values()), strict)
        if (claim := draft.claim).given is None and claim.is_made and claim.variable:
            captured.source["variable"] = claim.variable
        return captured

    def _store_draft(self, draft: Draft, captured: Captured) -> None:
        source = captured.source
        if refusal := why_refused(draft, source):
            raise InvalidInput(refusal)
        content = self.make_live(draft, source)
        self._execution.announce_capabilities()
        newest = self._library.current(*draft.key)
        if is_restoring() and not _is_newer(source, newest):
            return
        found = [entry_of(draft, content)]
        if newest and (
            _is_completed_by(newest, content) or (draft.content and newest.stored == draft.content.stored)
        ):
            found[0]["amend"] = digest(newest.stored)
        if newest and _bare(newest, without_digests) == _bare(content, without_digests):
            found[0]["replace"] = True  # Any notebook may define the same code again.
        if draft.subscription:
            found.append(entry("subscription", draft.name, draft.subscription, found[0]["file"]))
        self._definitions.store(found, draft.origin, draft.claim.replace)
        if newest and "amend" in found[0] and newest.stored != content.stored:
            self._library.forget_contents()
        draft.content, draft.watch = content, None if is_restoring() else captured.watch
        functions = filter(None, map(code_in, (content, newest)))
        if draft.kind == "workflow" and any(each.why_not_portable for each in functions):
            self._serve_earlier_revisions(draft, python_code(content))
        origins.warn(warnings_about(draft, source))

    def make_live(self, draft: Draft, source: StoredSource) -> Executable:
        code = code_of(draft.kind, draft.name, source)
        # A run must stay on its helpers and constants as they are now. An action always takes the newest.
        live = pinned(draft.function, source) if draft.kind == "workflow" else draft.function
        self._library.live[code] = live
        self._library.unlike_source.discard(code)
        return Executable.read(draft.settings | {"code": code, "source": source, "place": here()})

    def _serve_earlier_revisions(self, draft: Draft, code: PythonCode) -> None:
        """Lets runs of earlier revisions with the same text continue after an imported module was edited."""
        live = self._library.live
        for revision in range(1, self.revision_of(*draft.key) or 0):
            earlier = code_in(self._library.content(*draft.key, revision))
            if earlier and earlier.why_not_portable and _as_written(earlier) == _as_written(code):
                live.setdefault(earlier.digest, live[code.digest])
        self._execution.announce_capabilities()

    def revision_of(self, kind: str, name: str) -> int | None:
        # `Definitions.current` would first store this process's functions, which may be under way.
        stored = self._connection.session.call(ListDefinitions())
        return next((each.revision for each in stored if (each.kind, each.name) == (kind, name)), None)

    def after_fork(self) -> None:
        self.defined, self.incomplete, self.lock = {}, {}, threading.RLock()


def plain(function: Function) -> Function:
    return function._function if isinstance(function, Action | Workflow) else function


def python_code(content: Executable | None) -> PythonCode:
    """That of a draft which has been stored."""
    assert content and content.code
    return content.code


def entry_of(draft: Draft, content: Executable) -> Entry:
    module = inspect.getmodule(draft.function) if python_code(content).source["module"] else None
    return entry(draft.kind, draft.name, content.stored, getattr(module, "__file__", None))


def why_refused(draft: Draft, source: StoredSource) -> str | None:
    executor = draft.settings.get("executor")
    if executor and source["why_not"] and not source["unbound"]:
        return f"{draft.name!r} cannot run in another process. {source['why_not']}"
    if executor == "dask" and ["home", ""] in source["references"].values():
        return f"{draft.name!r} uses the home's handle, which a Dask worker cannot reach."
    if "cache" in draft.settings and not source["unbound"]:
        return why_uncacheable(draft.settings["cache"], source)
    return None


def warnings_about(draft: Draft, source: StoredSource) -> list[str]:
    trouble = [f"{source['why_not']} {ONLY_HERE}"] if source["why_not"] and not source["unbound"] else []
    found = [*edited_since_import(source), *trouble, *source.get("caveats", ())]
    # A lambda is stored under this name, which its author has never seen.
    return [each.replace("'function'", repr(draft.name)) for each in found]


def is_same_revision(old: Content, new: Content) -> bool:
    return _bare(old, without_notes) == _bare(new, without_notes)


def _is_completed_by(old: Content, new: Content) -> bool:
    """A revision from format 1 has no digests of its modules. They are added without a new revision."""
    if (code := code_in(old)) and "modules" in code.source:
        return is_same_revision(old, new)
    return _bare(old, without_digests) == _bare(new, without_digests)


def _bare(content: Content, strip: Callable[[StoredSource], StoredSource]) -> JsonObject:
    code = code_in(content)
    return content.stored | {"code": None, "source": strip(code.source)} if code else content.stored


def _as_written(code: PythonCode) -> object:
    return code.source["text"], code.source["references"]


def _is_newer(source: StoredSource, newest: Content | None) -> bool:
    """Importing a module to run one function defines them all again. That must not undo a newer deploy."""
    code = code_in(newest)
    module = source["module"] if not newest else code.source["module"] if code else None
    is_edit = module == source["module"] and (code and code.source.get("modules")) != source.get("modules")
    return is_edit and not edited_since_import(source)
