"""Decides which values are saved, and which of them must be in one pickle because they share an object."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from axiom_nb.actions.notebook.checkpoints.pickling.pickler import Pickled, pickled
from axiom_nb.actions.notebook.checkpoints.pickling.saving import Saving
from axiom_nb.actions.notebook.checkpoints.records import Group
from axiom_nb.actions.notebook.checkpoints.state.resources import IMPORT, Resources


@dataclass
class Remade:
    """A value that a `setup` cell or an import makes again. It is saved only once a cell has changed it."""

    get: Callable[[], Any]
    position: int
    # Of its pickle, or None if only its identity is watched. `UNKNOWN` until it has been pickled.
    fingerprint: object


UNKNOWN = "unknown"


class Groups:
    """The pickles of one checkpoint."""

    def __init__(
        self, saving: Saving, resources: Resources, remade: dict[str, Remade], position: int
    ) -> None:
        self._saving, self._resources, self._remade, self._position = saving, resources, remade, position
        self._values: dict[str, object] = {}
        # Each value by itself.
        self._fresh: dict[str, Pickled | None] = {}
        self._saved: dict[str, Pickled] = {}

    @property
    def reads(self) -> dict[str, set[str]]:
        return {name: each.reads for name, each in (self._fresh | self._saved).items() if each}

    @property
    def fresh(self) -> list[str]:
        return [name for name in self._fresh if self._remade[name].position != IMPORT]

    def add(self, values: Mapping[str, object]) -> None:
        self._values |= values
        self._saving.dictionaries.update(id(value) for value in values.values() if type(value) is dict)
        for name in values.keys() & self._remade.keys():
            self._keep_if_unchanged(name)
        pending = [name for name in values if name not in self._fresh]
        while pending:
            self._refer_to_fresh()
            by_identity: dict[int, Pickled] = {}
            for name in pending:
                if id(value := self._values[name]) not in by_identity:
                    by_identity[id(value)] = self._pickle(name)
                self._saved[name] = by_identity[id(value)]
            # A saved value that holds a part of a fresh one would no longer share that part with it.
            shared = [name for name, each in self._fresh.items() if each and self._is_part_saved(each)]
            for name in shared:
                del self._fresh[name], self._remade[name]
            pending = [*self._saved, *shared] if self._saving.has_found_array_late() or shared else []
        self._saving.references = {
            key: each for key, each in self._saving.references.items() if each[0] != "remade"
        }

    def holding_addresses(self) -> list[str]:
        """The values that hold the `id()` of a saved object, which will have another when it is loaded."""
        addresses = {key for each in (self._fresh | self._saved).values() if each for key in each.objects}
        return [name for name, each in self._saved.items() if not addresses.isdisjoint(_numbers_in(each))]

    def pack(self) -> tuple[list[Group], bytes, set[str]]:
        """The groups, the small pickles joined together, and the digests of the chunks that they need."""
        self._refer_to_fresh()
        # A fresh value is stored too, for `step.variables()`.
        parts = [([[name]], each) for name in self.fresh if (each := self._fresh[name])]
        for names in self._sharing():
            values = [self._values[each[0]] for each in names]
            parts.append(
                (names, self._saved[names[0][0]] if len(names) == 1 else pickled(values, self._saving))
            )
        groups: list[Group] = []
        small = bytearray()
        for names, each in parts:
            span = (len(small), len(small) + len(each.small)) if each.small else None
            groups.append({"names": names, "stored": each.stored, "span": span})
            small += each.small
        return groups, bytes(small), {digest for _, each in parts for digest in each.digests}

    def _pickle(self, name: str) -> Pickled:
        made_in = self._remade[name].position if name in self._remade else self._position
        return self._resources.pickle(name, self._values[name], self._position, self._saving, made_in)

    def _keep_if_unchanged(self, name: str) -> None:
        remade, value = self._remade[name], self._values[name]
        if remade.get() is value:
            own = None if remade.fingerprint is None else self._pickle(name)
            # A client that connected on first use can no longer be pickled, but is the same client.
            is_resource = self._saving.references.get(id(value), [None])[0] == "resource"
            if not own or is_resource or remade.fingerprint in (UNKNOWN, own.fingerprint):
                remade.fingerprint, self._fresh[name] = own and own.fingerprint, own
                return
        del self._remade[name]

    def _refer_to_fresh(self) -> None:
        references = {key: each for key, each in self._saving.references.items() if each[0] != "remade"}
        for name, each in self._fresh.items():
            if each and each.mutable(each.objects.keys() & {id(self._values[name])}):
                references[id(self._values[name])] = reference = "remade", name
                self._saving.reference_reads[reference] = each.reads
        self._saving.references = references

    def _is_part_saved(self, fresh: Pickled) -> bool:
        for saved in self._saved.values():
            if saved.mutable(fresh.mutable(fresh.objects.keys() & saved.objects.keys())):
                return True
        return False

    def _sharing(self) -> list[list[list[str]]]:
        """For each group, the names of each of its values."""
        aliases: dict[int, list[str]] = {}
        for name in self._saved:
            aliases.setdefault(id(self._values[name]), []).append(name)
        # A variable's tuple is the same tuple wherever else it is kept, although it cannot change.
        tuples = {key for key, names in aliases.items() if type(self._values[names[0]]) is tuple} - {id(())}
        group_of = {key: [key] for key in aliases}
        holder: dict[int, int] = {}
        for key, names in aliases.items():
            own = self._saved[names[0]]
            common = holder.keys() & own.objects.keys()
            for other in {holder[each] for each in own.mutable(common) | (common & tuples)}:
                _merge(group_of, group_of[other], key)
            holder.update(dict.fromkeys(own.objects, key))
        groups = {id(group): group for group in group_of.values()}.values()
        order = {key: at for at, key in enumerate(aliases)}
        return [[aliases[key] for key in sorted(group, key=order.__getitem__)] for group in groups]


def _merge(group_of: dict[int, list[int]], group: list[int], key: int) -> None:
    if (joining := group_of[key]) is not group:
        group += joining
        group_of.update(dict.fromkeys(joining, group))


def _numbers_in(pickle: Pickled) -> Iterator[int]:
    for _, value in pickle.objects.values():
        if isinstance(value, dict | list | set | frozenset | tuple):
            items = [*value, *value.values()] if isinstance(value, dict) else value
            yield from (item for item in items if type(item) is int)
