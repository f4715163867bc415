"""GitHub's webhooks: their signatures, and the event that each stands for."""

import hmac
from collections.abc import Callable, Iterable
from urllib.parse import parse_qs

import orjson

from axiom_nb.model.definitions import digest
from axiom_nb.model.errors import InvalidInput
from axiom_nb.model.times import SECOND_US, instant_us, to_iso
from axiom_nb.model.values import Json, JsonObject
from axiom_nb.sources.github import events, identity
from axiom_nb.sources.github.events import about_item, event_id, item_id
from axiom_nb.sources.github.repeats import WEBHOOK_SLACK_US, StoredTimes, own_id
from axiom_nb.sources.items import SourceEvent, change

_COMMENT_ACTIONS = {"created": "created", "edited": "updated", "deleted": "deleted"}
_REVIEW_ACTIONS = {"submitted": "submitted", "edited": "updated", "dismissed": "dismissed"}
_REF_TYPES = {
    ("create", "branch"): "branch.created",
    ("delete", "branch"): "branch.deleted",
    ("create", "tag"): "tag.created",
}


def from_webhook(name: str, body: JsonObject | str | bytes) -> SourceEvent | None:
    """The event for a webhook, or None for a kind that has none. `name` is its X-GitHub-Event header."""
    try:
        if (read := _READERS.get(name)) is None:
            return None
        return read(name, body if isinstance(body, dict) else _parsed(body))
    except (LookupError, TypeError, ValueError, AttributeError) as error:
        cause = f"it has no {error}" if isinstance(error, KeyError) else error
        raise InvalidInput(f"The body is not that of GitHub's {name!r} webhook: {cause}.") from None


def for_source(
    event: SourceEvent, body: bytes, watched: Iterable[str], known: dict[str, JsonObject], stored: StoredTimes
) -> tuple[SourceEvent, JsonObject] | None:
    """The event as a source stores it, and what the cursor is to keep of its repository.

    Returns None if the source does not watch that repository.
    """
    raw, names = _parsed(body)["repository"], [name.lower() for name in watched]
    if not raw.keys() >= {"id", "html_url"}:  # A relay has trimmed it, so only its name is known.
        return (event, {}) if raw["full_name"].lower() in names else None
    about = identity.described(raw, known.values())
    by_id = (name for name in names if name in known and known[name]["id"] == about["id"])
    by_name = (name for name in names if name == about["full_name"].lower())
    if (name := next(by_id, None) or next(by_name, None)) is None:
        return None
    event = identity.as_first_seen(event, about, name)
    if event["type"] in ("push", "pr.synchronize") and event["time"]:
        event["id"] = own_id(event["id"], stored, instant_us(event["time"]) - WEBHOOK_SLACK_US)
    return event, {name: {"repository": about}}


def is_signed(body: bytes, signature: str, secret: str) -> bool:
    """`signature` is the X-Hub-Signature-256 header."""
    expected = f"sha256={hmac.new(secret.encode(), body, 'sha256').hexdigest()}"
    return hmac.compare_digest(expected.encode(), signature.encode(errors="replace"))


def _parsed(body: str | bytes) -> Json:
    """A webhook is sent as JSON or, by default, as a form with one field."""
    text = body if isinstance(body, str) else body.decode()
    return orjson.loads(parse_qs(text)["payload"][0] if text.startswith("payload=") else text)


