"""Checks a backtest's options, and gathers its definitions and its events in order of time."""

import os
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, cast

from axiom_nb.actions.library import Function
from axiom_nb.client.methods.history import BacktestOptions
from axiom_nb.model.contents import FunctionContent, SubscriptionContent, cells_of_workflow, code_in
from axiom_nb.model.data.spelling import SOMEWHAT_ALIKE, nearest
from axiom_nb.model.errors import InvalidInput, require_names, require_options, require_text, unknown
from axiom_nb.model.events import NewEvent
from axiom_nb.model.times import instant_us, to_iso
from axiom_nb.protocol.commands import Entry
from axiom_nb.services import Services, origins
from axiom_nb.services.definitions import entries
from axiom_nb.services.definitions.documents import read_document
from axiom_nb.services.definitions.entries import content_of
from axiom_nb.services.events import Columns
from axiom_nb.services.functions.defining import require_body
from axiom_nb.services.functions.drafts import plain
from axiom_nb.services.results import Result
from axiom_nb.sources.event_files.reading import read_events

# Takes the place of the digest of a function that is passed directly, with no stored source.
_GIVEN = "given"
# A backtest copies no other definitions, so that it starts nothing else and tells nobody.
_COPIED = ("action", "toolset")


@dataclass
class Plan:
    workflow: str
    entries: list[Entry]
    functions: dict[str, Function]
    events: list[NewEvent]
    until: int | None
    stubs: dict[str, object]
    live: set[str]


def make_plan(services: Services, workflow: object, events: Any, options: BacktestOptions) -> Plan:
    require_options("ax.backtest", options, BacktestOptions)
    services.functions.store_changes()
    defined = [
        entries.entry(row["kind"], row["name"], content, alias=row["alias"])
        for row, content in services.connection.read("definitions")
        if not row["removed_n"]
    ]
    own, functions = _workflow(services, workflow, options.get("revision"), defined)
    subscriptions = _subscriptions(services, own["name"], options, defined)
    # Every live action of a backtest runs in this process.
    others = [e | {"content": e["content"] | {"executor": None}} for e in defined if e["kind"] in _COPIED]
    own_names = {own["name"], own["alias"]} - {None}
    # The workflow may call these. Only it has a subscription, so nothing else starts them.
    others += [e for e in defined if e["kind"] == "workflow" and not own_names & {e["name"], e["alias"]}]
    live = _live(services, options.get("live"), others)
    if not isinstance(stubs := options.get("stubs") or {}, Mapping):
        raise InvalidInput(f"stubs is a dict from actions or steps to results, not {type(stubs).__name__}.")
    stubs = {require_text("Each key of stubs", entries.name_of(key)): stub for key, stub in stubs.items()}
    if both := live & stubs.keys():
        raise InvalidInput(f"{both.pop()!r} is in both stubs= and live=. Choose one.")
    until = None if (moment := options.get("until")) is None else instant_us(moment)
    chosen = _events(services, own["name"], events, options, until)
    _warn_if_idle(subscriptions, chosen)
    return Plan(own["name"], [*others, own, *subscriptions], functions, chosen, until, stubs, live)


def _workflow(
    services: Services, workflow: Any, revision: int | None, defined: list[Entry]
) -> tuple[Entry, dict[str, Function]]:
    known = {name: e for e in defined if e["kind"] == "workflow" for name in (e["name"], e["alias"]) if name}
    name = entries.name_of(workflow)
    if callable(workflow) and revision is None:
        require_body(function := plain(workflow))
        name = name if isinstance(name, str) else getattr(function, "__name__", "workflow")
        namesake = (
            old.stored
            if name in known and isinstance(old := content_of(known[name]), FunctionContent)
            else {}
        )
        content = {"version": namesake.get("version", "0.0.1"), "labels": namesake.get("labels", [])}
        content |= {
            key: namesake[key] for key in ("concurrency", "priority", "timeout_us") if key in namesake
        }
        content |= entries.values_mode(namesake.get("values", "json") if namesake else services.values.mode)
        return entries.entry("workflow", name, content | {"code": _GIVEN}), {_GIVEN: function}
    if isinstance(name, str) and name in known:
        entry = known[name] if revision is None else _revision(services, known[name], revision)
        _require_runnable(services, entry)
        return entry, {}
    if isinstance(name, str) and not name.lower().endswith(".json") and not os.path.isfile(name):
        raise unknown("workflow", name, known, "Give a workflow's name, a function, a dict or a JSON file.")
    if revision is not None:
        raise InvalidInput("revision= is for a workflow that the home has, given by its name.")
    return entries.graph(*read_document(workflow, services.home.limits), services.home.limits), {}


