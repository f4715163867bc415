"""What is new in Jira projects. A search finds the issues, and each one's history says what happened."""

from collections.abc import Iterable, Iterator
from functools import partial

from axiom_nb.model.definitions import digest
from axiom_nb.model.times import instant_us, to_iso
from axiom_nb.model.values import Json, JsonObject
from axiom_nb.sources.faults import Faults
from axiom_nb.sources.items import SourceEvent, change
from axiom_nb.sources.jira import events
from axiom_nb.sources.jira.api import Jira
from axiom_nb.sources.polling import Trigger
from axiom_nb.sources.service_polls import Happening, new_events, overlap_for, read_each
from axiom_nb.sources.window import Window

# Cloud's search gives no more of an issue's history than this.
_HISTORY_IN_SEARCH = 40
_FIELD_NAMES = {"summary": "title", "description": "body"}


def poll(
    t: Trigger, jira: Jira, projects: Iterable[str], since: str | None = None, overlap: float = 3600
) -> None:
    """`since` is where a project begins that the cursor does not have yet. By default that is now."""
    cursors, projects = t.cursor or {}, list(projects)

    def read(project: str, faults: Faults) -> tuple[list[SourceEvent], JsonObject]:
        # Cloud's search finds nothing, with no error, in a project that the account may not see.
        now = jira.get(f"{jira.api}/project/{project}")
        renamed = (each for each in cursors.values() if each.get("id") == now["id"])
        cursor: JsonObject = cursors.get(project) or next(renamed, {})
        # A project can be given a new key, which changes its issues' keys and leaves no history.
        first = cursor.get("firstKey", now["key"])
        first_keys = {each: cursors.get(each, {}).get("firstKey", each) for each in projects}
        first_keys |= dict.fromkeys([project, first, now["key"]], first)
        began_us, window = jira.now_us, Window.of(cursor, since, jira.now_us)
        # In format 1 a ref followed the issue's key, so the moves made until then have changed refs already.
        refs_from = cursor.get("refsFrom") or to_iso(window.last_poll_us)
        reading = _Reading(jira, project, window, first_keys, instant_us(refs_from))
        found = new_events(t, faults.each(reading.issues(), reading.happenings), faults)
        kept = {"refsFrom": refs_from, "id": now["id"], "firstKey": first}
        return found, window.after(began_us, overlap_for(faults, overlap)) | kept

    t._note(read_each(t, jira, projects, read))


