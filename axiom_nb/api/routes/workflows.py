"""Workflows and their revisions."""

from typing import Annotated, Any, Literal

from fastapi import Body, Path
from pydantic import BaseModel, Field

from axiom_nb.api.access import Ax, HomeServices, routes_for
from axiom_nb.api.routes.definitions import Definition, Replace, Warned
from axiom_nb.api.shapes import Listing, Page, Paging, Time
from axiom_nb.model import definitions
from axiom_nb.model.contents import Content, GraphContent, read_workflow
from axiom_nb.model.errors import NotFound
from axiom_nb.model.values import JsonObject
from axiom_nb.services import Services
from axiom_nb.services.origins import collected_warnings
from axiom_nb.services.read_models.definitions import RevisionSummary

router = routes_for("owner", tag="workflows")


class Workflow(Definition):
    id: str = Field(description="A graph's `id`, or a function's name. Paths take this or `name`.")


class Revision(BaseModel):
    revision: int
    created_at: Time
    style: Literal["graph", "function"]
    graph: dict[str, Any] | None = Field(description="The document of a graph workflow.")


class WorkflowDetail(Workflow):
    style: Literal["graph", "function"]
    graph: dict[str, Any] | None = Field(description="The document of a graph workflow.")


class DefinedWorkflow(Warned, WorkflowDetail):
    pass


@router.get("/workflows")
def list_workflows(services: HomeServices) -> Listing[Workflow]:
    return Listing(
        items=[Workflow(**_identified(workflow)) for workflow in services.definitions.current("workflow")]
    )


@router.post("/workflows")
def define_workflow(
    ax: Ax,
    services: HomeServices,
    graph: Annotated[dict[str, Any], Body(description="A graph workflow.")],
    replace: Replace = False,
) -> DefinedWorkflow:
    """Publishes a graph. Unchanged content makes no new revision."""
    with collected_warnings() as warnings:
        name = ax.define(graph, replace=replace).name
    return DefinedWorkflow(**dict(get_workflow(services, name)), warnings=warnings)


@router.get("/workflows/{id}")
def get_workflow(services: HomeServices, id: str) -> WorkflowDetail:
    workflow = services.definitions.named("workflow", id)
    return WorkflowDetail(**_identified(workflow), **_shown(services.definitions.content(workflow)))


@router.delete("/workflows/{id}", status_code=204)
def remove_workflow(ax: Ax, id: str) -> None:
    """The workflow's history stays, and its active runs finish."""
    ax.remove(id, kind="workflow")


@router.post("/workflows/{id}/pause")
def pause_workflow(services: HomeServices, id: str) -> WorkflowDetail:
    """No new run of the workflow starts. Its active runs continue."""
    services.definitions.set_paused(id, "workflow", True)
    return get_workflow(services, id)


@router.post("/workflows/{id}/resume")
def resume_workflow(services: HomeServices, id: str) -> WorkflowDetail:
    services.definitions.set_paused(id, "workflow", False)
    return get_workflow(services, id)


@router.get("/workflows/{id}/revisions")
def list_revisions(services: HomeServices, id: str, paging: Paging) -> Page[RevisionSummary]:
    """Newest first."""
    page = services.definitions.revisions(workflow_id(services, id), paging.window)
    return Page[RevisionSummary].of(page)


@router.get("/workflows/{id}/revisions/{revision}")
def get_revision(services: HomeServices, id: str, revision: Annotated[int, Path(ge=1, lt=2**31)]) -> Revision:
    if not (found := services.definitions.revision(workflow_id(services, id), revision)):
        raise NotFound(f"The workflow {id!r} has no revision {revision}.")
    return Revision(revision=revision, created_at=found.created_at, **_shown(read_workflow(found.content)))


def workflow_id(services: Services, id_or_name: str) -> str:
    return services.definitions.named("workflow", id_or_name).name


def _identified(workflow: definitions.Definition) -> JsonObject:
    return vars(workflow) | {"id": workflow.name, "name": workflow.alias or workflow.name}


def _shown(content: Content) -> JsonObject:
    """A function's stored source is not part of the API."""
    return (
        {"style": "graph", "graph": content.stored}
        if isinstance(content, GraphContent)
        else {"style": "function", "graph": None}
    )
