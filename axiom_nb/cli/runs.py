"""Commands about runs."""

from textwrap import indent
from typing import Annotated

import typer
from msgspec.structs import asdict

from axiom_nb.cli.app import HomeOption, JsonOption, app, existing, named_values
from axiom_nb.cli.printing import print_json, print_rows, records, say
from axiom_nb.client import Axiom, Run, services_of
from axiom_nb.model.times import to_datetime
from axiom_nb.model.values import JsonObject
from axiom_nb.services.read_models.operations import Diagnosis
from axiom_nb.services.runs import StoredRun

RunId = Annotated[str, typer.Argument(help="The run's id, or the start of it.")]
Labels = Annotated[list[str] | None, typer.Option("--label", help="May be repeated.")]

_STEPS = """
    SELECT * EXCLUDE (run_id, ended_n),
           ARRAY(SELECT message FROM warnings w WHERE w.step_n = s.n ORDER BY w.n) AS warnings
    FROM steps s WHERE run_id = ? ORDER BY n
"""
_WARNINGS = """
    SELECT message, arg_min_null(step, n), count(step) FROM warnings
    WHERE run_id = ? GROUP BY message ORDER BY min(n)
"""


@app.command()
def start(
    workflow: str,
    subject: Annotated[str, typer.Option(help="The ref of what the run is about.")],
    inputs: Annotated[
        list[str] | None,
        typer.Option("--input", "--inputs", help="name=value, or a JSON object. May be repeated."),
    ] = None,
    title: str | None = None,
    labels: Labels = None,
    event: Annotated[str | None, typer.Option(help="Start it from the stored event with this id.")] = None,
    id: Annotated[
        str | None, typer.Option(help="A key: starting with it again gives the earlier run.")
    ] = None,
    refresh: Annotated[bool, typer.Option("--refresh", help="Ignore the cache.")] = False,
    home: HomeOption = None,
    as_json: JsonOption = False,
) -> None:
    """Start a run. Its steps are executed by `serve` or by a notebook that has the home open."""
    given = named_values(inputs or [], "An input")
    with existing(home) as ax:
        run = ax.start(
            workflow,
            subject=subject,
            inputs=given,
            title=title,
            labels=labels,
            event=event,
            id=id,
            refresh=refresh,
        )
        _report(ax, run, as_json)


@app.command()
def runs(
    status: Annotated[list[str] | None, typer.Option(help="A status, or `active`. May be repeated.")] = None,
    workflow: str | None = None,
    subject: str | None = None,
    labels: Labels = None,
    limit: Annotated[int | None, typer.Option(min=0, help="Default: 50 in a table, and all as JSON.")] = None,
    home: HomeOption = None,
    as_json: JsonOption = False,
) -> None:
    """List runs, newest first."""
    with existing(home) as ax:
        service = services_of(ax).runs
        total = service.count(filters := service.filters(status, workflow, subject, labels))
        shown = service.matching(filters, min(total, (total if as_json else 50) if limit is None else limit))
        columns = ["id", "workflow", "subject", "status", "started_at"]
        print_rows([_summary(run) for run in shown], as_json, "No run matches.", columns)
        if not as_json and total > len(shown):
            say(f"The newest {len(shown):,} of {total:,}. --limit shows more.")


