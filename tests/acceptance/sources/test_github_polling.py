"""Polling GitHub loses nothing and repeats nothing."""

import json
import random
from collections import Counter
from datetime import timedelta

import pytest

from axiom_nb import SourceError
from notebooks.stand_ins.github import GitHub, user
from notebooks.stand_ins.server import Reply, Server
from tests.polls import Source

ZERO, A, B, C = ("0" * 40, "a" * 40, "b" * 40, "c" * 40)


@pytest.fixture
def github(clock):
    with GitHub(now=clock.now) as server:
        yield server


@pytest.fixture
def source(ax, github):
    return Source(ax, "github", repositories=["acme/shop"], base_url=github.url)


def titles(events):
    return [event["payload"]["issue"]["title"] for event in events]


def open_issues(github, count):
    return [github.issues[github.open_issue(f"issue {n}")]["title"] for n in range(count)]


def test_more_than_the_events_feed_keeps_is_found_without_that_feed(source, github, clock):
    opened = open_issues(github, 350)
    clock.jump("P40D")
    assert titles(source.poll()) == opened
    assert "/repos/acme/shop/events" not in {request.path for request in github.requests}


def test_a_change_on_page_two_is_emitted_once_although_page_one_answers_304(source, github):
    open_issues(github, 120)
    late = github.issues.pop(5)
    assert len(source.poll()) == 119
    github.issues = dict(sorted((github.issues | {5: late}).items()))
    github.requests.clear()
    assert titles(source.poll()) == [late["title"]]
    assert [r.status for r in github.requests if r.path.endswith("/issues")] == [304, 200]
    assert source.poll() == []


def test_a_full_last_page_that_gains_a_next_page_is_followed(source, github):
    open_issues(github, 101)
    late = github.issues.pop(1)
    assert len(source.poll()) == 100
    github.issues = {1: late} | github.issues
    assert titles(source.poll()) == [late["title"]]


def test_a_500_on_page_two_keeps_the_cursor_and_the_next_poll_stores_everything_once(source, github, clock):
    source.poll()
    cursor, opened = source.cursor, open_issues(github, 150)
    clock.jump("PT5H")
    github.once(r"/issues\?.*&page=2", Reply({"message": "Server Error"}, 500))
    with pytest.raises(SourceError, match=r"GitHub is down.* GET /repos/acme/shop/issues with 500"):
        source.poll()
    assert (source.cursor, source.events()) == (cursor, [])
    assert titles(source.poll()) == opened
    assert source.poll() == []


def test_a_secondary_rate_limit_backs_off_a_minute_and_then_twice_as_long(ax, source, github, clock):
    for minutes in (1, 2, 4):
        limited = Reply({"message": "You have exceeded a secondary rate limit."}, 403)
        github.once("/issues", limited)
        with pytest.raises(SourceError, match="rate limit is reached"):
            source.poll()
        ax.fire("watched")
        assert source.row["next_poll_at"] == clock.now() + timedelta(minutes=minutes)


def test_a_403_for_permissions_fails_at_once_and_names_the_permission(source, github):
    headers = {"x-accepted-github-permissions": "issues=read", "x-ratelimit-remaining": "4999"}
    github.once(
        "/issues", Reply({"message": "Resource not accessible by personal access token"}, 403, headers)
    )
    with pytest.raises(SourceError, match="lacks a permission: issues=read") as caught:
        source.poll()
    assert caught.value.wait is None
    assert [request.status for request in github.requests] == [200, 403]


def test_a_limit_is_waited_out_for_as_long_as_the_service_says(source, github):
    for status, headers, wait in [
        (403, {"retry-after": "17"}, 17),
        (429, {"retry-after": "Mon, 05 Jan 2026 00:03:00 GMT"}, 180),
        (403, {"x-ratelimit-remaining": "0", "x-ratelimit-reset": "1767571800"}, 600),
        (403, {"x-ratelimit-remaining": "0", "x-ratelimit-reset": "1767571800000"}, 3600),
        (429, {"retry-after": "soon"}, 60),
        (503, {"retry-after": "30"}, 30),
    ]:
        github.once("/issues", Reply({}, status, headers))
        with pytest.raises(SourceError) as caught:
            source.poll()
        assert caught.value.wait == wait


