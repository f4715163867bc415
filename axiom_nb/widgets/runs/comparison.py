"""Two runs side by side: their inputs, their outputs and their executed notebooks."""

import json
from collections.abc import Iterator
from datetime import datetime
from difflib import SequenceMatcher
from itertools import zip_longest
from pathlib import Path
from typing import Annotated

import msgspec

from axiom_nb.actions.notebook.numbering import number_of
from axiom_nb.client import Axiom
from axiom_nb.model.errors import unknown
from axiom_nb.model.runs import RunStart
from axiom_nb.model.values import JsonObject
from axiom_nb.services.read_models import ReadModel, doc
from axiom_nb.widgets.files import ShowsFiles
from axiom_nb.widgets.previews.notebooks import SHOWN_BYTES, ShownCell, parts_of, read_cells
from axiom_nb.widgets.previews.stored_values import Value, shown_value
from axiom_nb.widgets.text import clipped, html_table

_VALUES, _VALUE_CHARS, _CELLS = 100, 2000, 300
# Every run's context has these from its start.
_NOT_OUTPUTS = ("subject", "subjectId", "ref", "event", "schedule")


class ComparedRun(ReadModel):
    id: str
    title: str
    status: str
    revision: int
    started_at: datetime
    ended_at: datetime | None


class ValuePair(ReadModel):
    name: str
    sides: Annotated[list[Value | None], doc("Null where a run has no value of that name.")]
    differs: bool


class CellPair(ReadModel):
    label: str
    sides: list[ShownCell | None]
    differs: bool


class ComparisonState(ReadModel):
    runs: list[ComparedRun]
    inputs: list[ValuePair]
    outputs: list[ValuePair]
    notebooks: Annotated[list[str], doc("The steps that have an executed notebook in either run.")]
    notebook: Annotated[str | None, doc("The one of them that is shown.")]
    cells: list[CellPair]
    note: Annotated[str | None, doc("What was left out.")]


class ComparisonPage(ShowsFiles):
    kind, label = "compare-runs", "Two runs"
    commands = ("choose", "read")

    def __init__(self, ax: Axiom, a: str, b: str) -> None:
        super().__init__(ax, a, b)
        self._runs = [self.services.runs.find(id).start for id in (a, b)]
        self._chosen: str | None = None
        self._compared: tuple[object, list[CellPair], str | None] = None, [], None

    def choose(self, step: str) -> None:
        self._chosen = step

    def state(self) -> ComparisonState:
        runs = [self._heading(run.id) for run in self._runs]
        copies = [
            {r["step"]: r["notebook"] for r in self.query("executed_copies", run=run.id)} for run in runs
        ]
        steps = list(dict.fromkeys([*copies[0], *copies[1]]))
        step = self._chosen if self._chosen in steps else next(iter(steps), None)
        cells, note = self._cells([self.ax.home / each[step] if step in each else None for each in copies])
        return ComparisonState(
            runs=runs,
            inputs=self._pairs([self._inputs(run) for run in self._runs]),
            outputs=self._pairs([self._outputs(run) for run in self._runs]),
            notebooks=steps,
            notebook=step,
            cells=cells,
            note=note,
        )

    def html(self, state: ComparisonState) -> str:
        pairs = [*state.inputs, *state.outputs]
        rows = ([pair.name, *(side and side["text"] for side in pair.sides)] for pair in pairs)
        return html_table("Two runs", ["", *(run.id[:8] for run in state.runs)], rows, len(pairs))

    def _heading(self, id: str) -> ComparedRun:
        if not (rows := self.query("run", run=id)):
            raise unknown("run", id, (), "It has been deleted.")
        return ComparedRun.from_row(rows[0])

    def _inputs(self, run: RunStart) -> JsonObject:
        """A run that an event started has that event's payload for its input."""
        event = self.services.runs.context(run).get("event") if run.event else None
        return run.inputs | ({"event payload": event.get("payload")} if isinstance(event, dict) else {})

    def _outputs(self, run: RunStart) -> JsonObject:
        context = self.services.runs.context(run)
        return {
            name: value
            for name, value in context.items()
            if name not in _NOT_OUTPUTS and (name not in run.inputs or run.inputs[name] != value)
        }

    def _pairs(self, sides: list[JsonObject]) -> list[ValuePair]:
        pairs = []
        for name in dict.fromkeys([*sides[0], *sides[1]]):
            texts = [json.dumps(side[name], sort_keys=True) if name in side else None for side in sides]
            pairs.append((name, texts, texts[0] != texts[1]))
        if len(pairs) > _VALUES:
            pairs = sorted(pairs, key=lambda pair: not pair[2])[:_VALUES]
        return [
            ValuePair(clipped(name), list(map(self._value, texts)), differs) for name, texts, differs in pairs
        ]

    def _value(self, text: str | None) -> Value | None:
        if text is None:
            return None
        has_files = len(text) <= _VALUE_CHARS or '"$axiom"' in text
        shown = (has_files and shown_value(self.ax, text)) or Value(text=text, files=[])
        return Value(text=clipped(shown["text"], _VALUE_CHARS), files=shown["files"])

    def _cells(self, paths: list[Path | None]) -> tuple[list[CellPair], str | None]:
        """The copies may be large, so they are compared again only when one has been written."""
        version = [(path, path.stat().st_mtime_ns) if path and path.exists() else None for path in paths]
        if self._compared[0] != version:
            pairs = list(_aligned(*((path and read_cells(path)) or [] for path in paths)))
            shown, room = [], SHOWN_BYTES
            for pair in map(_cell_pair, pairs[:_CELLS]):
                if (room := room - len(msgspec.json.encode(pair))) < 0:
                    break
                shown.append(pair)
            note = f"Showing the first {len(shown):,} of {len(pairs):,} cells."
            self._compared = version, shown, note if len(shown) < len(pairs) else None
        return self._compared[1:]


def _aligned(first: list[JsonObject], second: list[JsonObject]) -> Iterator[tuple[JsonObject | None, ...]]:
    """Pairs the code cells by their source, so that one added cell does not shift all the others."""
    first, second = ([cell for cell in cells if cell["cell_type"] == "code"] for cells in (first, second))
    a, b = (["".join(cell["source"]) for cell in cells] for cells in (first, second))
    for _, start, end, other_start, other_end in SequenceMatcher(None, a, b, autojunk=False).get_opcodes():
        yield from zip_longest(first[start:end], second[other_start:other_end])


def _cell_pair(cells: tuple[JsonObject | None, ...]) -> CellPair:
    sides = [ShownCell(None, parts_of(cell)) if cell else None for cell in cells]
    numbers = dict.fromkeys(str(n) for cell in cells if cell and "id" in cell and (n := number_of(cell)))
    return CellPair(f"Cell {' / '.join(numbers)}" if numbers else "Parameters", sides, sides[0] != sides[1])
