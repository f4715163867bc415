"""Polling Jira, Cloud or Data Center, loses nothing and repeats nothing."""

import pytest

from axiom_nb import SourceError
from axiom_nb.sources.jira.rich_text import plain
from notebooks.stand_ins.server import Reply
from tests.jira import Jira
from tests.polls import Source

only_cloud = pytest.mark.parametrize("jira", ["cloud"], indirect=True)


@pytest.fixture(params=["cloud", "data-center"])
def jira(request, clock):
    clock.jump("PT12H")
    with Jira(request.param == "cloud", now=clock.now) as server:
        yield server


@pytest.fixture
def source(ax, jira):
    return Source(ax, "jira", projects=["ops"], base_url=jira.url, user=jira.user if jira.cloud else None)


def keys(events):
    return [event["payload"]["issue"]["number"] for event in events]


def test_cloud_is_paged_by_token_and_data_center_by_the_older_search(source, jira):
    created = [jira.create(f"Issue {n}") for n in range(120)]
    assert keys(source.poll()) == created
    searches = [request for request in jira.requests if "search" in request.path]
    path, page = ("3/search/jql", "nextPageToken") if jira.cloud else ("2/search", "startAt")
    assert [request.path for request in searches] == [f"/rest/api/{path}"] * 3
    assert len({request.query.get(page) for request in searches}) == 3
    assert source.poll() == []


def test_a_410_is_an_error_and_never_no_results(source, jira, clock):
    jira.create("Kept")
    jira.once("/search", Reply({"errorMessages": ["The requested API has been removed."]}, 410))
    with pytest.raises(SourceError, match=r"410 \(The requested API has been removed"):
        source.poll()
    clock.jump("P1D")
    assert keys(source.poll()) == ["OPS-1"]


@only_cloud
@pytest.mark.parametrize(("token", "message"), [({"nextPageToken": "32"}, "repeated"), ({}, "no 'nextPage")])
def test_a_repeated_or_missing_token_is_an_error_and_never_no_results(source, jira, token, message):
    created = [jira.create(f"Issue {n}") for n in range(60)]
    jira.once("nextPageToken=32", Reply({"issues": [], "isLast": False, **token}))
    with pytest.raises(SourceError, match=message):
        source.poll()
    assert source.events() == []
    assert keys(source.poll()) == created


def test_an_update_at_1205z_after_a_1200z_cursor_is_emitted_for_an_account_at_utc_minus_8(ax, jira, clock):
    key = jira.create("Before")
    clock.jump("P1D")
    user = jira.user if jira.cloud else None
    source = Source(ax, "jira", projects="OPS", base_url=jira.url, user=user, overlap=0)
    assert source.poll() == []
    clock.jump("PT5M")
    jira.change(key, "summary", "Before", "After", summary="After")
    assert jira.issues[key]["fields"]["updated"] == "2026-01-06T04:05:00.000-0800"
    [event] = source.poll()
    assert event["time"].isoformat() == "2026-01-06T12:05:00+00:00"
    assert event["payload"]["issue"]["updatedAt"] == "2026-01-06T12:05:00Z"
    assert event["payload"]["change"] == {"field": "title", "from": "Before", "to": "After"}


def test_an_item_that_becomes_searchable_late_is_found_and_its_neighbours_are_not_repeated(
    source, jira, clock
):
    for title in ("Before", "Late", "After"):
        clock.jump(10)
        jira.create(title)
    jira.unindexed = {"OPS-2"}
    assert keys(source.poll()) == ["OPS-1", "OPS-3"]
    for _ in range(5):
        clock.jump("PT10M")
        assert source.poll() == []
    jira.unindexed = set()
    assert keys(source.poll()) == ["OPS-2"]
    assert source.poll() == []


