"""The cache's entries. Only an index is kept in memory, at 16 bytes an entry, so a miss reads nothing."""

from array import array
from bisect import bisect_left
from collections.abc import Iterable
from functools import cached_property

from axiom_nb.engine.batch import Batch
from axiom_nb.model.options.caching import CacheEntry

# As the name of the action that is cleared.
_ALL = ""


class CacheEntries:
    def __init__(self, batch: Batch) -> None:
        self._batch = batch
        # The numbers of the entries that are newer than `_stored`, by prefix.
        self._added: dict[int, int] = {}
        # What has been read or changed since the last eviction, by digest.
        self._recent: dict[str, CacheEntry | None] = {}

    def read_ahead(self, digests: Iterable[str]) -> None:
        numbers = [n for digest in digests if digest not in self._recent and (n := self._number(digest))]
        read = self._batch.reader.read
        if len(numbers) > 1:
            rows = read("cache_entries", numbers=numbers, first=min(numbers), last=max(numbers))
        else:  # Planning the query for many takes longer than a whole step.
            rows = read("cache_entry", n=numbers[0]) if numbers else []
        for row in rows:
            self._recent.setdefault(row["digest"], CacheEntry(**row))

    def find(self, digest: str) -> CacheEntry | None:
        if digest not in self._recent:
            self.read_ahead([digest])
        entry, cleared = self._recent.get(digest), self._cleared
        return entry if entry and entry.n > max(cleared.get(_ALL, 0), cleared.get(entry.action, 0)) else None

    def put(self, entry: CacheEntry) -> None:
        self.remove(entry.digest)
        self._recent[entry.digest], self._added[_prefix(entry.digest)] = entry, entry.n
        self._batch.facts.put("cache_entries", entry.n, entry)

    def remove(self, digest: str) -> None:
        if n := self._number(digest):
            self._recent[digest] = None
            self._batch.facts.delete("cache_entries", n, n=n)

    def clear(self, action: str | None) -> None:
        """One row voids all earlier entries, and the results of the attempts that are running now."""
        n = self._cleared[name := action or _ALL] = self._batch.next_n()
        self._batch.facts.put("cache_clearings", name, {"action": name, "n": n})

    def evict(self) -> None:
        self._recent.clear()

    def _number(self, digest: str) -> int | None:
        if n := self._added.get(prefix := _prefix(digest)):
            return n
        prefixes, numbers = self._stored
        index = bisect_left(prefixes, prefix)
        return numbers[index] if index < len(prefixes) and prefixes[index] == prefix else None

    @cached_property
    def _stored(self) -> tuple["array[int]", "array[int]"]:
        """The prefixes in order, and the entry's number for each."""
        [(prefixes, numbers)] = self._batch.reader.read("cache_index")
        return array("q", prefixes or ()), array("q", numbers or ())

    @cached_property
    def _cleared(self) -> dict[str, int]:
        return dict(self._batch.reader.read("cache_clearings"))


def _prefix(digest: str) -> int:
    """The query `cache_index` computes the same."""
    return int(digest[:15], 16)
