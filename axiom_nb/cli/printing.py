"""What commands print.

Users' text never reaches the terminal as markup or as a control code. The remedies in our own messages are
put in the command line's words, except in JSON and in the results of SQL, which show data as it is stored.
"""

import re
import shlex
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from datetime import datetime

import orjson

from axiom_nb.model.operations.problems import Problem
from axiom_nb.model.remedies import worded
from axiom_nb.model.values import Json, JsonObject
from axiom_nb.services.results import Result

_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff]")


def say(text: object = "") -> None:
    print(_inert(worded(str(text), "command")), flush=True)


def note(text: object) -> None:
    print(_inert(worded(str(text), "command")), file=sys.stderr)


def print_json(value: object) -> None:
    print(orjson.dumps(value, str, orjson.OPT_INDENT_2 | orjson.OPT_NON_STR_KEYS).decode())


def print_rows(
    rows: Sequence[Mapping[str, Json]], as_json: bool, empty: str, columns: Sequence[str] = ()
) -> None:
    """As JSON every field is printed; as a table only `columns`, if they are given."""
    if as_json:
        print_json(rows)
    elif rows:
        columns = columns or list(rows[0])
        print_table(columns, [[_worded(row[column]) for column in columns] for row in rows])
    else:
        say(empty)


def print_table(columns: Sequence[str], rows: Sequence[Sequence[Json]]) -> None:
    """Nothing is cut or wrapped, so an id can be copied and a line can be searched for."""
    lines = [[_cell(value) for value in row] for row in (columns, *rows)]
    widths = [min(max(map(len, column)), 60) for column in zip(*lines, strict=True)]
    print("\n".join("  ".join(map(str.ljust, line, widths)).rstrip() for line in lines))


def about_problem(problem: Problem) -> str:
    """Lines after the first are indented, so that a user's text cannot pass for another entry of a log."""
    heading = f"{problem.kind} {problem.name!r}, since {problem.since:%Y-%m-%d %H:%M:%SZ}"
    shown = problem.run_id or (problem.kind == "failing-schedule" and shlex.quote(problem.name))
    next_step = [f"`axiom-nb show {shown}` says more."] if shown else []
    return "\n  ".join([heading, *problem.message.splitlines(), *next_step])


def records(result: Result, *nested: str) -> list[JsonObject]:
    """The rows, with the columns that are named in `nested` parsed as JSON."""
    return [
        row | {name: row[name] and orjson.loads(row[name]) for name in nested} for row in result.records()
    ]


@contextmanager
def progress(what: str, total: int | None = None) -> Iterator[Callable[[int], None]]:
    """Yields what takes the count so far. It shows only on a terminal."""
    from rich.console import Console
    from rich.progress import MofNCompleteColumn, Progress

    columns = [*Progress.get_default_columns(), MofNCompleteColumn()]
    with Progress(
        *columns, console=Console(stderr=True), transient=True, disable=not sys.stderr.isatty()
    ) as bar:
        task = bar.add_task(what, total=total)
        yield lambda done: bar.update(task, completed=done)


def _worded(value: Json) -> Json:
    return worded(value, "command") if isinstance(value, str) else value


def _cell(value: Json) -> str:
    if isinstance(value, datetime):
        return value.isoformat(" ", "seconds").replace("+00:00", "Z")
    text = (
        orjson.dumps(value, str).decode()
        if isinstance(value, dict | list)
        else ""
        if value is None
        else value
    )
    return _inert(text).replace("\n", " ").replace("\t", " ")


def _inert(text: object) -> str:
    return _CONTROL.sub(lambda found: ascii(found[0])[1:-1], str(text))
