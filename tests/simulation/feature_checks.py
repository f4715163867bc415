"""The guarantees of schedules, gates, quorums, rates and forks."""

from collections import Counter, defaultdict

from axiom_nb.model.errors import AxiomError
from axiom_nb.protocol.commands import AnswerTask, ForkRun, RejectTask

MINUTE_US, HOUR_US = 60_000_000, 3_600_000_000


def written(world, table):
    """Every version of each row, after the number of its commit."""
    return [(n, row) for n, facts in enumerate(world.journal) for row in facts.get(table, ())]


def newest(world, table, *key):
    rows = {tuple(row[column] for column in key or ["n"]): row for _, row in written(world, table)}
    return list(rows.values())


def settings(world, kind):
    """Of each definition. No story changes them."""
    return {row["name"]: row for row in newest(world, "revisions", "kind", "name") if row["kind"] == kind}


def acknowledged(world, *kinds):
    calls = ((call, reply) for call, reply in world.answered if isinstance(call, kinds))
    return [(call, reply) for call, reply in calls if not isinstance(reply, AxiomError)]


def extent(world):
    """How much of each kind happened."""
    tasks, runs, actions = newest(world, "tasks"), newest(world, "run_starts"), settings(world, "action")
    return {
        "commits": len(world.journal),
        "runs": len(runs),
        "firings": len(newest(world, "firings", "schedule", "due_at")),
        "backfilled instants": sum(row["done"] + row["failed"] for row in newest(world, "backfills")),
        "gates": sum(task["gate"] is not None for task in tasks),
        "votes": sum(len(task["votes"]) for task in tasks),
        "attempts under a rate": sum(bool(actions[job["name"]]["content"]["rate"]) for _, job in world.begun),
        "children": sum(run["parent"] is not None for run in runs),
        "items of maps": sum(bool((step["spec"] or {}).get("map")) for step in newest(world, "steps")),
        "runs of several events": sum(len(run["about"].get("events", ())) > 1 for run in runs),
        "timeouts": sum(
            "The run timed out" in str(s["failure_reason"]) for _, s in written(world, "run_states")
        ),
        "cache hits": sum(attempt["outcome"] == "cached" for attempt in newest(world, "attempts")),
        "forks": len(acknowledged(world, ForkRun)),
    }


def each_instant_of_a_schedule_fires_once_and_not_early(world, rows):
    firings, runs = newest(world, "firings", "schedule", "due_at"), newest(world, "run_starts")
    # Pausing drops what had yet to catch up, so that is read from the last state before the pause.
    states = {row["name"]: row for _, row in written(world, "schedule_states") if row["next_run_at"]}
    for name, schedule in settings(world, "schedule").items():
        minute, hours = (int(field.lstrip("*/")) for field in schedule["content"]["cron"].split()[:2])
        period = hours * HOUR_US
        first = schedule["created_at"] // period * period + minute * MINUTE_US
        due = {at for at in range(first, world.schedules_end_at + 1, period) if at > schedule["created_at"]}
        own = [firing for firing in firings if firing["schedule"] == name and not firing["backfill"]]
        behind = {at for at in due for start, end in states[name]["backlog"] if start <= at <= end}
        if {firing["due_at"] for firing in own} | behind != due:
            return False
        if schedule["content"]["catch_up"] == "all" and any(firing["outcome"] == "missed" for firing in own):
            return False
    started = [(run["schedule"], run["due_at"], run["id"]) for run in runs if run["schedule"]]
    linked = [
        (firing["schedule"], firing["due_at"], firing["run_id"]) for firing in firings if firing["run_id"]
    ]
    return sorted(started) == sorted(linked) and all(f["started_at"] >= f["due_at"] for f in firings)


def a_backfill_fires_each_instant_once_in_order_and_within_its_concurrency(world, rows):
    outcomes = defaultdict(dict)
    limits = {row["id"]: row["concurrency"] for row in newest(world, "backfills")}
    for facts in world.journal:
        firings = [firing for firing in facts.get("firings", ()) if firing["backfill"]]
        for firing in firings:
            # Only the first end counts, since a failed run may be retried.
            if outcomes[firing["backfill"]].get(firing["due_at"], "started") == "started":
                outcomes[firing["backfill"]][firing["due_at"]] = firing["outcome"]
        if any(Counter(outcomes[f["backfill"]].values())["started"] > limits[f["backfill"]] for f in firings):
            return False
    for row in newest(world, "backfills"):
        fired, (first, _), rest = outcomes[row["id"]], *row["ranges"]
        ended = sum(outcome != "started" for outcome in fired.values())
        if list(fired) != [first, *rest][: len(fired)] or row["done"] + row["failed"] != ended:
            return False
        if row["ended_at"] and not row["cancelled"] and ended != row["total"]:
            return False
    return True


