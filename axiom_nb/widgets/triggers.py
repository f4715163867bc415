"""The schedules of one workflow, or of one trigger notebook."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar
from zoneinfo import ZoneInfo

from axiom_nb.engine.cron import Cron
from axiom_nb.model.errors import Conflict, InvalidInput
from axiom_nb.model.times import SECOND_US, instant_us, to_datetime
from axiom_nb.model.values import JsonObject
from axiom_nb.widgets.drafts import DASHBOARD, defined_from, read_inputs
from axiom_nb.widgets.text import VALUE_CHARS, html_table, utc
from axiom_nb.widgets.view import View

if TYPE_CHECKING:
    from axiom_nb.client import Axiom

TRIGGERS = 100
_PREVIEWED = 5


class Scheduling(View):
    """The commands of src/workflows/Schedules.tsx."""

    commands: ClassVar[Sequence[str]] = ("preview", "schedule", "enable", "fire", "unschedule")

    workflow: str | None = None
    notebook: str | None = None

    def preview(self, cron: str, timezone: str) -> list[str]:
        """The next firings, in the schedule's own zone."""
        calendar, instants = Cron(cron, timezone), [self.ax._ask("scheduling")["now"]]
        for _ in range(_PREVIEWED):
            instants.append(calendar.after(instants[-1]))
        return [_local(instant, timezone) for instant in instants[1:]]

    def schedule(self, form: JsonObject, new: bool, replace: bool = False) -> JsonObject:
        name, limits = form["name"].strip(), self.ax._home.limits
        if (old := self.ax._ask("defined", kind="schedule", name=name)) and new:
            raise Conflict(f"There is already a schedule named {name!r}. Choose another name.")
        kept = old["content"] if old else {}
        inputs = read_inputs(form["inputs"], limits)
        settings: dict[str, Any] = {
            # What has not been touched keeps the types that JSON lacks.
            "inputs": self.ax._decode(inputs) if inputs == kept.get("inputs") else inputs,
            "timezone": form["timezone"].strip(),
            "catch_up": form["catch_up"],
            "replace": replace,
        }
        if self.notebook:
            settings |= {"notebook": self.notebook, "live": form["live"]}
            settings |= {key: kept[key] for key in ("kernel", "environment") if key in kept}
            settings |= {"timeout": kept["timeout_us"] / SECOND_US} if "timeout_us" in kept else {}
        elif self.workflow:
            settings |= {"workflow": self.workflow, "subject": form["subject"].strip() or None}
        else:
            raise InvalidInput("Publish the workflow before you schedule it.")
        return defined_from(DASHBOARD, lambda: dict(self.ax.schedule(name, form["cron"], **settings)))

    def enable(self, name: str, enabled: bool) -> None:
        (self.ax.resume if enabled else self.ax.pause)(name, kind="schedule")

    def fire(self, name: str) -> None:
        self.ax.fire(name)

    def unschedule(self, name: str) -> None:
        self.ax.remove(name, kind="schedule")

    def schedules(self) -> JsonObject:
        of = {"workflow": self.workflow, "notebook": self.notebook}
        rows = self.query("schedules_of", **of, size=TRIGGERS, chars=VALUE_CHARS)
        for row in rows:
            row["next"] = row["next_run_at"] and _local(instant_us(row["next_run_at"]), row["timezone"])
            # Python writes them because JavaScript would round their long integers.
            inputs = row["editable"] and json.loads(row["inputs"])
            row["inputs"] = json.dumps(inputs, indent=2, ensure_ascii=False) if inputs else ""
        return {"rows": rows, "executing": self.ax._ask("scheduling")["executing"]}


class NotebookTriggers(Scheduling):
    kind, label = "notebook-triggers", "Schedules"

    def __init__(self, ax: "Axiom", notebook: Path) -> None:
        super().__init__(ax, notebook)
        self.notebook, self._name = str(notebook.resolve()), notebook.stem

    def state(self) -> JsonObject:
        return {"name": self._name, "schedules": self.schedules()}

    def html(self, state: JsonObject) -> str:
        rows = [[row["name"], row["cron"], utc(row["next_run_at"])] for row in state["schedules"]["rows"]]
        return html_table(f"Schedules of {self._name}", ["Name", "Cron", "Next"], rows, len(rows))


def _local(instant: int, timezone: str) -> str:
    return f"{to_datetime(instant).astimezone(ZoneInfo(timezone)):%a %Y-%m-%d %H:%M %Z}"
