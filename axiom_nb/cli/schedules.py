"""Commands about schedules and their backfills."""

from typing import Annotated

import msgspec
import typer

from axiom_nb.cli.app import HomeOption, JsonOption, app, existing, named_values
from axiom_nb.cli.printing import note, print_json, print_rows, progress, say
from axiom_nb.client import services_of
from axiom_nb.model.errors import AxiomError
from axiom_nb.model.times import to_iso
from axiom_nb.services import Services
from axiom_nb.services.backfills import in_words


@app.command()
def schedules(home: HomeOption = None, as_json: JsonOption = False) -> None:
    """List the schedules, with the next firing of each and how its last one went."""
    query = """
        SELECT s.*, last.due_at AS last_due_at, last.outcome AS last_outcome, last.detail AS last_detail
        FROM schedules s
        LEFT JOIN (FROM firings QUALIFY due_at = max(due_at) OVER (PARTITION BY schedule)) last
            ON schedule = name
        ORDER BY name
    """
    columns = ["name", "cron", "timezone", "enabled", "next_run_at", "last_outcome", "workflow", "notebook"]
    with existing(home) as ax:
        stale = {each.name for each in ax.definitions() if each.kind == "schedule" and each.stale}
        rows = [row | {"stale": row["name"] in stale} for row in ax.sql(query).records()]
    print_rows(rows, as_json, "There are no schedules.", [*columns, "stale"] if stale else columns)


@app.command()
def fire(
    schedule: str,
    at: Annotated[str | None, typer.Option("--at", help="The instant or the day. Default: now.")] = None,
    inputs: Annotated[list[str] | None, typer.Option("--input", help="name=value, or a JSON object.")] = None,
    home: HomeOption = None,
) -> None:
    """Fire a schedule, or poll a source, once."""
    with existing(home) as ax:
        ax.fire(schedule, at, named_values(inputs, "--input") if inputs else None)
        _note_if_idle(services_of(ax))


@app.command()
def backfill(
    schedule: str,
    start: str,
    end: str,
    force: Annotated[bool, typer.Option("--force", help="Also fire the instants that succeeded.")] = False,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only list the instants.")] = False,
    concurrency: Annotated[int, typer.Option("--concurrency", help="The most runs at once.")] = 1,
    wait: Annotated[bool, typer.Option("--wait", help="Show its progress until it ends.")] = False,
    home: HomeOption = None,
    as_json: JsonOption = False,
) -> None:
    """Fire a schedule's instants from START to END that have not succeeded. A date as END is a whole day."""
    with existing(home) as ax:
        backfills = services_of(ax).backfills
        started = backfills.start(schedule, start, end, force, dry_run, concurrency)
        if started.id is None:
            instants = [{"due_at": to_iso(instant)} for instant in started.instants]
            return print_rows(instants, as_json, "There is nothing to fire.")
        if not (now := backfills.progress(started.id)).ended_at:
            _note_if_idle(services_of(ax))
        if wait:
            note(f"To stop it: axiom-nb backfills --cancel {now.id[:8]}")
            with progress("Backfill", now.total) as show:
                now = backfills.wait(now.id, show=lambda so_far: show(so_far.done + so_far.failed))
    print_json(msgspec.to_builtins(now)) if as_json else say(f"The backfill {now.id} is {in_words(now)}.")
    if wait and now.status != "completed":
        raise AxiomError("Not every instant succeeded. The view `firings` has the outcome of each.")
    return None


@app.command()
def backfills(
    cancel: Annotated[str | None, typer.Option("--cancel", help="First cancel the one with this id.")] = None,
    home: HomeOption = None,
    as_json: JsonOption = False,
) -> None:
    """List the backfills, newest first, with how far each has got."""
    with existing(home) as ax:
        if cancel is not None:
            services_of(ax).backfills.cancel(cancel)
        rows = [msgspec.structs.asdict(each) for each in services_of(ax).backfills.page().items]
    columns = ["id", "schedule", "status", "total", "done", "failed", "first_at", "last_at"]
    print_rows(rows, as_json, "There are no backfills.", columns)


def _note_if_idle(services: Services) -> None:
    if not services.schedules.status().executing:
        note("No process executes steps, so this waits until one does. Start `axiom-nb serve`.")
