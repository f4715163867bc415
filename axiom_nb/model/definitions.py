"""Definitions: the workflows, actions, subscriptions, schedules and sources of a home."""

from dataclasses import dataclass, field
from hashlib import sha256
from typing import Literal, get_args

import orjson

from axiom_nb.model.values import Json, JsonObject

Kind = Literal["workflow", "action", "toolset", "subscription", "schedule", "source", "notice", "heartbeat"]
DefinitionKey = tuple[Kind, str]
# What a schedule can give an input: a time of the firing.
TimeInput = Literal["date", "due_at", "previous_due_at"]
FiringOutcome = Literal["started", "completed", "failed", "skipped", "missed"]

KINDS: tuple[Kind, ...] = get_args(Kind)


@dataclass
class Revision:
    kind: Kind
    name: str
    revision: int
    content: JsonObject
    created_at: int


@dataclass
class Definition:
    """The newest revision of a name, and what can change about it without a new one."""

    kind: Kind
    name: str
    revision: int
    digest: str
    # The notebook or script that defined it, and the file that it was read from.
    origin: str | None
    file: str | None
    defined_at: int
    # A graph is known by its name as well as by its id.
    alias: str | None = None
    paused: bool = False
    # Runs numbered below this may still use a removed definition.
    removed_n: int | None = None


@dataclass
class ScheduleState:
    name: str
    next_run_at: int | None = None
    last_due_at: int = 0
    # Ranges of instants, both ends included, that are still to fire, one at a time. One with a third item is
    # a single instant that `ax.fire` asked for, which fires even if it has succeeded before.
    backlog: list[list[int]] = field(default_factory=list)
    # The inputs that were given with such requests, by their instant as text.
    fire_inputs: dict[str, JsonObject] | None = None


@dataclass
class BackfillState:
    id: str
    schedule: str
    # The ranges hold the instants of this cron line, even if the schedule is later given another.
    cron: str
    timezone: str
    ranges: list[list[int]]
    total: int
    force: bool
    concurrency: int
    depth: int
    n: int
    created_at: int
    # The next instant to fire, if one is left.
    next_at: int | None
    done: int = 0
    failed: int = 0
    cancelled: bool = False
    ended_at: int | None = None


@dataclass
class SourceState:
    name: str
    # What happened before this is not new.
    started_at: int
    next_poll_at: int | None = None
    last_success_at: int | None = None
    last_error: str | None = None
    last_error_at: int | None = None
    failing: bool = False
    # Until when the service has asked to be left alone, and how often it has since the last success.
    not_before: int = 0
    refusals: int = 0


@dataclass
class Firing:
    # The name of the schedule or the source.
    schedule: str
    due_at: int
    outcome: FiringOutcome
    started_at: int
    run_id: str | None = None
    detail: str | None = None
    notebook: str | None = None
    from_backlog: bool = False
    crashes: int = 0
    ended_at: int | None = None
    kind: Literal["schedule", "source"] = "schedule"
    # The id of the backfill that it belongs to.
    backfill: str | None = None
    # Whether its run has a subject of its own, so that other firings of the schedule need not wait for it.
    is_parallel: bool = False
    # What `ax.fire` gave a trigger notebook. They are kept until the firing ends.
    inputs: JsonObject | None = None


def digest(content: Json) -> str:
    return sha256(orjson.dumps(content, option=orjson.OPT_SORT_KEYS)).hexdigest()[:32]