def test_a_bad_reply_is_a_clear_error_on_the_source_and_loses_nothing(source, github, clock):
    for reply, message in [
        (Reply({"message": "Bad credentials"}, 401), "refused the token, which is wrong, expired or revoked"),
        (Reply({"message": "Not Found"}, 404), r"404 \(Not Found\). Check the name and base_url"),
        (Reply(b"<h1>Unicorn!</h1>", 502), "GitHub is down or in trouble"),
        (
            Reply(b"<html>Sign in", 200, {"content-type": "text/html"}),
            r"malformed: it is not JSON \(text/html",
        ),
        (Reply(b'[{"number": 1', 200), "malformed: it is not JSON"),
        (Reply(b"[]", 200, {"content-length": 99}), "did not answer"),
        (Reply({"items": []}), "malformed: /repos/acme/shop/issues is not a list"),
        (Reply([{"number": 1}]), "malformed: it has no 'updated_at'"),
        (Reply([{"updated_at": "2030-01-01T00:00:00Z"}]), "malformed: it has no 'number'"),
        (Reply([{"updated_at": "yesterday"}]), "malformed: 'yesterday' is not a time"),
        (Reply([None]), "malformed"),
    ]:
        github.open_issue("kept")
        before = source.row["last_success_at"]
        github.once(r"/issues\?", reply)
        with pytest.raises(SourceError, match=message) as caught:
            source.poll()
        row = source.row
        assert (row["failing"], row["last_error"], row["last_success_at"]) == (
            True,
            str(caught.value),
            before,
        )
        clock.jump("P1D")
        assert titles(source.poll()) == ["kept"]
        row = source.row
        assert (row["failing"], row["last_success_at"]) == (False, clock.now())
        assert row["last_error_at"] == clock.now() - timedelta(days=1)


def test_a_service_that_is_not_there_is_a_clear_error(source, github):
    github.close()
    with pytest.raises(SourceError, match=f"GitHub at {github.url} did not answer: .*refused"):
        source.poll()


def test_a_token_that_cannot_be_a_header_is_refused_without_being_shown(ax, github):
    source = Source(ax, "github", "first line\nsecond", repositories="acme/shop", base_url=github.url)
    with pytest.raises(SourceError, match="not a GitHub token") as caught:
        source.poll()
    assert "second" not in str(caught.value)


def test_neither_a_link_nor_a_redirect_takes_a_poll_to_another_server(source, github):
    with Server() as other:
        opened = open_issues(github, 101)

        def relinked(reply):
            return Reply(reply.body, 200, {"link": reply.headers["link"].replace(github.url, other.url)})

        github.once(r"/issues\?", relinked)
        assert titles(source.poll()) == opened
        github.once(r"/issues\?", Reply(None, 302, {"location": f"{other.url}/login?next=1"}))
        with pytest.raises(SourceError, match=f"It points to {other.url}/login. Check base_url"):
            source.poll()
        assert other.requests == []


def test_pages_that_link_in_a_circle_are_an_error(source, github):
    github.open_issue("one")
    link = {"link": f'<{github.url}/repos/acme/shop/issues?page=9>; rel="next"'}
    for _ in range(2):
        github.once(r"/issues\?", Reply([github.issues[1]], 200, link))
    with pytest.raises(SourceError, match="link in a circle"):
        source.poll()


def test_a_renamed_repository_is_followed(ax, github):
    def moved(request, rest):
        query = "&".join(f"{name}={value}" for name, value in request.query.items())
        return Reply(None, 301, {"location": f"{github.url}/repos/acme/shop{rest}?{query}"})

    github.routes.append(("GET /repos/acme/old-name(.*)", moved))
    github.open_issue("one")
    [event] = Source(ax, "github", repositories="acme/old-name", base_url=github.url).poll()
    assert event["repository"] == "acme/shop"


