"""`ctx.ask`: a task as a step of a function workflow."""

from collections.abc import Iterable, Mapping
from typing import Any, Literal, TypedDict

from axiom_nb.model.data.records import Record
from axiom_nb.model.errors import InvalidInput, require_text
from axiom_nb.model.people.asking import ask_settings
from axiom_nb.model.people.conflicts import TaskFaulted, resolved
from axiom_nb.model.specs import TaskSpec
from axiom_nb.model.steps import failure
from axiom_nb.model.times import Duration
from axiom_nb.model.values import Json
from axiom_nb.replay.base import BaseBody, Description
from axiom_nb.replay.forms import Form
from axiom_nb.replay.handles import Step

_Names = str | Iterable[str] | None


class AskOptions(TypedDict, total=False):
    name: str | None
    description: str | None
    # Markdown.
    body: str | None
    # Shown beside the form.
    values: Mapping[str, Any] | None
    groups: _Names
    users: _Names
    excluded: _Names
    # The answer must choose one, and has it as `outcome`.
    outcomes: _Names
    priority: Literal["low", "medium", "high", "urgent"] | None
    timeout: Duration | None
    claim_timeout: Duration | None
    # Groups, or a dict with `groups` and `users`.
    escalate_to: _Names | Mapping[str, _Names]
    # M approvals of N votes.
    quorum: tuple[int, int] | Mapping[str, int] | None
    # A jq program. What it makes of the answer is returned instead.
    output_mapping: str | None
    # Also writes the answer into the payload, by this rule.
    conflict: Literal["LAST_WRITER_WINS", "FIRST_WRITER_WINS", "FAIL", "DEEP_MERGE"] | None
    delivery: Literal["local", "cloudevents"] | None
    # The rest is for the work service.
    scope: str | None
    template_id: str | None
    payload_type: str | None
    resolution_type: str | None
    candidate_scores: dict[str, Any] | None
    routing_experiences: list[Any] | None


class Tally(Record):
    """A quorum's result. It is true only if approved, so `if ctx.ask(..., quorum=...)` is safe to write."""

    approved: bool
    votes: list[dict[str, Any]]

    def __bool__(self) -> bool:
        return self.approved


def ask(
    body: BaseBody, title: str, form: object, options: AskOptions, refused: dict[str, Json] | None = None
) -> Step[Any]:
    """`refused` has the last `answers` and their `faults`, when the form's model did not accept them."""
    shape, runtime = Form(form), body.runtime
    name = body.name(options.get("name"), "ask")
    settings = ask_settings(options, has_form=bool(form))

    def describe() -> Description[TaskSpec]:
        if "mapping" in settings:
            from axiom_nb.expressions.mappings import check_mapping

            check_mapping(settings["mapping"], runtime.limits)
        elif settings.get("outcomes") and not shape.can_hold("outcome"):
            raise InvalidInput(
                "With outcomes=, the form's model needs a field `outcome: str` for the choice."
            )
        spec = {"title": require_text("A task's title", title), **shape.spec(), **settings}
        spec |= {key: str(text) for key in ("description", "body") if (text := options.get(key))}
        spec |= {"refused": refused} if refused else {}
        shown = runtime.encode_shown(options.get("values") or {}, f"The values of {name!r}")
        return title, TaskSpec(**runtime.encode(spec, f"The task {name!r}")), shown

    def read(output: Json) -> Any:
        answers = runtime.decode(output)
        if "quorum" in settings or "mapping" in settings:
            return Tally(answers) if "quorum" in settings else answers
        try:
            return shape.read(answers)
        except ValueError as error:
            # A model's own validators are user code, which the engine could not run on the answer.
            from axiom_nb.model.people.form_models import faults_of

            faults = faults_of(error)
            causes = "; ".join(f"{field}: {cause}" if field else cause for field, cause in faults.items())
            again = options.copy()
            again.update({"name": f"{name} (again)", "description": f"The last answer was refused: {causes}"})
            return ask(body, title, form, again, {"answers": answers, "faults": faults}).result()

    def write(step: Step[Any]) -> None:
        try:
            if step.succeeded and ("mapping" in settings or shape.accepts(runtime.decode(step._output))):
                body.merge(resolved(step._output, body.payload, settings["conflict"]))
        except TaskFaulted as fault:  # The body wrote the key after the engine had taken the answer.
            step._status, step._failure = "failed", failure(fault)

    step = body.open(TaskSpec, name, describe, read)
    if "conflict" in settings:
        step._listeners.append(write)
    return step
