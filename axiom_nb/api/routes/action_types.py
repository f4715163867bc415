"""Action types. No route invokes one: actions are reached only through workflows."""

from typing import Annotated, Any

from fastapi import Body
from pydantic import Field

from axiom_nb.api.access import Ax, HomeServices, routes_for
from axiom_nb.api.routes.definitions import Definition, Replace, Warned, definition_fields
from axiom_nb.api.shapes import Listing
from axiom_nb.model import definitions
from axiom_nb.model.contents import ActionContent
from axiom_nb.model.errors import require_text
from axiom_nb.services import Services
from axiom_nb.services.origins import collected_warnings

router = routes_for("owner", tag="action types")


class ActionType(Definition):
    """An action's code and environment are left out, since either may hold a credential."""

    mode: str = Field(description="How it runs, such as `python` or `notebook`.")
    stale: bool = Field(description="Whether its stored notebook differs from the file.")
    description: Any = None
    inputs: Any = Field(None, description="The fields that it declares.")
    outputs: Any = Field(None, description="The fields that it declares.")
    labels: Any = None


class DefinedActionType(Warned, ActionType):
    pass


@router.get("/action-types")
def list_action_types(services: HomeServices) -> Listing[ActionType]:
    return Listing(items=[_described(services, each) for each in services.definitions.current("action")])


@router.post("/action-types")
def define_action_type(
    ax: Ax,
    services: HomeServices,
    action_type: Annotated[dict[str, Any], Body(description="As `ax.define_action` takes it.")],
    replace: Replace = False,
) -> DefinedActionType:
    # Without a mode, `define_action` would take it for a toolset.
    require_text("An action type's executionMode", action_type.get("executionMode"))
    with collected_warnings() as warnings:
        name = ax.define_action(action_type, replace=replace).name
    return DefinedActionType(**dict(get_action_type(services, name)), warnings=warnings)


@router.get("/action-types/{name}")
def get_action_type(services: HomeServices, name: str) -> ActionType:
    return _described(services, services.definitions.named("action", name))


@router.delete("/action-types/{name}", status_code=204)
def remove_action_type(ax: Ax, name: str) -> None:
    ax.remove(name, kind="action")


def _described(services: Services, action: definitions.Definition) -> ActionType:
    fields = definition_fields(services, action)
    mode = services.definitions.content(action).as_a(ActionContent).mode
    stale = services.definitions.is_stale("action", action.name, action.revision)
    return ActionType.model_validate(fields | {"mode": mode, "stale": stale})
