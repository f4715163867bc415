"""The part of the facade that defines actions that are not Python functions."""

import os
from collections.abc import Iterable, Mapping
from typing import Any, Literal, NoReturn, Unpack

from axiom_nb.client import action_types, entries, notebook_entries
from axiom_nb.client.action_types import Declaration
from axiom_nb.client.callables import Action
from axiom_nb.client.defining import Defined, Defining
from axiom_nb.client.documents import Document, read_document
from axiom_nb.client.entries import Names, entry
from axiom_nb.client.reports import ReportSettings, report_settings
from axiom_nb.model.errors import Conflict, InvalidInput, require_options
from axiom_nb.model.values import JsonObject, ValuesMode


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


class Actions(Defining):
    def notebook_action(
        self,
        name: str,
        path: str | os.PathLike[str],
        *,
        preload: Names = None,
        live: bool = False,
        kernel: str | None = None,
        python: str | os.PathLike[str] | None = None,
        fork: bool = True,
        report: ReportSettings = False,
        executor: Literal["dask"] | None = None,
        resources: Mapping[str, float] | None = None,
        values: ValuesMode | None = None,
        replace: bool = False,
        **options: Unpack[Declaration],
    ) -> NotebookAction:
        """An action that runs the notebook as it is now, or with `live=True` as it is each time.

        `python` is the interpreter of another environment to run it in. With `fork=False` each kernel
        starts cold. `report` publishes the executed notebook on the run's subject.
        """
        environment, is_remote = options.get("environment"), executor is not None
        own = notebook_entries.notebook(
            path, live, kernel, environment, preload, python=python, fork=fork, is_remote=is_remote
        )
        own |= report_settings(report)
        own |= entries.executor(executor, resources, ["dask"])
        own |= entries.values_mode(values or self._values)
        defined = self._declare("notebook", name, own, options, replace)
        if preload and self._local_worker and not executor:
            from axiom_nb.actions.notebook.running import warm_up

            warm_up(own, self._home)
        return NotebookAction(defined)

    def script_action(
        self, name: str, script: str, *, replace: bool = False, **options: Unpack[Declaration]
    ) -> Defined:
        """An action that runs the script under bash. Its output is the last JSON object that it prints."""
        return self._declare("script", name, action_types.script(script), options, replace)

    def http_action(
        self,
        name: str,
        url: str,
        *,
        method: str | None = None,
        headers: Mapping[str, str] | None = None,
        query: Mapping[str, Any] | None = None,
        body: object = None,
        replace: bool = False,
        **options: Unpack[Declaration],
    ) -> Defined:
        """An action that sends one request: a GET, or with a `body` a POST."""
        own = action_types.http(url, method, headers, query, body)
        return self._declare("http", name, own, options, replace)

    def agent_action(
        self,
        name: str,
        prompt: str,
        *,
        model: str | None = None,
        engine: str | None = None,
        allowed_tools: Iterable[object] | None = None,
        max_steps: int | None = None,
        max_budget_usd: float | None = None,
        base_url: str | None = None,
        price: Mapping[str, float] | None = None,
        replace: bool = False,
        **options: Unpack[Declaration],
    ) -> Defined:
        """An action that sends the prompt to a model. Its declared outputs are the model's result."""
        own = action_types.agent(
            prompt, model, engine, allowed_tools, max_steps, max_budget_usd, base_url, price
        )
        return self._declare("agent", name, own, options, replace)

    def toolset(self, name: str, tools: Iterable[object], *, replace: bool = False) -> Defined:
        """A list of tools that agents can allow as `@name`. It may name other toolsets."""
        return self._define([entry("toolset", name, {"tools": action_types.tool_names(tools)})], replace)[0]

    def define_action(self, action: Document, *, replace: bool = False) -> Defined:
        """An action type, or a toolset, from JSON."""
        found = action_types.action_document(*read_document(action, self._home.limits))
        return self._define([found], replace)[0]

    def use_dask(self, scheduler: Any) -> None:
        """Sends actions with `executor="dask"` to that scheduler: its address, or a client or a cluster."""
        address = (
            getattr(scheduler, "scheduler_address", None)
            or getattr(getattr(scheduler, "scheduler", None), "address", None)
            or scheduler
        )
        if not isinstance(address, str) or not address.strip():
            raise InvalidInput(f"use_dask takes an address, an open client or a cluster, not {scheduler!r}.")
        if self._local_worker is None:
            raise Conflict("This process executes nothing. Call use_dask where the home is open to execute.")
        self._local_worker.worker.use_dask(address, getattr(scheduler, "security", None))
        self._offer()

    def _declare(self, mode: str, name: str, own: JsonObject, options: Declaration, replace: bool) -> Defined:
        require_options(f"ax.{mode}_action", options, Declaration)
        content = action_types.declared(mode, options, own)
        return self._define([entry("action", name, content)], replace)[0]
