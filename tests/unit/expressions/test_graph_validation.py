import copy
import json
import random

import pytest

from axiom_nb.graph import GraphDecider, require_valid, unwrap, validate
from axiom_nb.graph.editor_checks import Callee
from axiom_nb.graph.joins import decide
from axiom_nb.graph.node_types.labels import with_labels
from axiom_nb.model.errors import InvalidWorkflow, LimitExceeded
from axiom_nb.model.limits import Limits
from tests.graphs import (
    act,
    chain,
    default,
    edge,
    end,
    graph,
    join,
    node,
    on_error,
    on_timeout,
    receive,
    region,
    split,
    task,
    topology,
    wait,
)


def found(document):
    return [f"{p.code}:{p.severity}:{p.edge_id or p.node_id or '-'}" for p in validate(document)]


def errors(document):
    return [problem for problem in found(document) if ":error:" in problem]


def around(middle, *more):
    return graph(*chain(middle), *more)


def starting(*inputs):
    return graph(node("start", "start", inputs=list(inputs)), "start end")


def with_edge(**settings):
    return graph(edge("start", "end") | settings)


def asking(**field):
    return around(task("a", outputs=[{"name": "x", **field}]))


def retrying(**retry):
    return around(act("a", retry={"maxAttempts": 2, **retry}))


def looping(**config):
    return around(region("a", "start end", **config))


def joined(*more, mode="all", policy=None):
    parts = [split("s", mode), act("a"), act("b"), join("j", "s", policy)]
    return graph(*parts, "start s a j end", "s b j", *more)


@pytest.fixture
def conformance(data):
    return lambda name: json.loads((data / "flow" / "conformance" / f"{name}.json").read_text())


def test_flows_duration_cases(conformance):
    cases = conformance("validation")
    assert len(cases) == 8
    for case in cases:
        assert found(around(wait("wait", case.get("duration")))) == case["problems"], case["name"]


def test_flows_retry_cases(conformance):
    cases = conformance("retry-validation")
    assert len(cases) == 18
    for case in cases:
        middle = act("act", retry=case.get("retry")) | {"type": case.get("nodeType", "action")}
        document = around(middle) | {"defaults": {"retry": case.get("defaultsRetry")}}
        assert [problem for problem in found(document) if "RETRY" in problem] == case["problems"], case[
            "name"
        ]


def test_flows_invalid_configs(conformance):
    cases = conformance("config-invalid-v1")
    assert len(cases) == 17
    for case in cases:
        document = {"id": "w", "name": "w", "nodes": [node("n", case["type"], **case["config"])], "edges": []}
        assert errors(document) == [f"{case['code']}:error:n"], case


def test_flows_full_config_is_valid_and_left_as_it_was(conformance):
    document = conformance("config-v1")["workflow"]
    assert errors(document) == []
    assert unwrap({"name": "w", "content": document}) == conformance("config-v1")["workflow"]


def test_flows_routing_cases_have_just_their_warnings(conformance):
    for case in conformance("routing"):
        assert sorted(found(case["workflow"])) == sorted(case["problems"])


def test_flows_topologies_are_refused_or_accepted(conformance):
    cases = conformance("parallel-topology")
    assert len(cases) == 12
    for case in cases:
        if problem := case.get("problem"):
            assert f"{problem['code']}:error:{problem['nodeId']}" in errors(topology(case)), case["name"]
        else:
            assert errors(topology(case)) == [], case["name"]


def test_real_workflows_have_no_errors(data):
    files = [*(data / "flow" / "workflows").glob("*.json"), *(data / "permits").glob("*.json")]
    assert len(files) == 6
    assert [errors(json.loads(file.read_text())) for file in files] == [[]] * 6


A, B, C, D = (act(id) for id in "abcd")
PLAIN = graph("start end")
KEYS = {"subscriptionKey": "context.ref", "eventKey": "event.ref"}