def test_the_recorded_pages_give_each_issue_once(ax, data):
    name = "octokit-fixture-org/paginate-issues"
    recorded = json.loads((data / "github" / "paginate-issues.json").read_text())
    with Server() as server:

        def replay(request):
            page = recorded[int(request.query.get("page", 1)) - 1]
            headers = {key: page["headers"][key] for key in ("date", "etag", "link", "content-type")}
            headers["link"] = headers["link"].replace("https://api.github.com", server.url)
            return Reply(page["response"], page["status"], headers)

        about = {"id": 1000, "full_name": name, "html_url": f"https://github.com/{name}"}
        server.routes = [
            (f"GET /repos/{name}", lambda _: about),
            (f"GET /(?:repos/{name}|repositories/1000)/issues", replay),
            (f"GET /repos/{name}/issues/(?:events|comments)", lambda _: []),
        ]
        source = Source(
            ax, "github", repositories=name, base_url=server.url, since="2017-10-10", watch="issues"
        )
        events = source.poll()
        assert source.poll() == []
    assert [event["ref"] for event in events] == [
        f"https://github.com/{name}/issues/{n}" for n in range(1, 14)
    ]
    assert titles(events) == [f"Test issue {n}" for n in range(1, 14)]
    assert {(event["type"], event["actor"]) for event in events} == {
        ("issue.created", "octokit-fixture-user-a")
    }


def test_an_issue_s_whole_life_between_two_polls_arrives_in_order(source, github, clock):
    number = github.open_issue("Slow", "It takes a minute.")
    comment = github.comment(number, "Still slow.")
    for step in [
        lambda: github.label(number, "bug"),
        lambda: github.record(number, "assigned", "dev", assignee=user("dev"), assigner=user("lead")),
        lambda: github.record(number, "renamed", rename={"from": "Slow", "to": "Slow cart"}),
        lambda: github.record(number, "milestoned", milestone={"title": "v2"}),
        lambda: comment.update(body="Slower.", updated_at=github.time()),
        lambda: github.record(number, "subscribed"),
        lambda: github.record(number, "closed"),
        lambda: github.record(number, "reopened"),
        lambda: github.unlabel(number, "bug"),
        lambda: github.record(number, "unassigned", "dev", assignee=user("dev"), assigner=user("lead")),
        lambda: github.record(number, "closed"),
    ]:
        clock.jump(1)
        step()
    events = source.poll()
    assert " ".join(event["type"].removeprefix("issue.") for event in events) == (
        "created comment.created labeled assigned updated updated comment.updated closed reopened "
        "unlabeled unassigned closed"
    )
    ref = "https://github.example/acme/shop/issues/1"
    assert {(e["source"], e["ref"], e["repository"]) for e in events} == {("watched", ref, "acme/shop")}
    payloads = [event["payload"] for event in events]
    assert payloads[0]["issue"].items() >= {"number": "1", "body": "It takes a minute.", "url": ref}.items()
    assert payloads[1]["comment"]["url"] == comment["html_url"]
    assert payloads[2]["label"] == "bug"
    assert (events[3]["actor"], payloads[3]["assignee"]["login"]) == ("lead", "dev")
    assert payloads[4]["change"] == {"field": "title", "from": "Slow", "to": "Slow cart"}
    assert payloads[5]["change"] == {"field": "milestone", "from": None, "to": "v2"}


def test_a_pull_request_s_life_has_its_own_types(source, github, clock):
    number = github.open_pull("Cache the cart", A)
    assert source.types() == ["pr.created"]
    for step in [
        lambda: github.record(number, "review_requested", requested_team={"slug": "core"}),
        lambda: github.comment(number, "Why?"),
        lambda: github.comment(number, "Here.", on_code=True),
        lambda: github.review(number, "PENDING"),
        lambda: github.review(number, "CHANGES_REQUESTED"),
        lambda: github.record(number, "closed"),
        lambda: github.record(number, "reopened"),
        lambda: github.record(number, "review_dismissed", dismissed_review={"review_id": 1004}),
    ]:
        clock.jump(1)
        step()
    assert " ".join(source.types()).replace("pr.", "") == (
        "review_requested comment.created review.comment.created review.submitted closed reopened "
        "review.dismissed"
    )
    github.pulls[number]["head"]["sha"] = B
    [moved] = source.poll()
    assert (moved["type"], moved["payload"]["change"]["from"]) == ("pr.synchronize", A)
    clock.jump(1)
    github.merge(number)
    [merged] = source.poll()
    pull = merged["payload"]["pullRequest"]
    assert (merged["type"], merged["ref"]) == ("pr.merged", "https://github.example/acme/shop/pull/1")
    assert (pull["isMerged"], pull["mergedBy"]["login"], pull["headSha"]) == (True, "maintainer", B)
    assert all(event["payload"]["pullRequest"]["headBranch"] == "topic" for event in source.events())


