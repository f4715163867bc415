"""Counts how many events and starts led to a call, so that the limit `event_chain` can stop a loop."""

import os

import orjson

from axiom_nb.actions.current import running_step
from axiom_nb.protocol.queries import PeekRunState
from axiom_nb.protocol.work import JOB_VARIABLE
from axiom_nb.replay.body import running_body
from axiom_nb.services.connection import Connection


def chain_depth(connection: Connection) -> int:
    """The depth of an event, a run or a firing that the caller causes. It is 0 outside the engine's work."""
    if step := running_step.get():
        return step._job.get("depth", 0) + 1
    if body := running_body.get():
        state = connection.send(PeekRunState(body.opening["run_id"]))
        return (state.depth if state else 0) + 1
    if connection.is_in_job and (job := os.environ.get(JOB_VARIABLE)):
        return int(orjson.loads(job).get("depth", 0)) + 1
    return 0
