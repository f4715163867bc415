"""How handles show themselves in a notebook."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from html import escape
from importlib import import_module
from typing import Any, TypeVar

_Row = TypeVar("_Row", bound=Mapping[str, Any])
_ROWS_SHOWN = 200


def make_widget(name: str, *args: object, **keywords: object) -> Any:
    """Widgets are built on the handles, and slow to import, so they are found only when one is shown."""
    return getattr(import_module("axiom_nb.widgets"), name)(*args, **keywords)


class Live(ABC):
    """As a cell's last line, it is a live widget, and in IPython's terminal a table."""

    @abstractmethod
    def widget(self) -> Any: ...

    def _ipython_display_(self) -> None:
        from axiom_nb.client.origins import in_kernel

        (widget := self.widget())._ipython_display_()
        if not in_kernel():
            widget.close()


class Table(list[_Row]):
    """A list of records that displays as a table."""

    def df(self) -> Any:
        import pandas

        return pandas.DataFrame([dict(row) for row in self])

    def _repr_html_(self) -> str | None:
        if not self:
            return None
        rows = [_html_row("th", self[0]), *(_html_row("td", row.values()) for row in self[:_ROWS_SHOWN])]
        more = f"<p>The first {_ROWS_SHOWN} of {len(self):,}.</p>" if len(self) > _ROWS_SHOWN else ""
        return f"<table>{''.join(rows)}</table>{more}"


def _html_row(tag: str, cells: Any) -> str:
    return (
        "<tr>"
        + "".join(f"<{tag}>{escape('' if cell is None else str(cell))}</{tag}>" for cell in cells)
        + "</tr>"
    )
