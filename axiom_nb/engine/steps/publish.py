"""Steps that emit an event."""

from axiom_nb.engine.batch import Batch
from axiom_nb.engine.events.routing import Routing
from axiom_nb.engine.runs.steps import StepHandler, Steps
from axiom_nb.model.runs import Run
from axiom_nb.model.specs import PublishSpec
from axiom_nb.model.steps import Step, failure

# A chain of events that branches at every link would use up all memory before it reached its length limit.
_PUBLISHED_PER_MOVE = 10


class PublishHandler(StepHandler[PublishSpec]):
    def __init__(self, batch: Batch, steps: Steps, routing: Routing) -> None:
        self._batch, self._steps, self._routing = batch, steps, routing

    def begin(self, run: Run, step: Step[PublishSpec]) -> None:
        batch, limits, spec, depth = self._batch, self._batch.limits, step.spec, run.state.depth + 1
        batch.published_in_a_row += 1
        if depth > limits.event_chain:
            what = f"Publishing {spec.event_type!r} would make a chain of {depth} events"
            return self._steps.end(run, step, "failed", error=failure(limits.exceeded("event_chain", what)))
        if batch.published_in_a_row > limits.moves * _PUBLISHED_PER_MOVE:
            what = f"One event has led to {batch.published_in_a_row:,} more at once, ten for each move"
            return self._steps.end(run, step, "failed", error=failure(limits.exceeded("moves", what)))
        source, payload = f"workflow/{run.start.workflow}", {} if step.input is None else step.input
        event = self._routing.publish(
            {"type": spec.event_type, "source": source, "payload": payload, "ref": spec.ref, "depth": depth}
        )
        event.trace_id = run.start.trace_id
        return self._steps.end(run, step, "completed", event.view())