def _item_changed(name: str, body: JsonObject) -> SourceEvent | None:
    item = body["issue" if name == "issues" else "pull_request"]
    group, action, at = "pr" if events.is_pull(item) else "issue", body["action"], item["updated_at"]

    def event(what: str, *which: object, once: bool = False, **more: Json) -> SourceEvent:
        repository, kind = body["repository"], f"{group}.{what}"
        id = item_id(repository, item["number"], kind, *which, at=None if once else at)
        return about_item(repository, item, kind, id, at, body.get("sender"), **more)

    match group, action:
        case _, "opened":
            at = item["created_at"]
            return event("created", once=True)
        case "pr", "closed" if item.get("merged"):
            return event("merged", once=True)
        case _, "closed" | "reopened":
            return event(action)
        case _, "labeled" | "unlabeled":
            label = body.get("label", {}).get("name")
            return event(action, label, label=label)
        case _, "assigned" | "unassigned":
            assignee = events.person(body.get("assignee"))
            return event(action, assignee and assignee["login"], assignee=assignee)
        case "pr", "review_requested":
            reviewer = events.person(body.get("requested_reviewer") or body.get("requested_team"))
            return event(action, reviewer and reviewer["login"], reviewer=reviewer)
        case "pr", "synchronize":
            moved = change("headSha", body["before"], body["after"])
            return event(action, body["after"], once=True, change=moved)
        case "issue", "edited":
            edits = body.get("changes", {})
            field = next((field for field in ("title", "body") if field in edits), None)
            edit: JsonObject = {"change": change(field, edits[field]["from"], item[field])} if field else {}
            return event("updated", "title" if field == "title" else "body", **edit)
        case "issue", "milestoned" | "demilestoned":
            return event("updated", action, change=events.milestone_change(action, body["milestone"]))
    return None


def _commented(name: str, body: JsonObject) -> SourceEvent | None:
    on_code = name == "pull_request_review_comment"
    item, raw = body["pull_request" if on_code else "issue"], body["comment"]
    what = _COMMENT_ACTIONS.get(body["action"])
    if what is None or (events.is_pull(item) and what != "created"):
        return None
    kind = f"{'pr.review' if on_code else 'pr' if events.is_pull(item) else 'issue'}.comment.{what}"
    at = {"created": raw["created_at"], "updated": raw["updated_at"], "deleted": None}[what]
    id = event_id(kind, raw["id"], at=at if what == "updated" else None)
    return about_item(body["repository"], item, kind, id, at, body.get("sender"), comment=events.comment(raw))


def _reviewed(_: str, body: JsonObject) -> SourceEvent | None:
    if (what := _REVIEW_ACTIONS.get(body["action"])) is None:
        return None
    item, raw, kind = body["pull_request"], body["review"], f"pr.review.{what}"
    at = raw["submitted_at"] if what == "submitted" else item["updated_at"]
    # An edit has no time of its own.
    id = event_id(kind, raw["id"], *([digest(body)] if what == "updated" else []))
    return about_item(body["repository"], item, kind, id, at, body.get("sender"), review=events.review(raw))


def _pushed(_: str, body: JsonObject) -> SourceEvent:
    commits = [{key: commit[key] for key in ("id", "message", "url")} for commit in body["commits"]]
    place = body["repository"], body["ref"], body["before"], body["after"]
    # In this webhook alone, the repository's times are seconds since 1970.
    seconds = body["repository"].get("pushed_at")
    at = to_iso(seconds * SECOND_US) if isinstance(seconds, int) else None
    return events.pushed(*place, at, body.get("sender"), forced=body["forced"], commits=commits)


def _ref_changed(name: str, body: JsonObject) -> SourceEvent | None:
    if (kind := _REF_TYPES.get((name, body["ref_type"]))) is None:
        return None
    # This event has no id, commit or time. Its body differs from others by the time of the repository's last
    # push.
    id = event_id(kind, digest(body))
    return events.about_ref(body["repository"], kind, body["ref"], id, None, body.get("sender"))


def _released(_: str, body: JsonObject) -> SourceEvent | None:
    return events.released(body["repository"], body["release"]) if body["action"] == "published" else None


_READERS: dict[str, Callable[[str, JsonObject], SourceEvent | None]] = {
    "issues": _item_changed,
    "pull_request": _item_changed,
    "issue_comment": _commented,
    "pull_request_review_comment": _commented,
    "pull_request_review": _reviewed,
    "push": _pushed,
    "create": _ref_changed,
    "delete": _ref_changed,
    "release": _released,
}
