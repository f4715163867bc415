"""The method of `Axiom` that makes a notebook a workflow."""

import os
from typing import Unpack

from axiom_nb.client.methods import Methods
from axiom_nb.services import origins
from axiom_nb.services.definitions.catalog import Defined
from axiom_nb.services.definitions.notebook_workflows import (
    NotebookWorkflowOptions,
    notebook_workflow_entries,
)


class NotebookMethods(Methods):
    def notebook_workflow(
        self, name: str, path: str | os.PathLike[str], **options: Unpack[NotebookWorkflowOptions]
    ) -> Defined:
        """A workflow that runs the notebook, saving its variables after each cell.

        A run goes on at the cell that failed, and has no kernel while a `ctx` call waits.
        """
        entries = notebook_workflow_entries(name, path, options, self._services.home)
        return self._services.definitions.store(entries, origins.origin(), options.get("replace", False))[0]
