"""Commands that look at a home as a whole."""

from typing import Annotated

import typer

from axiom_nb.cli.app import HomeOption, JsonOption, app, existing
from axiom_nb.cli.printing import about_problem, print_json, print_table, say
from axiom_nb.client import services_of
from axiom_nb.host import presence
from axiom_nb.host.attaching import address
from axiom_nb.services.definitions.sources import SourceStatus

_COUNTS = """
    SELECT (SELECT count(*) FROM events) AS events,
           (SELECT count(*) FROM tasks WHERE ended_at IS NULL) AS open_tasks,
           (SELECT count(*) FROM waits) AS open_waits,
           (SELECT count(*) FROM schedules WHERE enabled) AS schedules
"""


@app.command()
def status(
    check: Annotated[
        bool, typer.Option("--check", help="Exit with 1 if there is any problem, or no home.")
    ] = False,
    home: HomeOption = None,
    as_json: JsonOption = False,
) -> None:
    """List the problems, say who hosts and executes, and count what the home holds."""
    with existing(home) as ax:
        services = services_of(ax)
        host = None if services.connection.is_hosting else address.look_up(services.home)
        workers = sorted(
            w for w in presence.present(services.home) if presence.departure(services.home, w) is None
        )
        runs = dict(ax.sql("SELECT status, count(*) FROM runs GROUP BY ALL ORDER BY ALL").fetchall())
        [counts] = ax.sql(_COUNTS).records()
        sources, problems = ax.sources(), ax.problems()
        folder = None if services.home.in_memory else ax.home
    if as_json:
        processes = {"host_pid": host and host.pid, "workers": workers}
        print_json(
            {"home": folder, **processes, "runs": runs, **counts, "sources": sources, "problems": problems}
        )
    else:
        say(f"Home: {folder or 'none'}\nHost: {host or 'none'}")
        say(f"Executing: {', '.join(workers) or 'nobody, so steps wait for `axiom-nb serve`'}")
        say(f"Runs: {', '.join(f'{count:,} {name}' for name, count in runs.items()) or 'none'}")
        lines = [f"{name.replace('_', ' ').capitalize()}: {count:,}" for name, count in counts.items()]
        say("\n".join([*lines, *map(_about_source, sources)]))
        say(f"Problems: {len(problems) or 'none'}")
        for problem in problems:
            say(f"\n{about_problem(problem)}")
    # A monitor that looks in the wrong folder must not report that all is well.
    if check and (problems or folder is None):
        raise typer.Exit(1)


@app.command()
def dismiss(
    which: Annotated[str, typer.Argument(help="A problem's name, or the id of one failed run.")],
    home: HomeOption = None,
) -> None:
    """Take failures that you have seen off the list of problems."""
    with existing(home) as ax:
        ax.dismiss(which)
        say(f"Dismissed. Problems left: {len(ax.problems()) or 'none'}")


@app.command()
def sql(query: str, home: HomeOption = None, as_json: JsonOption = False) -> None:
    """Run one read-only query over the home's views."""
    with existing(home) as ax:
        result = ax.sql(query)
    if as_json:
        print_json(result.records())
    else:
        print_table(result.columns, result.fetchall())


def _about_source(source: SourceStatus) -> str:
    state = "paused, " if not source.enabled else "failing, " if source.failing else ""
    success = f"{at:%Y-%m-%d %H:%M:%SZ}" if (at := source.last_success_at) else "never"
    line = f"Source {source.name} ({source.type}): {state}last success {success}"
    if at := source.last_error_at:
        line += f"\n  Last error {at:%Y-%m-%d %H:%M:%SZ}: {source.last_error}"
    return line
