"""Runs workflows' bodies on one thread. A waiting run is a parked greenlet, or nothing at all."""

import threading
import time
from collections import OrderedDict, deque
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from queue import Empty, SimpleQueue
from typing import TypeVar

from greenlet import GreenletExit
from msgspec import Struct, convert
from msgspec.structs import replace

from axiom_nb.actions.library import Library, collect_module_warnings
from axiom_nb.model.contents import FunctionContent, NotebookContent
from axiom_nb.model.errors import AxiomError, HomeError
from axiom_nb.model.home import Home
from axiom_nb.model.limits import MIB
from axiom_nb.model.rows import as_journalled
from axiom_nb.model.stopping import StopFlag
from axiom_nb.model.values import Json
from axiom_nb.protocol.activations import (
    Activation,
    ActivationOutcome,
    Crashed,
    Decision,
    Declined,
    RunBlocked,
    RunEnded,
    RunWarning,
    StepResult,
)
from axiom_nb.protocol.link import Link, Marks, NoMarks
from axiom_nb.replay.body import Body
from axiom_nb.replay.history import History
from axiom_nb.worker.replays import Past, read_pasts, stored_bytes
from axiom_nb.worker.workflow_runtime import LocalRuntime

_T = TypeVar("_T")

# A suspended body's memory is estimated as `BODY_BYTES` plus its activations and decisions. When all of them
# pass `MOST_PARKED * BODY_BYTES`, the one that has waited longest is dropped, and replayed when needed.
BODY_BYTES, MOST_PARKED = 12 * 1024, 10_000
# What a step's result counts for, besides its output.
_RESULT_BYTES = 200
_BATCH, _BATCH_BYTES = 512, 8 * MIB
_PAUSE_AFTER_FAILURE_S = 0.5
# A history only shrinks, so all new runs can share the empty one.
_NO_HISTORY = History()


class Running(Struct, eq=False):
    """User code that has the thread."""

    run: int
    # None while a body is being dismissed.
    activation: Activation | None
    is_loading: bool = False


