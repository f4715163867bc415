"""Turns the lists of one repository into what has happened there."""

import re
from collections.abc import Collection, Iterator
from functools import partial

from axiom_nb.model.times import instant_us
from axiom_nb.model.values import Json, JsonObject
from axiom_nb.sources.faults import Faults
from axiom_nb.sources.github import events
from axiom_nb.sources.github.events import event_id, item_id
from axiom_nb.sources.github.pages import Pages
from axiom_nb.sources.github.repeats import POLL_SLACK_US, StoredTimes, own_id
from axiom_nb.sources.github.repository import Repository
from axiom_nb.sources.items import SourceEvent, change
from axiom_nb.sources.service import Refused, is_gone
from axiom_nb.sources.service_polls import Happening
from axiom_nb.sources.window import Window

_LATEST = {"sort": "updated", "direction": "desc"}
_BRANCH_TYPES = {"branch_creation": "branch.created", "branch_deletion": "branch.deleted"}


class Lists:
    def __init__(
        self,
        repository: Repository,
        window: Window,
        cursor: JsonObject,
        watch: Collection[str],
        faults: Faults,
        stored: StoredTimes,
    ) -> None:
        self._repository, self._window, self._watch = repository, window, watch
        self._path, self._about = repository.path, repository.known
        self._faults, self._stored, self._is_first_poll = faults, stored, not cursor
        self._push_ids: set[str] = set()
        self.pages = Pages(repository.github, window, cursor.get("pages", {}), faults)
        # The open and the recent pull requests, by number. None until they have been listed.
        self.pulls: JsonObject | None = cursor.get("pulls") if "pulls" in watch else None

    def happenings(self) -> Iterator[Happening]:
        """New items are listed last, so that no event about an item comes before the item's creation."""
        path, recent, each = self._path, self.pages.recent, self._faults.each
        if "issues" in self._watch or "pulls" in self._watch:
            yield from each(recent(f"{path}/issues/events", "created_at"), self._changed)
            yield from each(recent(f"{path}/issues/comments", "updated_at", **_LATEST), self._commented)
        if "pulls" in self._watch:
            yield from each(
                recent(f"{path}/pulls/comments", "updated_at", **_LATEST), self._commented_on_code
            )
            yield from self._pulls()
        if "issues" in self._watch:
            yield from each(recent(f"{path}/issues", "updated_at", state="all", **_LATEST), self._issue)
        if "pushes" in self._watch:
            yield from each(recent(f"{path}/activity", "timestamp"), self._pushed)
        if "releases" in self._watch:
            # The list is in the order of drafting, so a release that is published now may be on any page.
            yield from each(self.pages.anywhere(f"{path}/releases", "published_at")[::-1], self._released)

    def _issue(self, raw: JsonObject) -> Iterator[Happening]:
        if not events.is_pull(raw):
            yield from self._listed("issue.created", raw)

    def _pulls(self) -> Iterator[Happening]:
        each = self._faults.each
        if self.pulls is None:
            opened = self._repository.github.every(f"{self._path}/pulls", state="open")
            self.pulls = dict(each(opened, lambda raw: [(str(raw["number"]), _state(raw))]))
        pulls = dict(self.pulls)
        changed = self.pages.recent(f"{self._path}/pulls", "updated_at", state="all", **_LATEST)
        yield from each(changed, partial(self._pull, pulls))
        recent = [number for number, state in pulls.items() if self._window.holds(state["updated"])]
        self.pulls = {number: state for number, state in pulls.items() if state["open"] or number in recent}
        for number in recent:
            with self._faults.isolated():
                yield from each(self._reviews(number, self.pulls), partial(self._reviewed, number))

    def _pull(self, pulls: JsonObject, raw: JsonObject) -> Iterator[Happening]:
        yield from self._listed("pr.created", raw)
        before, after = pulls.get(number := str(raw["number"]), _state(raw)), _state(raw)
        if instant_us(after["updated"]) < (seen_us := instant_us(before["updated"])):
            return  # This reply came from a replica that is behind.
        if before["head"] != after["head"]:
            id = item_id(self._about, raw["number"], kind := "pr.synchronize", after["head"])
            id, moved = own_id(id, self._stored, seen_us), change("headSha", before["head"], after["head"])
            # It is made now, so that the old head stays in the cursor if that fails.
            event = self._repository.happening(number, kind, id, after["updated"], None, change=moved).event()
            yield Happening(id, lambda: event)
        pulls[number] = after

    def _reviews(self, number: str, pulls: JsonObject) -> list[JsonObject]:
        try:
            return self.pages.anywhere(f"{self._path}/pulls/{number}/reviews", "submitted_at")
        except Refused as refusal:
            if not is_gone(refusal):
                raise
        self._repository.note_gone(number)
        del pulls[number]
        return []

    def _reviewed(self, number: str, raw: JsonObject) -> Iterator[Happening]:
        id, at = event_id(kind := "pr.review.submitted", raw["id"]), raw["submitted_at"]
        yield self._repository.happening(number, kind, id, at, raw["user"], review=events.review(raw))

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

    def _commented(self, raw: JsonObject) -> Iterator[Happening]:
        if not self._watches(on_pull := bool(re.search(r"/pull/\d+#", raw["html_url"]))):
            return
        created, updated, number = raw["created_at"], raw["updated_at"], _number(raw["issue_url"])
        comment = partial(self._repository.happening, number, comment=events.comment(raw))
        if self._window.holds(created):
            kind = "pr.comment.created" if on_pull else "issue.comment.created"
            yield comment(kind, event_id(kind, raw["id"]), created, raw["user"])
        if updated != created and not on_pull:
            kind = "issue.comment.updated"
            yield comment(kind, event_id(kind, raw["id"], at=updated), updated, None)

    def _commented_on_code(self, raw: JsonObject) -> Iterator[Happening]:
        # A comment that was drafted in a review shows only when the review is submitted, perhaps days later.
        if instant_us(at := raw["created_at"]) >= self._window.since_us:
            id = event_id(kind := "pr.review.comment.created", raw["id"])
            number, comment = _number(raw["pull_request_url"]), events.comment(raw)
            yield self._repository.happening(number, kind, id, at, raw["user"], comment=comment)

    def _pushed(self, raw: JsonObject) -> Iterator[Happening]:
        ref, at, by, activity = raw["ref"], raw["timestamp"], raw["actor"], raw["activity_type"]
        if (kind := _BRANCH_TYPES.get(activity)) and ref.startswith("refs/heads/"):
            id, name = event_id(kind, raw["id"]), ref.removeprefix("refs/heads/")
            yield Happening(id, partial(events.about_ref, self._about, kind, name, id, at, by))
        place = self._about, ref, raw["before"], raw["after"]
        push = events.pushed(*place, at, by, forced=activity == "force_push", commits=None)
        # A source that starts afresh reads old pushes again, whose events may have been pruned.
        not_before_us = 0 if self._is_first_poll else instant_us(at) - POLL_SLACK_US
        self._push_ids.add(id := own_id(push["id"], self._stored, not_before_us, self._push_ids))
        yield Happening(id, partial(SourceEvent, push, id=id))

    def _released(self, raw: JsonObject) -> Iterator[Happening]:
        yield Happening(event_id("release.published", raw["id"]), partial(events.released, self._about, raw))

    def _watches(self, is_pull: bool) -> bool:
        return ("pulls" if is_pull else "issues") in self._watch


def _state(pull: JsonObject) -> JsonObject:
    return {"head": pull["head"]["sha"], "updated": pull["updated_at"], "open": pull["state"] == "open"}


def _number(url: str) -> int:
    return int(url.rpartition("/")[2])
