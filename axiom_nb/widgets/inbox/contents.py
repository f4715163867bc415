"""What there is to read and to fill in for one task."""

from typing import Annotated, Any, cast

from axiom_nb.model.data.fields import Field
from axiom_nb.model.errors import NotFound
from axiom_nb.model.home import Home
from axiom_nb.model.values import JsonObject
from axiom_nb.services.read_models import ReadModel, doc
from axiom_nb.services.read_models.tasks import TaskDetail
from axiom_nb.widgets.inbox.forms import FormField, task_form
from axiom_nb.widgets.inbox.values import ShownRecord, shown_record
from axiom_nb.widgets.previews.attachments import Attachment, ValueFile, intact, separated
from axiom_nb.widgets.text import markdown_html


class TaskContents(ReadModel):
    description: str
    body_html: Annotated[str, doc("Made from Markdown, with no raw HTML, image or unsafe link.")]
    values: ShownRecord
    files: list[ValueFile]
    form: list[FormField]
    faults: Annotated[dict[str, str], doc("By field, why the workflow did not accept the last answer.")]
    answers: ShownRecord


def contents_of(
    task: TaskDetail, schema: JsonObject | None, refused: dict[str, Any], home: Home
) -> TaskContents:
    """`refused` has the last `answers` and their `faults`, if the task asks for them to be corrected."""
    values, files = separated(task.values, home)
    form = task_form(cast(list[Field], task.form), task.outcomes, schema, refused.get("answers", {}))
    labels = {field.name: field.label for field in form}
    answers = shown_record(None if task.quorum else separated(task.answers, home)[0])
    return TaskContents(
        description=task.description or "",
        body_html=markdown_html(task.body, whole=True),
        values=shown_record(values),
        files=[file.as_value_file() for file in files],
        form=form,
        faults=refused.get("faults", {}),
        answers=ShownRecord([(labels.get(name, name), value) for name, value in answers.entries]),
    )


def attachment(task: TaskDetail, digest: str, name: str | None, home: Home) -> Attachment:
    """Files with the same content have the same digest, and `name` chooses between them."""
    for file in separated(task.values, home)[1]:
        if file.digest == digest and name in (None, file.name):
            return intact(file)
    raise NotFound(f"The task {task.title!r} has no file with the digest {digest!r}.")
