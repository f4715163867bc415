"""One visit to a region: its own step, its iterations and their results."""

from axiom_nb.graph.nodes import Region
from axiom_nb.graph.tree import Group, Path, Tree
from axiom_nb.model.deciding import RunControl
from axiom_nb.model.specs import GroupSpec, TimerSpec
from axiom_nb.model.steps import Failure
from axiom_nb.model.values import Json, checked_size


class RegionVisit:
    def __init__(self, region: Region, group: Group, tree: Tree, run: RunControl) -> None:
        self.region, self._group, self._tree, self._run = region, group, tree, run
        self._owner = tree.path(group.owner)

    @property
    def _elements(self) -> list[Json]:
        elements: list[Json] = self._run.memory[self._group.elements_key]
        return elements

    def open(self, with_timer: bool) -> None:
        """A timeout that does not interrupt is a timer beside the region's step, which has to outlive it."""
        region, group, run = self.region, self._group, self._run
        title, timeout_us = region.title + self._owner.label, region.timeout_us
        spec = GroupSpec(timeout_us if timeout_us and region.interrupting else None)
        group.step = run.open(region.id, title, spec, {"elements": len(self._elements)}, group.id).n
        if timeout_us and with_timer:
            timer = TimerSpec(timeout_us)
            group.timer = run.open(f"{region.id}:timeout", f"{title} (timeout)", timer, None, group.id).n
        self._owner.status = "waiting"

    def next_iteration(self, start: str) -> Path | None:
        """Begins the next element that passes the guard, if there is room for one."""
        region, group, elements = self.region, self._group, self._elements
        while group.started < len(elements) and group.outstanding < region.concurrency:
            frame = {region.variable: elements[group.started]} if region.variable else {}
            if region.when and region.when({"context": self._tree.context(self._owner) | frame}) is not True:
                group.started += 1
                continue
            iteration = self._tree.add_path(group, start)
            for name, element in frame.items():
                self._tree.bind(iteration, name, element)
                iteration.label += f" [{group.started} of {len(elements)}]"
            return iteration
        return None

    def collect(self, iteration: Path) -> None:
        if self.region.collect:
            limits = self._run.limits
            value = self.region.collect({"context": self._tree.context(iteration)})
            total = self._group.collected_bytes + checked_size(value, "The collected value", limits)
            if total > limits.context_bytes:
                raise limits.exceeded("context_bytes", f"The collected values are {total:,} bytes")
            self._group.collected_bytes = total
            # In a list, since a null result is still a result.
            self._run.remember(self._group.result_key(iteration.index), [value])

    def complete(self) -> list[Json]:
        """Closes the step and gives the results, in element order."""
        group = self._group
        self._close({"completed": group.arrived, "skipped": group.started - group.arrived}, None)
        results = (self._run.memory.get(group.result_key(index)) for index in range(group.started))
        return [boxed[0] for boxed in results if boxed]

    def fail(self, index: int, cause: Failure, node_id: str) -> Failure:
        """Closes the step with the failure of an element, and gives that failure as the region's own."""
        place = f"Element {index + 1}, at" if self.region.variable else "At"
        error: Failure = {"type": cause["type"], "message": f"{place} {node_id!r}: {cause['message']}"}
        self._close(None, error)
        return error

    def _close(self, output: Json, error: Failure | None) -> None:
        if self._group.step is not None and (step := self._run.open_steps.get(self._group.step)):
            self._run.close(step, output, error)
