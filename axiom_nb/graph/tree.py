"""Where a run stands: a tree of paths, and of the groups of paths that forks, splits and regions start.

Each path, group and variable is a note of its own in the run's memory, read when needed and written when
changed, so a move costs the same however many branches or elements there are.
"""

from collections.abc import Iterator
from typing import Literal

from msgspec import Struct, field
from msgspec.structs import asdict

from axiom_nb.model.deciding import Branch, BranchStatus, RunControl
from axiom_nb.model.values import Json, JsonObject

ROOT = ""

# What a path does next at its node: enter it, await its step or its group, take its output and choose an
# edge, or settle by arriving at the join or by ending. A failure leaves this as it is, for `retry`.
Phase = Literal["enter", "step", "group", "leave", "arrive", "end", "settled"]


class Path(Struct):
    """One line of work: the run's own, a branch, or an iteration of a region."""

    id: str
    node: str
    phase: Phase = "enter"
    # Since it last waited.
    moves: int = 0
    step: int | None = None
    output: Json = None
    # The group that it belongs to, the one that it awaits, and the side paths that it has started.
    parent: str | None = None
    group: str | None = None
    sides: list[str] = field(default_factory=list)
    # Its own variables, and the nearest path around it that has any.
    names: list[str] = field(default_factory=list)
    outer: str | None = None
    # Which iterations it is in, for titles.
    label: str = ""
    # The edge that began it; an iteration has none.
    edge: str | None = None
    status: BranchStatus = "running"
    # Its node and status as the `branches` view has them.
    row: list[str] | None = None

    @property
    def index(self) -> int:
        """Its position in its group."""
        return int(self.id.partition(".")[2])


class Group(Struct):
    """One activation of a fork, split or region, or a side path."""

    id: str
    kind: Literal["split", "region", "side"]
    node: str
    owner: str
    # The branch that it lies in.
    branch: str | None
    join: str | None = None
    started: int = 0
    outstanding: int = 0
    arrived: int = 0
    # Whether anything inside has parked, and whether anything has woken from that.
    parked: bool = False
    rested: bool = False
    # A region's own step, the timer of its side path, and the size of its results so far.
    step: int | None = None
    timer: int | None = None
    collected_bytes: int = 0

    @property
    def elements_key(self) -> str:
        return f"elements:{self.id}"

    def result_key(self, index: int) -> str:
        return f"result:{self.id}.{index}"


