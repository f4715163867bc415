"""What a checkpoint holds. These types pass between the kernel, its driver and the store as JSON."""

from dataclasses import dataclass, field
from typing import NamedTuple, TypedDict

from axiom_nb.model.errors import AxiomError
from axiom_nb.model.values import Json

# Bytes in the chunk store: the digest and the size of each chunk, in order.
Stored = list[tuple[str, int]]


class CannotResume(AxiomError):
    """A notebook cannot go on from its checkpoint. The message says why, and what to do."""


class CheckpointFailed(AxiomError):
    """A checkpoint could not be written, so its cell does not count as finished."""


class Cell(NamedTuple):
    """A code cell."""

    # None for the cell that is added to set the parameters.
    number: int | None
    source: str
    is_setup: bool = False

    @property
    def name(self) -> str:
        return f"cell {self.number}" if self.number else "the parameters"


class Summary(NamedTuple):
    """A variable, described without loading it."""

    name: str
    type: str
    text: str


class Loss(TypedDict):
    """Something that a checkpoint lacks. It matters only if a later cell needs it."""

    # A sentence without its full stop, as in "The variable 'lock' cannot be saved".
    problem: str
    # The index, among the finished cells, of the cell that made it.
    position: int
    # A later cell needs it if the cell reaches one of these. See `usage`.
    needed_by: list[str]
    # What the author can do. None if tagging that cell `setup` makes it again.
    remedy: str | None
    # A cell that reaches this name replaces what was lost, so that no cell from there on needs it.
    replaced_by: str | None
    # Whether later checkpoints inherit it. Any other loss is found anew after each cell.
    is_kept: bool


def loss(problem: str, position: int, *needed_by: str, remedy: str | None = None, keep: bool = False) -> Loss:
    return {
        "problem": problem,
        "position": position,
        "needed_by": list(needed_by),
        "remedy": remedy,
        "replaced_by": None,
        "is_kept": keep,
    }


class Group(TypedDict):
    """One pickle. Values that share an object are in one group, so that they share it when loaded too."""

    # For each pickled value, the names that it has.
    names: list[list[str]]
    # A large pickle has chunks of its own. A small one has a start and an end in `State.small_groups`.
    stored: Stored
    span: tuple[int, int] | None


class Place(TypedDict):
    """How the notebook has changed what an import depends on."""

    folder: str
    # None if `sys.path` is unchanged.
    path: list[str] | None
    # A variable that was removed is None.
    environment: dict[str, str | None]


class State(TypedDict):
    """A kernel after one cell.

    A *value* is a variable or another part of the kernel's state. Only the name of the latter has a colon.
    """

    # The interpreter, its `sys.prefix` and its version.
    python: tuple[str, str, str]
    # The versions of the libraries that the values need.
    libraries: dict[str, str]
    # The modules that were imported, in order, each list with the place that it was imported from.
    imports: list[tuple[Place, list[str]]]
    # The modules that a cell's own statements import, and the project's modules.
    required_imports: list[str]
    # By the variable that names each, and the notebook's own under "": the folders that may move.
    folders: dict[str, str]
    place: Place
    # The variables, in the order of the namespace, each with the position of the cell that last set it.
    variables: dict[str, int]
    groups: list[Group]
    small_groups: Stored
    # Values that a `setup` cell set and no later cell changed. A resumption takes their new values.
    fresh: list[str]
    # The objects that cannot be saved, each with the reason. See `state.resources`.
    resources: dict[str, str]
    # What each name leads to. See `usage`.
    reads: dict[str, list[str]]
    losses: list[Loss]
    summaries: list[Summary]
    # The digests of all the chunks that it needs.
    chunks: list[str]


@dataclass(frozen=True)
class Checkpoint:
    cell: Cell
    # Whatever the caller of `Checkpointer.save` keeps about the cell.
    record: Json
    state: State = field(repr=False)
    is_encrypted: bool
