"""Keeps the memory of the core and of DuckDB within bounds. It acts between commits."""

from axiom_nb.engine.core import Core
from axiom_nb.model.limits import MIB
from axiom_nb.store import Store

# After this many bytes of commits, or with this many runs in memory, the core forgets what it can read back.
_EVICT_BYTES, _EVICT_RUNS = 64 * MIB, 50_000
# Evicting would wait for a fold that is under way, so it is put off until this share of those is reached.
_FULLEST = 1.25
# A fold takes about eight times its bytes in memory, and large rows outpace the background folds.
_FOLD_BYTES, _LARGE_ROW_BYTES = 24 * MIB, 4096
# With this many active runs, their indexes leave no room under 1 GB for compacting the file.
_COMPACT_BELOW_RUNS = 250_000


class Footprint:
    def __init__(self) -> None:
        # What has been committed since the last eviction.
        self._bytes = self._rows = 0

    def committed(self, size: int, rows: int) -> None:
        self._bytes += size
        self._rows += rows

    def should_evict(self, core: Core, store: Store) -> bool:
        fullness = max(self._bytes / _EVICT_BYTES, core.parts.cache.evictable / _EVICT_RUNS)
        return fullness > 1 and (fullness > _FULLEST or not store.is_folding)

    def evict(self, core: Core, store: Store) -> None:
        compacts = not self._has_large_rows() and core.parts.cache.count_active() < _COMPACT_BELOW_RUNS
        self._bytes = self._rows = 0
        store.allow_compaction(compacts)
        store.fold()
        core.evict()
        store.drop_cache()

    def fold_large_rows(self, store: Store) -> None:
        """Compaction is turned off, since it reads whole groups of rows into memory, however large."""
        if store.unfolded_bytes > _FOLD_BYTES and self._has_large_rows():
            store.allow_compaction(False)
            store.fold()

    def _has_large_rows(self) -> bool:
        return self._bytes > _LARGE_ROW_BYTES * self._rows
