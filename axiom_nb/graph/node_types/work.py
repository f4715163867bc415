"""The nodes that run an action or a workflow, ask a person, or wait for a time."""

from axiom_nb.expressions import compile_template
from axiom_nb.graph import nodes
from axiom_nb.graph.document import blank
from axiom_nb.graph.node_types.common import (
    DURATION_HINT,
    RETRY,
    TIMEOUT,
    check_input_map,
    check_outputs,
    check_positive_duration,
    fields,
    warn_if_absent,
)
from axiom_nb.graph.node_types.description import NodeType, Setting, advanced, checked_as, choices
from axiom_nb.graph.people import check_task_settings
from axiom_nb.graph.problems import Report
from axiom_nb.graph.retries import check_retry
from axiom_nb.model.errors import InvalidInput, LimitExceeded
from axiom_nb.model.times import duration_us
from axiom_nb.model.values import JsonObject

# What the settings of tasks and gates mean is in model/people/asking.py, which Python workflows use too.
_NAMES = "Names, with commas"
_GROUPS = Setting("candidateGroups", "Groups", "names", _NAMES)
_USERS = (
    Setting("candidateUsers", "Users", "names", _NAMES),
    Setting("excludedUsers", "Excluded users", "names", _NAMES),
)
_PRIORITIES = choices(low="Low", medium="Medium", high="High", urgent="Urgent")
_DELIVERIES = choices(local="The inbox", cloudevents="A work service, by CloudEvents")
_HANDLING = (
    Setting("priority", "Priority", "select", "None", _PRIORITIES),
    Setting("claimTimeout", "Time to claim", "duration", "Such as 4 hours"),
    Setting("escalateTo", "Escalate to", "names", _NAMES),
    Setting("delivery", "Delivered to", "select", "local", _DELIVERIES),
)
_VOTES = (Setting("required", "Approvals needed", "number"), Setting("of", "Out of", "number"))
_QUORUM = Setting("quorum", "Quorum", "group", parts=_VOTES)
_GATE = (
    Setting("reason", "Reason"),
    Setting("when", "When", "select", "before", choices(before="Before it runs", after="After it has run")),
    _GROUPS,
    TIMEOUT,
    _QUORUM,
    *advanced(*_USERS, *_HANDLING),
)


def _check_action(config: JsonObject, report: Report) -> None:
    if blank(name := config.get("actionType")):
        code = "MISSING_ACTION_TYPE" if name is None else "INVALID_ACTION_TYPE_VALUE"
        report.error(code, "Set actionType to the name of the action to run.")
    warn_if_absent(config, "inputs", "MISSING_ACTION_INPUTS", report)
    warn_if_absent(config, "outputs", "MISSING_ACTION_OUTPUTS", report)
    check_input_map(config, "inputs", "EMPTY_ACTION_INPUT_EXPRESSION", report)
    check_outputs(config, report)
    check_positive_duration(config, "timeout", "INVALID_ACTION_TIMEOUT", report)
    if config.get("retry") is not None:
        check_retry(config["retry"], report)


ACTION = NodeType(
    "action",
    "Action",
    "Runs a function, a notebook or another action",
    nodes.Action,
    (
        Setting("actionType", "Action type", suggests="actions", code="INVALID_ACTION_TYPE_VALUE"),
        Setting("inputs", "Inputs", "map", code="INVALID_INPUTS_TYPE"),
        fields("outputs", "Outputs", "output"),
        TIMEOUT,
        RETRY,
        Setting("gate", "Gate", "group", parts=_GATE),
    ),
    _check_action,
    initial={"inputs": {}, "outputs": []},
    caption="actionType",
    timeout_edge="optional",
)


def _check_workflow(config: JsonObject, report: Report) -> None:
    if blank(config.get("workflow")):
        report.error("MISSING_CHILD_WORKFLOW", "Set workflow to the name of the workflow to run.")
    report.expression("INVALID_INPUT_EXPRESSION", "subject", config.get("subject") or "")
    check_input_map(config, "inputs", "EMPTY_ACTION_INPUT_EXPRESSION", report)
    check_outputs(config, report)
    check_positive_duration(config, "timeout", "INVALID_CHILD_WORKFLOW", report)