SHAPE_ERRORS = [
    ("INVALID_WORKFLOW", "-", []),
    ("INVALID_WORKFLOW", "-", {"name": "w", "content": "text"}),
    ("INVALID_WORKFLOW", "-", PLAIN | {"nodes": {}}),
    ("INVALID_NODE", "-", PLAIN | {"nodes": [7]}),
    ("INVALID_NODE", "a", around(A | {"config": []})),
    ("INVALID_EDGE", "-", PLAIN | {"edges": [None]}),
    ("INVALID_EDGE", "start>end", with_edge(priority="1")),
    ("MISSING_NODE_ID", "-", graph(A | {"id": " "})),
    ("MISSING_EDGE_ID", "-", with_edge(id=None)),
    ("MISSING_EDGE_SOURCE", "e", with_edge(id="e", source="")),
    ("MISSING_EDGE_TARGET", "e", with_edge(id="e", target=None)),
    ("INVALID_NODE_TYPE", "a", around(node("a", "teleport"))),
    ("INVALID_NODE_TYPE", "r/a", around(region("r", *chain(node("a", "teleport"))))),
    ("INVALID_NODE_POSITION", "a", around(A | {"position": {"x": float("nan"), "y": 0}})),
    ("INVALID_INPUTS_TYPE", "a", around(act("a", inputs=[]))),
    ("INVALID_OUTPUTS_TYPE", "a", around(act("a", outputs={}))),
    ("INVALID_MATCH_TYPE", "a", around(receive("a", match="true"))),
    ("INVALID_CORRELATION_KEY", "a", around(receive("a", correlationKey={"eventKey": 1}))),
    ("INVALID_OUTPUT_DEFINITION", "a", around(act("a", outputs=[{}]))),
    ("INVALID_TASK_TITLE", "a", around(task("a", title=1))),
    ("INVALID_TASK_DESCRIPTION", "a", around(task("a", description=1))),
    ("INVALID_TASK_BODY", "a", around(task("a", body=1))),
    ("INVALID_TASK_CANDIDATES", "a", around(task("a", candidateGroups=[1]))),
    ("INVALID_ACTION_TYPE_VALUE", "a", around(act("a", actionType=1))),
    ("INVALID_EVENT_TYPE_VALUE", "a", around(receive("a", 1))),
    ("INVALID_RECEIVE_EVENT_TIMEOUT", "a", around(receive("a", timeout=1))),
    ("INVALID_INPUT_DEFINITION", "start", starting({"name": 1})),
    ("MISSING_OUTPUT_CONTEXT_KEY", "a", around(receive("a", outputs=[{"contextKey": 1}]))),
    ("MISSING_OUTPUT_EXPRESSION", "a", around(receive("a", outputs=[{"expression": 1}]))),
    ("INVALID_PUBLISH", "a", around(node("a", "publish", eventType="x", payload=[]))),
    ("INVALID_REGION", "a", looping(concurrency="8")),
]

