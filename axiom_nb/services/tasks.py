"""Finds and answers tasks and gates."""

from msgspec import Struct

from axiom_nb.model import remedies
from axiom_nb.model.data.markers import json_form
from axiom_nb.model.errors import InvalidInput, require_names, require_text, unknown
from axiom_nb.model.limits import Limits
from axiom_nb.model.runs import Task
from axiom_nb.model.times import to_datetime
from axiom_nb.model.values import Json, JsonObject
from axiom_nb.protocol.commands import AnswerTask, ClaimTask, MappingRequest, RejectTask, ReleaseTask, Who
from axiom_nb.protocol.queries import GetTask
from axiom_nb.services import origins
from axiom_nb.services.connection import Connection
from axiom_nb.services.definitions.entries import Names
from axiom_nb.services.read_models.tasks import TaskDetail
from axiom_nb.services.stored_values import StoredValues, as_name

_TIMES = ("created_at", "due_at", "claim_due_at", "ended_at")


class StoredTask(Struct):
    row: Task
    run_id: str
    subject: str

    def detail(self) -> TaskDetail:
        fields: JsonObject = {"kind": self.row.kind, "run_id": self.run_id, "subject": self.subject}
        fields |= vars(self.row)
        fields |= {name: to_datetime(fields[name]) for name in _TIMES if fields[name] is not None}
        fields["values"] = json_form(self.row.shown)
        return TaskDetail(*(fields[name] for name in TaskDetail.__struct_fields__))


class Tasks:
    def __init__(self, connection: Connection, values: StoredValues) -> None:
        self._connection, self._values, self._limits = connection, values, connection.home.limits

    def open(self, user: str | None = None, groups: list[str] | None = None) -> list[StoredTask]:
        """Oldest first: all the open tasks, or those that this user or these groups may answer."""
        self._connection.before_request()
        tasks = self._read("inbox")
        if user is None and groups is None:
            return tasks
        return [task for task in tasks if task.row.admits(user, groups or [])]

    def find(self, id: object) -> StoredTask:
        """The task with that id, or with the only id that begins with it. It need not be open."""
        if len(found := self._read("tasks_like", prefix=as_name("A task's id", id, self._limits))) > 1:
            raise InvalidInput(f"More than one task's id begins with {id!r}. Give more of it.")
        if not found:
            known = [task.row.id for task in self.open()[:200]]
            raise unknown("task", id, known, remedies.LIST_TASKS())
        return found[0]

    def with_ids(self, ids: list[str]) -> list[StoredTask]:
        """Oldest first. Unknown ids are left out."""
        return self._read("api_tasks", ids=ids)

    def refreshed(self, task: StoredTask) -> StoredTask:
        if task.row.ended_at is not None:
            return task
        return StoredTask(self._connection.send(GetTask(task.row.id)), task.run_id, task.subject)

    def who(self, by: str | None, groups: Names = None) -> Who:
        """With neither a name nor groups, the caller acts as the home's owner, under the login name."""
        return Who(
            name=origins.login() if by is None else self._text("by", by).strip(),
            groups=None if groups is None else require_names("groups", groups),
            named=by is not None or groups is not None,
        )

    def claim(self, id: str, who: Who) -> None:
        self._connection.send(ClaimTask(id, who))

    def release(self, id: str, who: Who) -> None:
        self._connection.send(ReleaseTask(id, who))

    def complete(self, id: str, who: Who, answers: object = None, outcome: str | None = None) -> None:
        given = self._values.encode({} if answers is None else answers, "The answer")
        answer = AnswerTask(id, given, None if outcome is None else self._text("outcome", outcome), who)
        if request := self._connection.send(answer):
            answer.mapped = run_mapping(request, self._limits)
            self._connection.send(answer)

    def reject(self, id: str, who: Who, reason: str) -> None:
        self._connection.send(RejectTask(id, self._text("reason", reason), who))

    def _text(self, what: str, given: object) -> str:
        return str(self._values.encode(require_text(what, given), what))

    def _read(self, query: str, **params: Json) -> list[StoredTask]:
        return [StoredTask(Task(**row), *run) for row, *run in self._connection.read(query, **params)]


def run_mapping(request: MappingRequest, limits: Limits) -> JsonObject:
    """Checks the schema and runs the output mapping that the engine asked for.

    If the result has `faults`, the engine refuses the answer. If it has an `error`, the task is faulted.
    """
    from axiom_nb.expressions.mappings import mapped

    if request["schema"]:
        from axiom_nb.model.people.schemas import schema_faults

        if faults := schema_faults(request["value"], request["schema"]):
            return {"faults": faults}
    if request["program"] is None:
        return {}
    try:
        return {"values": mapped(request["program"], request["value"], limits)}
    except InvalidInput as error:
        return {"error": str(error)}
