"""The schedules that start a workflow."""

from typing import Any, Literal

from pydantic import BaseModel, Field

from axiom_nb.api.access import Ax, routes_for
from axiom_nb.api.routes.definitions import Replace, Warned
from axiom_nb.api.routes.workflows import workflow_id
from axiom_nb.api.shapes import Given, Listing, Text, Time
from axiom_nb.client.origins import collected_warnings
from axiom_nb.model.errors import Conflict, unknown

router = routes_for("owner", tag="schedules")

_SCHEDULES = "/workflows/{id}/triggers/schedules"
CatchUp = Literal["latest", "all", "none"]


class NewSchedule(Given):
    name: Text
    cron: Text = Field(examples=["0 6 * * 1-5"])
    timezone: Text = "UTC"
    subject: Text | None = Field(None, description="The ref of its runs' subject; else `schedule/<name>`.")
    inputs: dict[str, Any] = Field({})
    catch_up: CatchUp = "latest"
    enabled: bool | None = Field(None, description="If absent, a schedule that is paused stays so.")


class Schedule(BaseModel):
    name: str
    workflow: str
    cron: str
    timezone: str
    subject: str
    inputs: dict[str, Any]
    catch_up: CatchUp
    enabled: bool
    next_run_at: Time | None


class DefinedSchedule(Warned, Schedule):
    pass


@router.get(_SCHEDULES)
def list_schedules(ax: Ax, id: str) -> Listing[Schedule]:
    workflow = workflow_id(ax, id)
    return Listing(
        items=[Schedule(**row) for row in ax._read("api_schedules") if row["workflow"] == workflow]
    )


@router.post(_SCHEDULES)
def define_schedule(ax: Ax, id: str, schedule: NewSchedule, replace: Replace = False) -> DefinedSchedule:
    """Makes the schedule, or changes the one with that name."""
    workflow = workflow_id(ax, id)
    for other in ax._read("api_schedules"):
        if other["name"] == schedule.name and other["workflow"] != workflow and not replace:
            raise Conflict(
                f"The schedule {schedule.name!r} starts {other['workflow'] or other['notebook']!r}. "
                "Choose another name, or pass replace=true."
            )
    with collected_warnings() as warnings:
        ax.schedule(**dict(schedule), workflow=workflow, replace=replace)
    return DefinedSchedule(**dict(get_schedule(ax, id, schedule.name)), warnings=warnings)


@router.get(_SCHEDULES + "/{name}")
def get_schedule(ax: Ax, id: str, name: str) -> Schedule:
    known = {schedule.name: schedule for schedule in list_schedules(ax, id).items}
    if name not in known:
        raise unknown(f"schedule of {id!r} named", name, known)
    return known[name]


@router.delete(_SCHEDULES + "/{name}", status_code=204)
def remove_schedule(ax: Ax, id: str, name: str) -> None:
    ax.remove(get_schedule(ax, id, name).name, kind="schedule")
