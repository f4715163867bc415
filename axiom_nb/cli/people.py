"""Commands about the inbox."""

from typing import Annotated

import typer

from axiom_nb.cli.app import HomeOption, JsonOption, app, existing, named_values
from axiom_nb.cli.printing import print_json, print_rows, say
from axiom_nb.client import Task
from axiom_nb.model.data.markers import json_form
from axiom_nb.model.errors import InvalidInput
from axiom_nb.model.values import JsonObject

Groups = Annotated[list[str] | None, typer.Option("--group", help="May be repeated.")]

_FIXED = (
    *("id", "kind", "run_id", "subject", "title", "description", "created_at", "due_at"),
    *("priority", "form", "outcomes", "quorum", "gate"),
)
_CHANGING = ("status", "groups", "users", "assignee", "answers", "outcome", "reason", "votes")


@app.command()
def inbox(
    user: str | None = None, groups: Groups = None, home: HomeOption = None, as_json: JsonOption = False
) -> None:
    """List the open tasks, oldest first."""
    with existing(home) as ax:
        rows = [_summary(task) for task in ax.inbox(user, groups)]
    if not as_json:
        rows = [row | {"status": _standing(row), "answer": _usage(row)} for row in rows]
    columns = ["id", "title", "subject", "created_at", "status", "answer"]
    print_rows(rows, as_json, "Nothing is waiting for a person.", columns)


@app.command()
def answer(
    task_id: Annotated[str, typer.Argument(help="The task's id, or the start of it.")],
    answers: Annotated[list[str] | None, typer.Argument(help="A JSON object, or name=value words.")] = None,
    outcome: Annotated[str | None, typer.Option(help="One of the task's outcomes.")] = None,
    approve: Annotated[bool, typer.Option("--approve", help="Approve a gate, or vote in favour.")] = False,
    reject: Annotated[str | None, typer.Option(help="Reject it, or vote against, for this reason.")] = None,
    claim: Annotated[bool, typer.Option("--claim", help="Only keep others from answering it.")] = False,
    release: Annotated[bool, typer.Option("--release", help="Only give up the claim.")] = False,
    by: Annotated[str | None, typer.Option(help="Who answers. Default: the login name.")] = None,
    groups: Groups = None,
    home: HomeOption = None,
    as_json: JsonOption = False,
) -> None:
    """Answer a task, decide a gate, or claim either."""
    if sum([bool(answers or outcome), approve, reject is not None, claim, release]) > 1:
        raise InvalidInput("Give only one of: answers, --approve, --reject, --claim, --release.")
    given = named_values(answers or [], "An answer", as_text=True)
    with existing(home) as ax:
        task = ax.task(task_id)
        if claim or release:
            (task.claim if claim else task.release)(by, groups=groups)
        elif reject is not None:
            task.reject(reject, by, groups=groups)
        elif (task.gate or task.quorum) and not (approve or outcome):
            raise InvalidInput(f"{task.title!r} needs a decision: give --approve, or --reject and a reason.")
        else:
            task.complete(given, by, groups=groups, outcome=outcome)
        task._current()
    summary = _summary(task)
    if as_json:
        print_json(summary)
    else:
        say(f"{task.title}: {_standing(summary)}")


def _summary(task: Task) -> JsonObject:
    fixed = {name: getattr(task, name) for name in _FIXED}
    return fixed | {key: task._row[key] for key in _CHANGING} | {"values": json_form(task._row["shown"])}


def _standing(task: JsonObject) -> str:
    status = "approved" if task["gate"] and task["status"] == "completed" else str(task["status"])
    if quorum := task["quorum"]:
        approvals = sum(vote["vote"] == "approve" for vote in task["votes"])
        against = len(task["votes"]) - approvals
        return f"{status}, {approvals} of {quorum['required']} approvals" + f", {against} against" * bool(
            against
        )
    if status == "faulted":
        return f"{status}. {task['reason']}"
    return f"claimed by {task['assignee']}" if status == "claimed" else status


def _usage(task: JsonObject) -> str:
    """What `answer` takes for it."""
    if task["gate"] or task["quorum"]:
        return "--approve | --reject <reason>"
    words = [f"{field['name']}=<{field.get('type') or 'string'}>" for field in task["form"]]
    return " ".join([*words, f"--outcome <{'|'.join(task['outcomes'])}>"] if task["outcomes"] else words)
