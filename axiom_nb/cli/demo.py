"""The command that shows the product at work."""

import os
import sys
import tempfile
from pathlib import Path
from typing import Annotated

import typer

import axiom_nb
from axiom_nb.cli.app import JsonOption, app
from axiom_nb.cli.printing import note, print_rows, records, say
from axiom_nb.demo import lay_out, play
from axiom_nb.model.errors import AxiomError, InvalidInput
from axiom_nb.platform import posix
from axiom_nb.protocol.work import HOME_VARIABLE
from axiom_nb.services import homes

_OUTCOME = """
    SELECT subject AS file, runs.status, (context->>'rows')::INTEGER AS rows,
           count(*) FILTER (name = 'profile') AS profiled, context->'problems' AS problems, failure_reason
    FROM runs JOIN steps ON run_id = runs.id WHERE workflow = 'check-file'
    GROUP BY id, subject, runs.status, context, failure_reason ORDER BY min(runs.n)
"""


@app.command()
def demo(
    folder: Annotated[
        Path | None, typer.Argument(help="A folder of CSV files. Default: sample files.")
    ] = None,
    headless: Annotated[bool, typer.Option("--headless", help="Run the tour and print the outcome.")] = False,
    browser: Annotated[bool, typer.Option(help="Whether to open a browser.")] = True,
    port: Annotated[int | None, typer.Option(help="JupyterLab's port.")] = None,
    home: Annotated[Path | None, typer.Option("--home", help="Default: one of the demo's own.")] = None,
    as_json: JsonOption = False,
) -> None:
    """Copy a tour into ./axiom-demo, and open it in JupyterLab."""
    if folder and not (folder := folder.expanduser().resolve()).is_dir():
        raise InvalidInput(f"{folder} is not a folder. Name one that holds CSV files.")
    if headless:
        _headless(folder, home, as_json)
        return
    tour = lay_out(Path("axiom-demo").absolute(), folder)
    os.environ[HOME_VARIABLE] = str(homes.prepare((home or tour.parent / ".axiom").absolute()).folder)
    # Unlike a file given as an argument, this option also applies to the address that JupyterLab prints.
    options = [f"--LabApp.default_url=/lab/tree/{tour.name}"]
    options += [] if browser else ["--no-browser"]
    options += [f"--port={port}"] if port else []
    options += ["--allow-root"] if posix.user_id() == 0 else []
    os.chdir(tour.parent)
    os.execv(sys.executable, [sys.executable, "-m", "jupyterlab", *options])


def _headless(folder: Path | None, home: Path | None, as_json: bool) -> None:
    with tempfile.TemporaryDirectory(prefix="axiom-demo-") as scratch:
        place = lay_out(Path(scratch), folder).parent
        with axiom_nb.open(home or place / ".axiom", execute=True) as ax:
            play(ax, place, folder, note if as_json else say)
            rows = records(ax.sql(_OUTCOME), "problems")
            failed = ax.sql(
                "SELECT detail FROM firings WHERE outcome = 'failed' AND schedule = 'watch-folder'"
            )
    columns = ["file", "status", "rows", "profiled", "problems"]
    print_rows(rows, as_json, "The folder holds no CSV file.", columns)
    for (reason,) in [*failed, *([row["failure_reason"]] for row in rows)]:
        if reason:
            raise AxiomError(f"The demo's job failed. {reason}")
