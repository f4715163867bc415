"""The Python half of the Workflows view, spoken to as its front end does."""

import json
from datetime import UTC, datetime

import msgspec
import pytest

import axiom_nb
from axiom_nb.services.editing.questions import Saved
from axiom_nb.widgets.dashboard import Dashboard
from axiom_nb.widgets.definitions.actions import ActionPage
from axiom_nb.widgets.definitions.subscription import SubscriptionPage
from axiom_nb.widgets.definitions.workflows import WorkflowPage, WorkflowsPage
from axiom_nb.widgets.feed import Feed
from tests.graphs import act, chain, graph, node, region, task, wait
from tests.schedule_screens import Screen

FLOW = graph(*chain(task("ask")))


def refusal(view, command, **args):
    return Feed(view, print).receive({"id": 1, "command": command, "args": args})["refusal"]


def test_the_list_has_graphs_and_functions_with_their_triggers(ax):
    ax.define(FLOW | {"name": "<b>Review</b>"})
    ax.schedule("daily", "0 6 * * *", workflow="flow")
    ax.subscribe("orders", on="order.placed", start="flow")

    @ax.workflow
    def greet(ctx):
        ctx.ask("Hello?")

    state = (view := WorkflowsPage(ax)).state()
    rows = [(row.name, row.style, row.triggers) for row in state.rows]
    assert rows == [("flow", "graph", 2), ("greet", "function", 0)]
    assert "&lt;b&gt;Review" in view.html(state)
    (dashboard := Dashboard(ax)).open("workflow", {"workflow": "greet"})
    assert "ctx.ask(&quot;Hello?&quot;)" in dashboard.html(dashboard.state())


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('{"id": ', "line 1, column 8"),
        ('"other.flow.json"', "A workflow is a JSON object"),
        ("[" * 5000, "not JSON"),
        (json.dumps(FLOW | {"edges": []}), "edge"),
        (" " * (16 * 2**20 + 1), "context_bytes"),
    ],
    ids=["cut short", "a path", "deep", "invalid", "large"],
)
def test_text_that_is_no_workflow_is_a_problem_and_is_not_published(ax, text, cause):
    view = WorkflowPage(ax)
    assert cause in view.check(text)[0].message
    assert cause in refusal(view, "publish", text=text, base=None)["message"]
    assert WorkflowsPage(ax).state().total == 0


def test_publishing_asks_before_it_replaces_what_the_author_has_not_seen(ax):
    ax.define(FLOW)
    changed = json.dumps(FLOW | {"description": "changed"})
    assert "already a workflow" in WorkflowPage(ax).publish(changed, base=None).questions[0]
    asked = (view := WorkflowPage(ax, "flow")).publish(changed, base=1)
    assert "was defined in" in asked.questions[0]
    assert view.publish(changed, base=1, agreed=asked.questions).revision == 2
    assert "Revision 2" in view.publish(json.dumps(FLOW), base=1, agreed=asked.questions).questions[0]
    with pytest.raises(axiom_nb.DefinitionConflict, match="the dashboard"):
        ax.define(FLOW)


def test_flows_own_files_are_published_and_read_back_unchanged(ax, data):
    files = sorted((data / "flow" / "workflows").glob("*.json"))
    assert files
    for file in files:
        document = json.loads(text := file.read_text())
        asked = (view := WorkflowPage(ax)).publish(text, None)
        assert all("There is no action" in question for question in getattr(asked, "questions", ()))
        saved = view.publish(text, None, asked.questions) if hasattr(asked, "questions") else asked
        assert json.loads(view.read(saved.name, saved.revision).text) == document.get("content", document)


def test_a_comparison_names_what_changed_and_ignores_layout_and_order(ax):
    ax.define(graph(*chain(region("each", *chain(wait("pause"))), task("ask"))))
    ax.define(second := graph(*chain(region("each", *chain(wait("pause", "PT1M"))))))
    ax.define(second | {"nodes": [each | {"position": {"x": 1, "y": 2}} for each in second["nodes"][::-1]]})
    view = WorkflowPage(ax, "flow")
    changes = {change.part: change for change in view.compare(1, 2).changes}
    assert {part: change.change for part, change in changes.items()} == {
        "Node each/pause": "changed",
        "Node ask": "removed",
        "Edge each>ask": "removed",
        "Edge ask>end": "removed",
        "Edge each>end": "added",
    }
    lines = [line for line in changes["Node each/pause"].lines if line[0] != " "]
    assert lines == ['-    "duration": "PT0S"', '+    "duration": "PT1M"']
    assert view.compare(2, 3).total == 0


def test_a_function_is_compared_by_its_source_and_started_with_json(ax):
    @ax.workflow(name="greet")
    def first(ctx):
        ctx.ask("Hello?")

    @ax.workflow(name="greet")
    def second(ctx):
        ctx.ask(ctx.payload["word"])

    [change] = (view := WorkflowPage(ax, "greet")).compare(1, 2).changes
    assert '+    ctx.ask(ctx.payload["word"])' in change.lines
    assert (
        "JSON object" in refusal(view, "start", revision=2, subject="s", answers={}, others="[1]")["message"]
    )
    assert "Revision 2" in refusal(view, "start", revision=1, subject="s", answers={}, others="")["message"]
    view.start(2, "s", {}, '{"word": "Hi?"}')
    ax.settle()
    assert [each.title for each in ax.inbox()] == ["Hi?"]


