"""Commands that back up, restore, check and prune a home."""

from pathlib import Path
from typing import Annotated

import typer

from axiom_nb.cli import checkup
from axiom_nb.cli.app import HomeOption, JsonOption, app, existing, opened
from axiom_nb.cli.printing import print_json, progress, say
from axiom_nb.model.errors import Conflict, HomeError, NotFound
from axiom_nb.model.home import Home
from axiom_nb.services import homes
from axiom_nb.services.upkeep import as_path


@app.command()
def backup(
    folder: Annotated[Path, typer.Argument(help="A new or empty folder.")],
    home: HomeOption = None,
    as_json: JsonOption = False,
) -> None:
    """Copy the home while it runs. The copy is a home, which `restore` puts back."""
    _required(home, "back up")
    with opened(home) as ax, progress("Copying"):
        path = ax.backup(folder)
    print_json({"backup": path}) if as_json else say(f"Backed up to {path}")


@app.command()
def restore(
    folder: Annotated[Path, typer.Argument(help="A backup, or a salvaged home. It stays as it is.")],
    home: HomeOption = None,
    as_json: JsonOption = False,
) -> None:
    """Put a copy of a backup in the home's place. What it replaces is kept beside the home."""
    from axiom_nb.host.upkeep import recovery

    with progress("Restoring"):
        recovery.require_home(source := Home(as_path(folder)))
        homes.make_folder(found := homes.find_folder(home))
        kept = recovery.restore(Home(found), source)
    if as_json:
        return print_json({"home": found, "kept": kept})
    return say(f"Restored {found} from {folder}." + (f" What it replaced is kept in {kept}" if kept else ""))


@app.command()
def doctor(
    salvage: Annotated[
        Path | None, typer.Option(metavar="FOLDER", help="Make a new home there from what can be read.")
    ] = None,
    home: HomeOption = None,
    as_json: JsonOption = False,
) -> None:
    """Check the home, its files, its disk and its interpreters, and say what to do about each fault."""
    folder, findings = _required(home, "check"), []
    with progress("Checking"):
        if salvage:
            missing = _salvage(folder, folder := as_path(salvage))
            findings = [checkup.Finding("database", "problem", text) for text in missing]
        findings += checkup.check(folder)
    problems = sum(finding.level == "problem" for finding in findings)
    if as_json:
        print_json({"home": folder, "findings": [finding._asdict() for finding in findings]})
    else:
        say(f"Made {folder} from what could be read." if salvage else f"Checked {folder}.")
        for part, level, message in findings:
            say(f"{level:8} {part}: {message}")
        say(
            f"Problems: {problems or 'none'}."
            + f" `axiom-nb restore {folder}` puts it in place." * bool(salvage)
        )
    raise typer.Exit(bool(problems and not salvage))


def _salvage(home: Path, new: Path) -> list[str]:
    from axiom_nb.host.upkeep import recovery

    try:
        return recovery.salvage(Home(home), new)
    except Conflict as is_open:  # The home is open, and its host may still be able to make a full backup.
        try:
            with opened(home) as ax:
                ax.backup(new)
        except HomeError:
            raise is_open from None
        return []


def _required(home: Path | None, to: str) -> Path:
    if not Home(found := homes.find_folder(home)).database.exists():
        raise NotFound(f"There is no home at {found} to {to}. Name it with --home.")
    return found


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
