"""Finds the runner for each mode of action."""

from functools import cache

from axiom_nb.actions.call import Call
from axiom_nb.actions.runner import Runner
from axiom_nb.protocol.work import Outcome
from axiom_nb.registry import Registry

MODES = Registry[type[Runner]](
    "An action's mode",
    "axiom_nb.actions",
    {
        "python": "axiom_nb.actions.python.runner:PythonRunner",
        "notebook": "axiom_nb.actions.notebook.runner:NotebookRunner",
        "script": "axiom_nb.actions.script.runner:ScriptRunner",
        "http": "axiom_nb.actions.http.runner:HttpRunner",
        "agent": "axiom_nb.actions.agent.runner:AgentRunner",
        "issue": "axiom_nb.actions.issue:IssueRunner",
    },
)


@cache
def runner_for(mode: str) -> Runner:
    return MODES[mode]()


def run_action(call: Call) -> Outcome:
    """Runs one attempt in this process."""
    if "send_to" in call.job:
        from axiom_nb.actions.reports.runner import ReportSender

        return ReportSender().run(call)
    return runner_for(call.definition.mode).run(call)
