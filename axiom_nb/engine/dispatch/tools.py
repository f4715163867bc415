"""The tools that an agent action may call, with each `@toolset` in its list expanded."""

from typing import Any

from msgspec.structs import replace

from axiom_nb.engine.catalog import Catalog, Definitions
from axiom_nb.engine.dispatch.workers import Blocked
from axiom_nb.model import remedies
from axiom_nb.model.contents import ActionContent, Executable
from axiom_nb.model.definitions import Definition
from axiom_nb.model.errors import unknown

# By name. The value is None for a tool that belongs to a command-line engine, and so is not an action.
Tools = dict[str, Definition | None]


def tools_of(catalog: Catalog, content: Executable) -> Tools | Blocked:
    """Anything but an agent has none."""
    tools: Tools = {}
    if not (isinstance(content, ActionContent) and (agent := content.agent)):
        return tools
    wanted, seen = list(agent.allowed_tools), set()
    for name in wanted:  # The list grows as toolsets are expanded.
        if name in seen:
            continue
        seen.add(name)
        if name.startswith("@"):
            if isinstance(toolset := _usable(catalog.toolsets, name[1:]), Blocked):
                return toolset
            wanted += catalog.toolsets.newest[toolset.name].tools
        elif agent.engine:
            tools[name] = None
        elif isinstance(action := _usable(catalog.actions, name), Blocked):
            return action
        elif why := _why_unsuitable(catalog.actions.newest[name], content):
            return Blocked(f"The action {name!r} {why}. Take it out of the agent's tools.")
        else:
            tools[name] = action
    return tools


def deciding_tool(catalog: Catalog, tools: Tools) -> tuple[Definition, Executable] | None:
    """The Python tool that decides where the agent runs. One that needs its own process comes first."""
    found: tuple[Definition, Executable] | None = None
    for tool in filter(None, tools.values()):
        content = catalog.actions.newest[tool.name]
        if content.code and (not found or content.code.why_not_portable):
            found = tool, replace(content, executor=None)
    return found


def _why_unsuitable(tool: ActionContent, agent: ActionContent) -> str | None:
    """A tool call is part of the agent's attempt and is not a step, so a step's guards do not apply to it."""
    if tool.agent:
        return "is an agent itself"
    if tool.on_crash == "fail" and agent.on_crash != "fail":
        return "must never run twice, but the agent may be run again after a crash"
    guards = {"gate": tool.gate, "concurrency": tool.concurrency, "rate": tool.rate}
    return next(
        (f"has {name}= set, which a tool call would pass by" for name in guards if guards[name]), None
    )


def _usable(definitions: Definitions[Any], name: str) -> Definition | Blocked:
    if (found := definitions.find(name)) is None:
        error = unknown(definitions.kind, name, [definition.name for definition in definitions.current()])
        return Blocked(f"{error} An agent has it among its tools, and goes on as soon as it is defined.")
    if found.paused:
        what = f"The {found.kind} {name!r}, among an agent's tools,"
        return Blocked(f"{what} is paused. {remedies.RESUME_TOOL(name)}")
    return found
