"""The guarantees, judged from what callers were told, from the commits, and from the views."""

import logging
from collections import Counter

import orjson

from axiom_nb.model.errors import AxiomError
from axiom_nb.model.rows import as_plain
from axiom_nb.model.stopping import StopFlag
from axiom_nb.protocol.commands import AnswerTask, Emit, ForkRun, RejectTask, StartRun
from tests.simulation import cache_checks, feature_checks, flow_checks
from tests.simulation.host import DISK_ERROR


def check(world):
    # The writer survives an error of the engine's own, and only logs it.
    for record in world.log.buffer:
        assert DISK_ERROR in record.getMessage(), logging.Formatter().format(record)
    assert world.is_quiet, "the engine never came to rest"
    with world.store.snapshot(StopFlag()) as cursor:

        def rows(query):
            return cursor.execute(query).fetchall()

        guarantees = [
            nothing_acknowledged_is_lost_or_doubled,
            no_step_has_two_outcomes,
            no_subject_has_two_active_runs_of_a_workflow,
            every_event_has_a_ledger_row,
            the_views_equal_the_journal,
            no_run_is_stranded,
            *feature_checks.GUARANTEES,
            *flow_checks.GUARANTEES,
            *cache_checks.GUARANTEES,
        ]
        broken = [guarantee.__name__ for guarantee in guarantees if not guarantee(world, rows)]
        assert not broken, " ".join(broken)


def nothing_acknowledged_is_lost_or_doubled(world, rows):
    events, starts, answers, accepted = set(), [], [], 0
    voted_on = {id for (id,) in rows("select id from tasks where quorum is not null")}
    for command, reply in world.answered:
        if isinstance(reply, AxiomError):
            continue
        if isinstance(command, Emit):
            events.update(event["id"] for event in command.events)
            accepted += as_plain(reply)["accepted"]
        elif isinstance(command, StartRun | ForkRun):
            starts.append(reply["id"])
        elif isinstance(command, AnswerTask | RejectTask) and command.id not in voted_on:
            answers.append(command.id)
    stored = (
        "select id from events where source = 'story'",
        "select id from axiom.run_starts "
        "where forked_from notnull or coalesce(event_id, schedule, parent_id) is null",
        "select id from tasks where status in ('completed', 'rejected') and quorum is null",
    )
    found = [sorted(id for (id,) in rows(query)) for query in stored]
    return found == [sorted(events), sorted(starts), sorted(answers)] and accepted == len(events)


def no_step_has_two_outcomes(world, rows):
    endings = {}
    for step in (step for facts in world.journal for step in facts.get("steps", ())):
        if endings.get(step["n"], step) != step:
            return False
        if step["ended_at"] is not None:
            endings[step["n"]] = step
    return not rows("select step_n from attempts where outcome = 'completed' group by 1 having count(*) > 1")


def no_subject_has_two_active_runs_of_a_workflow(world, rows):
    pairs, active = {}, set()
    for facts in world.journal:
        pairs |= {run["n"]: (run["subject"], run["workflow"]) for run in facts.get("run_starts", ())}
        for state in facts.get("run_states", ()):
            (active.add if state["ended_at"] is None else active.discard)(state["n"])
        if max(Counter(pairs[n] for n in active).values(), default=0) > 1:
            return False
    return True


def every_event_has_a_ledger_row(world, rows):
    return not rows("from events anti join ledger on event_id = id")


def the_views_equal_the_journal(world, rows):
    def newest(table, key, *columns):
        found = {row[key]: row for facts in world.journal for row in facts.get(table, ())}
        return [tuple(found[n][column] for column in (key, *columns)) for n in sorted(found)]

    def contexts():
        found = {}
        for facts in world.journal:
            found |= {row["run"]: row["context"] for row in facts.get("contexts", ())}
            for patch in facts.get("context_patches", ()):
                found[patch["run"]] = found[patch["run"]] | patch["context"]
        return sorted(found.items())

    def viewed(columns, view):
        return [
            tuple(orjson.loads(row))
            for (row,) in rows(f"select json_array(n, {columns}) from {view} order by n")
        ]

    return (
        viewed("status, failure_reason", "runs") == newest("run_states", "n", "status", "failure_reason")
        and viewed("context", "runs") == contexts()
        and viewed("name, status, output", "steps") == newest("steps", "n", "name", "status", "output")
        and viewed("outcome", "attempts") == newest("attempts", "n", "outcome")
        and viewed("status, answers", "tasks") == newest("tasks", "n", "status", "answers")
        and viewed("id, type", "events") == newest("events", "n", "id", "type")
        and viewed("outcome, run_id", "ledger") == newest("ledger", "n", "outcome", "run_id")
    )


def no_run_is_stranded(world, rows):
    """At rest, a run waits for something or has left nothing open. None fails by a fault of ours."""
    return not rows("""
        from runs
        where (status = 'waiting') != (id in (select run_id from steps where ended_at is null))
           or status in ('running', 'blocked')
           or failure_reason similar to '(?s)([^\\n]*\\n)?(Key|Type|Attribute|Assertion|Index)Error.*'
    """)
