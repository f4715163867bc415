"""Every recorded webhook maps to the right event, or is ignored on purpose."""

import json
from urllib.parse import urlencode

import pytest

from axiom_nb import InvalidInput
from axiom_nb.sources.github import from_webhook
from axiom_nb.sources.known_types import TYPES

SAME = ["assigned", "unassigned", "labeled", "unlabeled", "reopened"]
MAPPED = {
    **{f"issues {action}": f"issue.{action}" for action in SAME},
    **{f"pull_request {a}": f"pr.{a}" for a in [*SAME, "closed", "review_requested", "synchronize"]},
    "issues opened": "issue.created",
    "issues edited": "issue.updated",
    "issue_comment created": "issue.comment.created",
    "issue_comment edited": "issue.comment.updated",
    "issue_comment deleted": "issue.comment.deleted",
    "pull_request opened": "pr.created",
    "pull_request_review submitted": "pr.review.submitted",
    "pull_request_review dismissed": "pr.review.dismissed",
    "pull_request_review_comment created": "pr.review.comment.created",
    "create tag": "tag.created",
    "push": "push",
    "release published": "release.published",
}
# No type stands for these. The two about milestones were recorded on a pull request, which has no `updated`.
IGNORED = {
    "issues": "deleted locked unlocked pinned unpinned transferred milestoned demilestoned",
    "pull_request": "converted_to_draft ready_for_review locked unlocked review_request_removed",
    "pull_request_review_comment": "edited deleted",
    "release": "created deleted edited prereleased released",
    "delete": "tag",
}
ISSUE_KEYS = {"number", "title", "body", "state", "author", "assignees", "labels", "milestone", "url"}
ISSUE_KEYS |= {"createdAt", "updatedAt", "closedAt"}
PULL_KEYS = ISSUE_KEYS | {
    "headBranch",
    "baseBranch",
    "headSha",
    "isDraft",
    "isMerged",
    "mergedAt",
    "mergedBy",
}


@pytest.fixture(scope="module")
def recorded(data):
    rows = [json.loads(line) for line in (data / "github" / "webhooks.jsonl").read_text().splitlines()]
    bodies = {
        f"{row['name']} {row['body'].get('action') or row['body'].get('ref_type', '')}".strip(): row["body"]
        for row in rows
    }
    assert len(bodies) == len(rows)
    return bodies


@pytest.fixture
def event_of(recorded):
    return lambda key, **changes: from_webhook(key.split()[0], recorded[key] | changes)


def test_every_recorded_webhook_is_mapped_or_ignored_on_purpose(recorded, event_of):
    ignored = [
        "ping",
        *(f"{name} {action}" for name, actions in IGNORED.items() for action in actions.split()),
    ]
    events = {key: event_of(key) for key in recorded}
    assert {key: event and event["type"] for key, event in events.items()} == MAPPED | dict.fromkeys(ignored)
    assert len({event["id"] for event in events.values() if event}) == len(MAPPED)
    assert set(MAPPED.values()) <= TYPES


@pytest.mark.parametrize("key", MAPPED)
def test_the_event_says_what_the_webhook_said(recorded, event_of, key):
    body, event = recorded[key], event_of(key)
    payload = event["payload"]
    assert (event["actor"], event["repository"]) == (body["sender"]["login"], body["repository"]["full_name"])
    if raw := body.get("issue") or body.get("pull_request"):
        item = payload["issue" if "issue" in body else "pullRequest"]
        assert set(item) == (ISSUE_KEYS if "issue" in body else PULL_KEYS)
        assert event["ref"] == item["url"] == raw["html_url"]
        assert (item["number"], item["title"], item["body"]) == (
            str(raw["number"]),
            raw["title"],
            raw["body"],
        )
        assert item["labels"] == [label["name"] for label in raw.get("labels", [])]
        assert [p["login"] for p in item["assignees"]] == [p["login"] for p in raw["assignees"]]
        login = raw["user"]["login"]
        assert item["author"] == {"login": login, "displayName": login, "url": raw["user"]["html_url"]}
    if raw := body.get("pull_request"):
        assert (item["headBranch"], item["baseBranch"]) == (raw["head"]["ref"], raw["base"]["ref"])
        assert (item["headSha"], item["isMerged"]) == (raw["head"]["sha"], False)
    for part in {"comment", "review"} & body.keys():
        given, raw = payload[part], body[part]
        assert (given["id"], given["body"], given["url"]) == (str(raw["id"]), raw["body"], raw["html_url"])
    assert payload.get("label") == body.get("label", {}).get("name")
    assert payload.get("assignee", {}).get("login") == body.get("assignee", {}).get("login")
    assert payload.get("review", {}).get("state") == body.get("review", {}).get("state")


def test_the_types_that_were_not_recorded(recorded, event_of):
    pull, issue = recorded["pull_request closed"]["pull_request"], recorded["issues opened"]["issue"]
    merged = event_of("pull_request closed", pull_request=pull | {"merged": True, "merged_by": pull["user"]})
    assert (merged["type"], merged["payload"]["pullRequest"]["isMerged"]) == ("pr.merged", True)
    on_pull = event_of("issue_comment created", issue=recorded["issues milestoned"]["issue"])
    assert (on_pull["type"], on_pull["ref"]) == ("pr.comment.created", pull["html_url"])
    assert event_of("issues reopened", action="closed")["type"] == "issue.closed"
    assert event_of("pull_request_review submitted", action="edited")["type"] == "pr.review.updated"
    assert event_of("create tag", ref_type="branch")["type"] == "branch.created"
    assert event_of("delete tag", ref_type="branch")["type"] == "branch.deleted"
    renamed = event_of("issues edited", changes={"title": {"from": "Old"}})
    assert renamed["payload"]["change"] == {"field": "title", "from": "Old", "to": issue["title"]}
    unplanned = event_of("issues demilestoned", issue=issue)
    assert unplanned["payload"]["change"] == {"field": "milestone", "from": "v1.0", "to": None}


def test_a_body_may_be_json_text_or_a_form(recorded, event_of):
    text = json.dumps(recorded["issues opened"])
    for body in (text, text.encode(), urlencode({"payload": text}).encode()):
        assert from_webhook("issues", body) == event_of("issues opened")


@pytest.mark.parametrize("body", [b"", b"[]", b"\xff", b"payload=", b'{"action": "opened"}', b'{"issue": 1}'])
def test_a_malformed_body_is_refused_clearly(body):
    with pytest.raises(InvalidInput, match="not that of GitHub's 'issues' webhook"):
        from_webhook("issues", body)
