"""The schedules of one workflow, or of one trigger notebook."""

import inspect
import json
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar
from zoneinfo import ZoneInfo

from axiom_nb.engine.cron import Cron
from axiom_nb.model.errors import Conflict, InvalidInput
from axiom_nb.model.times import instant_us, to_datetime
from axiom_nb.model.values import JsonObject
from axiom_nb.widgets.definitions.drafts import DASHBOARD, defined_from, read_inputs
from axiom_nb.widgets.definitions.staleness import ShowsStale
from axiom_nb.widgets.runs.input_edits import InputEdits
from axiom_nb.widgets.text import VALUE_CHARS, html_table, utc

if TYPE_CHECKING:
    from axiom_nb.client import Axiom

TRIGGERS = 100
_PREVIEWED = 5
# What the form sets in a schedule's content. An edit keeps all the rest.
_IN_FORM = ("cron", "timezone", "catch_up", "inputs", "workflow", "subject", "notebook")


class Scheduling(ShowsStale):
    """The commands of src/workflows/Schedules.tsx."""

    commands: ClassVar[Sequence[str]] = (
        "preview",
        "schedule",
        "enable",
        "fire",
        "unschedule",
        "store_notebook",
    )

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
        edits = InputEdits(kept.get("inputs", {}), read_inputs(form["inputs"], limits))
        settings: dict[str, Any] = {
            "inputs": edits.plain,
            "timezone": form["timezone"].strip(),
            "catch_up": form["catch_up"],
        }
        if self.notebook:
            settings |= {"notebook": self.notebook, "live": form["live"]}
            # The notebook is checked against these.
            settings |= {"kernel": kept.get("kernel"), "python": kept.get("interpreter")}
        elif self.workflow:
            settings |= {"workflow": self.workflow, "subject": form["subject"].strip() or None}
        else:
            raise InvalidInput("Publish the workflow before you schedule it.")
        (call := inspect.signature(self.ax.schedule).bind(name, form["cron"], **settings)).apply_defaults()
        entry = self.ax._schedule_entry(call.arguments)
        content = entry["content"]
        content["inputs"] |= edits.stored(self.ax._home)
        if content.get("path") == kept.get("path") and kept:
            entry["content"] = kept | {key: content[key] for key in _IN_FORM if key in content}
        return defined_from(DASHBOARD, lambda: dict(self.ax._define([entry], replace)[0]))

    def enable(self, name: str, enabled: bool) -> None:
        (self.ax.resume if enabled else self.ax.pause)(name, kind="schedule")

    def fire(self, name: str) -> None:
        self.ax.fire(name)

    def unschedule(self, name: str) -> None:
        self.ax.remove(name, kind="schedule")

    def schedules(self) -> JsonObject:
        of = {"workflow": self.workflow, "notebook": self.notebook}
        rows = self.query("schedules_of", **of, size=TRIGGERS, chars=VALUE_CHARS)
        self.mark_stale("schedule", rows if self.notebook else [])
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
        actions = [
            row["name"] for row in self.query("actions_of_notebook", path=self.notebook, size=TRIGGERS)
        ]
        stale = sorted(self.stale_files("action", actions).items())
        return {"name": self._name, "schedules": self.schedules(), "stale_actions": stale}

    def html(self, state: JsonObject) -> str:
        rows = [[row["name"], row["cron"], utc(row["next_run_at"])] for row in state["schedules"]["rows"]]
        return html_table(f"Schedules of {self._name}", ["Name", "Cron", "Next"], rows, len(rows))


def _local(instant: int, timezone: str) -> str:
    return f"{to_datetime(instant).astimezone(ZoneInfo(timezone)):%a %Y-%m-%d %H:%M %Z}"
