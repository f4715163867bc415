"""Commands that keep a home."""

from pathlib import Path
from typing import Annotated

import typer

from axiom_nb.cli.app import HomeOption, JsonOption, app, existing, opened
from axiom_nb.cli.printing import print_json, progress, say
from axiom_nb.client import homes
from axiom_nb.model.errors import NotFound
from axiom_nb.model.home import Home


@app.command()
def backup(
    folder: Annotated[Path, typer.Argument(help="A new or empty folder.")],
    home: HomeOption = None,
    as_json: JsonOption = False,
) -> None:
    """Copy the home while it runs. The copy is a home: to restore it, move it into place."""
    if not Home(found := homes.find_folder(home)).database.exists():
        raise NotFound(f"There is no home at {found} to back up. Name it with --home.")
    with opened(home) as ax, progress("Copying"):
        path = ax.backup(folder)
    print_json({"backup": path}) if as_json else say(f"Backed up to {path}")


@app.command()
def prune(
    older_than: Annotated[
        str | None, typer.Option(help="A duration such as P90D. Default: the setting keep_days.")
    ] = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only count.")] = False,
    home: HomeOption = None,
    as_json: JsonOption = False,
) -> None:
    """Remove old ended runs with their notebooks and tables, and the old events that no run can need."""
    with existing(home) as ax, progress("Pruning"):
        pruned = ax.prune(older_than, dry_run=dry_run)
    if as_json:
        return print_json(pruned)
    counts = ", ".join(
        f"{name}: {pruned[name]:,}" for name in ("runs", "events", "polls", "files")[: 4 - dry_run]
    )
    return say(f"{'Would remove' if dry_run else 'Removed'} {counts}. {pruned.note or ''}".rstrip())
