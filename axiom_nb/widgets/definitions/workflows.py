"""The list of workflows, and the page of one: its editor or its source, its triggers and its revisions."""

import json
from collections.abc import Sequence
from datetime import datetime
from html import escape
from typing import Literal

from axiom_nb.actions.notebook.files import notebook_of
from axiom_nb.client import Axiom, services_of
from axiom_nb.model.contents import (
    FunctionContent,
    GraphContent,
    Notebook,
    code_in,
    notebook_in,
    read_workflow,
)
from axiom_nb.model.definitions import digest
from axiom_nb.model.errors import Conflict, InvalidInput, NotFound
from axiom_nb.model.stored_source import StoredSource
from axiom_nb.model.values import JsonObject
from axiom_nb.services.editing import graph_drafts
from axiom_nb.services.editing.graph_drafts import DraftProblem
from axiom_nb.services.editing.guide import EditorGuide, callees_of, editor_guide
from axiom_nb.services.editing.json_text import read_object
from axiom_nb.services.editing.questions import Confirmation, Saved
from axiom_nb.services.editing.removal import Removed
from axiom_nb.services.read_models import ReadModel, Window
from axiom_nb.services.read_models.definitions import RevisionSummary
from axiom_nb.widgets.definitions.differences import Differences, differences, source_of
from axiom_nb.widgets.definitions.page import DefinitionFacts, DefinitionPage
from axiom_nb.widgets.definitions.staleness import ShowsStale
from axiom_nb.widgets.definitions.start_form import form_fields, inputs_from
from axiom_nb.widgets.inbox.forms import FormField, form_field
from axiom_nb.widgets.schedules import ScheduleList, Scheduling
from axiom_nb.widgets.text import VALUE_CHARS, clipped, html_table
from axiom_nb.widgets.view import PagedView, rows_of

_REVISIONS = 100
_SUBSCRIPTIONS = 100
_NODES_LISTED = 50
Style = Literal["graph", "function", "notebook"]


class WorkflowRow(ReadModel):
    name: str
    title: str
    description: str | None
    style: Style
    revision: int
    paused: bool
    place: str | None
    defined_at: datetime
    # How many schedules and subscriptions start it.
    triggers: int


class WorkflowsState(ReadModel):
    rows: list[WorkflowRow]
    offset: int
    size: int
    total: int


class WorkflowsPage(PagedView):
    kind, label = "workflows", "Workflows"
    commands = ("turn",)
    size = 15

    def state(self) -> WorkflowsState:
        return WorkflowsState.from_row(self.paged("workflows"))

    def html(self, state: WorkflowsState) -> str:
        rows = ([row.title, row.style, row.revision, row.place] for row in state.rows)
        columns = ["Workflow", "Style", "Revision", "Defined in"]
        return html_table(f"Workflows: {state.total:,}", columns, rows, state.total)


class StartingSubscription(ReadModel):
    name: str
    enabled: bool
    types: list[str]
    filter: str | None
    # Says how it gathers events, unless each one starts a run.
    gathering: str | None


class WorkflowState(ReadModel):
    home: str
    # The workflow's id. It is None until a new workflow is published.
    name: str | None
    workflow: DefinitionFacts | None
    removed: Removed | None
    style: Style
    # The name of its notebook's file, if that differs from the stored copy.
    stale: str | None
    # It changes whenever an action or a workflow is defined or removed.
    callees_version: str
    revisions: list[RevisionSummary]
    subscriptions: list[StartingSubscription]
    schedules: ScheduleList


class NotebookCell(ReadModel):
    number: int
    is_code: bool
    source: str


class WorkflowContent(ReadModel):
    """One revision of a workflow."""

    revision: int
    # The form that starts a run.
    form: list[FormField]
    # A graph's JSON or a function's source.
    text: str = ""
    # Where a function or a notebook is edited.
    note: str = ""
    # A notebook's path.
    notebook: str | None = None
    cells: list[NotebookCell] = []  # noqa: RUF012


def guide_of(ax: Axiom) -> EditorGuide:
    types = [row["type"] for row in rows_of(ax, "recent_event_types")]
    return editor_guide(callees_of(services_of(ax).definitions), types)