def test_an_issue_s_whole_life_between_two_polls_arrives_in_order(source, jira, clock):
    key = jira.create("Disk full", "On the second node.")
    comment = jira.comment(key, "Again.")
    for step in [
        lambda: jira.set_labels(key, ["disk", "urgent"]),
        lambda: jira.change(key, "assignee", None, "Dev", (None, "dev")),
        lambda: jira.change(key, "assignee", "Dev", "Lead", ("dev", "lead"), assignee=jira.person("lead")),
        lambda: jira.move(key, "In Progress"),
        lambda: jira.move(key, "Dropped"),
        lambda: jira.move(key, "To Do"),
        lambda: comment.update(updated=jira.time(), updateAuthor=jira.person("lead")),
        lambda: jira.set_labels(key, ["disk"]),
        lambda: jira.move(key, "Dropped"),
        lambda: jira.move(key, "Shipped"),
    ]:
        clock.jump(1)
        step()
    events = source.poll()
    assert " ".join(event["type"].removeprefix("issue.") for event in events) == (
        "created comment.created labeled labeled assigned unassigned assigned updated closed reopened "
        "comment.updated unlabeled closed updated"
    )
    ref, payloads = "https://jira.example/browse/OPS-1", [event["payload"] for event in events]
    assert {(event["ref"], event["repository"]) for event in events} == {(ref, "OPS")}
    issue = payloads[0]["issue"]
    assert (issue["body"], issue["state"], issue["status"]) == ("On the second node.", "closed", "Shipped")
    assert (issue["labels"], issue["closedAt"]) == (["disk"], "2026-01-05T12:00:10Z")
    assert [(p["login"], p["displayName"]) for p in issue["assignees"]] == [("lead", "Lead")]
    assert payloads[1]["comment"]["body"] == "Again."
    assert payloads[1]["comment"]["url"] == f"{ref}?focusedCommentId={comment['id']}"
    assert [payload["label"] for payload in payloads if "label" in payload] == ["disk", "urgent", "urgent"]
    assert [payload["assignee"]["login"] for payload in payloads[4:7]] == ["dev", "dev", "lead"]
    assert [events[n]["actor"] for n in (0, 2, 10)] == ["reporter", "maintainer", "lead"]


def test_a_history_and_a_thread_longer_than_a_search_gives_are_read_whole(source, jira):
    key = jira.create("Busy")
    for n in range(60):
        jira.change(key, "priority", str(n), str(n + 1))
        jira.comment(key, str(n))
    payloads = [event["payload"] for event in source.poll()]
    assert [p["change"]["from"] for p in payloads if "change" in p] == [str(n) for n in range(60)]
    assert [p["comment"]["body"] for p in payloads if "comment" in p] == [str(n) for n in range(60)]


def test_an_expired_token_is_an_error_even_where_jira_answers_200_with_nothing(source, jira):
    def expire(reply):
        jira.token = "another"
        return reply

    jira.once("/project/", expire)
    for status in (200, 401):
        with pytest.raises(SourceError, match="Jira refused the token, which is wrong, expired or revoked"):
            source.poll()
        assert [each for each in jira.requests if "/rest/" in each.path][-1].status == status


def test_a_project_that_the_account_cannot_see_is_an_error(ax, jira):
    source = Source(ax, "jira", projects="HR", base_url=jira.url, user=jira.user if jira.cloud else None)
    with pytest.raises(SourceError, match=r"project/HR with 404"):
        source.poll()


def test_a_bad_reply_is_a_clear_error_on_the_source_and_loses_nothing(source, jira, clock):
    for reply, message in [
        (Reply({}, 429, {"retry-after": "20"}), "Jira's rate limit is reached, for 20 s"),
        (Reply(b"Maintenance", 503), "Jira is down"),
        (Reply({"startAt": 0, "total": 1}), "malformed: it has no 'issues'"),
        (Reply({"startAt": 0, "total": 1, "issues": [], "isLast": False}), "malformed"),
    ]:
        key = jira.create("Kept")
        jira.once("/search", reply)
        with pytest.raises(SourceError, match=message) as caught:
            source.poll()
        assert source.row["last_error"] == str(caught.value)
        clock.jump("P1D")
        assert keys(source.poll()) == [key]


def test_cloud_s_rich_text_becomes_its_words():
    def node(kind, *content, **attributes):
        parts = [{"type": "text", "text": part} if isinstance(part, str) else part for part in content]
        return {"type": kind, "attrs": attributes} | ({"content": parts} if parts else {})

    cells = [node("tableCell", node("paragraph", word)) for word in ("a", "b")]
    document = node(
        "doc",
        node("heading", "Steps"),
        node(
            "paragraph", node("mention", text="@Dev"), " see", node("hardBreak"), node("inlineCard", url="u")
        ),
        node("paragraph"),
        node("bulletList", *(node("listItem", node("paragraph", word)) for word in ("one", "two"))),
        node("table", node("tableRow", *cells)),
    )
    assert plain(document) == "Steps\n@Dev see\nu\n\n- one\n- two\na | b"


def test_an_issue_keeps_its_ref_when_its_project_gets_a_new_key(ax, source, jira, clock):
    key, since = jira.create("Before"), clock.now()
    [created] = source.poll()
    jira.project, jira.issues[key]["key"] = "NEW", "NEW-1"
    jira.set_labels(key, ["a"])
    assert [(event["type"], event["ref"]) for event in source.poll()] == [("issue.labeled", created["ref"])]
    jira.set_labels(key, [])
    clock.jump("P1D")
    user = jira.user if jira.cloud else None
    source = Source(ax, "jira", projects="NEW", base_url=jira.url, user=user, since=since)
    assert [(event["type"], event["ref"]) for event in source.poll()][-1:] == [
        ("issue.unlabeled", created["ref"])
    ]
