"""The content of one revision of a definition, with one class for each kind.

The stored form is a JSON object, whose digest identifies the revision. It is what is sent, compared and
edited. Code that needs to know what a definition is, or how it is set, reads it into its class.
"""

from axiom_nb.model.contents.base import Content
from axiom_nb.model.contents.executable import (
    Agent,
    Executable,
    Notebook,
    PythonCode,
    ReportOptions,
    code_in,
    notebook_in,
    report_addresses,
)
from axiom_nb.model.contents.kinds import (
    ActionContent,
    FunctionContent,
    GraphContent,
    HeartbeatContent,
    NotebookContent,
    NoticeContent,
    RateLimit,
    ScheduleContent,
    SourceContent,
    SubscriptionContent,
    ToolsetContent,
    WorkflowContent,
    cells_of_workflow,
    read_content,
    read_workflow,
    tools_in,
    workflows_started,
)

__all__ = [
    "ActionContent",
    "Agent",
    "Content",
    "Executable",
    "FunctionContent",
    "GraphContent",
    "HeartbeatContent",
    "Notebook",
    "NotebookContent",
    "NoticeContent",
    "PythonCode",
    "RateLimit",
    "ReportOptions",
    "ScheduleContent",
    "SourceContent",
    "SubscriptionContent",
    "ToolsetContent",
    "WorkflowContent",
    "cells_of_workflow",
    "code_in",
    "notebook_in",
    "read_content",
    "read_workflow",
    "report_addresses",
    "tools_in",
    "workflows_started",
]
