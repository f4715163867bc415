"""Jira's objects, in the shapes that events have."""

from urllib.parse import quote

from axiom_nb.model.times import instant_us, to_iso
from axiom_nb.model.values import Json, JsonObject
from axiom_nb.sources.jira.rich_text import plain

FIELDS = (
    "summary,description,status,reporter,creator,assignee,labels,fixVersions,created,updated,"
    "resolutiondate,comment"
)


def issue(site: str, raw: JsonObject) -> JsonObject:
    fields, closed = raw["fields"], is_done(raw["fields"]["status"])
    return {
        "number": raw["key"],
        "title": fields["summary"],
        "body": plain(fields.get("description")),
        "state": "closed" if closed else "open",
        "status": fields["status"]["name"],
        "author": person(site, fields.get("reporter") or fields.get("creator")),
        "assignees": [person(site, fields["assignee"])] if fields.get("assignee") else [],
        "labels": fields.get("labels") or [],
        "milestone": next((version["name"] for version in fields.get("fixVersions") or ()), None),
        "url": ref(site, raw["key"]),
        "createdAt": in_utc(fields["created"]),
        "updatedAt": in_utc(fields["updated"]),
        "closedAt": in_utc(at) if closed and (at := fields.get("resolutiondate")) else None,
    }


def comment(site: str, key: str, raw: JsonObject) -> JsonObject:
    return {
        "id": str(raw["id"]),
        "body": plain(raw.get("body")),
        "author": person(site, raw.get("author")),
        "url": f"{ref(site, key)}?focusedCommentId={raw['id']}",
    }


def person(site: str, raw: Json) -> JsonObject | None:
    """Cloud knows people by an account id, and Data Center by a name."""
    if not raw or not (login := raw.get("accountId") or raw.get("name")):
        return None
    page = "jira/people/" if "accountId" in raw else "secure/ViewProfile.jspa?name="
    url = f"{site}/{page}{quote(login, safe=':')}"
    return {"login": login, "displayName": raw.get("displayName") or login, "url": url}


def ref(site: str, key: str) -> str:
    return f"{site}/browse/{key}"


def is_done(status: JsonObject) -> bool:
    return bool(status["statusCategory"]["key"] == "done")


def in_utc(at: str) -> str:
    return to_iso(instant_us(at))
