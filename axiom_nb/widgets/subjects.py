"""A list of subjects."""

from datetime import datetime

from msgspec.structs import asdict

from axiom_nb.client import Axiom
from axiom_nb.model.values import JsonObject
from axiom_nb.services.read_models import ReadModel
from axiom_nb.widgets.text import html_table, utc
from axiom_nb.widgets.view import Paged, PagedView


class SubjectRow(ReadModel):
    ref: str
    title: str
    type: str | None
    active: bool
    created_at: datetime
    runs: int = 0
    latest_run: str | None = None
    latest_workflow: str | None = None
    latest_status: str | None = None


class SubjectFilters(ReadModel):
    search: str
    only_active: bool


class SubjectsState(Paged):
    rows: list[SubjectRow]
    filters: SubjectFilters


class SubjectsPage(PagedView):
    kind, label = "subjects", "Subjects"
    commands = ("turn", "filter")
    size = 15

    def __init__(self, ax: Axiom, search: str = "", only_active: bool = False, offset: int = 0) -> None:
        super().__init__(ax)
        self._filters = SubjectFilters(search, only_active)
        self.turn(offset)

    def place(self) -> JsonObject:
        return asdict(self._filters) | {"offset": self._offset}

    def filter(self, search: str | None = None, only_active: bool | None = None) -> None:
        self._filters = SubjectFilters(
            self._filters.search if search is None else search.strip(),
            self._filters.only_active if only_active is None else only_active,
        )
        self.turn(0)

    def state(self) -> SubjectsState:
        page = self.paged("subjects", **asdict(self._filters))
        subjects = page.pop("rows")
        refs = [row["ref"] for row in subjects]
        runs = {row["subject"]: row for row in self.query("runs_of_subjects", refs=refs)}
        rows = [SubjectRow.from_row(row | runs.get(row["ref"], {})) for row in subjects]
        return SubjectsState(**page, rows=rows, filters=self._filters)

    def html(self, state: SubjectsState) -> str:
        rows = (
            [row.ref, row.title, "active" if row.active else "idle", row.runs, utc(row.created_at)]
            for row in state.rows
        )
        columns = ["Ref", "Title", "State", "Runs", "Since"]
        return html_table(f"Subjects: {state.total:,}", columns, rows, state.total)
