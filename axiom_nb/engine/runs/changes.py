"""Turns the changes to a run's state, context and notes into facts."""

from axiom_nb.engine.batch import Batch
from axiom_nb.model.runs import Run
from axiom_nb.model.values import Json, JsonObject

# If the changed contexts of one commit are larger than this, only their changed keys are journalled.
_PATCH_ABOVE_BYTES = 16 * 1024


class RunChanges:
    def __init__(self, batch: Batch) -> None:
        self._facts = batch.facts
        # The runs whose status must be worked out again at the end of the batch, as an ordered set.
        self.touched: dict[Run, None] = {}
        # The keys of each run's context that this batch wrote, or None if it wrote the whole context.
        self._written: dict[Run, set[str] | None] = {}

    def touch(self, run: Run) -> None:
        """The run's status may have changed."""
        self.touched[run] = None

    def save(self, run: Run) -> None:
        self._facts.put("run_states", run.state.n, run.state)

    def remember(self, run: Run, key: str, value: Json) -> None:
        """Stores a note with the run. A value of None deletes the note."""
        n = run.state.n
        if value is not None:
            run.memory[key] = value
            self._facts.put("memory", (n, key), {"run": n, "key": key, "value": value})
        elif run.memory.pop(key, None) is not None:
            self._facts.delete("memory", (n, key), run=n, key=key)

    def restart_chain(self, run: Run, depth: int = 0) -> None:
        """What the run does next is caused by time, a person or another event, so its chain starts again."""
        if run.state.depth != depth:
            run.state.depth = depth
            self.save(run)

    def context_changed(self, run: Run, keys: JsonObject | None = None) -> None:
        if keys is None:
            self._written[run] = None
        elif (written := self._written.setdefault(run, set())) is not None:
            written.update(keys)

    def write_contexts(self) -> None:
        if not self._written:
            return
        are_small = sum(run.context_bytes for run in self._written) <= _PATCH_ABOVE_BYTES
        for run, keys in self._written.items():
            n = run.state.n
            if keys is None or are_small:
                self._facts.put("contexts", n, {"run": n, "context": run.context})
            else:
                patch = {key: value for key, value in run.context.items() if key in keys}
                self._facts.put("context_patches", n, {"run": n, "context": patch})
        self._written.clear()