WORKFLOW = NodeType(
    "workflow",
    "Workflow",
    "Runs another workflow, and waits for it",
    nodes.Child,
    (
        Setting("workflow", "Workflow", suggests="workflows", code="INVALID_CHILD_WORKFLOW"),
        Setting("inputs", "Inputs", "map", code="INVALID_INPUTS_TYPE"),
        fields("outputs", "Outputs", "output"),
        Setting("subject", "Subject", "expression", "If empty, a new one", code="INVALID_CHILD_WORKFLOW"),
        TIMEOUT,
    ),
    _check_workflow,
    initial={"inputs": {}, "outputs": []},
    caption="workflow",
    timeout_edge="optional",
)


def _check_task(config: JsonObject, report: Report) -> None:
    if "description" not in config:
        report.warn("MISSING_TASK_DESCRIPTION", "The task has no description to tell people what to do.")
    warn_if_absent(config, "outputs", "MISSING_TASK_OUTPUTS", report)
    report.expression("INVALID_TASK_TITLE_EXPRESSION", "title", config.get("title") or "", severity="warning")
    try:
        for error in compile_template(config.get("body") or "", report.limits).errors:
            report.warn("INVALID_TASK_BODY_EXPRESSION", f"body: {error}")
    except LimitExceeded as error:
        raise report.placed(error) from None
    check_input_map(config, "inputs", "EMPTY_TASK_INPUT_EXPRESSION", report)
    check_outputs(config, report)
    check_task_settings(config, report)


_CONFLICTS = choices(
    LAST_WRITER_WINS="The answer replaces it",
    FIRST_WRITER_WINS="The context keeps it",
    FAIL="The step fails",
    DEEP_MERGE="The two are merged",
)
HUMAN_TASK = NodeType(
    "human-task",
    "Task",
    "Asks a person, in the inbox",
    nodes.Task,
    (
        Setting("title", "Title", "expression", "'Review ' += context.ref", code="INVALID_TASK_TITLE"),
        Setting("description", "Description", code="INVALID_TASK_DESCRIPTION"),
        Setting("body", "Body", "paragraph", "Markdown, with ${…} for expressions", code="INVALID_TASK_BODY"),
        Setting("inputs", "Values to show", "map", code="INVALID_INPUTS_TYPE"),
        fields("outputs", "Form", "field"),
        *checked_as("INVALID_TASK_CANDIDATES", _GROUPS, *advanced(*_USERS)),
        TIMEOUT,
        *advanced(
            *_HANDLING,
            Setting("outcomes", "Outcomes", "names", _NAMES),
            _QUORUM,
            Setting("outputMapping", "Output mapping", hint="A jq program"),
            Setting("conflict", "If the context has the key", "select", "LAST_WRITER_WINS", _CONFLICTS),
            Setting("scope", "Scope"),
            Setting("templateId", "Template id"),
            Setting("payloadTypeName", "Payload type"),
            Setting("resolutionTypeName", "Resolution type"),
            Setting("candidateScores", "Candidate scores", "json", "A JSON object"),
            Setting("routingExperiences", "Routing experiences", "json", "A JSON list"),
        ),
    ),
    _check_task,
    initial={"description": "", "outputs": []},
    timeout_edge="optional",
)


def _check_wait(config: JsonObject, report: Report) -> None:
    if config.get("duration") is None:
        report.warn("MISSING_WAIT_DURATION", "The wait has no duration, so it ends at once.")
        return
    try:
        duration_us(config["duration"])
    except InvalidInput as error:
        report.error("INVALID_WAIT_DURATION", str(error))


WAIT = NodeType(
    "wait",
    "Wait",
    "Waits for a length of time",
    nodes.Timer,
    (Setting("duration", "Duration", "duration", DURATION_HINT, code="INVALID_WAIT_DURATION"),),
    _check_wait,
    initial={"duration": "PT1H"},
    caption="duration",
)
