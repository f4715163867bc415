"""The steps that a run had recorded when its body was started from the top."""

from collections.abc import Iterable
from operator import attrgetter

from axiom_nb.model.steps import Step, sends_report
from axiom_nb.protocol.activations import Rewind, StepResult, result_of


class History:
    def __init__(self, steps: Iterable[Step] = (), position: int = 0, rewind: Rewind | None = None) -> None:
        """What happened after `position` is left out: a later activation brings it."""
        dropped = set(rewind["dropped"] if rewind else ())
        spans = rewind["spare"] if rewind else []
        newest = {step.name: step for step in sorted(steps, key=attrgetter("n")) if step.n < position}
        newest = {name: step for name, step in newest.items() if not sends_report(step)}
        self._unreached = {name: step for name, step in newest.items() if step.n not in dropped}
        self.dropped = {name: step for name, step in newest.items() if step.n in dropped}
        self._required = {
            name: None
            for name, step in self._unreached.items()
            if not any(first <= step.n <= last for first, last in spans)
        }
        ended = [
            s for s in self._unreached.values() if s.kind != "marker" and (s.ended_n or position) < position
        ]
        self.results: list[StepResult] = [
            result_of(step) for step in sorted(ended, key=attrgetter("ended_n"))
        ]

    def reach(self, name: str, kind: str) -> Step | None:
        if (step := self._unreached.get(name)) is None:
            return None
        if step.kind != kind:
            self._required[name] = None
            return None
        self._required.pop(name, None)
        return self._unreached.pop(name)

    def take(self, name: str) -> Step | None:
        """As `reach`, for a step of any kind."""
        return self.reach(name, step.kind) if (step := self._unreached.get(name)) else None

    def waive(self) -> dict[str, Step]:
        """Lets the code pass over any step without drift. Returns the steps, dropped ones too, in order."""
        if self._required:
            self._required = {}
        return dict(sorted((self._unreached | self.dropped).items(), key=lambda item: item[1].n))

    def holds(self, name: str) -> bool:
        return name in self._unreached

    @property
    def ahead(self) -> bool:
        """Whether it holds a step that this pass has not reached."""
        return bool(self._unreached)

    def passed_over(self) -> list[str]:
        """The steps that code which fits this history would have reached by the time it does anything new."""
        return list(self._required)