ERRORS = [
    ("MISSING_WORKFLOW_ID", "-", PLAIN | {"id": " "}),
    ("MISSING_WORKFLOW_NAME", "-", PLAIN | {"name": None}),
    ("EMPTY_WORKFLOW", "-", PLAIN | {"nodes": [], "edges": []}),
    ("EMPTY_WORKFLOW", "a", around(node("a", "region"))),
    ("DUPLICATE_NODE_ID", "a", around(A, A)),
    ("DUPLICATE_NODE_ID", "r/end", graph(*chain(region("r", "start end"), act("r/end")))),
    ("DUPLICATE_EDGE_ID", "e", graph(A, edge("start", "a", id="e"), edge("a", "end", id="e"))),
    ("NO_START_NODE", "-", graph(act("start"), "start end")),
    ("MULTIPLE_START_NODES", "-", graph(node("b", "start"), "start end", "b end")),
    ("NO_END_NODE", "-", graph(act("end"), "start end end")),
    ("INVALID_EDGE_SOURCE", "x>end", graph("start end", "x end")),
    ("INVALID_EDGE_TARGET", "start>x", graph("start end", "start x")),
    ("INVALID_EDGE_TARGET", "start>r/end", around(region("r", "start end"), "start r/end")),
    ("START_HAS_INCOMING", "start", around(A, on_error("a", "start"))),
    ("END_HAS_OUTGOING", "end", around(A, "end a")),
    ("DISCONNECTED_NODE", "a", graph(A, "start end")),
    ("NO_OUTGOING_EDGES", "a", graph(A, "start a", on_error("a", "end"))),
    ("MISSING_ACTION_TYPE", "a", around(act("a", actionType=None))),
    ("INVALID_ACTION_TYPE_VALUE", "a", around(act("a", actionType=" "))),
    ("INVALID_ACTION_TIMEOUT", "a", around(act("a", timeout="PT0S"))),
    ("INVALID_TASK_TIMEOUT", "a", around(task("a", timeout="soon"))),
    ("INVALID_WAIT_DURATION", "a", around(wait("a", "P1W"))),
    ("INVALID_LOOKBACK", "a", around(receive("a", lookback="-PT1S"))),
    ("INVALID_SCOPE", "a", around(receive("a", scope="everyone"))),
    ("INVALID_RECEIVE_EVENT_TIMEOUT", "a", around(receive("a", timeout="PT0S"), on_timeout("a", "end"))),
    ("INVALID_REGION_TIMEOUT", "a", around(region("a", "start end", timeout=""), on_timeout("a", "end"))),
    ("MISSING_TIMEOUT_EDGE", "a", around(receive("a", timeout="P1D"))),
    ("MISSING_TIMEOUT_EDGE", "a", looping(timeout="P1D")),
    ("MULTIPLE_TIMEOUT_EDGES", "a", around(receive("a", timeout="P1D"), *[on_timeout("a", "end")] * 2)),
    ("MISSING_EVENT_EDGE", "a", graph(receive("a", timeout="P1D"), "start a", on_timeout("a", "end"))),
    ("INVALID_TIMEOUT_EDGE", "a>end+", around(A, on_timeout("a", "end"))),
    ("INVALID_ERROR_EDGE", "start>end", with_edge(errorCode="KeyError")),
    ("MISSING_CORRELATION_KEY_EXPRESSION", "a", around(receive("a", correlationKey=KEYS | {"eventKey": ""}))),
    (
        "INVALID_CORRELATION_KEY_EXPRESSION",
        "a",
        around(receive("a", correlationKey=KEYS | {"eventKey": "("})),
    ),
    (
        "INVALID_OUTPUT_EXPRESSION",
        "a",
        around(receive("a", outputs=[{"contextKey": "x", "expression": "("}])),
    ),
    ("INVALID_MATCH_EXPRESSION", "a", around(receive("a", match=["1 +"]))),
    ("INVALID_INPUT_EXPRESSION", "a", around(act("a", inputs={"x": "two words"}))),
    ("INVALID_INPUT_EXPRESSION", "a", around(node("a", "publish", eventType="x", ref="("))),
    ("INVALID_PUBLISH", "a", around(node("a", "publish"))),
    ("INVALID_TERMINATE", "end", graph(end("end", terminate="yes"), "start end")),
    ("INVALID_RETRY_POLICY", "a", around(act("a", retry=3))),
    ("INVALID_RETRY_MAX_ATTEMPTS", "a", retrying(maxAttempts=True)),
    ("INVALID_RETRY_DELAY", "a", retrying(delay="-PT1S")),
    ("INVALID_RETRY_BACKOFF", "a", retrying(backoff=[])),
    ("INVALID_RETRY_MULTIPLIER", "a", retrying(backoff="exponential", multiplier=float("inf"))),
    ("INVALID_RETRY_MAX_DELAY", "a", retrying(maxDelay="never")),
    ("INVALID_RETRY_JITTER", "a", retrying(jitter=1)),
    ("INVALID_GATE", "a", around(act("a", gate={"candidateGroup": "finance"}))),
    ("INVALID_GATE", "a", around(task("a", gate={"reason": "costly"}))),
    ("INVALID_QUORUM", "a", around(task("a", quorum={"required": 4, "of": 3}))),
    ("INVALID_QUORUM", "a", around(task("a", quorum={"required": 2, "of": 3}, outputs=[{"name": "ok"}]))),
    ("INVALID_ESCALATION", "a", around(task("a", escalateTo="managers"))),
    ("INVALID_TASK_PRIORITY", "a", around(task("a", priority="soon"))),
    ("INVALID_TASK_OUTCOMES", "a", around(task("a", outcomes=[1]))),
    ("INVALID_TASK_ROUTING", "a", around(task("a", templateId="invoice"))),
    ("INVALID_OUTPUT_MAPPING", "a", around(task("a", outputMapping="{a: "))),
    ("INVALID_TASK_CANDIDATES", "a", around(task("a", excludedUsers=["${context.}"]))),
    ("INVALID_TASK_CANDIDATES", "a", around(act("a", gate={"candidateGroups": "team-${context.team}"}))),
    ("INVALID_CONFLICT", "a", around(task("a", conflict="MERGE"))),
    ("INVALID_DELIVERY", "a", around(task("a", delivery="mail"))),
    ("MIXED_FORK_EDGES", "start", around(A, default("start", "end"))),
    ("FORK_WITHOUT_JOIN", "start", graph(A, B, "start a a", "start b b")),
    ("PARALLEL_BRANCH_REACHES_END", "start", around(A, B, end("other"), "start b other")),
    ("PARALLEL_BRANCH_REACHES_END", "start", around(A, B, end("x"), "start b end", on_error("b", "x"))),
    ("UNBALANCED_PARALLEL", "start", around(A, B, "start b end", on_error("b", "end"))),
    ("CROSSING_PARALLEL_REGIONS", "start", graph(A, B, C, D, "start a d end", "start b d", "start c end")),
    ("PARALLEL_REGION_CYCLE", "a", graph(A, B, C, "start a b end", "a c end", on_error("b", "a"))),
    ("INVALID_SPLIT_MODE", "a", around(split("a", "many"))),
    ("SPLIT_ALL_WITH_CONDITION", "s>j", joined(edge("s", "j", "true"))),
    ("INVALID_JOIN_SPLIT", "j", joined(mode="one")),
    ("INVALID_JOIN_SPLIT", "a", around(join("a", "nothing"))),
    ("INVALID_JOIN_SPLIT", "k", joined(join("k", "s"), "s k end")),
    ("INVALID_JOIN_POLICY", "j", joined(policy=3)),
    ("INVALID_JOIN_POLICY", "j", joined(policy=0)),
    ("INVALID_JOIN_POLICY", "j", joined(policy=True)),
    ("CROSSING_PARALLEL_REGIONS", "s", joined(on_error("a", "b"))),
    ("CROSSING_PARALLEL_REGIONS", "s", joined(C, "c j")),
    ("CROSSING_PARALLEL_REGIONS", "t", graph(split("s"), split("t"), join("j", "s"), "start s t j end")),
    ("PARALLEL_REGION_CYCLE", "s", joined(on_error("a", "s"))),
    (
        "CROSSING_PARALLEL_REGIONS",
        "r",
        graph(*chain(region("r", "start end", timeout="P1D", interrupting=False), A), on_timeout("r", "a")),
    ),
    ("INVALID_REGION", "a", looping(concurrency=0)),
    ("INVALID_REGION", "a", looping(collect={"contextKey": "x"})),
    ("INVALID_REGION_EXPRESSION", "a", looping(forEach="[1,")),
    ("NO_OUTGOING_EDGES", "r/a", around(region("r", A, "start a"))),
]

