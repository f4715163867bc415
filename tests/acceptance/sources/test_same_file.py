"""A row with no id or time of its own is a duplicate only of the same row of the same file."""

import gzip
import json
import shutil
from contextlib import nullcontext
from pathlib import Path

import pandas
import pytest

import axiom_nb
from axiom_nb.client import services_of
from axiom_nb.services import events

pytestmark = pytest.mark.filterwarnings("error::axiom_nb.AxiomWarning")


@pytest.fixture(autouse=True)
def in_the_project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def write(name, refs):
    (path := Path(name)).parent.mkdir(exist_ok=True)
    frame = pandas.DataFrame({"type": "restock", "ref": list(refs), "qty": 5})
    if path.suffix == ".jsonl":
        frame.to_json(path, orient="records", lines=True)
    else:
        {".parquet": frame.to_parquet, ".xlsx": frame.to_excel}.get(path.suffix, frame.to_csv)(
            path, index=False
        )
    return path


def stored(ax):
    return "".join(ref for (ref,) in ax.sql("SELECT ref FROM events ORDER BY n"))


@pytest.mark.parametrize("kind", ["csv", "csv.gz", "jsonl", "parquet", "xlsx"])
def test_a_file_adds_only_what_it_has_gained_and_the_next_days_file_adds_all(ax, kind):
    for name, refs in [("monday", "ab"), ("monday", "ab"), ("monday", "aba"), ("tuesday", "ac")]:
        ax.emit_many(write(f"{name}.{kind}", refs))
    assert stored(ax) == "aba" + "ac"


def test_a_file_that_is_overwritten_is_a_new_file(ax):
    ax.emit_many(write("today.csv", "ab"))
    for refs in ["ac", "a", "cb", "cd"]:
        with pytest.warns(axiom_nb.AxiomWarning) if refs != "cb" else nullcontext():
            ax.emit_many(write("today.csv", refs))
        assert ax.emit_many("today.csv").accepted == 0
    assert stored(ax) == "ab" + "ac" + "a" + "cb" + "cd"


@pytest.mark.parametrize("corrected", ["xbc", "axc", "abx", "xabc"])
def test_a_corrected_file_says_that_its_rows_are_emitted_again(ax, corrected):
    ax.emit_many(write("orders.csv", "abc"))
    with pytest.warns(axiom_nb.AxiomWarning, match="orders.csv has been changed.*emitted again.*id column"):
        assert ax.emit_many(write("orders.csv", corrected)).duplicates == 0


@pytest.mark.parametrize("second", ["tuesday.csv", "tuesday/orders.csv"])
def test_another_file_with_the_very_same_rows_is_new_and_says_so(ax, second):
    first, second = write("orders.csv", "ab"), write(second, "ab")
    ax.emit_many(first)
    first.unlink()
    with pytest.warns(axiom_nb.AxiomWarning, match="all the rows of .*orders.csv"):
        ax.emit_many(second)
    assert stored(ax) == "abab"


def test_a_file_is_the_same_by_any_path_and_after_a_rename(ax, tmp_path):
    ax.emit_many(path := write("incoming/orders.csv", "ab"))
    Path("latest.csv").symlink_to(path)
    for spelling in [tmp_path / path, "incoming/../incoming/orders.csv", "latest.csv", axiom_nb.File(path)]:
        ax.emit_many(spelling)
    ax.emit_many(path.rename("done.csv"))
    ax.emit_many(write("done.csv", "abc"))
    with pytest.warns(axiom_nb.AxiomWarning):
        ax.emit_many(write(path, "ad"))
    assert stored(ax) == "abc" + "ad"


def test_a_file_is_the_same_when_it_is_saved_in_another_style(ax):
    ax.emit_many(path := write("orders.csv", "ab"))
    path.write_text("\ufeffQty;Type;Ref\r\n5;restock;a\r\n5;restock;b\r\nfive;restock;c\r\n")
    ax.emit_many(path)
    assert stored(ax) == "abc"


