"""GitHub's objects as events. Polls and webhooks both use this module, so one change gets one id."""

from urllib.parse import quote

from axiom_nb.model.times import SECOND_US, instant_us
from axiom_nb.model.values import Json, JsonObject
from axiom_nb.sources.items import SourceEvent, change

_NO_COMMIT = "0" * 40


def is_pull(item: JsonObject) -> bool:
    """The issues API gives pull requests too."""
    return "head" in item or "pull_request" in item


def event_id(kind: str, *which: object, at: str | None = None) -> str:
    """`at` tells events apart when the same thing can happen to an item again."""
    return ":".join(map(str, [kind, *which])) + (f"@{instant_us(at) // SECOND_US}" if at else "")


def about_item(
    repository: JsonObject, item: JsonObject, kind: str, id: str, at: str | None, by: Json, **more: Json
) -> SourceEvent:
    payload = {"pullRequest": pull_request(item)} if is_pull(item) else {"issue": issue(item)}
    return _event(repository, kind, id, item["html_url"], at, by, payload | more)


def item_id(repository: JsonObject, number: int, kind: str, *which: object, at: str | None = None) -> str:
    """The id uses the repository's number, which stays the same when the repository is renamed."""
    return event_id(kind, f"{repository['id']}#{number}", *which, at=at)


def pushed(
    repository: JsonObject, ref: str, before: str, after: str, at: str | None, by: Json, **more: Json
) -> SourceEvent:
    _, group, name = ref.split("/", 2)
    payload = {
        "ref": ref,
        "branch": name if group == "heads" else None,
        "tag": name if group == "tags" else None,
        "before": before,
        "after": after,
        "created": before == _NO_COMMIT,
        "deleted": after == _NO_COMMIT,
    }
    id = event_id("push", repository["id"], ref, before, after)
    return _event(repository, "push", id, _tree(repository, name), at, by, payload | more)


def about_ref(repository: JsonObject, kind: str, name: str, id: str, at: str | None, by: Json) -> SourceEvent:
    """A branch or a tag."""
    return _event(repository, kind, id, _tree(repository, name), at, by, {kind.split(".")[0]: name})


def released(repository: JsonObject, raw: JsonObject) -> SourceEvent:
    release = {
        "tag": raw["tag_name"],
        "name": raw.get("name"),
        "body": raw.get("body"),
        "author": person(raw.get("author")),
        "url": raw["html_url"],
        "isPrerelease": raw.get("prerelease", False),
        "publishedAt": (at := raw["published_at"]),
    }
    id = event_id(kind := "release.published", raw["id"])
    return _event(repository, kind, id, raw["html_url"], at, raw.get("author"), {"release": release})


def issue(raw: JsonObject) -> JsonObject:
    return {
        "number": str(raw["number"]),
        "title": raw["title"],
        "body": raw.get("body"),
        "state": raw.get("state"),
        "author": person(raw.get("user")),
        "assignees": [person(each) for each in raw.get("assignees") or ()],
        "labels": [label["name"] for label in raw.get("labels") or ()],
        "milestone": (raw.get("milestone") or {}).get("title"),
        "url": raw["html_url"],
        "createdAt": raw["created_at"],
        "updatedAt": raw["updated_at"],
        "closedAt": raw.get("closed_at"),
    }


def pull_request(raw: JsonObject) -> JsonObject:
    """A comment's webhook has the pull request only as an issue, with no branches."""
    merged_at = raw.get("pull_request", raw).get("merged_at")
    return issue(raw) | {
        "headBranch": raw.get("head", {}).get("ref"),
        "baseBranch": raw.get("base", {}).get("ref"),
        "headSha": raw.get("head", {}).get("sha"),
        "isDraft": raw.get("draft", False),
        "isMerged": bool(merged_at or raw.get("merged")),
        "mergedAt": merged_at,
        "mergedBy": person(raw.get("merged_by")),
    }


def comment(raw: JsonObject) -> JsonObject:
    place = {"path": raw["path"], "line": raw.get("line")} if "path" in raw else {}
    author = person(raw.get("user"))
    return {"id": str(raw["id"]), "body": raw.get("body"), "author": author, "url": raw["html_url"], **place}


def review(raw: JsonObject) -> JsonObject:
    return comment(raw) | {"state": raw["state"].lower()}


def milestone_change(action: str, milestone: JsonObject) -> JsonObject:
    titles = [None, milestone["title"]]
    return change("milestone", *(titles if action == "milestoned" else reversed(titles)))


def person(raw: Json) -> JsonObject | None:
    """A user or a team. A deleted account is None."""
    if not raw:
        return None
    login = raw.get("login") or raw["slug"]
    return {"login": login, "displayName": raw.get("name") or login, "url": raw.get("html_url")}


def _tree(repository: JsonObject, name: str) -> str:
    return f"{repository['html_url']}/tree/{quote(name)}"


def _event(
    repository: JsonObject, kind: str, id: str, ref: str, at: str | None, by: Json, payload: JsonObject
) -> SourceEvent:
    return SourceEvent(
        type=kind,
        payload=payload,
        id=id,
        source="github",
        ref=ref,
        time=at,
        actor=by["login"] if by else None,
        repository=repository["full_name"],
    )
