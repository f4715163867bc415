"""Actions that comment on and label an issue are safe to repeat."""

import pytest

from axiom_nb import InvalidInput, Retry
from axiom_nb.sources.jira.rich_text import plain
from notebooks.stand_ins.github import GitHub
from notebooks.stand_ins.server import Reply
from tests.jira import Jira
from tests.polls import TOKEN, Source


class OnGitHub:
    def __init__(self, ax, clock):
        self.server = server = GitHub(now=clock.now)
        self.source = Source(ax, "github", repositories="acme/shop", base_url=server.url)
        server.label(server.open_issue("Issue"), "new", "kept")
        self.ref, self.foreign = f"{server.site}/issues/1", "https://github.example/acme/other/issues/1"

    def chat(self):
        self.server.comment(1, "Chatter")

    def comments(self):
        return [raw["body"].partition("\n\n<!-- ")[0] for raw in self.server.comments]

    def labels(self):
        return {label["name"] for label in self.server.issues[1]["labels"]}


class InJira:
    def __init__(self, ax, clock, cloud):
        self.server = server = Jira(cloud, now=clock.now)
        self.source = Source(
            ax, "jira", projects="OPS", base_url=server.url, user=server.user if cloud else None
        )
        server.set_labels(server.create("Issue"), ["kept", "new"])
        self.ref, self.foreign = f"{server.site}/browse/OPS-1", f"{server.site}/browse/HR-1"

    def chat(self):
        self.server.comment("OPS-1", "Chatter")

    def comments(self):
        return [plain(raw["body"]) for raw in self.server.issues["OPS-1"]["comments"]]

    def labels(self):
        return set(self.server.issues["OPS-1"]["fields"]["labels"])


@pytest.fixture(params=["github", "jira-cloud", "jira-data-center"])
def tracker(request, ax, clock):
    tracker = (
        OnGitHub(ax, clock) if request.param == "github" else InJira(ax, clock, "cloud" in request.param)
    )

    @ax.workflow
    def update(ctx):
        ctx.execute("update", ctx.payload)

    with tracker.server:
        yield tracker


def run(ax, ref, **inputs):
    started = ax.start("update", subject=ref, inputs=inputs)
    ax.settle(60)
    return started


def test_an_issue_action_can_be_cached_and_can_give_way_to_a_function(ax, tracker):
    ax.issue_action("update", "watched", comment="Seen", cache=True)
    assert [run(ax, tracker.ref).status for _ in range(2)] == ["completed"] * 2
    assert tracker.comments() == ["Seen"]
    ax.action(name="update")(lambda: None)
    assert run(ax, tracker.ref).status == "completed"


def test_a_comment_whose_reply_was_lost_is_not_posted_again_but_another_run_s_is(ax, clock, tracker):
    for _ in range(110):
        tracker.chat()
    text = 'Why "now"?\n\n{{inputs.text}} ${secret:TOKEN}'
    labels = {"add_labels": ["{{inputs.labels}}", "{{inputs.none}}"], "remove_labels": ["new", "absent"]}
    ax.issue_action("update", "watched", comment="{{inputs.text}}", retry=2, **labels)
    tracker.server.once("POST .*/comment", lambda _: Reply(b"Gateway timeout", 504))
    first = run(ax, tracker.ref, text=text, labels=["bug", "a/b"], none=None)
    clock.advance("PT1H")
    assert (first.status, first.steps[0].attempt) == ("completed", 2)
    assert (tracker.comments()[110:], tracker.labels()) == ([text], {"kept", "bug", "a/b"})
    polled = [event["payload"]["comment"] for event in tracker.source.poll() if "comment" in event["payload"]]
    [own] = [comment for comment in polled if comment["body"] != "Chatter"]
    assert first.steps[0].output == {"commentId": own["id"], "commentUrl": own["url"]}
    run(ax, tracker.ref, text=text, labels=[], none="")
    assert tracker.comments()[110:] == [text, text]


def test_a_rate_limit_is_waited_out_and_an_expired_token_fails_the_step_at_once(ax, clock, tracker):
    ax.issue_action("update", "watched", comment="Hello", retry=Retry(3, 1))
    tracker.server.once("POST .*/comment", Reply({}, 429, {"retry-after": "120"}))
    limited = run(ax, tracker.ref)
    clock.advance(119)
    assert tracker.comments() == []
    clock.advance(1)
    assert (limited.status, tracker.comments()) == ("completed", ["Hello"])

    tracker.server.token = "a-newer-token"
    expired = run(ax, tracker.ref)
    assert (expired.status, expired.steps[0].attempt) == ("failed", 1)
    assert "refused the token, which is wrong, expired or revoked" in expired.failure_reason
    ax.secrets.set("WRITER", "a-newer-token")
    ax.issue_action("update", "watched", comment="Again", secret="WRITER")
    assert run(ax, tracker.ref).status == "completed"


def test_only_an_issue_that_the_source_watches_is_written_to(ax, tracker):
    document = {"name": "update", "executionMode": "issue", "source": "watched", "comment": "Hello"}
    ax.define_action(document | {"ref": "{{inputs.issue}}", "addLabels": ["seen"]})
    elsewhere = tracker.ref.replace(".example", ".invalid")
    for ref in (tracker.foreign, elsewhere, f"{tracker.ref}/../2", "order/17"):
        assert "is not the address of an issue" in run(ax, "any", issue=ref).failure_reason
    assert {request.method for request in tracker.server.requests} <= {"GET"}
    assert run(ax, "any", issue=tracker.ref).status == "completed"
    assert (tracker.comments(), "seen" in tracker.labels()) == (["Hello"], True)


@pytest.mark.parametrize("tracker", ["github"], indirect=True)
def test_a_label_is_one_word_of_the_address_whatever_it_holds(ax, tracker):
    odd = [".", "..", "a/b?c#d", "50% done"]
    tracker.server.label(1, *odd)
    ax.issue_action("update", "watched", remove_labels=odd)
    assert (run(ax, tracker.ref).status, tracker.labels()) == ("completed", {"new", "kept"})


@pytest.mark.parametrize("tracker", ["jira-cloud"], indirect=True)
def test_what_cannot_work_says_why_and_leaves_no_comment(ax, tracker):
    for source, settings, message in [
        ("watched", {"comment": "Hello", "add_labels": "two words"}, "A label cannot have spaces"),
        ("watched", {"comment": "{{inputs.text}}"}, "the comment is blank"),
        (
            "watched",
            {"comment": "{{inputs.other}}"},
            "InvalidInput: The action 'update' needs the input 'other'",
        ),
        ("wached", {"comment": "Hello"}, "no GitHub or Jira source 'wached'"),
    ]:
        ax.issue_action("update", source, **settings)
        assert message in run(ax, tracker.ref, text=" ").failure_reason
    assert tracker.comments() == []
    for settings, message in [
        ({}, "needs a comment"),
        ({"comment": "x", "secret": f"ghp_{TOKEN}"}, "secret's name"),
    ]:
        with pytest.raises(InvalidInput, match=message):
            ax.issue_action("update", "watched", **settings)
