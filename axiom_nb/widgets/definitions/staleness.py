"""Says where a stored notebook differs from its file."""

import os
from functools import cached_property
from typing import Literal

from axiom_nb.model.errors import require_choice
from axiom_nb.model.values import JsonObject
from axiom_nb.widgets.view import View

_Kind = Literal["action", "schedule"]


class ShowsStale(View):
    """The other end is src/shared/stale.tsx."""

    def store_notebook(self, kind: _Kind, name: str) -> None:
        require_choice("The kind", kind, ["action", "schedule"])
        self.ax._refresh_notebooks([name], kind)

    def stale_files(self, kind: _Kind, names: list[str]) -> dict[str, str]:
        """By the names of those definitions that are stale, the names of their files."""
        rows = self.query("stored_notebooks", kind=kind, names=names) if names else []
        return {row["name"]: os.path.basename(row["path"]) for row in rows if self._differs(row)}

    def mark_stale(self, kind: _Kind, rows: list[JsonObject]) -> None:
        stale = self.stale_files(kind, [row["name"] for row in rows])
        for row in rows:
            row["stale"] = stale.get(row["name"])

    @cached_property
    def _compared(self) -> dict[tuple[str, str], tuple[object, bool]]:
        return {}

    def _differs(self, row: JsonObject) -> bool:
        """A notebook may be large, so it is read again only when it has been written."""
        try:
            status = os.stat(row["path"])
        except OSError:
            return False
        key, version = (row["kind"], row["name"]), (row["revision"], status.st_ctime_ns, status.st_size)
        if (known := self._compared.get(key)) is None or known[0] != version:
            known = self._compared[key] = version, self.ax._stale_notebook(row) is not None
        return known[1]
