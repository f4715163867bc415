"""A handle on a subject, which is what runs are about."""

from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any, Unpack

from axiom_nb.client.display import Live, make_widget
from axiom_nb.client.methods import Methods, services_of
from axiom_nb.client.run_list import Runs
from axiom_nb.platform import folders
from axiom_nb.services.results import Table
from axiom_nb.services.runs import RunFilters
from axiom_nb.services.subjects import Changes, Comment, Report


class Subject(Live):
    """A subject. Each attribute that can change is read from the home when it is used."""

    title: str
    body: str | None
    type: str | None
    ref_source: str | None
    repository: str | None
    metadata: dict[str, Any]
    # Whether any of its runs is active.
    active: bool
    updated_at: datetime

    def __init__(self, ax: Methods, id: str, ref: str, created_at: datetime) -> None:
        self._ax, self._service, self._home = ax, services_of(ax).subjects, services_of(ax).home
        self.id, self.ref, self.created_at = id, ref, created_at

    if not TYPE_CHECKING:

        def __getattr__(self, name: str) -> Any:
            if name not in Subject.__annotations__:
                raise AttributeError(f"A subject has no {name!r}.")
            return getattr(self._service.get(self.ref), name)

    @property
    def runs(self) -> Runs:
        return Runs(self._ax, RunFilters(subject=self.ref))

    @property
    def thread(self) -> Table[Comment]:
        """Its comments, oldest first."""
        return Table(self._service.comments(self.ref))

    @property
    def reports(self) -> Table[Report]:
        """What its runs' notebooks have published, newest first."""
        return Table(self._service.reports(self.ref))

    @property
    def workspace(self) -> Path:
        """Its own folder, made on first use."""
        (folder := self._home.workspace(self.id)).mkdir(parents=True, exist_ok=True)
        return folder

    @property
    def disk_bytes(self) -> int:
        """The size of the files in its workspace, measured now."""
        return folders.size_bytes(self._home.workspace(self.id))

    def comment(self, text: str, by: str | None = None) -> None:
        self._service.comment(self.ref, text, by)

    def update(self, **changes: Unpack[Changes]) -> None:
        """Replaces the fields that are given."""
        self._service.update(self.ref, changes)

    def widget(self) -> Any:
        return make_widget("SubjectTimeline", self._ax, self.ref)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Subject) and other.id == self.id

    def __hash__(self) -> int:
        return hash(self.id)

    def __repr__(self) -> str:
        return f"<Subject {self.ref!r}>"