class Tree:
    """A run's paths and groups for the length of one decision."""

    def __init__(self, run: RunControl) -> None:
        self._run, self._memory = run, run.memory
        self._paths: dict[str, Path] = {}
        self._groups: dict[str, Group] = {}
        self._parked: list[Path] = []

    def find_path(self, path_id: str) -> Path | None:
        if path_id not in self._paths and (note := self._memory.get(f"path:{path_id}")):
            self._paths[path_id] = Path(**note)
        return self._paths.get(path_id)

    def find_group(self, group_id: str) -> Group | None:
        if group_id not in self._groups and (note := self._memory.get(f"group:{group_id}")):
            self._groups[group_id] = Group(**note)
        return self._groups.get(group_id)

    def path(self, path_id: str) -> Path:
        return self.find_path(path_id) or self._paths[path_id]

    def group(self, group_id: str) -> Group:
        return self.find_group(group_id) or self._groups[group_id]

    def plant(self, node: str) -> Path:
        """The run's own path. It has no note while one open step says all that there is to know of it."""
        root = self._paths[ROOT] = Path(ROOT, node)
        return root

    def add_group(
        self, kind: Literal["split", "region", "side"], owner: Path, join: str | None = None
    ) -> Group:
        self._run.remember("groups", count := self._memory.get("groups", 0) + 1)
        branch = owner.id if owner.edge else self.group(owner.parent).branch if owner.parent else None
        group = self._groups[str(count)] = Group(str(count), kind, owner.node, owner.id, branch, join)
        return group

    def add_path(self, group: Group, node: str, edge: str | None = None) -> Path:
        owner = self.path(group.owner)
        outer = owner.id if owner.names or (owner.parent and not owner.edge) else owner.outer
        path = Path(
            f"{group.id}.{group.started}", node, parent=group.id, outer=outer, label=owner.label, edge=edge
        )
        group.started += 1
        group.outstanding += 1
        self._paths[path.id] = path
        return path

    def members(self, group: Group) -> Iterator[Path]:
        return filter(None, (self.find_path(f"{group.id}.{index}") for index in range(group.started)))

    def owned(self, path: Path) -> list[Group]:
        return [self.group(group_id) for group_id in (path.group, *path.sides) if group_id]

    def around(self, path: Path) -> Iterator[Group]:
        """The groups that it lies in, innermost first."""
        while path.parent:
            yield (group := self.group(path.parent))
            path = self.path(group.owner)

    def unsettled(self) -> list[Path]:
        """Each after its owner."""
        paths = [root] if (root := self.find_path(ROOT)) else []
        for path in paths:
            paths.extend(p for group in self.owned(path) for p in self.members(group) if p.phase != "settled")
        return paths

    def park(self, path: Path) -> None:
        path.status = "waiting"
        if path.parent:
            self._parked.append(path)

    def rest(self, path: Path) -> None:
        """It has waited, so the loop guard counts afresh for it and for whoever awaits it."""
        path.moves = 0
        for group in self.around(path):
            if group.rested:
                break
            group.rested = True

    def remove_path(self, path: Path) -> None:
        self.abandon(path)
        self.cancel(path.step)
        for name in path.names:
            self._run.remember(f"variable:{path.id}:{name}", None)
        path.phase = "settled"
        self._forget(f"path:{self._paths.pop(path.id).id}")

    def remove_group(self, outermost: Group) -> None:
        """Withdraws all that is left inside it."""
        groups = [outermost]
        for group in groups:
            for path in list(self.members(group)):
                groups.extend(self.owned(path))
                self.remove_path(path)
            if group.kind == "region":
                self.cancel(group.step)
                self.cancel(group.timer)
                self._forget(group.elements_key)
                for index in range(group.started):
                    self._forget(group.result_key(index))
            self._forget(f"group:{self._groups.pop(group.id).id}")

    def abandon(self, path: Path) -> None:
        """Writes its last row. One that has settled or failed keeps that status."""
        if path.phase != "settled" and path.status != "failed":
            path.status = "cancelled"
        self._report(path)

    def cancel(self, step: int | None) -> None:
        if step is not None and step in self._run.open_steps:
            self._run.cancel(self._run.open_steps[step])

    def context(self, path: Path) -> JsonObject:
        """The run's context under the variables that this path sees."""
        if not path.names and not path.outer:
            return self._run.context
        context, memory = dict(self._run.context), self._memory
        for frame in reversed(self._frames(path)):
            context.update((name, memory.get(f"variable:{frame.id}:{name}")) for name in frame.names)
        return context

    def write(self, path: Path, values: JsonObject) -> None:
        """Each value goes where its name already is, else to the innermost iteration, else to the run."""
        if not path.parent:
            self._run.merge(values)
            return
        frames = self._frames(path)
        iteration = next((frame for frame in frames if not frame.edge), None)

        def holder(name: str) -> Path | None:
            if name == "error":
                return path
            holders = (frame for frame in frames if name in frame.names)
            return next(holders, None if name in self._run.context else iteration)

        holders = {name: holder(name) for name in values}
        if shared := {name: values[name] for name, frame in holders.items() if frame is None}:
            self._run.merge(shared)
        for name, frame in holders.items():
            if frame:
                self.bind(frame, name, values[name])

    def bind(self, path: Path, name: str, value: Json) -> None:
        if name not in path.names:
            path.names = [*path.names, name]
        self._run.remember(f"variable:{path.id}:{name}", value)

    def save(self) -> None:
        for path in self._parked:
            if path.status == "waiting" and path.id in self._paths:
                self._show(path)
        for path in self._paths.values():
            if path.id == ROOT and path.phase in ("step", "settled") and not path.sides:
                self._forget(f"path:{ROOT}")
            else:
                self._report(path)
                self._save(f"path:{path.id}", path)
        for group in self._groups.values():
            self._save(f"group:{group.id}", group)

    def save_frames(self, path: Path) -> None:
        for frame in self._frames(path):
            self._save(f"path:{frame.id}", frame)

    def _frames(self, path: Path) -> list[Path]:
        frames = [path]
        while outer := frames[-1].outer:
            frames.append(self.path(outer))
        return frames

    def _show(self, parked: Path) -> None:
        """Gives a row to every branch of each split around a path that has parked."""
        for group in self.around(parked):
            if group.parked:
                break
            group.parked = True
            for path in self.members(group) if group.kind != "region" else ():
                self._report(path)

    def _report(self, path: Path) -> None:
        if path.edge and path.parent and path.row != [path.node, path.status]:
            group = self.group(path.parent)
            if group.parked:
                path.row = [path.node, path.status]
                self._run.report(
                    Branch(self._run.n, path.id, group.node, path.edge, path.node, group.branch, path.status)
                )

    def _save(self, key: str, part: Path | Group) -> None:
        if (note := asdict(part)) != self._memory.get(key):
            self._run.remember(key, note)

    def _forget(self, key: str) -> None:
        if key in self._memory:
            self._run.remember(key, None)