def test_the_inputs_of_a_start_are_converted_and_each_fault_is_named(ax):
    inputs = [{"name": "n", "type": "number", "required": True, "contextKey": "count"}, {"name": "note"}]
    ax.define(graph(node("start", "start", inputs=inputs), *chain(task("ask"))))
    view = WorkflowPage(ax, "flow")
    refused = refusal(view, "start", revision=1, subject="s", answers={"n": "", "note": ""}, others="")
    assert refused["fields"] == {"n": "is required"}
    context = ax.run(view.start(1, "s", {"n": "2.5", "note": ""}, "")).context
    assert context["count"] == 2.5 and "note" not in context


def test_inputs_that_json_has_no_type_for_outlive_an_edit(ax):
    ax.define(FLOW)
    ax.schedule("daily", "0 6 * * *", workflow="flow", inputs={"since": datetime(2026, 1, 1, tzinfo=UTC)})
    (screen := Screen(WorkflowPage(ax, "flow"))).do("save", draft=screen.draft("daily"))
    assert screen.rows()[0]["revision"] == 1


def test_a_schedule_and_its_workflow_are_paused_and_the_workflow_is_removed(ax):
    ax.define(FLOW)
    (screen := Screen(view := WorkflowPage(ax, "flow"))).do("save", draft=screen.draft())
    screen.do("pause", name="flow", paused=True)
    view.pause(True)
    state = view.state()
    assert state.workflow.paused and state.schedules.rows[0].next is None
    view.remove(view.remove().questions)
    assert view.state().removed.title == "flow" and WorkflowsPage(ax).state().total == 0


def test_a_functions_parameters_are_typed_into_the_form_and_keep_their_own_defaults(ax):
    @ax.workflow
    def count(ctx, amount, size: int, code="007", pair=(1, 2)):
        ctx.ask(repr([amount, size, code, pair]))

    WorkflowPage(ax, "count").start(
        1, "s", {"amount": "2.5", "size": "3", "code": "42", "pair": "[1, 2]"}, ""
    )
    ax.settle()
    assert [each.title for each in ax.inbox()] == ["[2.5, 3, '42', (1, 2)]"]


def test_removing_an_action_names_each_kind_of_thing_that_uses_it(ax):
    @ax.action
    def score():
        return 1

    @ax.workflow
    def by_call(ctx):
        score()

    ax.define(graph(*chain(region("each", *chain(act("score"))))))
    ax.define(graph("start end", id="other", name="other"))
    ax.toolset("tools", ["score"])
    _, used, tool = ActionPage(ax, "score").remove().questions
    assert "the workflows 'by_call', 'flow', whose" in used and "the toolset 'tools'" in tool
    assert "score" in [each.name for each in ax.definitions()]


def test_removing_a_workflow_leaves_a_subscription_that_has_other_work(ax):
    @ax.workflow(on="order.placed")
    def greet(ctx):
        pass

    ax.subscribe("both", on="order.paid", start="greet", dispatch=True)
    notes = (view := WorkflowPage(ax, "greet")).remove(view.remove().questions).notes
    assert "still named by the subscription 'both'" in " ".join(notes)
    assert {each.name: each.paused for each in ax.definitions()} == {"both": False, "dispatch": False}


def test_a_subscription_asks_before_it_names_a_workflow_that_no_event_can_start(ax):
    inputs = [{"name": name, "required": True} for name in ("subject", "event", "amount")]
    ax.define(graph(node("start", "start", inputs=inputs), "start end"))
    form = {"on": ["placed"], "filter": "", "start": ["flow"], "dispatch": False, "if_active": "skip"}
    asked = (view := SubscriptionPage(ax)).save("orders", form, None)
    assert "requires 'amount', which" in asked.questions[0]
    assert view.save("orders", form, None, asked.questions).revision == 1


@pytest.mark.parametrize(
    "options",
    [
        {"debounce": "PT0.5S", "if_active": "queue"},
        {"batch": {"size": 100}, "subject": "orders"},
        {"batch": {"size": 2, "within": "PT1M"}},
        {"subject": "orders", "if_active": "latest"},
    ],
)
def test_saving_a_subscription_keeps_how_it_gathers_events(ax, options):
    ax.define(FLOW)
    ax.subscribe("orders", on="order.placed", start="flow", **options)
    form = msgspec.to_builtins((view := SubscriptionPage(ax, "orders")).state().form)
    assert view.save("orders", form, 1) == Saved("orders", 1, is_changed=False)


def test_removing_a_workflow_names_the_workflows_that_call_it(ax):
    ax.define(FLOW | {"name": "Review"})
    ax.define(graph(*chain(node("call", "workflow", workflow="Review"))) | {"id": "drawn", "name": "drawn"})

    @ax.workflow
    def written(ctx):
        ctx.call("flow")

    assert (
        "the workflows 'drawn', 'written', whose new runs" in WorkflowPage(ax, "flow").remove().questions[1]
    )
