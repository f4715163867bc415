"""The list of workflows, and the page of one: its editor or its source, its triggers and its revisions."""

import json
from html import escape
from typing import TYPE_CHECKING

from axiom_nb.graph import unwrap
from axiom_nb.model.data.fields import Field, checked_answers
from axiom_nb.model.definitions import is_function
from axiom_nb.model.errors import InvalidAnswer, NotFound
from axiom_nb.model.values import JsonObject
from axiom_nb.widgets.definitions.differences import differences, source_of
from axiom_nb.widgets.definitions.drafts import DASHBOARD, defined_from, problems_of, read_inputs, read_json
from axiom_nb.widgets.inbox import form_field
from axiom_nb.widgets.text import VALUE_CHARS, clipped, html_table
from axiom_nb.widgets.triggers import TRIGGERS, Scheduling
from axiom_nb.widgets.view import PagedView, rows_of

if TYPE_CHECKING:
    from axiom_nb.client import Axiom

_REVISIONS = 100
_NAMES = 1000
_NODES_LISTED = 50


def action_names(ax: "Axiom") -> list[str]:
    return [row["name"] for row in rows_of(ax, "action_names", size=_NAMES)]


class WorkflowsPage(PagedView):
    kind, label = "workflows", "Workflows"
    commands = ("turn",)
    size = 15

    def state(self) -> JsonObject:
        page = self.page(self.query("count_workflows")[0]["total"])
        return page | {"rows": self.query("workflow_page", size=self.size, skip=page["offset"])}

    def html(self, state: JsonObject) -> str:
        rows = ([row["title"], row["style"], row["revision"], row["place"]] for row in state["rows"])
        columns = ["Workflow", "Style", "Revision", "Defined in"]
        return html_table(f"Workflows: {state['total']:,}", columns, rows, state["total"])


class WorkflowPage(Scheduling):
    """With no `workflow`, a new graph. Its text is asked for by `read`, so no push has to carry it."""

    kind, label = "workflow", "Workflow"
    commands = (*Scheduling.commands, "read", "check", "publish", "compare", "start", "pause", "remove")

    def __init__(self, ax: "Axiom", workflow: str | None = None) -> None:
        super().__init__(ax, workflow)
        self.workflow = workflow and ax._ask("workflow_id", name=workflow)

    def read(self, workflow: str, revision: int) -> JsonObject:
        """The text, and the form that starts a run."""
        if is_function(content := _content(self.ax, workflow, revision)):
            source = content["source"]
            note = source["why_not"] or (source["module"] and f"It is imported from {source['module']}.")
            return {"revision": revision, "text": source_of(content), "note": note, "form": []}
        text = json.dumps(content, indent=2, ensure_ascii=False) + "\n"
        form = [form_field(field) for field in _inputs_of(content)]
        return {"revision": revision, "text": text, "note": None, "form": form}

    def check(self, text: str) -> list[JsonObject]:
        return problems_of(text, self.ax._home.limits)

    def publish(self, text: str, base: int | None, replace: bool = False) -> JsonObject:
        """`base` is the revision that the text was made from. A new id makes a new workflow."""
        graph = unwrap(read_json("The workflow", text, self.ax._home.limits))
        for old in () if replace else self.query("workflow_summary", id=str(graph.get("id"))):
            if old["id"] != self.workflow:
                return {"confirm": f"There is already a workflow with the id {old['id']!r}."}
            if old["revision"] != base:
                return {"confirm": f"Revision {old['revision']} was published while you were editing."}
        outcome = defined_from(DASHBOARD, lambda: dict(self.ax.define(graph, replace=replace)))
        self.workflow = outcome.get("name", self.workflow)
        return outcome

    def compare(self, old: int, new: int) -> JsonObject:
        return differences(*(_content(self.ax, self.workflow, revision) for revision in (old, new)))

    def start(self, subject: str, answers: JsonObject, inputs: str) -> str:
        """`answers` are the declared inputs as text, and `inputs` is any others as JSON."""
        content = _content(self.ax, self.workflow, self._summary()["revision"])
        form = [] if is_function(content) else _inputs_of(content)
        try:
            given = checked_answers({name: text for name, text in answers.items() if text != ""}, form, True)
        except InvalidAnswer as error:
            raise InvalidAnswer("The run was not started.", error.fields) from None
        given |= read_inputs(inputs, self.ax._home.limits)
        return self.ax.start(self.workflow, subject=subject.strip(), inputs=given).id

    def pause(self, paused: bool) -> None:
        (self.ax.pause if paused else self.ax.resume)(self._summary()["id"], kind="workflow")

    def remove(self) -> None:
        self.ax.remove(self._summary()["id"], kind="workflow")
        self.workflow = None

    def state(self) -> JsonObject:
        return {
            "home": str(self.ax.home),
            "workflow": self.workflow and self._summary(),
            "actions": action_names(self.ax),
            "revisions": self.query("workflow_revisions", id=self.workflow, size=_REVISIONS),
            "subscriptions": self.query("workflow_subscriptions", id=self.workflow, size=TRIGGERS),
            "schedules": self.schedules(),
        }

    def html(self, state: JsonObject) -> str:
        if not (workflow := state["workflow"]):
            return ""
        caption = f"{workflow['title']}, revision {workflow['revision']}"
        if is_function(content := _content(self.ax, workflow["id"], workflow["revision"])):
            source = escape(clipped(source_of(content), VALUE_CHARS))
            return f"{html_table(caption, [], [], 0)}<pre>{source}</pre>"
        nodes = content["nodes"]
        rows = ([node["id"], node["type"], node.get("name")] for node in nodes[:_NODES_LISTED])
        return html_table(caption, ["Node", "Type", "Name"], rows, len(nodes))

    def _summary(self) -> JsonObject:
        for row in self.query("workflow_summary", id=self.workflow):
            return row
        raise NotFound(f"There is no workflow {self.workflow!r}. It may have been removed.")


def _content(ax: "Axiom", workflow: str | None, revision: int) -> JsonObject:
    for row in rows_of(ax, "workflow_content", id=workflow, revision=revision):
        content: JsonObject = json.loads(row["content"])
        return content
    raise NotFound(f"The workflow {workflow!r} has no revision {revision}.")


def _inputs_of(graph: JsonObject) -> list[Field]:
    [start] = [node for node in graph["nodes"] if node["type"] == "start"]
    fields = (start.get("config") or {}).get("inputs") or ()
    return list({field["name"]: field for field in fields if field.get("name")}.values())
