"""Files that format 1 ingested still count as seen, and take no row from any other file."""

import shutil
import warnings
from pathlib import Path

import pytest

import axiom_nb
from axiom_nb.testing import ManualClock
from tests.compat.releases import python

INGEST = """
import axiom_nb

clock = axiom_nb.testing.ManualClock()
with axiom_nb.open(clock=clock) as ax:
    ax.emit_many("pruned.csv")
    clock.advance("P9D")
    ax.prune("P1D")
    for name in ["monday.csv", "tuesday.csv", "twin.csv", "copy.csv", "log.jsonl"]:
        ax.emit_many(name)
        clock.advance(1)
    with ax.trigger("emit") as t:
        for name in ["north.csv", "south.csv", "odd.csv", "odder.csv"]:
            t.emit_many(name)
"""
FILES = {
    "pruned.csv": "pq",
    "monday.csv": "abc",
    "tuesday.csv": "db",
    "twin.csv": "az",
    "copy.csv": "abc",
    "log.jsonl": "ef",
    "north.csv": "gh",
    "south.csv": "ij",
    "odd.csv": "KL",
    "odder.csv": "MN",
}


def write(name, refs):
    """A capital's row has a number whose spelling its event does not keep."""
    if Path(name).suffix == ".jsonl":
        text = "".join(f'{{"type": "restock", "ref": "{ref}", "price": 1.5}}\n' for ref in refs)
    else:
        text = "type,ref,price\n" + "".join(
            f"restock,{r},{'1.5000' if r.isupper() else '1.50'}\n" for r in refs
        )
    Path(name).write_text(text)
    return name


@pytest.fixture(scope="module")
def project(release, released_code, tmp_path_factory):
    if release.format > 1:
        pytest.skip("It knew which file each row came from.")
    folder = tmp_path_factory.mktemp("ingested")
    for name, refs in FILES.items():
        write(folder / name, refs)
    python(released_code, "-c", INGEST, cwd=folder)
    return folder


@pytest.fixture
def ingest(project, tmp_path, monkeypatch):
    """Ingests in a copy of the project, and gives the refs that were new."""
    monkeypatch.chdir(shutil.copytree(project, tmp_path / "copy"))
    with axiom_nb.open(".axiom", clock=ManualClock("2026-02-01"), execute=False) as ax:

        def ingest(name):
            count = ax.emit_many(name).accepted
            return "".join(
                ref for (ref,) in ax.sql("SELECT ref FROM events ORDER BY n DESC LIMIT ?", [count])
            )[::-1]

        yield ingest


def test_every_file_counts_as_seen_with_no_warning(ingest):
    with warnings.catch_warnings(action="error", category=axiom_nb.AxiomWarning):
        assert [ingest(name) for name in [*FILES, *FILES]] == [""] * 2 * len(FILES)


def test_a_file_that_has_grown_adds_its_new_rows_and_says_what_it_was_taken_for(ingest):
    for name in ["monday.csv", "tuesday.csv", "twin.csv", "log.jsonl", "north.csv", "odder.csv"]:
        with pytest.warns(axiom_nb.AxiomWarning, match="counts as that file, grown"):
            assert ingest(write(name, FILES[name] + "x")) == "x"
        assert ingest(write(name, FILES[name] + "xy")) == "y"


def test_a_new_file_that_begins_like_an_old_one_loses_no_row(ingest):
    for n, refs in enumerate(["ax", "abx", "a", "xbc", "gx", "Kx", "px"]):
        assert ingest(write(f"new-{n}.csv", refs)) == refs
    assert ingest(write("new.jsonl", "ex")) == "ex"


def test_an_old_file_that_is_overwritten_loses_no_row(ingest):
    assert ingest(write("monday.csv", "ax")) == "ax"
    assert ingest(write("monday.csv", "abc")) == "abc"


def test_once_an_old_file_has_been_found_a_later_one_with_all_its_rows_is_new(ingest):
    assert ingest("north.csv") == ""
    assert ingest(write("wednesday.csv", "gh")) == "gh"
    assert ingest(write("thursday.csv", "ghx")) == "ghx"
