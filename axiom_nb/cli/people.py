"""Commands about the inbox."""

from typing import Annotated

import typer
from msgspec.structs import asdict

from axiom_nb.cli.app import HomeOption, JsonOption, app, existing, named_values
from axiom_nb.cli.printing import print_json, print_rows, say
from axiom_nb.client import services_of
from axiom_nb.model.errors import InvalidInput
from axiom_nb.services.read_models.tasks import TaskDetail

Groups = Annotated[list[str] | None, typer.Option("--group", help="May be repeated.")]


@app.command()
def inbox(
    user: str | None = None, groups: Groups = None, home: HomeOption = None, as_json: JsonOption = False
) -> None:
    """List the open tasks, oldest first."""
    with existing(home) as ax:
        tasks = [task.detail() for task in services_of(ax).tasks.open(user, groups)]
    rows = [asdict(t) if as_json else asdict(t) | {"status": _status(t), "answer": _usage(t)} for t in tasks]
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
        answered = services_of(ax).tasks.find(task.id).detail()
    if as_json:
        print_json(asdict(answered))
    else:
        say(f"{answered.title}: {_status(answered)}")


def _status(task: TaskDetail) -> str:
    status = "approved" if task.gate and task.status == "completed" else task.status
    if task.quorum:
        approvals = sum(vote["vote"] == "approve" for vote in task.votes)
        against = f", {len(task.votes) - approvals} against" if len(task.votes) > approvals else ""
        return f"{status}, {approvals} of {task.quorum['required']} approvals{against}"
    if status == "faulted":
        return f"{status}. {task.reason}"
    return f"claimed by {task.assignee}" if status == "claimed" else status


def _usage(task: TaskDetail) -> str:
    """The arguments that the command `answer` takes for this task."""
    if task.gate or task.quorum:
        return "--approve | --reject <reason>"
    words = [f"{field['name']}=<{field.get('type') or 'string'}>" for field in task.form]
    return " ".join([*words, f"--outcome <{'|'.join(task.outcomes)}>"] if task.outcomes else words)
