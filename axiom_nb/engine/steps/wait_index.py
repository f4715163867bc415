"""Open waits, indexed so that an event finds its own without a scan."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

from axiom_nb.engine.steps.match_keys import EVERY_KEY, event_key
from axiom_nb.model.events import Event
from axiom_nb.model.limits import Limits
from axiom_nb.model.specs import WaitSpec
from axiom_nb.model.values import JsonObject

_BITS = 48

# The numbers of a wait's step and run, packed into one, which takes a third of the memory of a pair.
Wait = int


def wait_of(step: int, run: int) -> Wait:
    return step << _BITS | run


def step_and_run(wait: Wait) -> tuple[int, int]:
    return divmod(wait, 1 << _BITS)


class Address(NamedTuple):
    """What a wait is found by: its run's subject, and parts of its spec."""

    subject: str
    event_type: str
    scope: str
    event_key: str | None
    key: str | None
    match_key: list[str] | None

    @classmethod
    def of(cls, subject: str, spec: WaitSpec) -> "Address":
        return cls(subject, spec.event_type, spec.scope, spec.event_key, spec.key, spec.match_key)


# A group is a scope, what its waits are indexed by, and the expression or the signature that gives the key.
# Nearly every key has one wait, which is kept without a set to save memory.
_Group = tuple[str, str, str]
_Bucket = dict[str, Wait | set[Wait]]


def is_for_everyone(scope: str, event: Event) -> bool:
    return scope == "any" or event.ref is None or (scope == "hybrid" and not event.known)


class WaitIndex:
    def __init__(self, limits: Limits) -> None:
        self._limits = limits
        self.by_type: dict[str, dict[_Group, _Bucket]] = {}

    def add(self, wait: Wait, address: Address) -> None:
        for group, key in _places(address):
            bucket = self.by_type.setdefault(address.event_type, {}).setdefault(group, {})
            if isinstance(held := bucket.setdefault(key, wait), set):
                held.add(wait)
            elif held != wait:
                bucket[key] = {held, wait}

    def remove(self, wait: Wait, address: Address) -> None:
        groups = self.by_type.get(address.event_type, {})
        for group, key in _places(address):
            if isinstance(held := groups.get(group, {}).get(key), set):
                held.discard(wait)
            if held is not None and (not held or held == wait):
                del groups[group][key]
                if not groups[group]:
                    del groups[group]
        if not groups:
            self.by_type.pop(address.event_type, None)

    def candidates(
        self, event: Event, view: JsonObject, key_of: Callable[[str], str | None], to_all: bool
    ) -> Iterator[Wait]:
        """`key_of` evaluates a key expression. Without `to_all`, an event that has no key finds no waits."""
        for (scope, indexed_by, how), bucket in self.by_type[event.type].items():
            match indexed_by, is_for_everyone(scope, event):
                case "subject", True:
                    key: str | None = EVERY_KEY
                case "subject" | "subject alone", False:
                    key = event.ref
                case "match", True:
                    key = event_key(how, view, self._limits)
                case "key", True:
                    key = key_of(how)
                case "subject and key", False:
                    key = None if (found := key_of(how)) is None else _joined(event.ref or "", found)
                case _:
                    continue
            # A subject or a key of the user's own may be spelled like `EVERY_KEY`.
            if key == EVERY_KEY and indexed_by in ("subject", "match") and is_for_everyone(scope, event):
                held = list(bucket.values()) if to_all else []
            else:
                held = [bucket[key]] if key in bucket else []
            for each in held:
                yield from each if isinstance(each, set) else (each,)


def _places(address: Address) -> list[tuple[_Group, str]]:
    """An event for everyone finds the wait in the first place. An event for one subject uses the last."""
    subject, _, scope, expression, key, match_key = address
    if expression is None and not match_key:
        return [((scope, "subject", ""), subject)]
    if expression is None and match_key:
        places = [((scope, "match", match_key[0]), match_key[1]), ((scope, "subject alone", ""), subject)]
    elif expression is None or key is None:
        return []
    else:
        # The key often equals the subject, and then one copy of the text is enough.
        first = (scope, "key", expression), subject if key == subject else key
        places = [first, ((scope, "subject and key", expression), _joined(subject, key))]
    return places[:1] if scope == "any" else places


def _joined(subject: str, key: str) -> str:
    return f"{len(subject)}:{subject}{key}"
