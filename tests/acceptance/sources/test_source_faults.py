"""One bad item or repository never stops a source, and a thing is known by its id, not its name."""

import hmac
import json
from datetime import timedelta

import pytest

from axiom_nb import SourceError
from axiom_nb.client import services_of
from axiom_nb.sources.jira.rich_text import plain
from notebooks.stand_ins.github import GitHub
from notebooks.stand_ins.server import Reply
from tests.jira import Jira
from tests.polls import Source

A, B = "a" * 40, "b" * 40
FIRST_ISSUE = "https://github.example/acme/shop/issues/1"


@pytest.fixture
def github(clock):
    with GitHub(now=clock.now) as server:
        yield server


def watch(ax, github, repositories="acme/shop", **options):
    return Source(ax, "github", repositories=repositories, base_url=github.url, **options)


def titles(source):
    return [event["payload"]["issue"]["title"] for event in source.events()]


def test_a_pull_request_that_has_gone_is_skipped_and_named(ax, github, clock):
    source, spam = watch(ax, github), github.open_pull("Spam")
    assert source.types() == ["pr.created"]
    github.remove(spam)
    github.open_issue("Real")
    assert source.types() == ["issue.created"]
    assert not source.row["failing"]
    assert source.row["last_error"] == "Skipped what GitHub no longer has: acme/shop#1."
    github.requests.clear()
    assert source.poll() == []
    assert 404 not in {request.status for request in github.requests}


def test_a_failing_repository_stops_no_other_and_catches_up(ax, github, clock):
    source = watch(ax, github, ["acme/private", "acme/shop"])
    github.open_issue("Arrives")
    with pytest.raises(SourceError, match="/repos/acme/private with 404"):
        source.poll()
    assert titles(source) == ["Arrives"]
    assert (source.row["failing"], source.row["last_success_at"]) == (True, None)
    with GitHub("acme/private", now=clock.now) as private:
        private.id = 43
        private.open_issue("Late")
        github.routes += private.routes
        clock.jump("P30D")
        source.poll()
    assert (titles(source), source.row["failing"]) == (["Arrives", "Late"], False)


@pytest.mark.parametrize("spoilt", [{"user": {"id": 7}}, {"created_at": "never"}, {"labels": [3]}])
def test_a_malformed_item_stops_no_other_and_is_tried_again_for_days(ax, github, clock, spoilt):
    source, number = watch(ax, github), github.open_issue("Bad")
    sound, github.issues[number] = github.issues[number], github.issues[number] | spoilt
    for day in range(3):
        github.open_issue(f"Day {day}")
        with pytest.raises(SourceError, match="malformed"):
            source.poll()
        clock.jump("P1D")
    github.issues[number] = sound
    source.poll()
    assert titles(source) == ["Day 0", "Day 1", "Day 2", "Bad"]


def test_a_pull_request_that_github_cannot_serve_stops_no_other_item(ax, github):
    source = watch(ax, github)
    github.review(github.open_pull("Huge"), "APPROVED")
    github.once("/pulls/1/reviews", Reply({"message": "Server Error"}, 502))
    with pytest.raises(SourceError, match="/pulls/1/reviews with 502"):
        source.poll()
    assert [event["type"] for event in source.events()] == ["pr.created"]
    assert source.types() == ["pr.review.submitted"]


def test_a_rate_limit_keeps_what_was_read_before_it(ax, github, clock):
    source = watch(ax, github, ["acme/shop", "acme/second", "acme/third"])
    github.open_issue("Kept")
    github.once("/acme/second", Reply({}, 429, {"retry-after": "120"}))
    with pytest.raises(SourceError) as caught:
        source.poll()
    assert (titles(source), caught.value.wait) == (["Kept"], 120)
    assert "/repos/acme/third" not in {request.path for request in github.requests}


def test_a_repository_with_pull_requests_turned_off_gives_its_other_events(ax, github):
    source = watch(ax, github)
    source.poll()
    github.has_pull_requests = False
    github.open_issue("One")
    assert source.types() == ["issue.created"]
    github.has_pull_requests = True
    github.open_pull("Two")
    assert source.types() == ["pr.created"]


