"""A list of subjects."""

from axiom_nb.model.values import JsonObject
from axiom_nb.widgets.text import html_table, utc
from axiom_nb.widgets.view import PagedView

_NO_RUNS = {"runs": 0, "latest_run": None, "latest_workflow": None, "latest_status": None}


class SubjectsPage(PagedView):
    kind, label = "subjects", "Subjects"
    commands = ("turn", "filter")
    size = 15
    _search, _only_active = "", False

    def filter(self, search: str | None = None, only_active: bool | None = None) -> None:
        self._search = self._search if search is None else search.strip()
        self._only_active = self._only_active if only_active is None else only_active
        self.turn(0)

    def state(self) -> JsonObject:
        filters = {"search": self._search, "only_active": self._only_active}
        page = self.paged("subjects", **filters)
        refs = [row["ref"] for row in page["rows"]]
        runs = {row.pop("subject"): row for row in self.query("runs_of_subjects", refs=refs)}
        rows = [row | runs.get(row["ref"], _NO_RUNS) for row in page["rows"]]
        return page | {"rows": rows, "filters": filters}

    def html(self, state: JsonObject) -> str:
        rows = (
            [
                row["ref"],
                row["title"],
                "active" if row["active"] else "idle",
                row["runs"],
                utc(row["created_at"]),
            ]
            for row in state["rows"]
        )
        columns = ["Ref", "Title", "State", "Runs", "Since"]
        return html_table(f"Subjects: {state['total']:,}", columns, rows, state["total"])
