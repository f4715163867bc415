"""Keeps the memory of the core and of DuckDB bounded, between commits."""

from axiom_nb.engine.core import Core
from axiom_nb.model.limits import MIB
from axiom_nb.store import Store

# Past either of these, the core forgets what it can read back.
_SHED_BYTES, _SHED_RUNS = 64 * MIB, 50_000
# A fold takes about eight times its bytes, and large rows come faster than the background can fold them.
_FOLD_BYTES, _LARGE_ROW_BYTES = 24 * MIB, 4096
# The indexes of this many active runs leave no room under 1 GB for compacting the file.
_COMPACT_BELOW_RUNS = 250_000


class Footprint:
    def __init__(self) -> None:
        # What has been committed since the core last shed: its size, and the things that it numbered.
        self._bytes = self._rows = 0

    def committed(self, size: int, rows: int) -> None:
        self._bytes += size
        self._rows += rows

    def should_shed(self, core: Core) -> bool:
        return self._bytes > _SHED_BYTES or core.cache.loaded_since_shed > _SHED_RUNS

    def evict(self, core: Core, store: Store) -> None:
        compacts = not self._has_large_rows() and core.cache.count_active() < _COMPACT_BELOW_RUNS
        self._bytes = self._rows = 0
        store.allow_compaction(compacts)
        store.fold()
        core.evict()
        store.drop_cache()

    def fold_large_rows(self, store: Store) -> None:
        """Compacting reads whole groups of rows into memory, however large they are."""
        if store.unfolded_bytes > _FOLD_BYTES and self._has_large_rows():
            store.allow_compaction(False)
            store.fold()

    def _has_large_rows(self) -> bool:
        return self._bytes > _LARGE_ROW_BYTES * self._rows
