"""What is new in repositories. It reads their lists, since the /events feed is short and hours late."""

import re
from collections.abc import Collection, Iterable, Iterator
from functools import partial

from axiom_nb.model.times import instant_us
from axiom_nb.model.values import Json, JsonObject
from axiom_nb.sources.github import events
from axiom_nb.sources.github.api import GitHub
from axiom_nb.sources.github.events import event_id, item_id
from axiom_nb.sources.github.pages import Pages
from axiom_nb.sources.github.repository import Repository
from axiom_nb.sources.items import SourceEvent, change
from axiom_nb.sources.polling import Trigger
from axiom_nb.sources.settings import GITHUB_GROUPS
from axiom_nb.sources.window import Happening, Window, emit_in_order, new_events

_LATEST = {"sort": "updated", "direction": "desc"}
_BRANCH_TYPES = {"branch_creation": "branch.created", "branch_deletion": "branch.deleted"}


def poll(
    t: Trigger,
    github: GitHub,
    repositories: Iterable[str],
    since: str | None = None,
    overlap: float = 3600,
    watch: Collection[str] = GITHUB_GROUPS,
) -> None:
    """`since` is where a repository begins that the cursor does not have yet. By default that is now."""
    cursors, found = {}, list[SourceEvent]()
    for name in repositories:
        with github.reading(name):
            cursor = (t.cursor or {}).get(name.lower(), {})
            repository = Repository(github, name, cursor.get("repository"))
            began_us, window = github.now_us, Window.of(cursor, since, github.now_us)
            reading = _Reading(repository, window, cursor, watch)
            new = new_events(t, reading.happenings())
        found += filter(None, new)
        cursors[name.lower()] = window.after(began_us, overlap) | {
            "repository": repository.known,
            "pulls": reading.pulls,
            # An item that could not be found is looked for again, for as long as it is in the window.
            "pages": reading.pages.known if all(new) else {},
        }
    emit_in_order(t, found)
    t.cursor = cursors


