"""The guarantees of the cache."""

from collections import Counter

from axiom_nb.protocol.commands import StartRun
from tests.simulation.feature_checks import acknowledged, newest, settings, written
from tests.simulation.flow_checks import moments


def a_hit_has_the_result_of_an_equal_step_that_is_neither_expired_nor_cleared(world, rows):
    actions, runs = settings(world, "action"), {run["n"]: run for run in newest(world, "run_starts")}
    steps = {step["n"]: step for step in newest(world, "steps")}
    attempts = {attempt["n"]: (commit, attempt) for commit, attempt in written(world, "attempts")}
    clearings = written(world, "cache_clearings")

    def call(attempt):
        step = steps[attempt["step_n"]]
        cache = actions[action := step["spec"]["action"]]["content"]["cache"]
        subject = cache["is_by_subject"] and runs[step["run"]]["subject"]
        return action, attempt["revision"], step["input"], subject

    for commit, hit in attempts.values():
        if hit["outcome"] != "cached" or not (output := steps[hit["step_n"]]["output"]):
            continue
        (_, source), action = attempts[output["job"]], call(hit)[0]
        for_us = actions[action]["content"]["cache"]["for_us"] or float("inf")
        if source["n"] > hit["n"] and source["step_n"] == hit["step_n"]:
            continue  # The action was defined again after the hit, and the step then ran.
        if source["outcome"] != "completed" or call(source) != call(hit):
            return False
        if hit["ended_at"] - source["ended_at"] >= for_us:
            return False
        if any(at < commit and row["action"] == action and row["n"] > source["n"] for at, row in clearings):
            return False
    return True


def equal_steps_never_run_at_once(world, rows):
    for _, _, steps, attempts in moments(world):
        keys = Counter(steps[attempt["step_n"]]["spec"].get("cache_key") for attempt in attempts.values())
        if any(key and count > 1 for key, count in keys.items()):
            return False
    return True


def a_refreshed_run_has_no_hit(world, rows):
    refreshed = {reply["n"] for command, reply in acknowledged(world, StartRun) if command.refresh}
    return not any(
        each["outcome"] == "cached" and each["run"] in refreshed for each in newest(world, "attempts")
    )


GUARANTEES = [
    a_refreshed_run_has_no_hit,
    a_hit_has_the_result_of_an_equal_step_that_is_neither_expired_nor_cleared,
    equal_steps_never_run_at_once,
]
