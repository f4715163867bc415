"""The guarantees of child runs, maps, debounce, batches, concurrency, priorities and timeouts."""

from collections import Counter, defaultdict

from axiom_nb.protocol.commands import RetryRun
from tests.simulation.feature_checks import HOUR_US, acknowledged, counted_with, newest, settings, written
from tests.simulation.story import MAP_CONCURRENCY

TIMEOUT_US = 3 * HOUR_US


def moments(world):
    """After each commit: its facts, and the active runs, open steps and open attempts, each by number."""
    starts, runs, steps, attempts = {}, {}, {}, {}
    for facts in world.journal:
        starts |= {run["n"]: run for run in facts.get("run_starts", ())}
        for table, rows in [("run_states", runs), ("steps", steps), ("attempts", attempts)]:
            for row in facts.get(table, ()):
                if row["ended_at"] is None:
                    rows[row["n"]] = starts[row["n"]] | row if rows is runs else row
                else:
                    rows.pop(row["n"], None)
        yield facts, runs, steps, attempts


def each_gathered_event_is_in_exactly_one_run_in_order(world, rows):
    subscriptions, runs = settings(world, "subscription"), newest(world, "run_starts")
    for name, content in ((name, each["content"]) for name, each in subscriptions.items()):
        if not (content.get("batch") or content.get("debounce_us")):
            continue
        came, given = defaultdict(list), defaultdict(list)
        for event in sorted(newest(world, "events"), key=lambda event: event["n"]):
            if event["type"] == name and (ref := content.get("subject") or event["ref"]):
                came[ref].append(event["id"])
        for run in (
            run for run in runs if run["workflow"] == name and run["event"] and not run["forked_from"]
        ):
            ids = [event["id"] for event in run["about"]["events"]]
            ledger = (
                f"select event_id from ledger where outcome = 'started' and run_id = '{run['id']}' order by n"
            )
            if [id for (id,) in rows(ledger)] != ids or not _was_due(content, run, world):
                return False
            given[run["subject"]] += ids
        for id, ref in rows(
            f"select event_id, subject from queued_events where workflow = '{name}' order by n"
        ):
            given[ref].append(id)
        if given != came:
            return False
    return True


def _was_due(content, run, world):
    ids = {event["id"] for event in run["about"]["events"]}
    waited = [run["started_at"] - e["received_at"] for e in newest(world, "events") if e["id"] in ids]
    if batch := content.get("batch"):
        return len(ids) == batch["size"] or (len(ids) < batch["size"] and max(waited) >= batch["within_us"])
    return min(waited) >= content["debounce_us"] or max(waited) >= 10 * content["debounce_us"]


def no_event_waits_longer_than_it_must(world, rows):
    return not rows(f"""
        from axiom.queued anti join (from runs where ended_at is null) using (subject, workflow)
        where gathered_at is null or gathered_at <= {world.now - 5 * HOUR_US}
    """)


def a_child_is_active_just_as_long_as_its_step(world, rows):
    by_hand = {command.id for command, _ in acknowledged(world, RetryRun)}
    for _, runs, steps, _ in moments(world):
        awaited = {step["spec"]["child"] for step in steps.values() if step["kind"] == "workflow"}
        children = {run["id"] for run in runs.values() if run["parent"]}
        if not children - by_hand <= awaited <= children:
            return False
    return True


def no_concurrency_is_ever_exceeded(world, rows):
    workflows, actions = settings(world, "workflow"), settings(world, "action")
    for _, runs, steps, attempts in moments(world):
        working = [steps[attempt["step_n"]] for attempt in attempts.values()]
        of_actions = Counter(counted_with(actions[s["spec"]["action"]], s["input"]) for s in working)
        of_workflows = Counter(runs[n]["workflow"] for n in {step["run"] for step in working})
        of_maps = Counter(step["run"] for step in steps.values() if step["spec"].get("map"))
        counts = [
            *((count, actions[name]["content"]["concurrency"]) for (name, _), count in of_actions.items()),
            *((count, workflows[name]["content"].get("concurrency")) for name, count in of_workflows.items()),
            *((count, MAP_CONCURRENCY) for count in of_maps.values()),
        ]
        if any(limit and count > limit for count, limit in counts):
            return False
    return True


def no_step_is_passed_by_one_of_a_lower_priority(world, rows):
    """Steps that may be waiting for a key, for their run's place or for the cache are left out."""
    workflows, actions = settings(world, "workflow"), settings(world, "action")
    queued, known = set(), set()
    for _, runs, steps, attempts in moments(world):
        ready = {n for n, step in steps.items() if step["kind"] == "action" and step["status"] == "running"}
        before, queued = queued, ready - {attempt["step_n"] for attempt in attempts.values()}
        for step in (steps[attempts[n]["step_n"]] for n in attempts.keys() - known):
            action, priority = step["spec"]["action"], runs[step["run"]]["priority"] or 0
            if actions[action]["content"].keys() & {"concurrency_key", "cache"}:
                continue
            passed = (runs[steps[n]["run"]] for n in before & queued if steps[n]["spec"]["action"] == action)
            unlimited = (
                run for run in passed if not workflows[run["workflow"]]["content"].get("concurrency")
            )
            if any((run["priority"] or 0) > priority for run in unlimited):
                return False
        known |= attempts.keys()
    return True


def a_run_times_out_when_its_time_is_up(world, rows):
    workflows, starts = settings(world, "workflow"), {run["n"]: run for run in newest(world, "run_starts")}
    for _, state in written(world, "run_states"):
        has_timed_out = (state["failure_reason"] or "").startswith("The run timed out")
        if has_timed_out and state["ended_at"] < starts[state["n"]]["started_at"] + TIMEOUT_US:
            return False
    for state in (state for state in newest(world, "run_states") if state["ended_at"] is None):
        content = workflows[starts[state["n"]]["workflow"]]["content"]
        has_timeout = content.get("timeout") or content.get("timeout_us")
        if has_timeout and not world.now < (state["timeout_at"] or 0) <= world.now + TIMEOUT_US:
            return False
    return True


GUARANTEES = [
    each_gathered_event_is_in_exactly_one_run_in_order,
    no_event_waits_longer_than_it_must,
    a_child_is_active_just_as_long_as_its_step,
    no_concurrency_is_ever_exceeded,
    no_step_is_passed_by_one_of_a_lower_priority,
    a_run_times_out_when_its_time_is_up,
]
