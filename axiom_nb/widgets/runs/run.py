"""One run: its heading, its drawing, its details and the step that is selected."""

import json
from typing import TYPE_CHECKING

from axiom_nb.model.definitions import is_function
from axiom_nb.model.errors import require_choice, unknown
from axiom_nb.model.times import to_iso
from axiom_nb.model.values import JsonObject
from axiom_nb.widgets.definitions.staleness import ShowsStale
from axiom_nb.widgets.events import shown_event
from axiom_nb.widgets.files import ShowsFiles
from axiom_nb.widgets.previews.notebooks import running_cell
from axiom_nb.widgets.previews.stored_values import shown_file, shown_value
from axiom_nb.widgets.runs import activity
from axiom_nb.widgets.runs.function_drawing import STEPS, FunctionDrawing
from axiom_nb.widgets.runs.graph_drawing import GraphDrawing
from axiom_nb.widgets.text import VALUE_CHARS, clipped, html_table, plain, utc

if TYPE_CHECKING:
    from axiom_nb.client import Axiom

_REASONS = 4
_WARNINGS, _REPORTS = 20, 10
_TABLE_ROWS = 50
_PARTS = ("steps", "inputs", "event", "context")


class RunView(ShowsFiles, ShowsStale):
    kind, label = "run", "Run"
    commands = ("select", "show", "cancel", "retry", "upgrade", "fork", "read", "store_notebook")

    def __init__(self, ax: "Axiom", run_id: str) -> None:
        self._run = ax.run(run_id)
        super().__init__(ax, self._run.id)
        self._selected: tuple[str, int | None] | None = None
        self._part = _PARTS[0]
        self._drawing: tuple[int, GraphDrawing | FunctionDrawing] | None = None

    def select(self, node: str | None, visit: int | None = None) -> None:
        """With no visit named, the newest one is shown, whichever that comes to be."""
        self._selected = None if node is None else (node, visit)

    def show(self, part: str) -> None:
        """What stands under the drawing."""
        require_choice("A run's part", part, _PARTS)
        self._part = part

    def cancel(self) -> None:
        self._run.cancel()

    def retry(self, upgrade: bool = False) -> None:
        self._run.retry(upgrade)

    def upgrade(self) -> None:
        self._run.upgrade()

    def fork(self, step: str, upgrade: bool = False) -> str:
        """Gives the new run's id."""
        return self._run.fork(step, upgrade=upgrade).id

    def state(self) -> JsonObject:
        if not (found := self.query("run", run=self._run.id)):
            raise unknown("run", self._run.id, (), "It has been deleted.")
        [run] = found
        reason = run.pop("reason")
        waits = [] if reason or run["ended_at"] else self.query("waiting_steps", run=run["id"], size=_REASONS)
        has = {row["what"] for row in self.query("what_run_has", n=self._run._start["n"])}
        under_way = activity.under_way(self.ax, run["id"]) if "open attempts" in has else []
        self.is_moving = run["status"] == "running" or bool(under_way)
        causes = activity.waiting_for(self.ax, run["id"]) if self.is_moving else {}
        run["reasons"] = [reason] if reason else [*_reasons(waits), *activity.queue_reasons(self.ax, causes)]
        run["quarantines"] = activity.quarantines_of_run(self.ax, run) if "quarantines" in has else []
        run["stale"] = self._stale(run)
        run["asks"] = any(step["asks"] for step in waits)
        warnings = self.query("run_warnings", run=run["id"], size=_WARNINGS) if "warnings" in has else []
        reports = self.query("reports_of_run", run=run["id"], size=_REPORTS) if "reports" in has else []
        drawn = self._drawing_of(run).draw(self.query)
        if warnings:
            self._mark_warned(drawn["drawing"]["nodes"])
        return {
            "run": run,
            "warnings": warnings,
            "under_way": under_way,
            "queued": activity.queued_names(self.ax, causes),
            "reports": [report | {"file": shown_file(self.ax, report["file"])} for report in reports],
            "selected": self._selected
            and {"node": self._selected[0], "visit": self._visit(*self._selected, causes)},
            "part": {"name": self._part} | self._shown_part(run),
            **drawn,
        }

    def html(self, state: JsonObject) -> str:
        run = state["run"]
        steps = self.query("latest_steps", run=run["id"], size=_TABLE_ROWS, markers=True)
        rows = ([step["title"], step["kind"], step["status"], utc(step["started_at"])] for step in steps)
        caption = " · ".join([run["title"], run["status"], *run["reasons"]])
        notes = [f"Warning: {warning['message']}" for warning in state["warnings"]]
        total = steps[0]["total"] if steps else 0
        return html_table(caption, ["Step", "Kind", "Status", "Started"], rows, total, notes)

    def _stale(self, run: JsonObject) -> list[JsonObject]:
        """The actions whose notebooks a retry or a fork would take from their files, if it upgraded."""
        if not run["ended_at"] and run["status"] != "blocked":
            return []
        names = [row["name"] for row in self.query("actions_of_run", run=run["id"])]
        return [
            {"name": name, "file": file} for name, file in sorted(self.stale_files("action", names).items())
        ]

    def _mark_warned(self, nodes: list[JsonObject]) -> None:
        names = [node["id"] for node in nodes]
        warned = {row["step"] for row in self.query("warned_steps", run=self._run.id, names=names)}
        for node in nodes:
            node["warned"] = node["id"] in warned

    def _drawing_of(self, run: JsonObject) -> GraphDrawing | FunctionDrawing:
        # An upgrade changes a run's revision.
        if self._drawing is None or self._drawing[0] != run["revision"]:
            [revision] = self.query("revision", run=run["id"], revision=run["revision"])
            content = json.loads(revision["content"])
            drawing = FunctionDrawing(run["id"]) if is_function(content) else GraphDrawing(run["id"], content)
            self._drawing = run["revision"], drawing
        return self._drawing[1]

    def _shown_part(self, run: JsonObject) -> JsonObject:
        if self._part == "steps":
            steps = self.query("latest_steps", run=run["id"], size=STEPS, markers=False)
            # Open steps reach to the present, which the page knows unless the home has a clock of its own.
            clock = self.services.connection.clock
            return {"steps": steps, "now": to_iso(clock._now_us()) if clock and not run["ended_at"] else None}
        if self._part == "event":
            return {"event": run["event"] and shown_event(self.ax, run["event"])}
        rows = self.query(f"run_{self._part}", run=run["id"], chars=VALUE_CHARS)
        return {"value": shown_value(self.ax, rows[0]["value"]) if rows else None}

    def _visit(self, node: str, number: int | None, causes: dict[int | None, str]) -> JsonObject | None:
        for visit in self.query("visit", run=self._run.id, name=node, number=number, chars=VALUE_CHARS):
            return visit | {
                "input": shown_value(self.ax, visit["input"]),
                "output": shown_value(self.ax, visit["output"]),
                "error": visit["error"] and clipped(visit["error"], VALUE_CHARS),
                "warnings": [
                    row["message"] for row in self.query("step_warnings", step=visit["n"], size=_WARNINGS)
                ],
                "waiting_for": causes.get(visit["n"]),
                "attempts": [self._attempt(row) for row in self.query("attempts", step=visit["n"])],
            }
        return None

    def _attempt(self, row: JsonObject) -> JsonObject:
        attempt = activity.with_published(self.ax, row | {"log": plain(row["log"] or "")})
        if attempt.get("cell") and attempt["notebook"]:
            attempt["parts"] = running_cell(self.ax.home / attempt["notebook"], attempt["cell"])
        return attempt


def _reasons(waits: list[JsonObject]) -> list[str]:
    more = waits[0]["total"] - len(waits) if waits else 0
    return [*map(_why_waiting, waits), *([f"And {more:,} more."] if more else [])]


def _why_waiting(step: JsonObject) -> str:
    until = f", until {utc(step['due_at'])}" if step["due_at"] else ""
    if step["kind"] == "task":
        return f"Waiting for an answer to “{step['about']}” in the inbox{until}."
    if step["kind"] == "gate":
        return f"Waiting for “{step['title']}” to be approved in the inbox{until}."
    if step["kind"] == "wait":
        return f"Waiting for the event {step['about']}{until}."
    if step["kind"] == "action" and step["about"]:
        return f"Waiting for the report “{step['about']}” to be sent."
    if step["kind"] == "action":
        return f"Waiting to try “{step['title']}” again{until}."
    return f"Waiting at “{step['title']}”{until}."
