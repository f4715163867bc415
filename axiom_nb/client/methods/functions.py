"""The methods of `Axiom` that turn Python functions into actions and workflows."""

from collections.abc import Callable
from typing import Any, TypeVar, Unpack, overload

from axiom_nb.client.methods import Methods
from axiom_nb.services.functions.callables import Action, P, R, Workflow
from axiom_nb.services.functions.defining import ActionOptions, WorkflowOptions

_Setup = TypeVar("_Setup", bound=Callable[[], object])
_T = TypeVar("_T")


class FunctionMethods(Methods):
    @overload
    def action(self, function: Callable[P, R], /, **options: Unpack[ActionOptions]) -> Action[P, R]: ...
    @overload
    def action(self, /, **options: Unpack[ActionOptions]) -> Callable[[Callable[P, R]], Action[P, R]]: ...
    def action(self, function: Any = None, /, **options: Unpack[ActionOptions]) -> Any:
        """Makes a function an action, which a workflow runs as a durable step."""
        decorate = self._services.functions.action_decorator(options)
        return decorate if function is None else decorate(function)

    @overload
    def workflow(self, function: Callable[P, R], /, **options: Unpack[WorkflowOptions]) -> Workflow[P, R]: ...
    @overload
    def workflow(
        self, /, **options: Unpack[WorkflowOptions]
    ) -> Callable[[Callable[P, R]], Workflow[P, R]]: ...
    def workflow(self, function: Any = None, /, **options: Unpack[WorkflowOptions]) -> Any:
        """Makes a function of `ctx` a workflow."""
        decorate = self._services.functions.workflow_decorator(options)
        return decorate if function is None else decorate(function)

    def setup(self, function: _Setup) -> _Setup:
        """Runs the function now, and once in each process that needs the globals that it makes."""
        self._services.functions.set_up(function)
        return function

    def provide(self, kind: Callable[..., _T], value: _T) -> None:
        """Registers a component, such as a client, for `ctx.resolve(kind)` in this process."""
        self._services.functions.provide(kind, value)