@pytest.mark.parametrize("then", ["nothing", "the settings follow", "the name is taken", "a format 1 cursor"])
def test_a_renamed_repository_keeps_its_refs_and_repeats_nothing(ax, github, then):
    source = watch(ax, github)
    github.open_issue("One")
    source.poll()
    if then == "a format 1 cursor":
        with ax.trigger("watched") as t:
            del t.cursor["acme/shop"]["repository"]["first"]
    github.rename("corp/store")
    if then == "the settings follow":
        source = watch(ax, github, "corp/store")
    elif then == "the name is taken":
        other = {"id": 99, "full_name": "acme/shop", "html_url": "https://github.example/acme/shop"}
        github.routes.insert(0, ("GET /repos/acme/shop", lambda _: other))
    for text in ("First", "Second"):
        github.comment(1, text)
        [event] = source.poll()
        assert (event["ref"], event["payload"]["comment"]["body"]) == (FIRST_ISSUE, text)
        assert event["repository"] == ("corp/store" if then == "the settings follow" else "acme/shop")


@pytest.mark.parametrize("is_polled", [True, False])
@pytest.mark.parametrize("name", ["acme/shop", "corp/store"])
def test_an_issue_action_takes_both_addresses_of_a_renamed_repository(ax, github, name, is_polled):
    source = watch(ax, github)
    github.open_issue("One")
    if is_polled:
        source.poll()
    github.rename("corp/store")
    ax.issue_action("thank", "watched", comment="Thanks")
    ax.workflow(name="flow")(lambda ctx: ctx.execute("thank"))
    assert ax.start("flow", subject=f"https://github.example/{name}/issues/1").wait().status == "completed"
    assert github.comments[0]["body"].startswith("Thanks")


def deliver(ax, name, body):
    body = json.dumps(body).encode()
    signature = f"sha256={hmac.new(b'hook-secret', body, 'sha256').hexdigest()}"
    headers = {"X-GitHub-Event": name, "X-Hub-Signature-256": signature}
    return services_of(ax).sources.receive_github_webhook("watched", headers, body)


@pytest.fixture
def hooked(ax, github):
    ax.secrets.set("HOOK", "hook-secret")
    return watch(ax, github, webhook_secret="HOOK")


@pytest.mark.parametrize("learnt_by", ["a poll", "a webhook"])
def test_webhooks_of_a_renamed_repository_keep_their_refs(ax, github, hooked, learnt_by):
    def issue(action, **repository):
        body = {"action": action, "issue": github.issues[1], "repository": github.about() | repository}
        return deliver(ax, "issues", body)

    github.open_issue("One")
    assert hooked.poll() if learnt_by == "a poll" else issue("opened")
    github.rename("corp/store")
    issue("closed")
    assert issue("reopened", id=7, full_name="corp/other") is None
    assert [(e["type"], e["ref"]) for e in hooked.events()] == [
        ("issue.created", FIRST_ISSUE),
        ("issue.closed", FIRST_ISSUE),
    ]


@pytest.mark.parametrize("way", ["one poll", "a poll each", "a poll each day", "webhooks and polls"])
def test_force_pushes_there_and_back_and_there_again_are_three_events(ax, github, hooked, clock, way):
    hooked.poll()
    for before, after in [(A, B), (B, A), (A, B)]:
        clock.jump("P1D" if way == "a poll each day" else 10)
        github.push("force_push", "main", before, after)
        if way == "webhooks and polls":
            body = {"ref": "refs/heads/main", "before": before, "after": after, "forced": True, "commits": []}
            body["repository"] = github.about() | {"pushed_at": int(clock.now().timestamp()) - 1}
            assert [deliver(ax, "push", body).duplicate for _ in range(2)] == [False, True]
        if way != "one poll":
            hooked.poll()
    for _ in range(3):
        hooked.poll()
        clock.jump("PT50M")
        github.push("branch_creation", "other", A, A)
        github.activity[-1]["timestamp"] = "2001-01-01T00:00:00Z"
    assert [event["payload"]["after"] for event in hooked.events()] == [B, A, B]


def test_a_pull_request_that_returns_to_an_earlier_commit_is_an_event_each_time(ax, github, clock):
    source, number = watch(ax, github), github.open_pull("One", A)
    source.poll()
    for head in (B, A, B):
        clock.jump(10)
        github.pulls[number]["head"]["sha"] = head
        github.edit(number)
        assert [event["payload"]["change"]["to"] for event in source.poll()] == [head]


def test_a_release_drafted_long_ago_is_found_on_a_later_page(ax, github, clock):
    draft = github.release("v0", draft=True)
    for n in range(120):
        github.release(f"v1.{n}")
    clock.jump("P1D")
    source = watch(ax, github)
    assert source.poll() == []
    draft["published_at"] = github.time()
    assert [event["payload"]["release"]["tag"] for event in source.poll()] == ["v0"]


