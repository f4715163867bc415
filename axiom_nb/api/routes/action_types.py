"""Action types. No route invokes one: actions are reached only through workflows."""

from typing import Annotated, Any

from fastapi import Body
from pydantic import Field

from axiom_nb.api.access import Ax, routes_for
from axiom_nb.api.routes.definitions import Definition, Replace, Warned, content, current, named
from axiom_nb.api.shapes import Listing
from axiom_nb.client.origins import collected_warnings
from axiom_nb.model.errors import require_text

router = routes_for("owner", tag="action types")


class ActionType(Definition):
    """Its code and its environment are left out, since either may hold a credential."""

    mode: str = Field(description="How it runs, such as `python` or `notebook`.")
    stale: bool = Field(description="Whether its stored notebook differs from the file.")
    description: Any = None
    inputs: Any = Field(None, description="The fields that it declares.")
    outputs: Any = Field(None, description="The fields that it declares.")
    labels: Any = None


class DefinedActionType(Warned, ActionType):
    pass


@router.get("/action-types")
def list_action_types(ax: Ax) -> Listing[ActionType]:
    return Listing(items=[_described(ax, row) for row in current(ax, "action")])


@router.post("/action-types")
def define_action_type(
    ax: Ax,
    action_type: Annotated[dict[str, Any], Body(description="As `ax.define_action` takes it.")],
    replace: Replace = False,
) -> DefinedActionType:
    # Without one, `define_action` would take it for a toolset.
    require_text("An action type's executionMode", action_type.get("executionMode"))
    with collected_warnings() as warnings:
        name = ax.define_action(action_type, replace=replace).name
    return DefinedActionType(**dict(get_action_type(ax, name)), warnings=warnings)


@router.get("/action-types/{name}")
def get_action_type(ax: Ax, name: str) -> ActionType:
    return _described(ax, named(ax, "action", name))


@router.delete("/action-types/{name}", status_code=204)
def remove_action_type(ax: Ax, name: str) -> None:
    ax.remove(name, kind="action")


def _described(ax: Ax, row: dict[str, Any]) -> ActionType:
    stored = content(ax, row)
    mode = stored.get("mode") or ("notebook" if "notebook" in stored else "python")
    return ActionType.model_validate(stored | row | {"mode": mode, "stale": bool(ax._stale_notebook(row))})
