"""Knows a repository by its id, so that its subjects keep their refs when it is renamed or transferred."""

from collections.abc import Iterable

from axiom_nb.model.values import Json, JsonObject
from axiom_nb.sources.github.api import GitHub
from axiom_nb.sources.items import SourceEvent
from axiom_nb.sources.service import Refused, is_gone


def webhook_cursor(source: str) -> str:
    """The cursor that holds the repositories seen in webhooks. Moving the poll's own would undo a poll."""
    return f"{source} (webhooks)"


def known_repositories(*cursors: Json) -> dict[str, JsonObject]:
    """The repositories in a source's cursors, by their names in its settings. Earlier cursors win."""
    return {name: part["repository"] for cursor in cursors[::-1] for name, part in (cursor or {}).items()}


def described(raw: JsonObject, known: Iterable[JsonObject]) -> JsonObject:
    """What a cursor keeps of a repository. `first` has the name and address under which it was first seen."""
    first = next((_first(each) for each in known if each["id"] == raw["id"]), _first(raw))
    now = {key: raw[key] for key in ("id", "full_name", "html_url")}
    return now | {"first": first, "has_pull_requests": raw.get("has_pull_requests", True)}


def look_up(github: GitHub, name: str, known: dict[str, JsonObject]) -> JsonObject:
    """The repository that the source means by this name, as it is now."""
    old = known.get(name.lower(), {})
    try:
        reply = github.send("GET", github.address(f"/repos/{old.get('full_name', name)}"), old.get("etag"))
    except Refused as refusal:
        if old and is_gone(refusal) and (moved := github.find(f"/repositories/{old['id']}")):
            return described(moved, known.values())
        raise
    if reply.status_code == 304:
        return old
    raw = github.parsed(reply)
    # A new repository may have taken the name that ours had.
    if old and raw["id"] != old["id"] and (moved := github.find(f"/repositories/{old['id']}")):
        return described(moved, known.values())
    return described(raw, known.values()) | {"etag": reply.headers.get("etag")}


def as_first_seen(event: SourceEvent, repository: JsonObject, name: str) -> SourceEvent:
    """Gives the event the ref that its subject has always had. `name` is the one in the source's settings."""
    first, url = _first(repository), f"{repository['html_url']}/"
    ref = f"{first['html_url']}/{event['ref'][len(url) :]}" if event["ref"].startswith(url) else event["ref"]
    is_current = name.lower() == repository["full_name"].lower()
    return SourceEvent(event | {"ref": ref, "repository": (repository if is_current else first)["full_name"]})


def addresses(repository: JsonObject) -> set[str]:
    return {repository["html_url"].lower(), _first(repository)["html_url"].lower()}


def _first(repository: JsonObject) -> JsonObject:
    return repository.get("first") or {key: repository[key] for key in ("full_name", "html_url")}