def test_a_push_to_a_pull_request_older_than_the_source_is_seen(ax, github, clock):
    number = github.open_pull("Old", A)
    clock.jump("P30D")
    source = Source(ax, "github", repositories="acme/shop", base_url=github.url)
    assert source.poll() == []
    github.pulls[number]["head"]["sha"] = B
    github.edit(number)
    assert source.types() == ["pr.synchronize"]


def test_a_comment_drafted_long_before_its_review_is_submitted_is_seen(source, github, clock):
    github.comment(github.open_pull("One"), "Drafted", on_code=True)
    draft = github.code_comments.pop()
    for _ in range(3):
        clock.jump("P1D")
        source.poll()
    github.code_comments.append(draft | {"updated_at": github.time()})
    assert source.types() == ["pr.review.comment.created"]


def test_pushes_branches_and_releases(source, github, clock):
    draft = github.release("v2", draft=True)
    for activity, before, after in [
        ("branch_creation", ZERO, A),
        ("force_push", A, C),
        ("branch_deletion", C, ZERO),
    ]:
        clock.jump(1)
        github.push(activity, "fix/cart", before, after)
    events = source.poll()
    assert [event["type"] for event in events] == ["branch.created", "push", "push", "branch.deleted", "push"]
    assert {event["payload"]["branch"] for event in events} == {"fix/cart"}
    assert events[2]["payload"].items() >= {"forced": True, "before": A, "after": C}.items()
    draft["published_at"] = github.time()
    [event] = source.poll()
    assert (event["type"], event["payload"]["release"]["tag"]) == ("release.published", "v2")


def test_only_the_watched_groups_are_asked_for_and_emitted(ax, github):
    github.comment(github.open_issue("Issue"), "On the issue")
    github.comment(github.open_pull("Pull"), "On the pull request")
    github.release("v1")
    source = Source(ax, "github", repositories="acme/shop", base_url=github.url, watch="issues")
    assert source.types() == ["issue.created", "issue.comment.created"]
    assert all(request.path.split("/")[4:5] in ([], ["issues"]) for request in github.requests)


def test_a_quiet_repository_answers_only_304(source, github, clock):
    github.comment(github.open_issue("Issue"), "Text")
    github.review(github.open_pull("Pull"), "APPROVED")
    source.poll()
    for _ in range(3):
        clock.jump("PT2H")
        github.requests.clear()
        assert source.poll() == []
        assert {request.status for request in github.requests} == {304}
    assert len(github.requests) == 8


def test_an_item_that_changes_page_during_a_long_catch_up_is_not_lost(source, github, clock):
    opened = open_issues(github, 150)
    clock.jump("P2D")

    def meanwhile(reply):
        github.edit(1)
        return reply

    github.once(r"/issues\?", meanwhile)
    assert titles(source.poll()) == opened[1:]
    assert titles(source.poll()) == opened[:1]


def test_an_issue_that_cannot_be_found_holds_nothing_up_and_is_looked_for_again(ax, github, clock):
    github.open_issue("Old")
    clock.jump("P1D")
    source = Source(ax, "github", repositories="acme/shop", base_url=github.url)
    github.comment(1, "Text")
    hidden = github.issues.pop(1)
    github.open_issue("New")
    assert titles(source.poll()) == ["New"]
    github.issues[1] = hidden
    assert source.types() == ["issue.comment.created"]


def test_half_an_emoji_or_a_nul_holds_nothing_up(source, github):
    github.open_issue("Cut \ud83d")
    github.open_issue("Nul \0")
    assert titles(source.poll()) == ["Cut ?", "Nul \0"]


def test_any_mix_of_activity_downtime_and_failures_gives_each_event_once(source, github, clock):
    chance, expected = random.Random(1), Counter()
    for _ in range(12):
        for _ in range(chance.choice([0, 3, 70])):
            clock.jump(chance.choice([0, 1, 200]))
            number = github.open_issue("Issue")
            github.comment(chance.randint(1, number), "Text")
            github.label(chance.randint(1, number), f"label {number}")
            expected.update(["issue.created", "issue.comment.created", "issue.labeled"])
        clock.jump(chance.choice([1, 60, 90_000]))
        if chance.random() < 0.4:
            github.once(chance.choice([r"/issues\?", "/issues/comments", "/releases"]), Reply({}, 500))
            with pytest.raises(SourceError):
                source.poll()
        else:
            source.poll()
    source.poll()
    assert Counter(event["type"] for event in source.events()) == expected
