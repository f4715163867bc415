"""Removes a definition after telling the user what depends on it."""

from collections.abc import Collection, Iterator
from typing import Literal, NamedTuple

from axiom_nb.graph.document import read_graphs
from axiom_nb.graph.editor_checks import CALLED_BY
from axiom_nb.graph.problems import listed
from axiom_nb.model.contents import (
    Content,
    GraphContent,
    SubscriptionContent,
    WorkflowContent,
    tools_in,
    workflows_started,
)
from axiom_nb.model.definitions import Definition, Kind
from axiom_nb.services.definitions.catalog import Definitions
from axiom_nb.services.editing.questions import Confirmation, unanswered
from axiom_nb.services.read_models import ReadModel

# What becomes of a dependent definition.
_Effect = Literal["paused", "removed", "fails to start", "blocked", "lacks a tool"]
_SENTENCES: dict[_Effect, str] = {
    "paused": "Starting it is the only job of {them}, which {tense} paused.",
    "removed": "It comes with {them}, which {tense} removed too.",
    "fails to start": "It is still named by {them}, which can no longer start it.",
    "blocked": "It is used by {them}, whose new runs will be blocked at that step.",
    "lacks a tool": "It is a tool of {them}, which can no longer call it.",
}


class Removed(ReadModel):
    title: str
    # What became of the things that depended on it.
    notes: list[str]


class _Dependent(NamedTuple):
    effect: _Effect
    kind: Kind
    name: str


def remove(
    definitions: Definitions, kind: Kind, name: str, agreed: Collection[str]
) -> Removed | Confirmation:
    target = definitions.named(kind, name)
    title, dependents = target.alias or target.name, list(_dependents(definitions, target))
    questions = [f"Remove the {kind} {title!r}, at revision {target.revision}? {_WHAT_STAYS[kind]}"]
    questions += _described(dependents, "will be") or ["Nothing else depends on it."]
    if unanswered(questions, agreed):
        return Confirmation(questions, f"Remove this {kind}")
    for each in dependents:
        if each.effect == "paused":
            definitions.set_paused(each.name, each.kind, True)
        elif each.effect == "removed":
            definitions.remove(each.name, each.kind)
    definitions.remove(target.name, kind)
    return Removed(title, [_WHAT_STAYS[kind], *_described(dependents, "is now")])


_WHAT_STAYS: dict[Kind, str] = {
    "workflow": "Its past runs stay in the history, and its active runs go on.",
    "action": "Runs that have already begun can still use it.",
    "subscription": "The runs that it started go on, and new events no longer reach it.",
    "notice": "Its recipients are told nothing more, and its unsent messages are dropped.",
    "heartbeat": "The service that it calls will report that the calls have stopped.",
}


def _dependents(definitions: Definitions, target: Definition) -> Iterator[_Dependent]:
    for other in definitions.current():
        effect: _Effect | None = None
        if target.kind == "subscription" or (other.kind, other.name) == (target.kind, target.name):
            continue
        if other.kind == "workflow":
            effect = "blocked" if _calls(definitions.workflow(other), target) else None
        elif target.kind == "workflow" and other.kind in ("schedule", "subscription"):
            effect = _effect_on_trigger(definitions.content(other), target.name)
        elif target.kind == "action" and other.kind in ("action", "toolset"):
            effect = "lacks a tool" if target.name in tools_in(definitions.content(other)) else None
        if effect:
            yield _Dependent(effect, other.kind, other.name)


def _effect_on_trigger(trigger: Content, workflow: str) -> _Effect | None:
    if workflow not in workflows_started(trigger):
        return None
    if not isinstance(trigger, SubscriptionContent):
        return "paused"
    if len(trigger.start) > 1 or trigger.dispatch:
        return "fails to start"
    return "removed" if trigger.of_workflow else "paused"


def _calls(workflow: WorkflowContent, callee: Definition) -> bool:
    kind, names = callee.kind, (callee.name, callee.alias or callee.name)
    if isinstance(workflow, GraphContent):
        nodes = (node for graph in read_graphs(workflow.stored) for node in graph.nodes)
        return any(node.type == kind and node.config.get(CALLED_BY[kind]) in names for node in nodes)
    # Code calls it through a variable, or else by its name in quotes.
    code, notebook = workflow.code, workflow.notebook and workflow.notebook.copy
    if code and [kind, callee.name] in code.source["references"].values():
        return True
    texts = (
        [code.source["text"]] if code else [cell["source"] for cell in notebook["cells"]] if notebook else []
    )
    return any(f"{quote}{name}{quote}" in text for text in texts for name in names for quote in "'\"")


def _described(dependents: list[_Dependent], tense: str) -> list[str]:
    names: dict[tuple[_Effect, Kind], list[str]] = {}
    for effect, kind, name in dependents:
        names.setdefault((effect, kind), []).append(name)
    return [
        _SENTENCES[effect].format(
            them=f"the {kind}{'s' * (len(some) > 1)} {listed(some)}",
            tense=tense.replace("is", "are") if len(some) > 1 else tense,
        )
        for (effect, kind), some in names.items()
    ]
