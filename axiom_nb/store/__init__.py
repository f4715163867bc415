"""The only place that knows DuckDB."""

from axiom_nb.store.store import Store

__all__ = ["Store"]
