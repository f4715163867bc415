"""Tells a view which stored notebooks differ from their files. The other end is src/shared/stale.tsx."""

import os
from typing import Literal, get_args

from axiom_nb.model.errors import require_choice
from axiom_nb.model.values import JsonObject
from axiom_nb.widgets.view import View

_Kind = Literal["action", "schedule", "workflow"]


class ShowsStale(View):
    def store_notebook(self, kind: _Kind, name: str) -> None:
        require_choice("The kind", kind, get_args(_Kind))
        self.services.definitions.refresh_notebooks([name], kind)

    def stale_files(self, kind: _Kind, names: list[str]) -> dict[str, str]:
        """For each of those definitions that is stale, the name of its notebook's file."""
        rows = self.query("stored_notebooks", kind=kind, names=names) if names else []
        return {
            row["name"]: os.path.basename(row["path"])
            for row in rows
            if self.services.definitions.is_stale(kind, row["name"], row["revision"])
        }

    def mark_stale(self, kind: _Kind, rows: list[JsonObject]) -> None:
        stale = self.stale_files(kind, [row["name"] for row in rows])
        for row in rows:
            row["stale"] = stale.get(row["name"])