def _revision(services: Services, entry: Entry, revision: int) -> Entry:
    query = "SELECT revision FROM revisions WHERE kind = 'workflow' AND name = ? ORDER BY ALL"
    if type(revision) is not int or revision not in (
        stored := [n for (n,) in services.queries.sql(query, [entry["name"]])]
    ):
        raise InvalidInput(
            f"{entry['name']!r} has no revision {revision!r}. The `revisions` view lists them."
        )
    return entry | {
        "content": services.library.content("workflow", entry["name"], stored[revision - 1]).stored
    }


def _require_runnable(services: Services, entry: Entry) -> None:
    code = code_in(content_of(entry))
    if code and code.digest not in services.library.live and code.why_not_portable:
        raise InvalidInput(
            f"The {entry['kind']} {entry['name']!r} runs only in the process that defined it. "
            f"{code.why_not_portable} Run the backtest there."
        )


def _subscriptions(
    services: Services, workflow: str, options: BacktestOptions, defined: list[Entry]
) -> list[Entry]:
    """The home's subscriptions for this workflow, unless the options replace them."""
    own = {
        e["name"]: content
        for e in defined
        if isinstance(content := content_of(e), SubscriptionContent) and workflow in content.start
    }
    if (on := options.get("on")) is not None:
        if not require_names("on", on):
            raise InvalidInput("on= needs at least one event type.")
        new = SubscriptionContent.read(
            {"on": on, "start": [workflow], "dispatch": False, "if_active": "skip"}
        )
        own = {"backtest": next(iter(own.values()), new).changed(on=on, filter=None)}
    if not own:
        raise InvalidInput(f"No subscription starts {workflow!r}. Say which type of event does, with on=.")
    found = []
    for name, content in own.items():
        filter, policy = (
            options.get("filter", content.filter),
            options.get("if_active") or content.if_active,
        )
        checked = entries.subscription(
            content.on, filter, workflow, False, policy, services.home.limits, **content.gathering
        )
        # The backtest has a `dispatch` of its own, which offers every event to waits.
        found.append(entries.entry("subscription", "backtest" if name == "dispatch" else name, checked))
    return found


def _live(services: Services, live: Any, defined: list[Entry]) -> set[str]:
    actions = {e["name"]: e for e in defined if e["kind"] == "action"}
    several = live if isinstance(live, list | tuple | set) else [] if live is None else [live]
    # A notebook workflow's name stands for the action that runs its cells.
    cells = {cells_of_workflow(content_of(e)): name for name, e in actions.items()}
    given = require_names("live", [entries.name_of(each) for each in several])
    for name in (names := [cells.get(name, name) for name in given]):
        if name not in actions:
            raise unknown("action", name, actions, "live= names actions that the home has.")
        _require_runnable(services, actions[name])
    return set(names)


def _events(
    services: Services, workflow: str, events: Any, options: BacktestOptions, until: int | None
) -> list[NewEvent]:
    if events is None:
        events = services.queries.sql("FROM events")
    if isinstance(events, Result) and {"n", "received_at"} <= set(events.columns):
        events = events.arrow().sort_by("n")  # Events of one instant keep the order in which they came.
    columns = cast(Columns, {key: value for key, value in options.items() if key in Columns.__annotations__})
    read = read_events(events, limits=services.home.limits, **columns)
    for number, event in enumerate(read, 1):
        if event["time"] is None:
            raise InvalidInput(
                f"Event {number:,} has no time, and a backtest's clock follows the events' own. Give each "
                "one, and name the column that holds them with time=."
            )
    # The workflow's own events are left out, since it will publish them again.
    read = sorted((event for event in read if event["source"] != f"workflow/{workflow}"), key=time_of)
    if until is not None and read and until < time_of(read[0]):
        raise InvalidInput(f"until is before the first event, which is at {to_iso(time_of(read[0]))}.")
    return [event for event in read if until is None or time_of(event) <= until]


def time_of(event: NewEvent) -> int:
    return cast(int, event["time"])


def _warn_if_idle(subscriptions: list[Entry], events: list[NewEvent]) -> None:
    kinds = {event["type"] for event in events}
    wanted = [SubscriptionContent.read(each["content"]).on for each in subscriptions]
    if all(on and not kinds.intersection(on) for on in wanted):
        near = nearest(wanted[0][0], kinds, SOMEWHAT_ALIKE)
        advice = f" Did you mean {near!r}?" if near else ""
        origins.warn([f"No event has the type {wanted[0][0]!r}, so no run starts.{advice}"])