def test_a_last_row_that_was_half_written_does_not_make_the_file_new(ax):
    for text in ["type,ref\nscan,a\nscan,b", "type,ref\nscan,a\nscan,bc\nscan,d\n"]:
        Path("log.csv").write_text(text)
        ax.emit_many("log.csv")
    assert stored(ax) == "ab" + "bcd"


@pytest.mark.parametrize("move", [shutil.copytree, shutil.move])
def test_a_file_is_the_same_in_a_project_that_was_copied_or_moved(move):
    outside = write("outside.csv", "x").absolute()
    with axiom_nb.open(write("first/orders.csv", "ab").parent / ".axiom") as ax:
        ax.emit_many("first/orders.csv")
        ax.emit_many(outside)
    move("first", "second")
    with axiom_nb.open("second/.axiom") as ax:
        ax.emit_many(write("second/orders.csv", "abc"))
        ax.emit_many(write(outside, "xy"))
        assert stored(ax) == "abx" + "cy"


def test_a_file_is_still_seen_when_its_events_have_been_pruned(ax, clock):
    ax.emit_many(write("log.csv", "ab"))
    clock.advance("P9D")
    assert ax.prune("P1D").events == 2
    ax.emit_many(write("log.csv", "abc"))
    assert stored(ax) == "c"


def test_each_source_and_choice_of_columns_reads_a_file_once(ax):
    path = write("orders.csv", "ab")
    choices = [{}, {"source": "shop"}, {"ref": "qty"}, {"ref": "REF", "id": None}]
    assert [ax.emit_many(path, **choice).accepted for choice in choices * 2] == [2, 2, 2, 0, 0, 0, 0, 0]


def test_an_ingestion_that_was_cut_off_goes_on(ax, monkeypatch):
    def interrupt(done):
        raise KeyboardInterrupt

    monkeypatch.setattr(events, "_CHUNK_EVENTS", 2)
    with pytest.raises(KeyboardInterrupt):
        service = services_of(ax).events
        service.store_in_chunks(service.read_new(write("orders.csv", "abc"), {}), interrupt)
    assert ax.emit_many("orders.csv") == {"accepted": 1, "duplicates": 2}


def test_a_trigger_tells_files_apart_and_loses_none_when_it_fails(ax):
    def poll(fails):
        with ax.trigger("files") as t:
            for path in sorted(Path().glob("*.csv")):
                t.emit_many(path)
            assert not fails

    write("monday.csv", "ab"), write("tuesday.csv", "ac")
    with pytest.raises(AssertionError):
        poll(fails=True)
    poll(fails=False)
    write("tuesday.csv", "acd")
    poll(fails=False)
    assert stored(ax) == "ab" + "ac" + "d"


def test_stored_files_with_the_same_content_differ_by_their_names(ax):
    days = [axiom_nb.File(write(f"{day}.csv", "ab")) for day in ("monday", "tuesday")]
    values = services_of(ax).values
    monday, tuesday = values.decode(values.encode(days, "The files"))
    assert [ax.emit_many(monday).accepted for _ in range(2)] == [2, 0]
    with pytest.warns(axiom_nb.AxiomWarning):
        assert ax.emit_many(tuesday).accepted == 2


@pytest.mark.parametrize("own", [{"id": "e1"}, {"time": "2026-03-01T09:30"}])
def test_a_row_with_an_id_or_a_time_is_recognised_in_any_file(ax, own):
    text = json.dumps({"type": "restock", "ref": "a", **own}) + '\n{"type": "restock", "ref": "%s"}'
    Path("monday.jsonl").write_text(text % "b")
    Path("tuesday.jsonl.gz").write_bytes(gzip.compress((text % "c").encode()))
    ax.emit_many("monday.jsonl")
    ax.emit_many("tuesday.jsonl.gz")
    assert stored(ax) == "abc"


def test_rows_that_come_from_no_file_are_never_duplicates(ax):
    rows = [{"type": "restock", "ref": "a"}]
    for given in [rows, rows, pandas.DataFrame(rows), pandas.DataFrame(rows)]:
        ax.emit_many(given)
    assert stored(ax) == "aaaa"
