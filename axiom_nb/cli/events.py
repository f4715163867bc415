"""Commands that emit events."""

from pathlib import Path
from typing import Annotated

import typer

from axiom_nb.cli.app import HomeOption, JsonOption, app, named_values, opened, parsed_json
from axiom_nb.cli.printing import print_json, progress, say
from axiom_nb.client import services_of
from axiom_nb.model.errors import InvalidInput
from axiom_nb.services.events import Columns

Source = Annotated[str | None, typer.Option(help="An event is stored once for each source and id.")]


@app.command()
def emit(
    type: str,
    values: Annotated[
        list[str] | None, typer.Argument(help="The payload: a JSON object, or name=value words.")
    ] = None,
    payload: Annotated[str | None, typer.Option(help="The payload, as any JSON value.")] = None,
    ref: Annotated[str | None, typer.Option(help="The subject that it is about.")] = None,
    id: str | None = None,
    source: Source = None,
    time: Annotated[str | None, typer.Option(help="When it happened, in ISO 8601.")] = None,
    actor: str | None = None,
    repository: str | None = None,
    home: HomeOption = None,
    as_json: JsonOption = False,
) -> None:
    """Store one event, and route it."""
    if values and payload is not None:
        raise InvalidInput("Give the payload as arguments or with --payload, not both.")
    content = (
        named_values(values or [], "The payload") if payload is None else parsed_json(payload, "The payload")
    )
    with opened(home) as ax:
        event = ax.emit(
            type, content, ref=ref, id=id, source=source, time=time, actor=actor, repository=repository
        )
    if as_json:
        print_json(event)
    else:
        say(f"{event.id} had been stored already, so nothing happened." if event.duplicate else event.id)


@app.command()
def ingest(
    file: Annotated[Path, typer.Argument(help="CSV, Excel, JSON Lines, Parquet or XES; gzipped or not.")],
    type: Annotated[str, typer.Option(help="The column of types.")] = "type",
    ref: Annotated[str, typer.Option(help="The column of refs.")] = "ref",
    id: Annotated[str, typer.Option(help="The column of ids.")] = "id",
    time: Annotated[str, typer.Option(help="The column of times.")] = "time",
    source: Source = None,
    sheet: Annotated[str | None, typer.Option(help="The workbook's sheet, if several hold events.")] = None,
    home: HomeOption = None,
    as_json: JsonOption = False,
) -> None:
    """Emit each row of a file as an event. One bad row refuses the file."""
    columns = Columns(type=type, ref=ref, id=id, time=time, source=source, sheet=sheet)
    with opened(home) as ax:
        with progress("Reading") as read:
            events = services_of(ax).events.read_new(file, columns, read)
        with progress("Storing", len(events)) as stored:
            counts = services_of(ax).events.store_in_chunks(events, stored)
    if as_json:
        print_json(counts)
    else:
        say(f"{counts.accepted:,} accepted, {counts.duplicates:,} duplicates")