WARNINGS = [
    ("MISSING_NODE_NAME", "a", around(A | {"name": None})),
    ("NO_INCOMING_EDGES", "a", graph(A, "start end", "a end")),
    ("UNREACHABLE_NODE", "b", graph(A, B, "start end", "a b end")),
    ("NO_PATH_TO_END", "b", around(A, B, on_error("a", "b"), "b b")),
    ("SELF_LOOP_EDGE", "a>a", around(A, on_error("a", "a"))),
    ("DUPLICATE_EDGE", "a>end+", around(A, on_error("a", "end"))),
    ("DEFAULT_EDGE_WITH_CONDITION", "start>end", with_edge(isDefault=True, condition="true")),
    ("ERROR_EDGE_WITH_CONDITION", "a>a", around(A, on_error("a", "a") | {"condition": "true"})),
    (
        "TIMEOUT_EDGE_WITH_CONDITION",
        "a>a",
        around(task("a", timeout="P1D"), on_timeout("a", "a") | {"condition": "true"}),
    ),
    ("SINGLE_CONDITIONAL_EDGE", "start", with_edge(condition="true")),
    ("NO_DEFAULT_EDGE", "start", graph(*[edge("start", "end", "true")] * 2)),
    ("REDUNDANT_DEFAULT_EDGE", "start>end", with_edge(isDefault=True)),
    ("MULTIPLE_DEFAULT_EDGES", "start", graph(*[default("start", "end")] * 2)),
    ("DUPLICATE_EDGE_PRIORITY", "start", graph(*[edge("start", "end", priority=1)] * 2)),
    ("INVALID_CONDITION", "start>end", with_edge(condition="1 +")),
    ("INVALID_TASK_TITLE_EXPRESSION", "a", around(task("a", title="Sign this off"))),
    ("INVALID_TASK_BODY_EXPRESSION", "a", around(task("a", body="Pay ${1 +}"))),
    ("UNKNOWN_VARIABLE", "a", around(act("a", inputs={"level": "high"}))),
    ("MISSING_START_INPUTS", "start", graph(node("start", "start"), "start end")),
    ("MISSING_ACTION_INPUTS", "a", around(act("a", inputs=None))),
    ("MISSING_ACTION_OUTPUTS", "a", around(act("a", outputs=None))),
    ("MISSING_TASK_OUTPUTS", "a", around(task("a", outputs=None))),
    ("MISSING_WAIT_DURATION", "a", around(node("a", "wait"))),
    ("MISSING_EVENT_TYPE", "a", around(node("a", "receive-event"))),
    ("MISSING_TASK_DESCRIPTION", "a", around(node("a", "human-task"))),
    ("INVALID_EVENT_TYPE_VALUE", "a", around(receive("a", " "))),
    ("INVALID_INPUT_DEFINITION", "start", starting({"name": ""})),
    ("DUPLICATE_INPUT_NAME", "start", starting({"name": "x"}, {"name": "x"})),
    (
        "DUPLICATE_OUTPUT_NAME",
        "a",
        around(act("a", outputs=[{"name": "x"}, {"name": "y", "contextKey": "x"}])),
    ),
    ("EMPTY_ACTION_INPUT_EXPRESSION", "a", around(act("a", inputs={"x": " "}))),
    ("EMPTY_TASK_INPUT_EXPRESSION", "a", around(task("a", inputs={"x": None}))),
    ("MISSING_OUTPUT_CONTEXT_KEY", "a", around(receive("a", outputs=[{"expression": "1"}]))),
    ("MISSING_OUTPUT_EXPRESSION", "a", around(receive("a", outputs=[{"contextKey": "x"}]))),
    ("DUPLICATE_EVENT_RECEIVER", "b", graph(*chain(receive("a", "paid"), receive("b", "paid")))),
    ("WIDGET_TYPE_MISMATCH", "a", asking(type="number", widget="textarea")),
    ("SELECT_MISSING_OPTIONS", "a", asking(widget="select")),
    ("MALFORMED_OUTPUT_OPTION", "a", asking(options=[{"label": "Yes"}])),
    ("DEFAULT_VALUE_TYPE_MISMATCH", "a", asking(type="number", defaultValue=True)),
    ("AUTOMATED_CYCLE", "a", graph(*chain(A, B), on_error("b", "a"))),
    ("RETRY_ON_NON_ACTION_NODE", "a", around(task("a", retry={"maxAttempts": 2}))),
    ("MISSPELT_SETTING", "a", around(task("a", candidate_group="finance"))),
    ("MISSPELT_SETTING", "a", around(act("a", TimeOut="PT1M"))),
]


