"""What a run is doing just now. None of it is in the journal, so no commit announces it."""

from collections.abc import Collection
from typing import TYPE_CHECKING

from axiom_nb.actions import live
from axiom_nb.client import services_of
from axiom_nb.model.values import JsonObject
from axiom_nb.widgets.text import clipped, ends, plain
from axiom_nb.widgets.view import rows_of

if TYPE_CHECKING:
    from axiom_nb.client import Axiom

_ATTEMPTS, _CAUSES, _CAUSE_CHARS = 30, 4, 1000
_QUEUED = 300
_LOG_CHARS = 8000


def under_way(ax: "Axiom", run_id: str) -> list[JsonObject]:
    """The oldest open attempts, each with what it has published and the last line of its log."""
    rows = rows_of(ax, "open_attempts", run=run_id, size=_ATTEMPTS)
    for row in rows:
        row |= published(ax, row["n"])
        last_line = row.pop("log").rstrip().rpartition("\n")[2]
        row["line"] = clipped(last_line)
    return rows


def with_published(ax: "Axiom", attempt: JsonObject) -> JsonObject:
    """An attempt's row. While it is open, it has the log and the executed copy as they are so far."""
    return attempt if attempt["outcome"] else attempt | published(ax, attempt["n"])


def waiting_for(ax: "Axiom", run_id: str) -> dict[int | None, str]:
    """What each queued step waits for, by its number. None stands for the workflow's function."""
    return {n: clipped(cause, _CAUSE_CHARS) for n, cause in services_of(ax).runs.delays(run_id)}


def queue_reasons(ax: "Axiom", causes: dict[int | None, str]) -> list[str]:
    """A sentence for each cause. A wide fan has many steps and few causes."""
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


def queued_names(ax: "Axiom", causes: dict[int | None, str]) -> list[str]:
    numbers = [n for n in causes if n is not None][:_QUEUED]
    return sorted({row["name"] for row in rows_of(ax, "step_titles", steps=numbers)}) if numbers else []


def quarantines(ax: "Axiom", kind: str, names: Collection[str]) -> list[str]:
    """A sentence for each of those definitions that runs apart."""
    return [_apart(row) for row in rows_of(ax, "quarantined") if row["kind"] == kind and row["name"] in names]


def quarantines_of_run(ax: "Axiom", run: JsonObject) -> list[str]:
    if run["status"] in ("completed", "cancelled") or not (rows := rows_of(ax, "quarantined")):
        return []
    used = {("action", row["name"]) for row in rows_of(ax, "actions_of_run", run=run["id"])}
    used.add(("workflow", run["workflow"]))
    return [_apart(row) for row in rows if (row["kind"], row["name"]) in used]


def _apart(row: JsonObject) -> str:
    it, apart = f"The {row['kind']} {row['name']!r}", "so it runs apart from other work"
    if row["is_guilty"]:
        return f"{it} has killed its process, {apart}. Fix it, or call ax.resume({row['name']!r})."
    return f"{it} was running when a process died, {apart} until it has been seen to end well."


def published(ax: "Axiom", attempt: int) -> JsonObject:
    found = live.read(services_of(ax).home, attempt)
    log = ends(plain(found.get("log", "")), _LOG_CHARS)
    return {key: found.get(key) for key in ("progress", "cell", "notebook")} | {"log": log}