def test_posting_too_fast_is_retried_and_another_422_gives_its_cause(ax, github, clock):
    watch(ax, github)
    github.open_issue("One")
    ax.issue_action("thank", "watched", comment="Thanks", retry=2)
    ax.workflow(name="flow")(lambda ctx: ctx.execute("thank"))

    def refuse(**error):
        github.once("POST", Reply({"message": "Validation Failed", "errors": [error]}, 422))
        run = ax.start("flow", subject=FIRST_ISSUE)
        ax.settle()
        return run

    run = refuse(resource="IssueComment", code="abuse", message="was submitted too quickly")
    assert (run.status != "failed", github.comments) == (True, [])
    clock.advance("PT2M")
    assert (run.wait().status, len(github.comments)) == ("completed", 1)
    run = refuse(resource="IssueComment", field="body", code="too_long")
    assert "Validation Failed: body is too_long" in run.failure_reason


def test_a_source_without_a_token_warns_and_stays_within_the_hourly_limit(ax, github, clock):
    github.token = None
    with pytest.warns(match="60 requests an hour"):
        ax.source("github", name="anonymous", repositories="acme/shop", base_url=github.url, enabled=False)
    source = watch(ax, github)
    source.token = ""
    source.poll()
    ax.fire("watched")
    assert len(github.requests) == 9
    assert source.row["next_poll_at"] == clock.now() + timedelta(minutes=9)


@pytest.fixture
def jira(clock, request):
    with Jira(getattr(request, "param", False), now=clock.now) as server:
        yield server


def test_a_failing_project_or_a_malformed_issue_stops_no_other(ax, jira):
    source = Source(ax, "jira", projects=["GONE", "OPS"], base_url=jira.url)
    jira.issues[jira.create("Bad")]["fields"]["status"] = None
    jira.create("Good")
    with pytest.raises(SourceError, match=r"project/GONE with 404.* about OPS-1 is malformed"):
        source.poll()
    assert titles(source) == ["Good"]


def test_data_center_s_assignee_is_named_by_login_and_not_by_key(ax, jira):
    source, key = Source(ax, "jira", projects="OPS", base_url=jira.url), jira.create("One")
    jira.user_keys["JIRAUSER10100"] = "dana"
    jira.change(key, "assignee", None, "Dana", (None, "JIRAUSER10100"))
    event = source.poll()[-1]
    assert event["payload"]["assignee"]["login"] == "dana"
    assert event["id"].endswith(":JIRAUSER10100")  # As in format 1, so that it does not arrive again.


def test_an_issue_that_moves_to_another_project_keeps_its_ref(ax, jira, clock):
    source, key = Source(ax, "jira", projects="OPS", base_url=jira.url), jira.create("One")
    source.poll()
    clock.jump(10)
    jira.issues[key]["key"] = "OPS-70"
    jira.change(key, "Key", "OPS-1", "WEB-3")
    jira.change(key, "Key", "WEB-3", "OPS-70")
    assert {event["ref"] for event in source.poll()} == {"https://jira.example/browse/OPS-1"}


@pytest.mark.parametrize("jira", [True], indirect=True)
def test_a_scoped_token_is_told_its_address_and_works_there(ax, jira):
    jira.is_token_scoped, gateway = True, f"/ex/jira/{jira.cloud_id}"
    jira.create("One")
    with pytest.raises(SourceError, match=f'base_url="https://api.atlassian.com{gateway}"'):
        Source(ax, "jira", projects="OPS", base_url=jira.url, user=jira.user).poll()
    source = Source(ax, "jira", projects="OPS", base_url=jira.url + gateway, user=jira.user)
    assert [event["ref"] for event in source.poll()] == ["https://jira.example/browse/OPS-1"]
    jira.once("/search", Reply({"code": 401, "message": "Unauthorized; scope does not match"}, 401))
    with pytest.raises(SourceError, match="lacks a scope"):
        source.poll()


def test_rich_text_keeps_dates_and_the_addresses_of_links():
    def link(text):
        return {
            "type": "text",
            "text": text,
            "marks": [{"type": "link", "attrs": {"href": "https://x.test"}}],
        }

    date, space = {"type": "date", "attrs": {"timestamp": "1582156800000"}}, {"type": "text", "text": " "}
    line = {"type": "paragraph", "content": [date, space, link("plan"), space, link("https://x.test")]}
    folded = {"type": "expand", "attrs": {"title": "Details"}, "content": [line]}
    assert plain(folded) == "Details\n2020-02-20 plan (https://x.test) https://x.test"
