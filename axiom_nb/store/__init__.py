"""The only place that knows DuckDB."""

from typing import TYPE_CHECKING

from axiom_nb.exports import on_first_use

if TYPE_CHECKING:
    from axiom_nb.store.store import Store
else:
    __getattr__ = on_first_use(__name__, Store="store")

__all__ = ["Store"]
