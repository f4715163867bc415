"""Commands about definitions."""

from collections import Counter
from dataclasses import asdict
from pathlib import Path
from typing import Annotated, cast

import typer

import axiom_nb
from axiom_nb.cli.app import HomeOption, JsonOption, app, existing, opened
from axiom_nb.cli.printing import note, print_json, print_rows, say
from axiom_nb.model.definitions import KINDS, Kind

Name = Annotated[str, typer.Argument(help="The definition's name.")]
KindOption = Annotated[str | None, typer.Option("--kind", help=f"Only this kind: {', '.join(KINDS)}.")]


@app.command()
def apply(
    paths: Annotated[
        list[Path], typer.Argument(help="JSON files, folders of them, Python files and notebooks.")
    ],
    replace: Annotated[bool, typer.Option("--replace", help="Replace what was defined elsewhere.")] = False,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only show what would change.")] = False,
    prune: Annotated[bool, typer.Option("--prune", help="Remove what has left the files.")] = False,
    home: HomeOption = None,
    as_json: JsonOption = False,
) -> None:
    """Define what the files hold: all of it, or none. Python files and notebooks are run."""
    with existing(home) if dry_run else opened(home) as ax:
        applied = ax.apply(*paths, replace=replace, dry_run=dry_run, prune=prune)
    print_rows(applied, as_json, "The files define nothing.")
    if dry_run:
        note("Nothing was changed, since this is a dry run.")


@app.command()
def validate(file: Path, home: HomeOption = None, as_json: JsonOption = False) -> None:
    """List a graph workflow's problems. Errors make the exit code 1; warnings do not."""
    problems = axiom_nb.validate(file)
    counts = Counter(problem.severity for problem in problems)
    if as_json:
        print_json([asdict(problem) for problem in problems])
    else:
        say(
            "".join(f"{problem}\n" for problem in problems)
            + f"{file}: errors {counts['error']}, warnings {counts['warning']}"
        )
    if counts["error"]:
        raise axiom_nb.InvalidWorkflow(f"{file} cannot be defined as it is.")


@app.command()
def definitions(home: HomeOption = None, as_json: JsonOption = False) -> None:
    """List every definition, and where it was defined."""
    with existing(home) as ax:
        print_rows(ax.definitions(), as_json, "Nothing is defined.")


@app.command()
def pause(name: Name, kind: KindOption = None, home: HomeOption = None) -> None:
    """Stop a definition from starting anything."""
    with existing(home) as ax:
        ax.pause(name, kind=_kind(kind))


@app.command()
def resume(name: Name, kind: KindOption = None, home: HomeOption = None) -> None:
    """Undo pause."""
    with existing(home) as ax:
        ax.resume(name, kind=_kind(kind))


@app.command()
def remove(name: Name, kind: KindOption = None, home: HomeOption = None) -> None:
    """Remove a definition. Its history stays, and active runs finish."""
    with existing(home) as ax:
        ax.remove(name, kind=_kind(kind))


def _kind(kind: str | None) -> Kind | None:
    return cast(Kind | None, kind)
