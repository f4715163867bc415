"""The schedules that start a workflow."""

from typing import Annotated, Any

from msgspec.structs import asdict
from pydantic import Field

from axiom_nb.api.access import Ax, HomeServices, routes_for
from axiom_nb.api.routes.definitions import Replace
from axiom_nb.api.routes.workflows import workflow_id
from axiom_nb.api.shapes import Given, Listing, Text
from axiom_nb.model.definitions import TimeInput
from axiom_nb.model.errors import Conflict, unknown
from axiom_nb.services.origins import collected_warnings
from axiom_nb.services.read_models import doc
from axiom_nb.services.read_models.definitions import CatchUp, Schedule

router = routes_for("owner", tag="schedules")

_SCHEDULES = "/workflows/{id}/triggers/schedules"


class NewSchedule(Given):
    name: Text
    cron: Text = Field(examples=["0 6 * * 1-5"])
    timezone: Text = "UTC"
    subject: Text | None = Field(None, description="The ref of its runs' subject; else `schedule/<name>`.")
    inputs: dict[str, Any] = Field({})
    time_inputs: dict[Text, TimeInput] = Field({}, description="The inputs that get a time of each firing.")
    catch_up: CatchUp = "latest"
    expect_within: Text | None = Field(None, description="It is late if it has not succeeded by then.")
    enabled: bool | None = Field(None, description="If absent, a schedule that is paused stays so.")


class DefinedSchedule(Schedule):
    warnings: Annotated[list[str], doc("The request was carried out, but may have these mistakes.")]


@router.get(_SCHEDULES)
def list_schedules(services: HomeServices, id: str) -> Listing[Schedule]:
    return Listing[Schedule](items=services.schedules.of_workflow(workflow_id(services, id)))


@router.post(_SCHEDULES)
def define_schedule(
    ax: Ax, services: HomeServices, id: str, schedule: NewSchedule, replace: Replace = False
) -> DefinedSchedule:
    """Makes the schedule, or changes the one with that name."""
    workflow = workflow_id(services, id)
    if (target := services.schedules.target(schedule.name)) not in (None, workflow) and not replace:
        raise Conflict(
            f"The schedule {schedule.name!r} starts {target!r}. Choose another name, or pass replace=true."
        )
    with collected_warnings() as warnings:
        ax.schedule(**dict(schedule), workflow=workflow, replace=replace)
    return DefinedSchedule(**asdict(get_schedule(services, id, schedule.name)), warnings=warnings)


@router.get(_SCHEDULES + "/{name}")
def get_schedule(services: HomeServices, id: str, name: str) -> Schedule:
    known = {each.name: each for each in services.schedules.of_workflow(workflow_id(services, id))}
    if name not in known:
        raise unknown(f"schedule of {id!r} named", name, known)
    return known[name]


@router.delete(_SCHEDULES + "/{name}", status_code=204)
def remove_schedule(services: HomeServices, id: str, name: str) -> None:
    services.definitions.remove(get_schedule(services, id, name).name, "schedule")
