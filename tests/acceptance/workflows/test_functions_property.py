"""Random workflows, stopped and replayed at every step, end as they do when nothing interrupts them."""

import random

import pytest

import axiom_nb
from axiom_nb.testing import ManualClock

PROGRAMS, LENGTH = 40, 9
STARTS = ["action", "broken", "sleep", "wait", "ask", "publish"]


def program(chance):
    moves = [*STARTS, *STARTS, "modify", "cancel", "look", "any_match", "all_match", "none_match", "result"]
    return [[chance.choice(moves), chance.randrange(1, 50), chance.random() < 0.5] for _ in range(LENGTH)]


def compute(n: int):
    return {f"key{n % 3}": n}


def broken():
    raise ValueError("broken")


def interpret(ctx, moves=None, prefix=""):
    """Writes down all that it sees, and lets that steer what it does next."""
    seen, handles = [], []
    for index, (move, n, blocking) in enumerate(moves or ctx.payload["program"]):
        n += len(str(seen)) % 3
        try:
            if move in STARTS:
                handles.append(begin(ctx, move, n, index, prefix))
                if blocking:
                    seen.append(plain(handles[-1].result()))
            elif move == "modify":
                ctx.modify_payload(lambda payload, n=n: payload | {"total": payload.get("total", 0) + n})
            elif move == "look":
                seen.append(
                    [[h.status for h in handles], ctx.step_names, str(ctx.now()), ctx.payload.get("key1")]
                )
            elif move.endswith("match"):
                found = getattr(ctx, move)(lambda step: step.succeeded, *handles[-3:])
                seen.append([found.succeeded, [step.name for step in found.matched + found.unmatched]])
            elif handles:
                seen.append(plain(getattr(handles[n % len(handles)], move)()))
        except axiom_nb.StepFailed as error:
            seen.append([type(error).__name__, str(error)])
    return {"seen": seen}


def begin(ctx, move, n, index, prefix):
    """Each kind ends at times of its own, so that no race is left to the order of threads."""
    if move in ("action", "broken"):
        step = ctx.start.execute(prefix + ("compute" if move == "action" else move), {"n": n}, merge=True)
        ctx.any_match(lambda _: True, step)
        return step
    if move == "sleep":
        return ctx.start.sleep(n % 3 * 3600 + 60 + index)
    if move == "wait":
        return ctx.start.wait_for_event(
            f"{prefix}tick{n % 2}", timeout=n % 4 * 3600 + 120 + index, lookback="none"
        )
    if move == "ask":
        return ctx.start.ask("How many?", form={"n": int})
    return ctx.start.publish("said", {"n": n})


def plain(value):
    return value["payload"] if isinstance(value, dict) and "payload" in value else value


def play(home, programs):
    clock = ManualClock()
    with axiom_nb.open(home, clock=clock) as ax:
        ax.action(compute), ax.action(broken), ax.workflow(interpret)
        runs = [ax.start("interpret", subject=n, inputs={"program": each}) for n, each in enumerate(programs)]
        for hour in range(5 * LENGTH):
            clock.advance("PT30M")
            ax.emit(f"tick{hour % 2}", {"hour": hour})
            clock.advance("PT30M")
            # One for each run, since a second answer would race with what the first sets off.
            for task in {task.run_id: task for task in ax.inbox()}.values():
                task.complete({"n": hour})
            ax.settle(60)
            if not ax.runs("active"):
                break
        assert [run.failure_reason for run in runs if run.status != "completed"] == []
        return [
            (
                {key: value for key, value in run.context.items() if not key.startswith("subject")},
                [(step.name, step.status, step.ended_at) for step in run.steps],
            )
            for run in runs
        ]


@pytest.mark.parametrize("seed", [1])
def test_a_run_that_is_killed_and_replayed_at_every_step_gets_the_uninterrupted_result(
    tmp_path, monkeypatch, seed
):
    chance = random.Random(seed)
    programs = [program(chance) for _ in range(PROGRAMS)]
    expected = play(tmp_path / "calm", programs)

    from axiom_nb.host.writer.loop import Writer
    from axiom_nb.protocol.from_workers import ReportDecisions
    from axiom_nb.worker.bodies import Bodies

    commit, reloads = Writer._commit, []

    def commit_and_die(writer, commands, *args, **keywords):
        """All that the engine and its worker hold in memory is thrown away after each step's commit."""
        before, decided = writer.store.last, any(type(each.message) is ReportDecisions for each in commands)
        commit(writer, commands, *args, **keywords)
        if decided and writer.store.last != before:
            reloads.append(writer.store.fold())
            writer._load()

    monkeypatch.setattr(Writer, "_commit", commit_and_die)
    monkeypatch.setattr(Bodies, "_is_parked", lambda bodies, turn: False)
    assert play(tmp_path / "killed", programs) == expected
    assert len(reloads) > LENGTH
