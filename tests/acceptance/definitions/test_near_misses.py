"""Listening for a near miss of a known type warns."""

import warnings

import pytest

from axiom_nb import AxiomWarning
from axiom_nb.sources.known_types import TYPES, meant_by

MEANT = {
    "issue.opened": "issue.created",
    "issues.opened": "issue.created",
    "Issue.Created": "issue.created",
    "isue.created": "issue.created",
    "jira:issue_updated": "issue.updated",
    "issue.labelled": "issue.labeled",
    "issue_comment.created": "issue.comment.created",
    "issue.commented": "issue.comment.created",
    "pull_request.opened": "pr.created",
    "pull_request_review.submitted": "pr.review.submitted",
    "pr.review.requested": "pr.review_requested",
    "pr.synchronized": "pr.synchronize",
    "file.arived": "file.arrived",
    "axiom.run.faild": "axiom.run.failed",
    "axiom.task.open": "axiom.task.opened",
}
USERS_OWN = [
    "order.placed",
    "task.created",
    "issue.triaged",
    "pr.approved",
    "file.removed",
    "door.opened",
    ".",
]


def test_a_near_miss_names_the_type_that_was_meant_and_nothing_else_does():
    assert {type: meant_by(type) for type in MEANT} == MEANT
    assert [type for type in [*TYPES, *USERS_OWN] if meant_by(type)] == []


def test_every_way_of_subscribing_warns_until_the_home_has_had_such_an_event(ax):
    def triage(ctx):
        pass

    def wait_in_a_graph():
        wait = {"id": "wait", "type": "receive-event", "config": {"eventType": "issue.opened"}}
        nodes = [
            {"id": "start", "type": "start", "config": {}},
            wait,
            {"id": "end", "type": "end", "config": {}},
        ]
        edges = [{"id": a, "source": a, "target": b} for a, b in [("start", "wait"), ("wait", "end")]]
        ax.define({"id": "graph", "name": "graph", "nodes": nodes, "edges": edges})

    document = {"name": "c", "routing": [{"type": "workflow-dispatch"}]}
    ways = [
        lambda: ax.workflow(on="issue.opened")(triage),
        lambda: ax.subscribe("b", on=["order.placed", "issue.opened"], dispatch=True),
        lambda: ax.define_subscription(
            document | {"filterExpression": "event.type == 'issue.opened' && true"}
        ),
        wait_in_a_graph,
    ]
    for subscribe in ways:
        with pytest.warns(AxiomWarning, match="'issue.opened'.*Did you mean 'issue.created'"):
            subscribe()
    ax.emit("issue.opened", ref="mine")
    assert len(ax.runs(workflow="triage")) == 1
    with warnings.catch_warnings(action="error", category=AxiomWarning):
        for subscribe in ways:
            subscribe()