@app.command()
def show(
    run_id: Annotated[
        str,
        typer.Argument(help="The run's id or the start of it. A schedule's name gives its newest failure."),
    ],
    home: HomeOption = None,
    as_json: JsonOption = False,
) -> None:
    """Show a run: where it failed, its steps and its warnings."""
    from axiom_nb.widgets.runs.activity import quarantines_of_run

    with existing(home) as ax:
        services = services_of(ax)
        diagnosis = services.diagnoses.find(run_id, "command")
        if (id := diagnosis.id) is None:
            return _show_firing(diagnosis, as_json)
        [run] = records(
            ax.sql("SELECT * EXCLUDE n FROM runs WHERE id = ?", [id]), "labels", "inputs", "context"
        )
        steps = records(ax.sql(_STEPS, [id]), "input", "output", "error")
        warnings = ax.sql(_WARNINGS, [id]).fetchall()
        causes = dict(services.runs.delays(id))
        run["quarantines"] = quarantines_of_run(ax, id, run["workflow"], run["status"])
    for step in steps:
        step["waiting_for"] = causes.get(step.pop("n"))
    if as_json:
        run |= {"warnings": [row[0] for row in warnings], "waiting_for": list(dict.fromkeys(causes.values()))}
        return print_json(run | {"diagnosis": asdict(diagnosis), "steps": steps})
    _say_cause(diagnosis)
    say(f"{run['title']}\n{id}, revision {run['revision']} of {run['workflow']}: {run['status']}")
    for cause in dict.fromkeys(causes.values()):
        say(f"Waiting for {cause}")
    for sentence in run["quarantines"]:
        say(sentence)
    say()
    for step in steps:
        step["status"] = "queued" if step["waiting_for"] else step["status"]
        step["error"] = step["error"] and f"{step['error']['type']}: {step['error']['message']}"
    print_rows(steps, False, "It has no steps.", ["name", "kind", "status", "attempt", "started_at", "error"])
    for message, step, count in warnings:
        place = f" from {step}" * bool(step) + f" and {count - 1:,} more" * (count > 1)
        say(f"\nWarning{place}: {message}")
    return _say_evidence(diagnosis)


def _show_firing(diagnosis: Diagnosis, as_json: bool) -> None:
    if as_json:
        print_json({"diagnosis": asdict(diagnosis)})
    else:
        _say_cause(diagnosis)
        say(diagnosis.title)
        _say_evidence(diagnosis)


def _say_cause(diagnosis: Diagnosis) -> None:
    if diagnosis.line:
        say(diagnosis.line)
    if diagnosis.reason:
        say(f"{diagnosis.reason}\n")


def _say_evidence(diagnosis: Diagnosis) -> None:
    if diagnosis.traceback:
        say(f"\n{diagnosis.traceback.strip()}")
    if diagnosis.log_tail:
        log = f"the log of {diagnosis.step}" if diagnosis.step else "its log"
        say(f"\nThe end of {log}:\n{indent(diagnosis.log_tail, '  ')}")
    if diagnosis.notebook:
        say(f"\nThe executed copy: {diagnosis.notebook}")


@app.command()
def cancel(
    run_id: RunId, reason: str | None = None, home: HomeOption = None, as_json: JsonOption = False
) -> None:
    """Cancel an active run."""
    with existing(home) as ax:
        (run := ax.run(run_id)).cancel(reason)
        _report(ax, run, as_json)


@app.command()
def retry(
    run_id: RunId,
    upgrade: Annotated[
        bool, typer.Option("--upgrade", help="On the newest revision, with notebooks as they are now.")
    ] = False,
    home: HomeOption = None,
    as_json: JsonOption = False,
) -> None:
    """Resume a failed or blocked run at the step where it stopped."""
    with existing(home) as ax:
        _report(ax, ax.run(run_id).retry(upgrade), as_json)


def _report(ax: Axiom, run: Run, as_json: bool) -> None:
    summary = _summary(services_of(ax).runs.find(run.id))
    if as_json:
        print_json(summary)
    else:
        reason = summary["blocked_reason"]
        say(f"{run.id} {summary['status']}" + (f": {reason}" if reason else ""))


def _summary(run: StoredRun) -> JsonObject:
    start = {name: getattr(run.start, name) for name in ("id", "workflow", "subject", "title", "labels")}
    state = ("status", "revision", "version", "failure_reason", "blocked_reason")
    started_at = to_datetime(run.start.started_at)
    return start | {"started_at": started_at} | {name: getattr(run.state, name) for name in state}