class _Reading:
    def __init__(
        self, repository: Repository, window: Window, cursor: JsonObject, watch: Collection[str]
    ) -> None:
        self._repository, self._window, self._watch = repository, window, watch
        self._path, self._about = repository.path, repository.known
        self.pages = Pages(repository.github, window, cursor.get("pages", {}))
        # The open and the recent pull requests, by number. None until they have been listed.
        self.pulls: JsonObject | None = cursor.get("pulls") if "pulls" in watch else None

    def happenings(self) -> Iterator[Happening]:
        """New items are listed last, so that no event about an item comes before the item's creation."""
        if "issues" in self._watch or "pulls" in self._watch:
            for raw in self.pages.recent(f"{self._path}/issues/events", "created_at"):
                yield from self._changed(raw)
            yield from self._comments()
        if "pulls" in self._watch:
            yield from self._comments_on_code()
            yield from self._pulls()
        if "issues" in self._watch:
            yield from self._issues()
        if "pushes" in self._watch:
            yield from self._pushes()
        if "releases" in self._watch:
            for raw in self.pages.recent(f"{self._path}/releases", "published_at"):
                id = event_id("release.published", raw["id"])
                yield Happening(id, partial(events.released, self._about, raw))

    def _issues(self) -> Iterator[Happening]:
        for raw in self.pages.recent(f"{self._path}/issues", "updated_at", state="all", **_LATEST):
            if not events.is_pull(raw):
                yield from self._listed("issue.created", raw)

    def _pulls(self) -> Iterator[Happening]:
        if self.pulls is None:
            opened = self._repository.github.every(f"{self._path}/pulls", state="open")
            self.pulls = {str(raw["number"]): _state(raw) for raw in opened}
        pulls = dict(self.pulls)
        for raw in self.pages.recent(f"{self._path}/pulls", "updated_at", state="all", **_LATEST):
            yield from self._listed("pr.created", raw)
            before, after = pulls.get(number := str(raw["number"]), _state(raw)), _state(raw)
            if instant_us(after["updated"]) < instant_us(before["updated"]):
                continue  # This reply came from a replica that is behind.
            pulls[number] = after
            if before["head"] != after["head"]:
                id = item_id(self._about, raw["number"], kind := "pr.synchronize", after["head"])
                moved = change("headSha", before["head"], after["head"])
                yield self._repository.happening(number, kind, id, after["updated"], None, change=moved)
        recent = [number for number, state in pulls.items() if self._window.holds(state["updated"])]
        self.pulls = {number: state for number, state in pulls.items() if state["open"] or number in recent}
        for number in recent:
            for raw in self.pages.anywhere(f"{self._path}/pulls/{number}/reviews", "submitted_at"):
                id = event_id(kind := "pr.review.submitted", raw["id"])
                at, by = raw["submitted_at"], raw["user"]
                yield self._repository.happening(number, kind, id, at, by, review=events.review(raw))

    def _listed(self, kind: str, raw: JsonObject) -> Iterator[Happening]:
        self._repository.remember(raw)
        if self._window.holds(at := raw["created_at"]):
            id = item_id(self._about, raw["number"], kind)
            yield self._repository.happening(raw["number"], kind, id, at, raw["user"])

    def _changed(self, raw: JsonObject) -> Iterator[Happening]:
        if (item := raw.get("issue")) is None or not self._watches(is_pull := events.is_pull(item)):
            return
        group, what, at, by = "pr" if is_pull else "issue", raw["event"], raw["created_at"], raw["actor"]
        merged_at = (item.get("pull_request") or {}).get("merged_at")

        def happening(what: str, *which: object, once: bool = False, **more: Json) -> Happening:
            kind = f"{group}.{what}"
            id = item_id(self._about, item["number"], kind, *which, at=None if once else at)
            return self._repository.happening(item["number"], kind, id, at, by, **more)

        match group, what:
            case "pr", "merged":
                yield happening(what, once=True)
            case "pr", "closed" if merged_at and instant_us(at) >= instant_us(merged_at):
                pass
            case _, "closed" | "reopened":
                yield happening(what)
            case _, "labeled" | "unlabeled":
                yield happening(what, raw["label"]["name"], label=raw["label"]["name"])
            case _, "assigned" | "unassigned":
                by, assignee = raw.get("assigner") or by, events.person(raw.get("assignee"))
                yield happening(what, assignee and assignee["login"], assignee=assignee)
            case "pr", "review_requested":
                reviewer = events.person(raw.get("requested_reviewer") or raw.get("requested_team"))
                yield happening(what, reviewer and reviewer["login"], reviewer=reviewer)
            case "pr", "review_dismissed":
                yield self._repository.dismissal(item["number"], raw["dismissed_review"]["review_id"], at, by)
            case "issue", "renamed":
                yield happening(
                    "updated", "title", change=change("title", raw["rename"]["from"], raw["rename"]["to"])
                )
            case "issue", "milestoned" | "demilestoned":
                yield happening("updated", what, change=events.milestone_change(what, raw["milestone"]))

    def _comments(self) -> Iterator[Happening]:
        for raw in self.pages.recent(f"{self._path}/issues/comments", "updated_at", **_LATEST):
            if not self._watches(on_pull := bool(re.search(r"/pull/\d+#", raw["html_url"]))):
                continue
            created, updated, number = raw["created_at"], raw["updated_at"], _number(raw["issue_url"])
            comment = partial(self._repository.happening, number, comment=events.comment(raw))
            if self._window.holds(created):
                kind = "pr.comment.created" if on_pull else "issue.comment.created"
                yield comment(kind, event_id(kind, raw["id"]), created, raw["user"])
            if updated != created and not on_pull:
                kind = "issue.comment.updated"
                yield comment(kind, event_id(kind, raw["id"], at=updated), updated, None)

    def _comments_on_code(self) -> Iterator[Happening]:
        for raw in self.pages.recent(f"{self._path}/pulls/comments", "updated_at", **_LATEST):
            # A comment that was drafted in a review shows only when the review is submitted, perhaps days
            # later.
            if instant_us(at := raw["created_at"]) >= self._window.since_us:
                id = event_id(kind := "pr.review.comment.created", raw["id"])
                number, comment = _number(raw["pull_request_url"]), events.comment(raw)
                yield self._repository.happening(number, kind, id, at, raw["user"], comment=comment)

    def _pushes(self) -> Iterator[Happening]:
        for raw in self.pages.recent(f"{self._path}/activity", "timestamp"):
            ref, at, by, activity = raw["ref"], raw["timestamp"], raw["actor"], raw["activity_type"]
            if (kind := _BRANCH_TYPES.get(activity)) and ref.startswith("refs/heads/"):
                id, name = event_id(kind, raw["id"]), ref.removeprefix("refs/heads/")
                yield Happening(id, partial(events.about_ref, self._about, kind, name, id, at, by))
            place = self._about, ref, raw["before"], raw["after"]
            push = partial(events.pushed, *place, at, by, forced=activity == "force_push", commits=None)
            yield Happening(push()["id"], push)

    def _watches(self, is_pull: bool) -> bool:
        return ("pulls" if is_pull else "issues") in self._watch


def _state(pull: JsonObject) -> JsonObject:
    return {"head": pull["head"]["sha"], "updated": pull["updated_at"], "open": pull["state"] == "open"}


def _number(url: str) -> int:
    return int(url.rpartition("/")[2])
