"""Steps that emit an event."""

from axiom_nb.engine.batch import Batch
from axiom_nb.engine.events.routing import Routing
from axiom_nb.engine.runs.steps import StepHandler, Steps
from axiom_nb.model.errors import LimitExceeded
from axiom_nb.model.runs import Run
from axiom_nb.model.specs import PublishSpec
from axiom_nb.model.steps import Step, failure


class PublishHandler(StepHandler[PublishSpec]):
    def __init__(self, batch: Batch, steps: Steps, routing: Routing) -> None:
        self._batch, self._steps, self._routing = batch, steps, routing

    def begin(self, run: Run, step: Step[PublishSpec]) -> None:
        spec, depth = step.spec, run.state.depth + 1
        try:
            self._batch.require_short_chain(f"Publishing {spec.event_type!r}", depth)
            self._batch.count_cascade("more")
        except LimitExceeded as error:
            return self._steps.end(run, step, "failed", error=failure(error))
        source, payload = f"workflow/{run.start.workflow}", {} if step.input is None else step.input
        event = self._routing.publish(
            {"type": spec.event_type, "source": source, "payload": payload, "ref": spec.ref, "depth": depth}
        )
        event.trace_id = run.start.trace_id
        return self._steps.end(run, step, "completed", event.view())
