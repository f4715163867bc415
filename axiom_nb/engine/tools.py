"""The tools that an agent action may call: its own list, with each `@toolset` spelled out."""

from axiom_nb.engine.catalog import Catalog
from axiom_nb.engine.worker_registry import Blocked
from axiom_nb.model.definitions import Definition, Kind
from axiom_nb.model.errors import unknown
from axiom_nb.model.values import JsonObject

# None for a tool that belongs to a command-line engine, and so is no action of ours.
Tools = dict[str, Definition | None]


def tools_of(catalog: Catalog, agent: JsonObject) -> Tools | Blocked:
    tools: Tools = {}
    wanted, seen = list(agent["allowed_tools"]), set()
    for name in wanted:  # It grows as toolsets are opened.
        if name in seen:
            continue
        seen.add(name)
        if name.startswith("@"):
            if isinstance(toolset := _usable(catalog, "toolset", name[1:]), Blocked):
                return toolset
            wanted += catalog.content(toolset)["tools"]
        elif agent["engine"]:
            tools[name] = None
        elif isinstance(action := _usable(catalog, "action", name), Blocked):
            return action
        elif why := _unfit(catalog.content(action), agent):
            return Blocked(f"The action {name!r} {why}. Take it out of the agent's tools.")
        else:
            tools[name] = action
    return tools


def most_particular(catalog: Catalog, tools: Tools) -> tuple[Definition, JsonObject] | None:
    """The Python tool that decides where the agent runs: first, one that only its own process can run."""
    found: tuple[Definition, JsonObject] | None = None
    for tool in filter(None, tools.values()):
        if "code" in (content := catalog.content(tool)) and not (found and content["source"]["available"]):
            found = tool, content | {"executor": None}
    return found


def _unfit(tool: JsonObject, agent: JsonObject) -> str | None:
    """A tool call is part of the agent's attempt and no step, so what guards a step does not guard it."""
    if tool.get("mode") == "agent":
        return "is an agent itself"
    if tool["on_crash"] == "fail" and agent["on_crash"] != "fail":
        return "must never run twice, and the agent, which lacks on_crash='fail', may"
    guard = next((name for name in ("gate", "concurrency", "rate") if tool.get(name)), None)
    return guard and f"has {guard}= set, which a tool call would pass by"


def _usable(catalog: Catalog, kind: Kind, name: str) -> Definition | Blocked:
    found = catalog.get(kind, name)
    if found is None or found.removed_n:
        error = unknown(kind, name, [definition.name for definition in catalog.current(kind)])
        return Blocked(f"{error} An agent has it among its tools, and goes on as soon as it is defined.")
    if found.paused:
        return Blocked(
            f"The {kind} {name!r}, among an agent's tools, is paused. ax.resume({name!r}) frees it."
        )
    return found
