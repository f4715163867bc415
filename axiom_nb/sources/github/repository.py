"""One repository during one poll: the issues and pull requests that its events are about."""

from axiom_nb.model.values import Json, JsonObject
from axiom_nb.sources.faults import Faults
from axiom_nb.sources.github import events
from axiom_nb.sources.github.api import GitHub
from axiom_nb.sources.items import SourceEvent
from axiom_nb.sources.service_polls import Happening


class Repository:
    def __init__(self, github: GitHub, known: JsonObject, faults: Faults) -> None:
        self.github, self.path, self._faults = github, f"/repos/{known['full_name']}", faults
        # What events need to know of the repository. It is kept in the cursor.
        self.known = known
        self._items: dict[str, JsonObject | None] = {}

    def remember(self, item: JsonObject) -> None:
        """Saves a later request.

        A merged pull request is not kept, since a list does not say who merged it.
        """
        if not item.get("merged_at"):
            self._items[str(item["number"])] = item

    def note_gone(self, number: int | str) -> None:
        self._faults.gone.append(f"{self.known['full_name']}#{number}")

    def happening(self, number: int | str, kind: str, id: str, at: str, by: Json, **more: Json) -> Happening:
        def event() -> SourceEvent | None:
            if (key := str(number)) not in self._items:
                group = "pulls" if kind.startswith("pr.") else "issues"
                self._items[key] = self.github.find(f"{self.path}/{group}/{number}")
            if item := self._items[key]:
                return events.about_item(self.known, item, kind, id, at, by, **more)
            self.note_gone(number)
            return None

        return Happening(id, event)

    def dismissal(self, number: int, review: int, at: str, by: Json) -> Happening:
        id = events.event_id(kind := "pr.review.dismissed", review)

        def event() -> SourceEvent | None:
            raw = self.github.find(f"{self.path}/pulls/{number}/reviews/{review}")
            if raw:
                return self.happening(number, kind, id, at, by, review=events.review(raw)).event()
            self.note_gone(f"{number}'s review {review}")
            return None

        return Happening(id, event)
