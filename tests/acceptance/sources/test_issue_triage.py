"""Axiom's own issue-triage files, unchanged, from a polled issue to a reply."""

import axiom_nb
from notebooks.stand_ins.github import GitHub
from notebooks.stand_ins.model import Model


def test_issue_triage_runs_from_a_polled_issue_to_a_reply(ax, clock, data):
    def rule(issue):
        return {"severity": "high" if "crash" in issue else "low", "needsInfo": "Steps" not in issue}

    @ax.action
    def read_issue() -> str:
        """The text of the issue."""
        return ax.subject(axiom_nb.current_step().subject).body

    with GitHub(now=clock.now) as github, Model(rule) as model:
        (ax.home / "settings.toml").write_text(f'[agent]\nmodel = "stand-in"\nbase_url = "{model.url}"\n')
        ax.apply(data / "flow" / "config", data / "flow" / "workflows" / "issue-triage.json")
        ax.resume("triage-new-issues")
        ax.toolset("triage-tools", [read_issue])
        ax.issue_action("request-more-info", "github-com", comment="How does it happen?")
        ax.secrets.set("TOKEN", github.token)
        for body in ("It crashes.", "It is slow.", "Steps: open the cart."):
            github.open_issue("Cart", body)
        ax.source("github", name="github-com", repositories="acme/shop", secret="TOKEN", base_url=github.url)
        ax.settle(170)
        answered, unanswered, complete = (ax.runs(subject=f"{github.site}/issues/{n}")[0] for n in (1, 2, 3))
        assert [run.status for run in (answered, unanswered, complete)] == ["waiting", "waiting", "completed"]
        assert [len(github.comments_on(n)) for n in (1, 2, 3)] == [1, 1, 0]
        assert answered.context["commentUrl"] == github.comments_on(1)[0]["html_url"]
        prompts = {request.body["messages"][0]["content"].splitlines()[0] for request in model.requests}
        assert prompts == {
            f"Triage issue {github.site}/issues/{n} in repository acme/shop." for n in (1, 2, 3)
        }

        reply = github.comment(1, "When the cart is empty.")
        clock.advance("PT1M")
        ax.settle(170)
        ax.pause("github-com")
    assert (answered.status, answered.context["severity"]) == ("completed", "high")
    assert [step.name for step in answered.steps] == ["start", "triage", "ask", "await-reply", "end"]
    woken_by = ax.sql("select event_id from ledger where outcome = 'resumed'").fetchall()
    assert woken_by == [(f"issue.comment.created:{reply['id']}",)]
    assert ax.sql("select count(*) from events where type = 'issue.comment.created'").fetchall() == [(3,)]

    clock.advance("P7D")
    [task] = ax.inbox()
    assert (task.run_id, task.title) == (unanswered.id, f"No reply on {github.site}/issues/2")