def each(cases):
    return pytest.mark.parametrize(("code", "place", "document"), cases, ids=[case[0] for case in cases])


@each(SHAPE_ERRORS)
def test_a_shape_error_suppresses_all_later_checks(code, place, document):
    assert found(document) == [f"{code}:error:{place}"]


@each(ERRORS)
def test_an_error_refuses_the_workflow(code, place, document):
    assert f"{code}:error:{place}" in found(document)
    with pytest.raises(InvalidWorkflow, match=code):
        require_valid(document)


@each(WARNINGS)
def test_a_warning_lets_the_workflow_through(code, place, document):
    assert f"{code}:warning:{place}" in found(document)
    assert require_valid(document) == validate(document)


def test_sound_workflows_draw_no_problem():
    inner = region("r", *chain(task("t")), forEach="[1]", timeout="P1D", interrupting=False)
    assert found(around(inner, A, on_timeout("r", "a"), "a end")) == []
    assert found(joined("s a", "s end", policy=4)) == []
    assert found(around(act("a", inputs={"n": "Math.max(1, [2].stream().map(x -> x).count())"}))) == []


def test_a_refusal_lists_every_error_with_its_place():
    with pytest.raises(InvalidWorkflow) as refusal:
        require_valid(around(wait("nap", "P1M"), "nap nowhere"))
    assert "INVALID_WAIT_DURATION at node 'nap': 'P1M' is not a duration" in str(refusal.value)
    assert "INVALID_EDGE_TARGET at edge 'nap>nowhere'" in str(refusal.value)
    assert len(refusal.value.problems) == 2


