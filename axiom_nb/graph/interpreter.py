"""Makes one decision for a graph's run: advances its paths until each waits for a step, or the run ends."""

import re
from collections import deque
from collections.abc import Callable
from functools import partial
from typing import cast

from msgspec.structs import replace

from axiom_nb.graph.document import Edge
from axiom_nb.graph.joins import decide
from axiom_nb.graph.nodes import Join, Region, Runnable, Start, Work
from axiom_nb.graph.plan import Plan
from axiom_nb.graph.regions import RegionVisit
from axiom_nb.graph.tree import Group, Path, Tree
from axiom_nb.model.deciding import RunControl
from axiom_nb.model.errors import AxiomError
from axiom_nb.model.failures import led_by_line
from axiom_nb.model.specs import WaitSpec, WorkflowSpec
from axiom_nb.model.steps import Failure, Step, failure
from axiom_nb.model.values import JsonObject


class Interpreter:
    def __init__(self, plan: Plan, run: RunControl) -> None:
        self._plan, self._run = plan, run
        self.tree = Tree(run)
        self._ready: deque[Path] = deque()
        self._end_run: Callable[[], None] | None = None

    def advance(self, *paths: Path) -> None:
        self._ready.extend(paths)
        while self._ready and not self._end_run:
            path = self._ready.popleft()
            try:
                self._advance_path(path)
            except AxiomError as error:
                self._stop(path, f"The run cannot go on from the node {path.node!r}: {error}")
        self.tree.save()
        if self._end_run:
            self._end_run()

    def step_ended(self, path: Path, step: Step) -> None:
        node, error = cast(Work, self._plan[path.node]), step.error
        path.step = None
        # A step that failed as it opened has waited for nothing.
        if step.gating or (node.parks and (not error or error["type"].startswith(("StepTimeout", "Task")))):
            self.tree.rest(path)
        if error is None:
            path.phase, path.output = "leave", step.output
            self._ready.append(path)
        elif node.timeout_edge and error["type"] == "StepTimeout":
            self._go(path, node.timeout_edge.target)
        else:
            path.phase = "enter"
            self._fail(path, node, error)

    def time_out(self, group: Group) -> None:
        """A region's time is up."""
        owner, region = self.tree.path(group.owner), self._plan[group.node]
        edge = cast(Edge, region.timeout_edge)
        if region.interrupting:
            self.tree.rest(owner)
            self._remove_group(owner)
            self._go(owner, edge.target)
        else:
            group.timer = None
            side = self.tree.add_group("side", owner)
            owner.sides = [*owner.sides, side.id]
            self._ready.append(self.tree.add_path(side, edge.target, edge.id))

    def resume(self, path: Path, step: Step | None) -> None:
        """Prepares a path that the run's failure stopped. Its step may have ended in that same commit."""
        path.moves, path.row, path.step, path.status = 0, None, None, "running"
        if step and step.status == "completed":
            path.phase, path.output = "leave", step.output
        elif path.phase == "step":
            path.phase = "enter"
        elif path.group and (group := self.tree.group(path.group)).kind == "region":
            self._visit(group).open(with_timer=group.timer is not None)
        elif path.group:
            path.status = "blocked"

    # One path, node by node.

    def _advance_path(self, path: Path) -> None:
        if path.phase == "enter":
            self._enter(path, self._plan[path.node])
        elif path.phase == "leave":
            self._leave(path, self._plan[path.node])
        elif path.phase == "group":
            self._review(self.tree.group(cast(str, path.group)))
        elif path.phase in ("arrive", "end"):
            self._settle(path)

    def _go(self, path: Path, node_id: str) -> None:
        self._point_at(path, node_id)
        self._ready.appendleft(path)

    def _point_at(self, path: Path, node_id: str) -> None:
        arrives = path.parent is not None and self.tree.group(path.parent).join == node_id
        path.node, path.phase, path.status = node_id, "arrive" if arrives else "enter", "running"

    def _enter(self, path: Path, node: Runnable) -> None:
        if path.moves >= self._run.limits.moves:
            what = f"It is on move {path.moves + 1:,} without waiting for a person, an event or a timer"
            raise self._run.limits.exceeded("moves", what)
        path.moves += 1
        try:
            if isinstance(node, Work):
                self._open_step(path, node)
                return
            if isinstance(node, Region):
                self._enter_region(path, node)
                return
            if isinstance(node, Start) and path.parent:
                self.tree.write(path, node.inputs(self.tree.context(path)))
        except AxiomError as error:
            self._run.mark(node.id, node.title + path.label, error=failure(error))
            self._fail(path, node, failure(error))
            return
        self._run.mark(node.id, node.title + path.label)
        path.phase = "end" if node.type == "end" else "leave"
        if node.type == "end" and node.config.get("terminate"):
            path.phase, path.status = "settled", "completed"
            self._end_run = self._run.complete
        self._ready.appendleft(path)

    def _open_step(self, path: Path, node: Work) -> None:
        spec, inputs = node.step(self._variables(path), self._run.ref)
        if path.parent and isinstance(spec, WaitSpec) and spec.match:
            # A wait looks back as it opens, and asks for this path's variables then.
            self.tree.save_frames(path)
        elif path.label and isinstance(spec, WorkflowSpec) and spec.subject is None:
            # The elements of a region share the step's name, and each child needs a subject of its own.
            numbers = "".join(f"/{number}" for number in re.findall(r"\[(\d+)", path.label))
            spec = replace(spec, subject=f"{self._run.ref}/{node.id}{numbers}")
        step = self._run.open(node.id, node.step_title + path.label, spec, inputs, [path.id, path.moves])
        path.phase, path.step = "step", step.n
        if node.parks and step.ended_at is None:
            self.tree.park(path)

    def _leave(self, path: Path, node: Runnable) -> None:
        if path.output is not None:
            try:
                if values := node.writes(path.output, self._variables(path)):
                    self.tree.write(path, values)
            except AxiomError as error:
                self._fail(path, node, failure(error))
                return
            path.output = None
        try:
            edges = node.certain_edges or node.choose(self._variables(path))
        except AxiomError as error:
            self._fail(path, node, failure(error), step_failed=False)
            return
        if node.mode == "one":
            self._go(path, edges[0].target)
            return
        group = self.tree.add_group("split", path, self._plan.joins[node.id])
        for edge in edges:
            self._point_at(branch := self.tree.add_path(group, edge.target, edge.id), edge.target)
            self._ready.append(branch)
        path.status = "blocked"
        self._await(path, group)

    def _settle(self, path: Path) -> None:
        if path.sides:
            path.status = "blocked"
            return
        if path.parent is None:
            path.phase, self._end_run = "settled", self._run.complete
            return
        group = self.tree.group(path.parent)
        if group.kind == "region":
            try:
                self._visit(group).collect(path)
            except AxiomError as error:
                self._fail(path, self._plan[path.node], failure(error), step_failed=False)
                return
        arrived = path.phase == "arrive" or group.kind == "region"
        path.phase, path.status = "settled", "arrived" if arrived else "completed"
        group.outstanding -= 1
        group.arrived += arrived
        if group.kind == "region":
            self.tree.remove_path(path)
        self._review(group)

    def _variables(self, path: Path) -> JsonObject:
        return {"context": self.tree.context(path)}

    # Groups.

    def _await(self, owner: Path, group: Group) -> None:
        owner.phase, owner.group = "group", group.id
        self._ready.appendleft(owner)

    def _remove_group(self, owner: Path) -> None:
        group = self.tree.group(cast(str, owner.group))
        self.tree.remove_group(group)
        owner.group, owner.moves = None, 0 if group.rested else owner.moves

    def _review(self, group: Group) -> None:
        owner = self.tree.path(group.owner)
        if group.kind == "region":
            self._review_region(owner, group)
        elif group.kind == "split":
            self._review_split(owner, group)
        else:
            self.tree.remove_group(group)
            owner.sides = [side for side in owner.sides if side != group.id]
            self._ready.appendleft(owner)

    def _review_split(self, owner: Path, group: Group) -> None:
        join = self._plan[group.join or group.node]
        needed = join.needed if isinstance(join, Join) and self._plan[group.node].type == "split" else None
        decision = decide(needed, group.arrived, group.outstanding)
        if decision == "continue":
            self._remove_group(owner)
            self._go(owner, join.id)
        elif decision == "end":
            self._remove_group(owner)
            owner.phase = "end"
            self._ready.appendleft(owner)
        elif decision == "fail":
            most = group.arrived + group.outstanding
            message = (
                f"It needs {needed} branches of the split {group.node!r}, and at most {most} can arrive."
            )
            error: Failure = {"type": "JoinUnreachable", "message": message}
            self._run.mark(join.id, join.title + owner.label, error=error)
            self._fail(owner, join, error)

    # Regions.

    def _visit(self, group: Group) -> RegionVisit:
        return RegionVisit(cast(Region, self._plan[group.node]), group, self.tree, self._run)

    def _enter_region(self, owner: Path, region: Region) -> None:
        elements = region.elements(self._variables(owner))
        group = self.tree.add_group("region", owner)
        self._run.remember(group.elements_key, elements)
        self._visit(group).open(with_timer=not region.interrupting)
        self._await(owner, group)

    def _review_region(self, owner: Path, group: Group) -> None:
        visit = self._visit(group)
        try:
            while iteration := visit.next_iteration(self._plan.starts[group.node]):
                self._ready.append(iteration)
        except AxiomError as error:
            self._fail(owner, visit.region, visit.fail(group.started, failure(error), group.node))
            return
        if decide(None, group.arrived, group.outstanding) != "wait":
            owner.phase, owner.output = "leave", visit.complete()
            self._remove_group(owner)
            self._ready.appendleft(owner)

    # Failures.

    def _fail(self, path: Path, node: Runnable, error: Failure, step_failed: bool = True) -> None:
        """Takes the node's error edge, else that of the nearest region to have one, else fails the run."""
        edge = node.error_edge(error["type"]) if step_failed else None
        while edge is None and path.parent:
            group, path.status = self.tree.group(path.parent), "failed"
            if group.kind == "region":
                error = self._visit(group).fail(path.index, error, node.id)
                node = self._plan[group.node]
                edge = node.error_edge(error["type"])
            path = self.tree.path(group.owner)
        if edge is None:
            reason = f"The node {node.id!r} failed with {error['type']}: {error['message']}"
            self._stop(path, led_by_line(reason, error))
            return
        try:
            self.tree.write(
                path, {"error": {"type": error["type"], "message": error["message"], "node": node.id}}
            )
        except AxiomError as fault:
            self._stop(
                path, f"The node {node.id!r} failed with {error['type']}, which cannot be kept: {fault}"
            )
            return
        if path.group:
            self._remove_group(path)
        path.output = None
        self._go(path, edge.target)

    def _stop(self, path: Path, reason: str) -> None:
        """Fails the run, and leaves every path where it stands."""
        path.status = "failed"
        for group in self.tree.around(path):
            self.tree.path(group.owner).status = "failed"
        self._end_run = partial(self._run.fail, reason)
