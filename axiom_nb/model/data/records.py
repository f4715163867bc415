"""Plain data that users get back, readable as `record.name` or `record["name"]`."""

from typing import TYPE_CHECKING, Any


class Record(dict[str, Any]):
    """A subclass annotates its fields. One that is absent reads as None."""

    if not TYPE_CHECKING:

        def __getattr__(self, name: str) -> Any:
            if name in self or name in type(self).__annotations__:
                return self.get(name)
            raise AttributeError(f"{type(self).__name__} has no {name!r}. It has {', '.join(self)}.")
