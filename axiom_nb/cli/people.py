"""Commands about the inbox."""

from typing import Annotated

import typer

from axiom_nb.cli.app import HomeOption, JsonOption, app, existing, named_values
from axiom_nb.cli.printing import print_json, print_rows, say
from axiom_nb.client import Task
from axiom_nb.model.errors import InvalidInput
from axiom_nb.model.values import JsonObject

Groups = Annotated[list[str] | None, typer.Option("--group", help="May be repeated.")]


@app.command()
def inbox(
    user: str | None = None, groups: Groups = None, home: HomeOption = None, as_json: JsonOption = False
) -> None:
    """List the open tasks, oldest first."""
    with existing(home) as ax:
        rows = [_summary(task) for task in ax.inbox(user, groups)]
    for row in rows if not as_json else ():
        row["form"] = " ".join(f"{field['name']}=<{field.get('type') or 'string'}>" for field in row["form"])
    print_rows(
        rows, as_json, "Nothing is waiting for a person.", ["id", "title", "subject", "created_at", "form"]
    )


@app.command()
def answer(
    task_id: Annotated[str, typer.Argument(help="The task's id, or the start of it.")],
    answers: Annotated[list[str] | None, typer.Argument(help="A JSON object, or name=value words.")] = None,
    reject: Annotated[str | None, typer.Option(help="Reject it instead, for this reason.")] = None,
    by: Annotated[str | None, typer.Option(help="Who answers. Default: the login name.")] = None,
    groups: Groups = None,
    home: HomeOption = None,
    as_json: JsonOption = False,
) -> None:
    """Answer a task."""
    if answers and reject is not None:
        raise InvalidInput("Give answers or --reject, not both.")
    given = named_values(answers or [], "An answer", as_text=True)
    with existing(home) as ax:
        task = ax.task(task_id)
        if reject is None:
            task.complete(given, by, groups=groups)
        else:
            task.reject(reject, by, groups=groups)
        status = task.status
    if as_json:
        print_json(_summary(task))
    else:
        say(f"{task.title}: {status}")


def _summary(task: Task) -> JsonObject:
    fixed = {name: getattr(task, name) for name in ("id", "run_id", "subject", "title", "created_at", "form")}
    return (
        fixed
        | {key: task._row[key] for key in ("status", "assignee", "answers")}
        | {"values": task._row["shown"]}
    )