def test_an_unknown_node_type_lists_the_known_ones():
    [problem] = validate(around(node("a", "teleport")))
    assert (
        "start, end, action, human-task, wait, receive-event, publish, split, join, region" in problem.message
    )


def test_crossing_branches_are_refused_by_name():
    [problem] = validate(joined(on_error("a", "b")))
    assert (problem.node_id, "share 'b'" in problem.message) == ("s", True)


def test_limits_are_refused_by_name():
    with pytest.raises(LimitExceeded, match="graph_nodes"):
        validate(looping(), Limits(graph_nodes=4))
    with pytest.raises(LimitExceeded, match=r"node 'a'.*expression_bytes"):
        validate(around(act("a", inputs={"x": "1+" * 9000 + "1"})))
    endless = graph("start end")
    endless["again"] = endless
    with pytest.raises(LimitExceeded, match="json_depth"):
        validate(endless)


def in_a_row():
    return graph(*chain(*(act(f"a{n}") for n in range(9998))))


def side_by_side():
    return graph(*(part for n in range(9998) for part in chain(act(f"a{n}"))))


def diamonds():
    links = [f"f{n} {side}{n} f{n + 1}" for n in range(3332) for side in "ab"]
    nodes = [act(f"{kind}{n}") for n in range(3332) for kind in "fab"]
    return graph(*nodes, act("f3332"), "start f0", *links, "f3332 end")


def nested():
    links = [link for n in range(4998) for link in (f"f{n} f{n + 1}", f"f{n} j{n}", f"j{n + 1} j{n}")]
    nodes = [act(f"{kind}{n}") for n in range(4999) for kind in "fj"]
    return graph(*nodes, "start f0", *links, "f4998 j4998", "j0 end")


@pytest.mark.parametrize("build", [in_a_row, side_by_side, diamonds, nested])
def test_the_largest_graphs_are_valid(build):
    document = build()
    assert len(document["nodes"]) >= 9999
    assert found(document) == []


JUNK = [None, True, False, 0, -1, 2, 1.5, 10**400, float("nan"), "", " ", "a", "end", "s", "(", "P1D", "all"]
JUNK += ["region", "join", "split", [], [None], [[]], ["x"], [{}], {}, {"name": "x"}, {"nodes": 1}]


