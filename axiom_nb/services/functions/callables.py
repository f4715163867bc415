"""What `@ax.action`, `@ax.workflow` and `ax.notebook_action` return."""

from collections.abc import Callable
from functools import update_wrapper
from typing import Any, Generic, NoReturn, ParamSpec, TypeVar, cast

from axiom_nb.model.errors import Conflict, unapproved
from axiom_nb.replay.body import running_body
from axiom_nb.replay.starting import Start
from axiom_nb.replay.threads import warn_if_no_step
from axiom_nb.services.definitions.catalog import Defined

P = ParamSpec("P")
R = TypeVar("R")


class _Registered(Generic[P, R]):
    _kind: str

    def __init__(self, name: str, function: Callable[P, R]) -> None:
        update_wrapper(cast(Any, self), function, updated=())
        self.name, self._function = name, function

    @property
    def _axiom_reference(self) -> tuple[str, str]:
        return self._kind, self.name

    def __repr__(self) -> str:
        return f"<{type(self).__name__} {self.name!r}>"


class Action(_Registered[P, R]):
    """Called inside a workflow it is a durable step. Anywhere else it is the plain function, unless gated."""

    _kind = "action"

    def __init__(self, name: str, function: Callable[P, R], gated: bool = False) -> None:
        super().__init__(name, function)
        self._gated = gated

    def __call__(self, *arguments: P.args, **inputs: P.kwargs) -> R:
        if body := running_body.get():
            result: R = Start(body)._call(self.name, arguments, inputs, {}).result()
            return result
        if self._gated:
            raise unapproved(self.name)
        warn_if_no_step(self.name)
        return self._function(*arguments, **inputs)


class Workflow(_Registered[P, R]):
    """Give it to `ax.start`. Called with another workflow's `ctx`, its steps become part of that run."""

    _kind = "workflow"

    def __call__(self, *arguments: P.args, **keywords: P.kwargs) -> R:
        if not arguments and not keywords:
            raise TypeError(f"A workflow is run by the engine: ax.start({self.name!r}, subject=...).")
        return self._function(*arguments, **keywords)


class NotebookAction(Defined):
    """Called inside a workflow, with its inputs by name, it is a durable step."""

    @property
    def _axiom_reference(self) -> tuple[str, str]:
        return "action", self.name

    def __call__(self, /, **inputs: Any) -> Any:
        return Action(self.name, self._outside_workflow)(**inputs)

    def _outside_workflow(self, **_: Any) -> NoReturn:
        raise Conflict(
            f"The notebook action {self.name!r} runs only as a step. Call it in a workflow's function, "
            "and start that with ax.start(...)."
        )


def by_name(kind: str, name: str, find: Callable[[str, str], Callable[..., Any]]) -> object:
    """What stored source gets for an action or a workflow that it names: a call of the newest revision."""

    def newest(*arguments: object, **keywords: object) -> object:
        return find(kind, name)(*arguments, **keywords)

    return (Action if kind == "action" else Workflow)(name, newest)