def gated_attempts(world, when):
    """Each attempt with its step, and the commits that began it, ended the step and approved its revision."""
    approved_in = {
        (task["step"], task["gate"]["revision"]): commit
        for commit, task in written(world, "tasks")
        if task["gate"] and task["status"] == "completed"
    }
    steps = {step["n"]: (commit, step) for commit, step in written(world, "steps")}
    actions = settings(world, "action")
    for began_in, attempt in written(world, "attempts"):
        ended_in, step = steps[attempt["step_n"]]
        if (actions[step["spec"]["action"]]["content"]["gate"] or {}).get("when") == when:
            approval = approved_in.get((step["n"], attempt["revision"]), len(world.journal))
            yield attempt, step, began_in, ended_in, approval


def no_action_runs_without_an_approval_of_that_revision(world, rows):
    return all(approval <= began_in for _, _, began_in, _, approval in gated_attempts(world, "before"))


def no_output_gets_out_without_an_approval(world, rows):
    return all(
        approval <= ended_in
        for attempt, step, _, ended_in, approval in gated_attempts(world, "after")
        if step["output"] == {"job": attempt["n"]}
    )


def a_quorum_is_decided_by_one_vote_from_each_person(world, rows):
    cast = defaultdict(list)
    for kind, vote in [(AnswerTask, "approve"), (RejectTask, "reject")]:
        for command, _ in acknowledged(world, kind):
            cast[command.id].append((command.who.name, vote))
    for task in (task for task in newest(world, "tasks") if task["quorum"]):
        votes, required, of = cast[task["id"]], task["quorum"]["required"], task["quorum"]["of"]
        count = Counter(vote for _, vote in votes)
        if not (
            sorted(votes) == sorted((vote["by"], vote["vote"]) for vote in task["votes"])
            and len(dict(votes)) == len(votes)
            and (task["status"] == "completed") == (count["approve"] == required)
            and (task["status"] == "rejected") == (count["reject"] == of - required + 1)
            and count["approve"] <= required
        ):
            return False
    return True


def no_more_attempts_begin_than_a_rate_allows(world, rows):
    """By when workers began them, whether or not the engine ever heard.

    One that was withdrawn on its way to a worker counts from then, since the real delay is far shorter.
    """
    ended = {attempt["n"]: attempt["ended_at"] for attempt in newest(world, "attempts")}
    actions, began = settings(world, "action"), defaultdict(list)
    for time, job in world.begun:
        began[counted_with(actions[job["name"]], job["inputs"])].append(min(time, ended[job["id"]]))
    for (name, _), times in began.items():
        if rate := actions[name]["content"]["rate"]:
            times.sort()
            if any(b - a < rate["per_us"] for a, b in zip(times, times[rate["count"] :], strict=False)):
                return False
    return True


def counted_with(action, inputs):
    """Attempts for which this is equal share their action's `concurrency` and `rate`."""
    return action["name"], (inputs or {}).get(action["content"].get("concurrency_key"))


def a_fork_reuses_the_results_before_its_step_and_no_others(world, rows):
    numbers, steps = {run["id"]: run["n"] for run in newest(world, "run_starts")}, defaultdict(list)
    for step in sorted(newest(world, "steps"), key=lambda step: step["n"]):
        steps[step["run"]].append(step)

    uncached = {
        name for name, action in settings(world, "action").items() if "cache" not in action["content"]
    }

    def results(run, before=float("inf")):
        """Each attempt has an output of its own, unless the cache shares it."""
        done = (step for step in steps[run] if step["kind"] == "action" and step["status"] == "completed")
        return {s["output"]["job"] for s in done if s["ended_n"] < before and s["spec"]["action"] in uncached}

    for command, reply in acknowledged(world, ForkRun):
        if command.step is None:
            continue
        old, new = numbers[command.id], numbers[reply["id"]]
        at, *also = (
            max(step["n"] for step in steps[old] if step["name"] == name and step["n"] < new)
            for name in (command.step, *command.also)
        )
        shared = results(old) & results(new)
        if command.only:
            if any(
                s["n"] in (at, *also) and s["kind"] == "action" and (s["output"] or {}).get("job") in shared
                for s in steps[old]
            ):
                return False
        elif shared != results(old, before=at):
            return False
    return True


def no_two_runs_share_an_idempotency_key(world, rows):
    pairs = {(job["idempotency_key"], job["run_id"]) for _, job in world.begun}
    return len(dict(pairs)) == len(pairs)


GUARANTEES = [
    each_instant_of_a_schedule_fires_once_and_not_early,
    a_backfill_fires_each_instant_once_in_order_and_within_its_concurrency,
    no_action_runs_without_an_approval_of_that_revision,
    no_output_gets_out_without_an_approval,
    a_quorum_is_decided_by_one_vote_from_each_person,
    no_more_attempts_begin_than_a_rate_allows,
    a_fork_reuses_the_results_before_its_step_and_no_others,
    no_two_runs_share_an_idempotency_key,
]
