"""What a run is doing just now. None of it is in the journal, so no commit announces it."""

from collections.abc import Collection

from axiom_nb.client import Axiom, services_of
from axiom_nb.model.remedies import FIX_OR_RESUME, worded
from axiom_nb.model.values import JsonObject
from axiom_nb.widgets.runs.models import OpenAttempt
from axiom_nb.widgets.runs.published import published
from axiom_nb.widgets.text import clipped, utc
from axiom_nb.widgets.view import rows_of

_ATTEMPTS, _CAUSES, _CAUSE_CHARS = 30, 4, 1000
_QUEUED, _WAITS = 300, 4


def under_way(ax: Axiom, run_id: str) -> list[OpenAttempt]:
    """The oldest open attempts, each with what it has published and the last line of its log."""
    rows = rows_of(ax, "open_attempts", run=run_id, size=_ATTEMPTS)
    for row in rows:
        row |= published(ax, row["n"])
        last_line = row.pop("log").rstrip().rpartition("\n")[2]
        row["line"] = clipped(last_line)
    return [OpenAttempt.from_row(row) for row in rows]


def waiting_for(ax: Axiom, run_id: str) -> dict[int | None, str]:
    """What each queued step waits for, by its number. None stands for the workflow's function."""
    return {
        n: worded(clipped(cause, _CAUSE_CHARS), "screen") for n, cause in services_of(ax).runs.delays(run_id)
    }


def _queue_reasons(ax: Axiom, causes: dict[int | None, str]) -> list[str]:
    """A sentence for each cause. A run with many parallel steps has few causes for them."""
    steps: dict[str, list[int]] = {}
    for n, cause in causes.items():
        steps.setdefault(cause, []).extend([] if n is None else [n])
    shown = dict(list(steps.items())[:_CAUSES])
    alone = [numbers[0] for numbers in shown.values() if len(numbers) == 1]
    titles = {row["n"]: row["title"] for row in rows_of(ax, "step_titles", steps=alone)} if alone else {}

    def who(numbers: list[int]) -> str:
        if len(numbers) == 1:
            return f"“{titles.get(numbers[0], 'A step')}” is waiting"
        return f"{len(numbers):,} steps are waiting" if numbers else "Waiting"

    return [f"{who(numbers)} for {cause.rstrip('.')}." for cause, numbers in shown.items()]


def queued_names(ax: Axiom, causes: dict[int | None, str]) -> list[str]:
    numbers = [n for n in causes if n is not None][:_QUEUED]
    return sorted({row["name"] for row in rows_of(ax, "step_titles", steps=numbers)}) if numbers else []


def quarantines(ax: Axiom, kind: str, names: Collection[str]) -> list[str]:
    """A sentence for each of those definitions that runs apart."""
    return [_apart(row) for row in rows_of(ax, "quarantined") if row["kind"] == kind and row["name"] in names]


def quarantines_of_run(ax: Axiom, id: str, workflow: str, status: str) -> list[str]:
    if status in ("completed", "cancelled") or not (rows := rows_of(ax, "quarantined")):
        return []
    used = {("action", row["name"]) for row in rows_of(ax, "actions_of_run", run=id)}
    used.add(("workflow", workflow))
    return [_apart(row) for row in rows if (row["kind"], row["name"]) in used]


def _apart(row: JsonObject) -> str:
    it, apart = f"The {row['kind']} {row['name']!r}", "so it runs apart from other work"
    if row["is_guilty"]:
        return worded(f"{it} has killed its process, {apart}. {FIX_OR_RESUME(row['name'])}", "screen")
    return f"{it} was running when a process died, {apart} until it has been seen to end well."


def why_waiting(ax: Axiom, run_id: str, causes: dict[int | None, str]) -> tuple[list[str], bool]:
    """A sentence for each thing that an active run waits for, and whether one of them is a person."""
    waits = rows_of(ax, "waiting_steps", run=run_id, size=_WAITS)
    more = waits[0]["total"] - len(waits) if waits else 0
    reasons = [*map(_wait_reason, waits), *([f"And {more:,} more."] if more else [])]
    return reasons + _queue_reasons(ax, causes), any(step["asks"] for step in waits)


def _wait_reason(step: JsonObject) -> str:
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
    if step["kind"] == "workflow":
        return f"Waiting for the child run “{step['title']}” to end{until}."
    return f"Waiting at “{step['title']}”{until}."
