"""A handle on a subject: what runs are about."""

from collections.abc import Mapping
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypedDict, Unpack, cast

from axiom_nb.client import origins
from axiom_nb.client.display import Live, Table, make_widget
from axiom_nb.client.reports import Report
from axiom_nb.client.run_list import Runs
from axiom_nb.model.data.plain import to_plain
from axiom_nb.model.data.records import Record
from axiom_nb.model.errors import InvalidInput, require_choice, require_text
from axiom_nb.model.times import to_datetime
from axiom_nb.model.values import JsonObject
from axiom_nb.platform import folders
from axiom_nb.values.storage import load_file, stored_path

if TYPE_CHECKING:
    from axiom_nb.client.axiom import Axiom


class Comment(Record):
    author: str
    text: str
    created_at: datetime


class Changes(TypedDict, total=False):
    title: str
    body: str | None
    type: str | None
    ref_source: str | None
    repository: str | None
    metadata: Mapping[str, Any]


class Subject(Live):
    """Always current."""

    title: str
    body: str | None
    type: str | None
    ref_source: str | None
    repository: str | None
    metadata: dict[str, Any]
    # While any of its runs is.
    active: bool

    def __init__(self, ax: "Axiom", row: JsonObject) -> None:
        self._ax = ax
        self.id: str = row["id"]
        self.ref: str = row["ref"]
        self.created_at: datetime = to_datetime(row["created_at"])

    if not TYPE_CHECKING:

        def __getattr__(self, name: str) -> Any:
            if name not in Subject.__annotations__:
                raise AttributeError(f"A subject has no {name!r}.")
            return self._ax._ask("subject", ref=self.ref)[name]

    @property
    def updated_at(self) -> datetime:
        return to_datetime(self._ax._ask("subject", ref=self.ref)["updated_at"])

    @property
    def runs(self) -> Runs:
        return self._ax.runs(subject=self.ref)

    @property
    def thread(self) -> Table[Comment]:
        """Its comments, oldest first."""
        rows = self._ax._read("thread", ref=self.ref)
        return Table(
            Comment(author=r["author"], text=r["text"], created_at=to_datetime(r["created_at"])) for r in rows
        )

    @property
    def reports(self) -> Table[Report]:
        """What its runs' notebooks have published, newest first."""
        return Table(
            Report(
                title=row["title"],
                run_id=run_id,
                created_at=to_datetime(row["created_at"]),
                file=load_file(row["file"], cast(Path, stored_path(row["file"], self._ax._home))),
            )
            for row, run_id in self._ax._read("reports_of_subject", ref=self.ref)
        )

    @property
    def workspace(self) -> Path:
        """Its own folder, made on first use."""
        (folder := self._ax._home.workspace(self.id)).mkdir(parents=True, exist_ok=True)
        return folder

    @property
    def disk_bytes(self) -> int:
        """The size of the files in its workspace, measured now."""
        return folders.size_bytes(self._ax._home.workspace(self.id))

    def comment(self, text: str, by: str | None = None) -> None:
        text = to_plain(require_text("A comment", text), "The comment", self._ax._home.limits)
        self._ax._call("comment", ref=self.ref, author=require_text("by", by or origins.login()), text=text)

    def update(self, **changes: Unpack[Changes]) -> None:
        """Replaces the fields that are given."""
        for name, value in changes.items():
            require_choice("A subject's field", name, Changes.__annotations__)
            if name == "metadata" and not isinstance(value, Mapping):
                raise InvalidInput(f"metadata is a dict, not {type(value).__name__}.")
            if name == "title" or (name != "metadata" and value not in (None, "")):
                require_text(name, value)
        self._ax._call(
            "update_subject", ref=self.ref, changes=to_plain(changes, "The subject", self._ax._home.limits)
        )

    def widget(self) -> Any:
        return make_widget("SubjectTimeline", self._ax, self.ref)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Subject) and other.id == self.id

    def __hash__(self) -> int:
        return hash(self.id)

    def __repr__(self) -> str:
        return f"<Subject {self.ref!r}>"