class WorkflowPage(DefinitionPage, Scheduling, ShowsStale):
    """With no `workflow` it is a new graph. The content may be large, so it is not in the state."""

    kind, label, defines = "workflow", "Workflow", "workflow"
    commands = (
        *Scheduling.commands,
        "store_notebook",
        "read",
        "guide",
        "check",
        "publish",
        "compare",
        "start",
        "pause",
        "remove",
    )

    def __init__(self, ax: Axiom, workflow: str | None = None) -> None:
        super().__init__(ax, workflow and services_of(ax).definitions.workflow_id(workflow))
        self.workflow = self.name

    def place(self) -> JsonObject:
        return {"workflow": self.name}

    def read(self, workflow: str, revision: int) -> WorkflowContent:
        content = self._content(workflow, revision)
        form = [form_field(field) for field in form_fields(content)]
        if isinstance(content, GraphContent):
            text = json.dumps(content.stored, indent=2, ensure_ascii=False) + "\n"
            return WorkflowContent(revision, form, text)
        if notebook := content.notebook:
            return _notebook_content(notebook, WorkflowContent(revision, form, notebook=notebook.path))
        assert content.code
        return WorkflowContent(revision, form, source_of(content), _function_note(content.code.source))

    def guide(self) -> EditorGuide:
        return guide_of(self.ax)

    def check(self, text: str) -> list[DraftProblem]:
        return graph_drafts.problems_of(text, callees_of(self.definitions), self.services.home.limits)

    def publish(self, text: str, base: int | None, agreed: Sequence[str] = ()) -> Saved | Confirmation:
        """`base` is the revision that the text was made from. A new id makes a new workflow."""
        limits = self.services.home.limits
        outcome = graph_drafts.publish(self.definitions, text, limits, agreed, edited=self.name, base=base)
        if isinstance(outcome, Saved):
            self.name = self.workflow = outcome.name
        return outcome

    def compare(self, old: int, new: int) -> Differences:
        return differences(*(self._content(self.existing().name, revision) for revision in (old, new)))

    def start(self, revision: int, subject: str, answers: dict[str, str], others: str) -> str:
        """`answers` has the text of the form's fields, and `others` has any other inputs as JSON."""
        if (found := self.existing()).revision != revision:
            raise Conflict(
                f"Revision {found.revision} has just been published. Check the form, and start again."
            )
        if not subject.strip():
            raise InvalidInput("Fill in “Subject”, which names what the run is about, such as order/17.")
        inputs = inputs_from(answers, form_fields(self.definitions.content(found)))
        inputs |= read_object("The input", others, self.services.home.limits)
        return self.services.runs.start(found.name, subject=subject.strip(), inputs=inputs).id

    def state(self) -> WorkflowState:
        found = self.find(self.name)
        content = self.definitions.content(found) if found else None
        workflow, removed = self.header(found)
        starting = self.query("workflow_subscriptions", id=self.name, size=_SUBSCRIPTIONS)
        callees = [*self.definitions.current("action"), *self.definitions.current("workflow")]
        return WorkflowState(
            home=str(self.ax.home),
            name=self.name,
            workflow=workflow,
            removed=removed,
            style="notebook" if notebook_in(content) else "function" if code_in(content) else "graph",
            stale=self.stale_files("workflow", [found.name]).get(found.name)
            if found and notebook_in(content)
            else None,
            callees_version=digest([[each.kind, each.name, each.revision] for each in callees]),
            revisions=self.definitions.revisions(found.name, Window(_REVISIONS)).items if found else [],
            subscriptions=list(map(StartingSubscription.from_row, starting)),
            schedules=self.schedules(),
        )

    def html(self, state: WorkflowState) -> str:
        if not (workflow := state.workflow):
            return ""
        caption = f"{workflow.title}, revision {workflow.revision}"
        if isinstance(content := self._content(workflow.name, workflow.revision), FunctionContent):
            source = escape(clipped(source_of(content), VALUE_CHARS))
            return f"{html_table(caption, [], [], 0)}<pre>{source}</pre>"
        nodes = content.nodes
        rows = ([node["id"], node["type"], node.get("name")] for node in nodes[:_NODES_LISTED])
        return html_table(caption, ["Node", "Type", "Name"], rows, len(nodes))

    def _content(self, workflow: str, revision: int) -> FunctionContent | GraphContent:
        if stored := self.definitions.revision(workflow, revision):
            return read_workflow(stored.content)
        raise NotFound(f"The workflow {workflow!r} has no revision {revision}.")


def _function_note(source: StoredSource) -> str:
    if source["module"]:
        return f"This workflow is a Python function, which is imported from {source['module']}."
    usual = "This workflow is a Python function. To change it, edit it and run its cell or script again."
    return str(source["why_not"] or usual)


def _notebook_content(settings: Notebook, content: WorkflowContent) -> WorkflowContent:
    copy = "this stored copy of" if settings.copy else "the newest content of"
    content.note = f"Each run executes {copy} {settings.path}."
    try:
        cells = notebook_of(settings)["cells"]
    except InvalidInput as error:
        cells, content.note = [], str(error)
    content.cells = [
        NotebookCell(number, cell["cell_type"] == "code", clipped(cell["source"], VALUE_CHARS))
        for number, cell in enumerate(cells, 1)
    ]
    return content