class _Reading:
    def __init__(
        self, jira: Jira, project: str, window: Window, first_keys: dict[str, str], refs_from_us: int
    ) -> None:
        """For any key of a watched project, `first_keys` gives the one under which it was first seen."""
        self._jira, self._project, self._window = jira, project, window
        self._first_keys, self._refs_from_us = first_keys, refs_from_us
        self._done: dict[str, bool] = {}
        self._logins: dict[str, str] = {}

    def issues(self) -> Iterator[JsonObject]:
        # JQL reads a date in the account's zone, but a bare number as milliseconds since 1970 UTC.
        # An update cannot change the order of keys, and so moves no issue to a page that has been read.
        jql = f'project = "{self._project}" AND updated >= {self._window.start_us // 1000} ORDER BY key ASC'
        return self._jira.search(jql, fields=events.FIELDS, expand="changelog")

    def happenings(self, raw: JsonObject) -> Iterator[Happening]:
        fields, history = raw["fields"], sorted(self._history(raw), key=lambda entry: int(entry["id"]))
        raw = raw | {"ref": events.ref(self._jira.site, self._first_key(raw["key"], history))}
        self._done[fields["status"]["id"]] = events.is_done(fields["status"])
        if self._window.holds(at := fields["created"]):
            yield self._happening(raw, "created", [], at, fields.get("creator") or fields.get("reporter"))
        for entry in history:
            for item in entry["items"] if self._window.holds(at := entry["created"]) else ():
                for what, which, more in self._changes(item):
                    id = [entry["id"], item["field"], which]
                    yield self._happening(raw, what, id, at, entry.get("author"), **more)
        for comment in self._comments(raw):
            yield from self._commented(raw, comment)

    def _first_key(self, key: str, history: list[JsonObject]) -> str:
        """The key under which the source first saw an issue, which may have moved between projects since."""
        earlier = (
            str(item["fromString"])
            for entry in history
            for item in entry["items"]
            if item["field"] == "Key" and instant_us(entry["created"]) >= self._refs_from_us
        )
        watched = (each for each in earlier if each.rpartition("-")[0] in self._first_keys)
        project, _, number = next(watched, key).rpartition("-")
        return f"{self._first_keys.get(project, project)}-{number}"

    def _login(self, user: str) -> str:
        """Data Center's history names a user by a key such as JIRAUSER10100, which is not their login."""
        if not self._jira.is_cloud and user not in self._logins:
            found = self._jira.find(f"{self._jira.api}/user", key=user)
            self._logins[user] = found["name"] if found else user
        return self._logins.get(user, user)

    def _history(self, raw: JsonObject) -> Iterable[JsonObject]:
        log, jira = raw["changelog"], self._jira
        entries: list[JsonObject] = log["histories"]
        if jira.is_cloud and (len(entries) < log["total"] or len(entries) >= _HISTORY_IN_SEARCH):
            return jira.every(f"{jira.api}/issue/{raw['id']}/changelog", "values")
        return entries

    def _comments(self, raw: JsonObject) -> Iterable[JsonObject]:
        given, jira = raw["fields"].get("comment"), self._jira
        if given and len(given["comments"]) >= given["total"]:
            return list(given["comments"])
        return jira.every(f"{jira.api}/issue/{raw['id']}/comment", "comments")

    def _commented(self, issue: JsonObject, raw: JsonObject) -> Iterator[Happening]:
        created, updated = raw["created"], raw.get("updated") or raw["created"]
        happening = partial(
            self._happening, issue, comment=events.comment(self._jira.site, issue["key"], raw)
        )
        if self._window.holds(created):
            yield happening("comment.created", [raw["id"]], created, raw.get("author"))
        if self._window.holds(updated) and instant_us(updated) > instant_us(created):
            yield happening(
                "comment.updated", [raw["id"], instant_us(updated)], updated, raw.get("updateAuthor")
            )

    def _changes(self, item: JsonObject) -> Iterator[tuple[str, str, JsonObject]]:
        """What one line of the history stands for: each type, what tells it apart, and its payload."""
        field, before, after = str(item["field"]), item.get("fromString"), item.get("toString")
        edit = {"change": change(_FIELD_NAMES.get(field, field), before, after)}
        if field == "labels":
            old, new = set((before or "").split()), set((after or "").split())
            for label in sorted(old ^ new):
                yield "labeled" if label in new else "unlabeled", label, {"label": label}
        elif field == "assignee":
            for what, login, name in (
                ("unassigned", item.get("from"), before),
                ("assigned", item.get("to"), after),
            ):
                if login:
                    raw = {
                        "accountId" if self._jira.is_cloud else "name": self._login(login),
                        "displayName": name,
                    }
                    yield what, login, {"assignee": events.person(self._jira.site, raw)}
        elif field == "status" and (done := self._is_done(item["to"])) != self._is_done(item["from"]):
            yield "closed" if done else "reopened", "", edit
        else:
            # One edit may have several lines for a field, such as one for each component.
            yield "updated", digest([item.get("from") or before, item.get("to") or after])[:12], edit

    def _is_done(self, status: str | None) -> bool:
        if status and status not in self._done:
            found = self._jira.find(f"{self._jira.api}/status/{status}")
            self._done[status] = bool(found and events.is_done(found))
        return bool(status and self._done[status])

    def _happening(
        self, raw: JsonObject, what: str, which: list[object], at: str, by: Json, **more: Json
    ) -> Happening:
        """The id has the issue's number, which stays when the issue moves to another project."""
        site, id = self._jira.site, ":".join(map(str, [f"issue.{what}", raw["id"], *which]))

        def event() -> SourceEvent:
            actor = events.person(site, by)
            return SourceEvent(
                type=f"issue.{what}",
                payload={"issue": events.issue(site, raw), **more},
                id=id,
                source="jira",
                ref=raw["ref"],
                time=events.in_utc(at),
                actor=actor["login"] if actor else None,
                repository=self._project,
            )

        return Happening(id, event)
