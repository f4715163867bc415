"""The methods of `Axiom` that define actions which are not Python functions."""

import os
from collections.abc import Iterable, Mapping
from typing import Any, Literal, Unpack

from axiom_nb.client.methods import Methods
from axiom_nb.model.contents import Notebook
from axiom_nb.model.errors import require_options
from axiom_nb.model.values import JsonObject, ValuesMode
from axiom_nb.services.definitions import action_types, entries, notebook_entries
from axiom_nb.services.definitions.action_types import Declaration
from axiom_nb.services.definitions.catalog import Defined
from axiom_nb.services.definitions.documents import Document, read_document
from axiom_nb.services.definitions.entries import Names, entry
from axiom_nb.services.definitions.reports import ReportSettings, report_settings
from axiom_nb.services.functions.callables import NotebookAction


class ActionMethods(Methods):
    """Each mode's runner is imported when it is used, to keep `import axiom_nb` quick."""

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
        checkpoint: bool = False,
        executor: Literal["dask"] | None = None,
        resources: Mapping[str, float] | None = None,
        values: ValuesMode | None = None,
        replace: bool = False,
        **options: Unpack[Declaration],
    ) -> NotebookAction:
        """An action that runs the notebook as it is now, or with `live=True` as it is each time.

        `python` is the interpreter of another environment to run it in. With `fork=False` each kernel
        starts cold. `report` publishes the executed notebook on the run's subject. With `checkpoint`
        the variables are saved after each cell, and a retry goes on at the cell that failed.
        """
        environment, is_remote = options.get("environment"), executor is not None
        own = notebook_entries.notebook(
            path, live, kernel, environment, preload, python=python, fork=fork, is_remote=is_remote
        )
        own |= report_settings(report) | notebook_entries.checkpoint(checkpoint)
        own |= entries.executor(executor, resources, ["dask"])
        own |= entries.values_mode(values or self._services.values.mode)
        defined = self._declare("notebook", name, own, options, replace)
        if preload and self._services.execution.is_on and not executor:
            from axiom_nb.actions.notebook.running import warm_up

            warm_up(Notebook.read(own), self._services.home)
        return NotebookAction(defined)

    def script_action(
        self, name: str, script: str, *, replace: bool = False, **options: Unpack[Declaration]
    ) -> Defined:
        """An action that runs the script under bash. Its output is the last JSON object that it prints."""
        from axiom_nb.actions.script.runner import script_settings

        return self._declare("script", name, script_settings(script), options, replace)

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
        from axiom_nb.actions.http.runner import http_settings

        own = http_settings(url, method, headers, query, body)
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
        from axiom_nb.actions.agent.runner import agent_settings

        tools = action_types.tool_names(allowed_tools)
        own = agent_settings(prompt, model, engine, tools, max_steps, max_budget_usd, base_url, price)
        return self._declare("agent", name, own, options, replace)

    def issue_action(
        self,
        name: str,
        source: str,
        *,
        comment: str | None = None,
        add_labels: Names = None,
        remove_labels: Names = None,
        ref: str | None = None,
        secret: str | None = None,
        replace: bool = False,
        **options: Unpack[Declaration],
    ) -> Defined:
        """An action that comments on and labels an issue of a GitHub or Jira source. It is safe to repeat.

        The issue is the run's subject, unless `ref` names another. The comment, the labels and `ref` may
        hold `{{inputs.NAME}}`.
        """
        from axiom_nb.actions.issue import issue_settings

        own = issue_settings(entries.name_of(source), comment, add_labels, remove_labels, ref, secret)
        return self._declare("issue", name, own, options, replace)

    def toolset(self, name: str, tools: Iterable[object], *, replace: bool = False) -> Defined:
        """A list of tools that agents can allow as `@name`. It may name other toolsets."""
        toolset = entry("toolset", name, {"tools": action_types.tool_names(tools)})
        return self._services.definitions.define(toolset, replace)

    def define_action(self, action: Document, *, replace: bool = False) -> Defined:
        """An action type, or a toolset, from JSON."""
        found = action_types.action_document(*read_document(action, self._services.home.limits))
        return self._services.definitions.define(found, replace)

    def _declare(self, mode: str, name: str, own: JsonObject, options: Declaration, replace: bool) -> Defined:
        require_options(f"ax.{mode}_action", options, Declaration)
        content = action_types.declared(mode, options, own)
        return self._services.definitions.define(entry("action", name, content), replace)
