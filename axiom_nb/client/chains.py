"""How far down a chain of events the caller is, so that work which causes more work meets `event_chain`."""

import os
from typing import TYPE_CHECKING

import orjson

from axiom_nb.actions.current import running_step
from axiom_nb.protocol.work import JOB_VARIABLE
from axiom_nb.replay.body import running_body

if TYPE_CHECKING:
    from axiom_nb.client.base import Base


def chain_depth(ax: "Base") -> int:
    """The depth of an event, a run or a firing that the caller causes. It is 0 outside the engine's work."""
    if step := running_step.get():
        return step._job.get("depth", 0) + 1
    if body := running_body.get():
        held = ax._ask("peek", id=body.opening["run_id"], context=False)
        return int(held[0]["depth"] if held else 0) + 1
    if job := os.environ.get(JOB_VARIABLE):
        return int(orjson.loads(job).get("depth", 0)) + 1
    return 0
