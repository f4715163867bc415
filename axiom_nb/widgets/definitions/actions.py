"""The list of action types, and the page of one, which has its form or its source."""

from collections.abc import Sequence
from datetime import datetime

import msgspec

from axiom_nb.graph.node_types import RETRY, Setting
from axiom_nb.model.contents import ActionContent
from axiom_nb.model.definitions import Definition
from axiom_nb.model.errors import Conflict
from axiom_nb.model.stored_source import StoredSource
from axiom_nb.model.times import SECOND_US
from axiom_nb.model.values import JsonObject
from axiom_nb.services.editing.questions import Confirmation, Saved
from axiom_nb.services.editing.removal import Removed
from axiom_nb.services.read_models import ReadModel
from axiom_nb.widgets.definitions.action_form import ActionForm, entry_of, form_of, other_settings
from axiom_nb.widgets.definitions.action_modes import MODE_FORMS, ModeForm
from axiom_nb.widgets.definitions.action_options import options_json, options_of
from axiom_nb.widgets.definitions.notebook_files import current_folder, notebooks_in
from axiom_nb.widgets.definitions.page import DefinitionFacts, DefinitionPage
from axiom_nb.widgets.definitions.staleness import ShowsStale
from axiom_nb.widgets.runs.activity import quarantines
from axiom_nb.widgets.text import VALUE_CHARS, clipped, entries, html_table
from axiom_nb.widgets.view import PagedView


class ActionRow(ReadModel):
    name: str
    paused: bool
    mode: str
    description: str | None
    # The names of the fields, joined by commas.
    inputs: str | None
    outputs: str | None
    defined_at: datetime
    # The name of its notebook's file, if that differs from the stored copy.
    stale: str | None


class ActionsState(ReadModel):
    rows: list[ActionRow]
    offset: int
    size: int
    total: int
    search: str


class ActionsPage(PagedView, ShowsStale):
    kind, label = "actions", "Action types"
    commands = ("turn", "filter")
    size = 15
    _search = ""

    def filter(self, search: str) -> None:
        self._search = search.strip()
        self.turn(0)

    def state(self) -> ActionsState:
        page = self.paged("actions", search=self._search)
        self.mark_stale("action", page["rows"])
        return ActionsState.from_row(page | {"search": self._search})

    def html(self, state: ActionsState) -> str:
        keys = ("name", "mode", "inputs", "outputs", "description")
        rows = ([getattr(row, key) for key in keys] for row in state.rows)
        return html_table(f"Action types: {state.total:,}", [*map(str.title, keys)], rows, state.total)


class ActionUse(ReadModel):
    n: int
    run_id: str
    title: str
    status: str
    error: str | None
    started_at: datetime
    ended_at: datetime | None


class PythonAction(ReadModel):
    source: str
    settings: list[tuple[str, str]]


class ActionState(ReadModel):
    definition: DefinitionFacts | None
    removed: Removed | None
    stale: str | None
    quarantine: list[str]
    gated: bool
    is_cached: bool
    # Set for a Python function, which cannot be edited here.
    function: PythonAction | None
    uses: list[ActionUse]


class ActionDraft(ReadModel):
    name: str
    revision: int | None
    form: ActionForm
    modes: list[ModeForm]
    # Where a relative path begins.
    folder: str
    # Where the relative paths of the files that its cache depends on begin.
    cache_folder: str
    retry_settings: tuple[Setting, ...]


class ActionPage(DefinitionPage, ShowsStale):
    kind, label, defines = "action", "Action type", "action"
    commands = ("form", "notebooks", "save", "pause", "remove", "store_notebook", "clear_cache")

    def form(self) -> ActionDraft:
        """The form can hold a credential, so it is not part of the state, which a notebook may save."""
        found, folder = self.find(self.name), current_folder()
        content = self._content(found)
        form, cache_folder = form_of(content), content.cache["folder"] if content.cache else str(folder)
        if path := form.texts.get("path"):
            form.texts["path"] = path.removeprefix(f"{folder.resolve()}/")
        revision = found.revision if found else None
        return ActionDraft(
            self.name or "", revision, form, MODE_FORMS, str(folder), cache_folder, RETRY.parts
        )

    def clear_cache(self) -> None:
        self.services.runs.clear_cache(self.existing().name)

    def notebooks(self) -> list[str]:
        return notebooks_in(current_folder())

    def save(
        self, name: str, form: JsonObject, revision: int | None, agreed: Sequence[str] = ()
    ) -> Saved | Confirmation:
        old = self._content(found).stored if (found := self.find(self.name)) else {}
        if self._content(found).code:
            raise Conflict(f"{name!r} is a Python function. Change it where it is defined.")
        typed, limits = msgspec.convert(form, ActionForm), self.services.home.limits
        return self.store(entry_of(name.strip(), typed, old, current_folder(), limits), revision, agreed)

    def state(self) -> ActionState:
        found = self.find(self.name)
        content, names = self._content(found), [found.name] if found else []
        definition, removed = self.header(found)
        return ActionState(
            definition,
            removed,
            stale=self.stale_files("action", names).get(self.name or ""),
            quarantine=quarantines(self.ax, "action", [self.name or ""]),
            gated=bool(content.gate),
            is_cached=bool(content.cache),
            function=_python_action(content, content.code.source) if content.code else None,
            uses=[ActionUse.from_row(row) for name in names for row in self.query("latest_uses", name=name)],
        )

    def html(self, state: ActionState) -> str:
        rows = [[use.status, use.title, use.error] for use in state.uses]
        return html_table(self.name or "A new action type", ["Status", "Run", "Error"], rows, len(rows))

    def _content(self, found: Definition | None) -> ActionContent:
        """A new action begins as a script."""
        if found:
            return self.definitions.content(found).as_a(ActionContent)
        return ActionContent.read({"mode": "script", "values": self.services.values.mode})


def _python_action(content: ActionContent, source: StoredSource) -> PythonAction:
    settings = options_json(options_of(content)) | other_settings(content)
    if timeout_us := content.timeout_us:
        settings["timeout"] = f"{timeout_us / SECOND_US:g} s"
    if content.values == "exact":
        settings["values"] = content.values
    if "environment" in settings:
        settings["environment"] = ", ".join(settings["environment"])
    imported = source["module"] and f"from {source['module']} import {source['name']}"
    return PythonAction(
        clipped(imported or source["text"] or source["why_not"] or "", VALUE_CHARS), entries(settings)
    )
