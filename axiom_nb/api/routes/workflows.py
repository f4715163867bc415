"""Workflows and their revisions."""

from typing import Annotated, Any, Literal

from fastapi import Body, Path
from pydantic import BaseModel, Field

from axiom_nb.api.access import Ax, routes_for
from axiom_nb.api.routes.definitions import Definition, Replace, Warned, content, current, named
from axiom_nb.api.shapes import Listing, Page, Paging, Time
from axiom_nb.client import Axiom
from axiom_nb.client.origins import collected_warnings
from axiom_nb.model.definitions import is_function
from axiom_nb.model.errors import NotFound
from axiom_nb.model.values import JsonObject

router = routes_for("owner", tag="workflows")


class Workflow(Definition):
    id: str = Field(description="A graph's `id`, or a function's name. Paths take this or `name`.")


class RevisionSummary(BaseModel):
    revision: int
    created_at: Time


class Revision(RevisionSummary):
    style: Literal["graph", "function"]
    graph: dict[str, Any] | None = Field(description="The document of a graph workflow.")


class WorkflowDetail(Workflow):
    style: Literal["graph", "function"]
    graph: dict[str, Any] | None = Field(description="The document of a graph workflow.")


class DefinedWorkflow(Warned, WorkflowDetail):
    pass


@router.get("/workflows")
def list_workflows(ax: Ax) -> Listing[Workflow]:
    return Listing(items=[Workflow(**_identified(row)) for row in current(ax, "workflow")])


@router.post("/workflows")
def define_workflow(
    ax: Ax, graph: Annotated[dict[str, Any], Body(description="A graph workflow.")], replace: Replace = False
) -> DefinedWorkflow:
    """Publishes a graph. Unchanged content makes no new revision."""
    with collected_warnings() as warnings:
        name = ax.define(graph, replace=replace).name
    return DefinedWorkflow(**dict(get_workflow(ax, name)), warnings=warnings)


@router.get("/workflows/{id}")
def get_workflow(ax: Ax, id: str) -> WorkflowDetail:
    row = named(ax, "workflow", id)
    return WorkflowDetail(**_identified(row), **_shown(content(ax, row)))


@router.delete("/workflows/{id}", status_code=204)
def remove_workflow(ax: Ax, id: str) -> None:
    """Its history stays, and active runs finish."""
    ax.remove(id, kind="workflow")


@router.post("/workflows/{id}/pause")
def pause_workflow(ax: Ax, id: str) -> WorkflowDetail:
    """No run of it starts any more. Those under way go on."""
    ax.pause(id, kind="workflow")
    return get_workflow(ax, id)


@router.post("/workflows/{id}/resume")
def resume_workflow(ax: Ax, id: str) -> WorkflowDetail:
    ax.resume(id, kind="workflow")
    return get_workflow(ax, id)


@router.get("/workflows/{id}/revisions")
def list_revisions(ax: Ax, id: str, paging: Paging) -> Page[RevisionSummary]:
    """Newest first."""
    return Page[RevisionSummary].of(
        ax._read("api_revisions", name=workflow_id(ax, id), **paging.window), paging
    )


@router.get("/workflows/{id}/revisions/{revision}")
def get_revision(ax: Ax, id: str, revision: Annotated[int, Path(ge=1, lt=2**31)]) -> Revision:
    for row in ax._read("api_revision", name=workflow_id(ax, id), revision=revision):
        return Revision(**row, **_shown(row["content"]))
    raise NotFound(f"The workflow {id!r} has no revision {revision}.")


def workflow_id(ax: Axiom, id_or_name: str) -> str:
    return str(named(ax, "workflow", id_or_name)["name"])


def _identified(row: JsonObject) -> JsonObject:
    return row | {"id": row["name"], "name": row["alias"] or row["name"]}


def _shown(stored: JsonObject) -> JsonObject:
    """How a function is stored is no part of the API."""
    return (
        {"style": "function", "graph": None} if is_function(stored) else {"style": "graph", "graph": stored}
    )