class Bodies:
    def __init__(
        self,
        home: Home,
        link: Link,
        library: Library,
        decided: Callable[[list[Decision]], None],
        most_parked: int = MOST_PARKED,
        marks: Marks | None = None,
        await_commit: Callable[[], object] = lambda: None,
    ) -> None:
        self._home, self._link, self._library, self._marks = home, link, library, marks or NoMarks()
        self._decided, self._await_commit = decided, await_commit
        self.room_bytes, self.parked_bytes = most_parked * BODY_BYTES, 0
        # Each with the bytes that it counts for.
        self._parked: OrderedDict[int, tuple[Body, int]] = OrderedDict()
        self.running: Running | None = None
        # Another thread may empty these two, when a body has kept this one for too long.
        self._activations: deque[Activation] = deque()
        self._decisions: deque[Decision] = deque()
        self._batch_bytes = 0
        # An activation to take, the number of a run to forget, or None to stop.
        self.queue: SimpleQueue[Activation | int | None] = SimpleQueue()
        self.is_working = False
        self.thread = threading.Thread(target=self._run, name="axiom-workflow", daemon=True)
        self.thread.start()

    def holds(self, run: int) -> bool:
        return run in self._parked

    def take_decisions(self) -> list[Decision]:
        return list(_emptying(self._decisions))

    def take_activations(self) -> list[Activation]:
        """Those that it has yet to begin."""
        items: list[Activation | int | None] = list(_emptying(self._activations))
        with suppress(Empty):
            while True:
                items.append(self.queue.get_nowait())
        for item in items:
            if not isinstance(item, Activation):
                self.queue.put(item)
        return [item for item in items if isinstance(item, Activation)]

    def _run(self) -> None:
        # An interruption may come just after the body that it was meant for. Nothing else is lost by it,
        # since the thread has been given no work since.
        with suppress(GreenletExit):
            while self._work_on_batch():
                pass
        for run in list(self._parked):
            self._forget(run)

    def _work_on_batch(self) -> bool:
        batch = [self.queue.get()]
        self.is_working = True
        if not self.queue.empty():
            with suppress(Empty):
                while len(batch) < _BATCH:
                    batch.append(self.queue.get_nowait())
        self._add([activation for activation in batch if isinstance(activation, Activation)])
        if None in batch:
            return False
        for run in batch:
            if isinstance(run, int):
                self._forget(run)
        if decisions := self._take_all([]):
            self._decided(decisions)
        self._make_room()
        self.is_working = False
        return True

    def _add(self, activations: list[Activation]) -> None:
        self._activations.extend(
            {activation.run: activation for activation in activations}.values()
        )  # A newer activation voids an older one.

    def _take_all(self, activations: list[Activation]) -> list[Decision]:
        self._add(activations)
        pasts: dict[int, Past] = {}
        self._batch_bytes = 0
        for activation in _emptying(self._activations):
            try:
                is_parked = self._is_parked(activation)
                if not is_parked and activation.opening is None and activation.run not in pasts:
                    pasts = read_pasts(
                        self._link, [activation, *filter(self._needs_past, self._activations.copy())]
                    )
                self._decisions.append(self._take(activation, is_parked, pasts.pop(activation.run, None)))
                if self._batch_bytes > _BATCH_BYTES and self._activations:
                    self._pause_for_writer()
            except HomeError:
                time.sleep(_PAUSE_AFTER_FAILURE_S)
                self._decisions += [
                    _without_commands(t, Declined()) for t in (activation, *_emptying(self._activations))
                ]
            except Exception as error:
                reason = f"The workflow's function could not be run: {error!r}"
                self._decisions.append(_without_commands(activation, RunEnded("failed", reason)))
        return self.take_decisions()

    def _pause_for_writer(self) -> None:
        self._decided(self.take_decisions())
        self._batch_bytes = 0
        self._make_room()
        self._await_commit()

    def _needs_past(self, activation: Activation) -> bool:
        return activation.opening is None and not self._is_parked(activation)

    def _is_parked(self, activation: Activation) -> bool:
        parked = self._parked.get(activation.run)
        return (
            parked is not None and parked[0].position == activation.after and activation.isolation != "fork"
        )

    def _take(self, activation: Activation, is_parked: bool, past: Past | None) -> Decision:
        if not is_parked:
            self._forget(activation.run)
        self.running, slot = (
            Running(activation.run, activation),
            self._marks.mark(activation.run, durably=False),
        )
        try:
            if is_parked:
                body, size = self._parked.pop(activation.run)
                self.parked_bytes -= size
                return self._park(
                    body, activation, body.activate(activation.position, activation.results), size
                )
            if past is None:
                assert activation.opening is not None, "The run has no stored history."
                past = Past(activation.opening, _NO_HISTORY, 0)
            return self._take_from_top(activation, past)
        finally:
            self._marks.unmark(slot)
            self.running = None

    def _take_from_top(self, activation: Activation, past: Past) -> Decision:
        library, isolation = self._library, activation.isolation
        content = library.content("workflow", activation.workflow, activation.revision).as_a(FunctionContent)
        if isinstance(content, NotebookContent):
            return self._take_notebook(activation, past, content)
        code = content.code
        assert code
        if not library.can_run(code):
            return _without_commands(activation, Declined(library.why_unfit(code)))
        if isolation == "fork":
            return self._take_in_fork(activation, past)
        warnings = collect_module_warnings()
        try:
            if not library.has_loaded(code):
                self.running = Running(activation.run, activation, is_loading=True)
                library.load(code, self._marks, activation.run)
                self.running = Running(activation.run, activation)
            function = library.function(code)
        except HomeError:
            raise
        except AxiomError as error:
            return _without_commands(
                activation, _NEEDS_USER if isolation else RunBlocked("missing", str(error))
            )
        runtime = LocalRuntime(self._home, self._link, library, content, past.opening)
        body = Body(partial(runtime.call, function), activation, past.opening, past.history, runtime)
        return self._begin(body, activation, past, warnings)

    def _take_notebook(self, activation: Activation, past: Past, content: NotebookContent) -> Decision:
        """The function of a notebook workflow is ours, so any process can run it."""
        from axiom_nb.actions.notebook.workflows.function import run_notebook_workflow

        runtime = LocalRuntime(self._home, self._link, self._library, content, past.opening)
        main = partial(run_notebook_workflow, content, activation.revision, self._home)
        return self._begin(Body(main, activation, past.opening, past.history, runtime), activation, past, [])

    def _begin(self, body: Body, activation: Activation, past: Past, warnings: list[str]) -> Decision:
        decision = body.activate(activation.position, ())
        for message in warnings:
            _warn(decision, message)
        self._batch_bytes += past.size_bytes
        held = stored_bytes([past.opening["context"], *_outputs(past.history.results)], self._home)
        # The activation's results are in the history too.
        if not activation.opening:
            activation = replace(activation, results=[], size_bytes=0)
        return self._park(body, activation, decision, BODY_BYTES + past.size_bytes + held)

    def _take_in_fork(self, activation: Activation, past: Past) -> Decision:
        from axiom_nb.executors.process import fork_warning, in_fork

        def take() -> object:
            self._marks = NoMarks()
            return self._take_from_top(replace(activation, isolation=None), past)

        plain = in_fork(take, StopFlag())
        decision = convert(plain, Decision) if plain else _without_commands(activation, Crashed())
        _warn(decision, fork_warning(activation.workflow))
        return decision

    def _park(self, body: Body, activation: Activation, decision: Decision, size: int) -> Decision:
        if activation.isolation and self._library.take_missed_component():
            body.dismiss()
            return _without_commands(activation, _NEEDS_USER)
        added = activation.size_bytes + _RESULT_BYTES * len(activation.results) + len(as_journalled(decision))
        self._batch_bytes += added
        if body.position is not None:
            size += stored_bytes(_outputs(activation.results), self._home) if activation.has_files else 0
            self._parked[activation.run] = body, size + added
            self.parked_bytes += size + added
        return decision

    def _make_room(self) -> None:
        # The newest stays, or a run with a long history would be replayed at every step.
        while self.parked_bytes > self.room_bytes and len(self._parked) > 1:
            self._forget(next(iter(self._parked)))

    def _forget(self, run: int) -> None:
        if parked := self._parked.pop(run, None):
            self.parked_bytes -= parked[1]
            self.running, slot = Running(run, None), self._marks.mark(run, durably=False)
            try:
                parked[0].dismiss()
            finally:
                self._marks.unmark(slot)
                self.running = None


_NEEDS_USER = Declined(needs_user=True)


def _emptying(items: deque[_T]) -> Iterator[_T]:
    while True:
        try:
            item = items.popleft()
        except IndexError:
            return
        yield item


def _outputs(results: list[StepResult]) -> list[Json]:
    return [result.output for result in results]


def _without_commands(activation: Activation, outcome: ActivationOutcome) -> Decision:
    return Decision(activation.run, activation.position, [], outcome)


def _warn(decision: Decision, message: str) -> None:
    decision.warnings.append(RunWarning(message, topic=message))
