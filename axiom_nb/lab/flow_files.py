"""The commands of the editor of a flow file. The other end is extensions/lab/src/flowFiles.ts."""

from collections.abc import Sequence
from pathlib import Path

from axiom_nb.client import services_of
from axiom_nb.graph.editor_checks import Callees
from axiom_nb.lab.homes import Homes
from axiom_nb.model.home import Home
from axiom_nb.services.editing import graph_drafts
from axiom_nb.services.editing.graph_drafts import DraftProblem
from axiom_nb.services.editing.guide import EditorGuide, callees_of, editor_guide
from axiom_nb.services.editing.questions import Confirmation, Saved
from axiom_nb.services.homes import find_folder, limits_in
from axiom_nb.widgets.definitions.workflows import guide_of


class FlowFile:
    """It uses the home that is nearest to the file. Only publishing makes a home where there is none."""

    def __init__(self, homes: Homes, path: Path) -> None:
        self._homes, self._path = homes, path
        self._folder = find_folder(None, path)
        self._has_home = Home(self._folder).database.exists()
        self._limits = limits_in(Home(self._folder))

    def guide(self) -> EditorGuide:
        if not self._has_home:
            return editor_guide({}, [])
        with self._homes.using(self._folder) as ax:
            return guide_of(ax)

    def check(self, text: str) -> list[DraftProblem]:
        callees: Callees = {}
        if self._has_home:
            with self._homes.using(self._folder) as ax:
                callees = callees_of(services_of(ax).definitions)
        return graph_drafts.problems_of(text, callees, self._limits)

    def publish(self, text: str, agreed: Sequence[str] = ()) -> Saved | Confirmation:
        """The editor has made sure that the file holds this text."""
        if not self._has_home:
            graph_drafts.require_no_errors(self.check(text))
        with self._homes.using(self._folder) as ax:
            definitions = services_of(ax).definitions
            return graph_drafts.publish(definitions, text, self._limits, agreed, file=self._path.resolve())