def test_any_damage_gives_problems_and_never_an_exception(conformance):
    chance = random.Random(4)
    rich = region("r", *chain(A), forEach="[1]", collect={"contextKey": "x", "expression": "1"}, maxItems=2)
    seeds = [conformance("config-v1")["workflow"], *(case[2] for case in ERRORS + WARNINGS), around(rich)]
    accepted = 0
    for _ in range(2000):
        document = copy.deepcopy(chance.choice([seeds[0], seeds[-1], joined(policy=2), chance.choice(seeds)]))
        holders = [document]
        for holder in holders:
            values = holder.values() if isinstance(holder, dict) else holder
            holders.extend(value for value in values if isinstance(value, dict | list) and value)
        for holder in chance.choices(holders, k=chance.randint(1, 2)):
            key = chance.choice(list(holder) if isinstance(holder, dict) else range(len(holder)))
            holder[key] = copy.deepcopy(chance.choice(JUNK))
        if not errors(document):
            accepted += 1
            GraphDecider(document)
    assert 100 < accepted < 1000


@pytest.mark.parametrize(
    ("needed", "arrived", "outstanding", "decision"),
    [
        (None, 2, 1, "wait"),
        (None, 1, 0, "continue"),
        (None, 0, 0, "end"),
        (2, 2, 1, "continue"),
        (2, 0, 1, "fail"),
        (2, 1, 1, "wait"),
    ],
)
def test_the_join_decision(needed, arrived, outstanding, decision):
    assert decide(needed, arrived, outstanding) == decision


INPUTS = [{"name": "cve_id", "required": True}, {"name": "limit", "required": True, "defaultValue": 3}]
CALLEES = {
    ("action", "score"): Callee(INPUTS),
    ("workflow", "function"): Callee(INPUTS),
    ("workflow", "drawn"): Callee(INPUTS, has_exact_names=True),
}


def child(name, **inputs):
    return node("a", "workflow", workflow=name, inputs=inputs)


@pytest.mark.parametrize(
    ("call", "codes"),
    [
        (act("a", "score", inputs={"CVE ID": "context.id"}), []),
        (act("a", "score", inputs={"cve_id": 0, "other": 1}), []),
        (act("a", "scroe"), ["UNKNOWN_ACTION"]),
        (act("a", "drawn"), ["UNKNOWN_ACTION"]),
        (child("score"), ["UNKNOWN_WORKFLOW"]),
        (child("function", CveId=1), []),
        (child("drawn", cve_id=1), []),
        (child("drawn", cve_Id=1), ["MISSING_REQUIRED_INPUT", "MISSPELT_INPUT"]),
        (child("flow"), ["ENDLESS_CALLS"]),
        (region("each", *chain(child("flow"))), []),
        (region("each", *chain(act("a", "scroe"))), ["UNKNOWN_ACTION"]),
        (act("a", "score"), ["MISSING_REQUIRED_INPUT"]),
        (act("a", "score", inputs={"cve_id": 1, "limt": 5}), ["MISSPELT_INPUT"]),
        (
            act("a", "score", inputs={"cve_id": " "}),
            ["EMPTY_ACTION_INPUT_EXPRESSION", "MISSING_REQUIRED_INPUT"],
        ),
    ],
)
def test_a_call_is_checked_against_the_homes_actions_and_workflows(call, codes):
    assert [problem.code for problem in validate(around(call), callees=CALLEES)] == codes


def test_a_condition_with_a_bare_name_is_told_how_to_read_the_context():
    problems = validate(with_edge(condition="risky"), callees={})
    [problem] = [each for each in problems if each.code == "UNKNOWN_VARIABLE"]
    assert (problem.severity, problem.edge_id) == ("warning", "start>end")
    assert "context.risky" in problem.message


def test_the_editors_wording_gives_labels_for_keys_and_leaves_quoted_text_alone():
    message = "The node's retry.delay and isTimeout, not 'isTimeout', have a timeout."
    assert (
        with_labels(message)
        == "The node's “Delay” and “Taken on a timeout”, not 'isTimeout', have a timeout."
    )
