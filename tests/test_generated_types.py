"""The front end's types come from the read models."""

from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Annotated, Any, Generic, Literal, NotRequired, TypedDict, TypeVar

import pytest

from axiom_nb.services.read_models import ReadModel, doc
from axiom_nb.services.read_models.events import LedgerEntry
from extensions.generate_types import generate, view_models, written

T = TypeVar("T")


class Rows(ReadModel, Generic[T]):
    rows: list[T]


class Option(TypedDict):
    value: Any
    label: NotRequired[str]


@dataclass
class Place:
    at: tuple[int, float]


class Tree(ReadModel, tag=True):
    kind: Annotated[Literal["a", "b"], doc("Which.")]
    since: datetime | None
    children: "list[Tree | None]"
    options: dict[str, Option]
    places: Rows[Place]
    entry: LedgerEntry
    is_open: bool = False


def test_the_committed_types_are_those_of_the_read_models():
    assert written() == generate(view_models()), "Run `python -m extensions.generate_types`."


def test_each_module_gets_a_file_with_the_types_that_are_used():
    files = generate([Tree])
    assert set(files) == {Path("test_generated_types.ts"), Path("services/read_models/events.ts")}
    assert "Event" not in files[Path("services/read_models/events.ts")]
    assert files[Path("test_generated_types.ts")].splitlines()[1:] == [
        'import type { LedgerEntry as events_LedgerEntry } from "./services/read_models/events";',
        "",
        *("export type Option = {", "  label?: string;", "  value: unknown;", "};", ""),
        *("export type Place = {", "  at: [number, number];", "};", ""),
        "export type Tree = {",
        '  type: "Tree";',
        "  /** Which. */",
        '  kind: "a" | "b";',
        "  since: string | null;",
        "  children: (Tree | null)[];",
        "  options: Record<string, Option>;",
        "  places: { rows: Place[]; };",
        "  entry: events_LedgerEntry;",
        "  is_open: boolean;",
        "};",
    ]


def test_a_field_that_json_cannot_hold_is_refused():
    class Unfit(ReadModel):
        file: Path

    with pytest.raises(TypeError, match="no form in JSON"):
        generate([Unfit])
