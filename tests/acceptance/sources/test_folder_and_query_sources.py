"""New files in a folder, and new rows of a query."""

import os
import sqlite3
import time
from contextlib import closing

import duckdb
import pytest

import axiom_nb
from axiom_nb import AxiomWarning, SourceError
from tests.polls import Source


def refs(source):
    return [event["ref"] for event in source.poll()]


@pytest.fixture
def folder(tmp_path):
    (path := tmp_path / "incoming").mkdir()
    return path


def test_a_file_arrives_once_however_old_its_time_and_again_when_rewritten(ax, folder):
    (folder / "before.csv").write_text("1")
    source = Source(ax, "folder", path=folder, quiet=0)
    (folder / "copied.csv").write_text("1")
    os.utime(folder / "copied.csv", (0, 0))
    assert refs(source) == ["copied.csv"]
    assert refs(source) == []
    (folder / "copied.csv").write_text("22")
    assert refs(source) == ["copied.csv"]


def test_drafts_and_other_patterns_are_left_out_and_odd_names_are_not(ax, folder):
    (folder / "2026").mkdir()
    wanted = ["2026/deep.csv", "o'clock $(x).csv", "äö.csv"]
    for name in [*wanted, ".hidden.csv", "~$lock.csv", "big.csv.part", "notes.txt", os.fsdecode(b"\xff.csv")]:
        (folder / name).write_text("1")
    (folder / "loop").symlink_to(folder)
    source = Source(ax, "folder", path=folder, quiet=0, pattern="*.csv", recursive=True, existing=True)
    assert sorted(refs(source)) == sorted([*wanted, "\\xff.csv"])


def test_a_file_that_is_open_or_still_growing_waits_until_it_is_finished(ax, folder, monkeypatch):
    source = Source(ax, "folder", path=folder, quiet=0.125)
    (growing := folder / "growing.csv").write_text("1")
    sleep = time.sleep
    with (folder / "open.csv").open("w"), monkeypatch.context() as patch:
        patch.setattr(time, "sleep", lambda s: growing.write_text("12") if s == 0.125 else sleep(s))
        assert refs(source) == []
    assert sorted(refs(source)) == ["growing.csv", "open.csv"]


def test_a_folder_that_is_away_is_an_error_and_nothing_is_new_when_it_returns(ax, folder):
    (folder / "old.csv").write_text("1")
    source = Source(ax, "folder", path=folder, quiet=0)
    away = folder.rename(folder.with_name("away"))
    with pytest.raises(SourceError, match="incoming cannot be read: No such file"):
        source.poll()
    assert source.row["failing"]
    folder.mkdir()
    assert refs(source) == []
    away.replace(folder)
    assert refs(source) == []


def test_a_folder_that_does_not_exist_yet_warns_and_all_its_files_are_new(ax, tmp_path):
    with pytest.warns(AxiomWarning, match="cannot see what is there now"):
        source = Source(ax, "folder", path=tmp_path / "later", quiet=0)
    (tmp_path / "later").mkdir()
    (tmp_path / "later" / "first.csv").write_text("1")
    assert refs(source) == ["first.csv"]


@pytest.fixture(params=["sqlite", "duckdb", "url"])
def orders(request, tmp_path):
    """What a source is given as `database`, and what runs a statement there."""
    path, connect = tmp_path / "orders.db", duckdb.connect if request.param == "duckdb" else sqlite3.connect

    def execute(statement):
        with closing(connect(str(path))) as connection:
            connection.execute(statement)
            connection.commit()

    execute("CREATE TABLE orders AS SELECT 5 AS id, '007' AS customer")
    return f"sqlite:///{path}" if request.param == "url" else path, execute


def test_a_row_is_new_by_its_key_in_whatever_order_rows_commit(ax, orders):
    database, execute = orders
    query = "SELECT * FROM orders WHERE customer LIKE '00%'"
    source = Source(
        ax, "query", database=database, query=query, key="id", event="order.placed", ref="customer"
    )
    assert source.poll() == []
    execute("INSERT INTO orders VALUES (9, '008')")
    [event] = source.poll()
    assert (event["type"], event["ref"], event["payload"]) == (
        "order.placed",
        "008",
        {"id": 9, "customer": "008"},
    )
    execute("INSERT INTO orders VALUES (7, '009')")
    execute("UPDATE orders SET customer = '001' WHERE id = 9")
    assert refs(source) == ["009"]


def test_a_query_cannot_change_its_database(ax, orders):
    database, _ = orders
    source = Source(ax, "query", database=database, query="DELETE FROM orders", key="id", existing=True)
    with pytest.raises(SourceError):
        source.poll()
    assert refs(
        Source(ax, "query", database=database, query="SELECT * FROM orders", key="id", existing=True)
    ) == ["5"]


def test_a_query_of_files_gives_dates_decimals_and_bytes_as_json(ax, tmp_path, monkeypatch):
    (tmp_path / "sales.csv").write_text("shop,day\na/b,2026-01-02\n")
    monkeypatch.chdir(tmp_path)
    query = "SELECT *, 1.5::DECIMAL(4, 2) AS sum, 'A'::BLOB AS raw, 'nan'::DOUBLE AS gap, "
    query += "TIMESTAMPTZ '2026-01-02 03:00+01' AS seen FROM 'sales.csv'"
    source = Source(ax, "query", query=query, key=["shop", "day"], existing=True)
    monkeypatch.chdir(tmp_path.parent)
    [event] = source.poll()
    assert (event["type"], event["ref"]) == ("row.added", "a%2Fb/2026-01-02")
    assert event["payload"] == {
        "shop": "a/b",
        "day": "2026-01-02",
        "sum": "1.50",
        "raw": "41",
        "gap": None,
        "seen": "2026-01-02T02:00:00Z",
    }


def test_a_query_that_cannot_be_used_is_a_clear_error_and_emits_nothing(ax):
    for query, message in [
        ("FROM nowhere", "The query failed: .*nowhere"),
        ("SELECT 1 AS ids", "no column 'id'. Did you mean 'ids'"),
    ]:
        source = Source(ax, "query", query=query, key="id", existing=True)
        with pytest.raises(SourceError, match=message) as caught:
            source.poll()
        assert (source.row["last_error"], source.events()) == (str(caught.value), [])


@pytest.mark.parametrize("key", ["filename", ["filename", "n"]])
def test_rows_that_are_keyed_by_their_files_stay_seen_when_the_project_moves(tmp_path, monkeypatch, key):
    def poll(project, file):
        monkeypatch.chdir(project)
        with axiom_nb.open(".axiom", execute=False) as ax:
            source = Source(
                ax, "query", query="from read_csv('*.csv', filename=true)", key=key, existing=True
            )
            (project / file).write_text("n\n1\n")
            return [event["payload"]["filename"] for event in source.poll()]

    (old := tmp_path / "old").mkdir()
    assert poll(old, "monday.csv") == [str(old / "monday.csv")]
    assert poll(new := old.rename(tmp_path / "new"), "tuesday.csv") == [str(new / "tuesday.csv")]


@pytest.mark.parametrize(
    ("bad", "message"),
    [
        ("NULL, 'x'", "A row has no 'id'"),
        ("1, 'x'", "Two rows have the key '1'"),
        ("3, zeroblob(3e6)", "row '3'"),
    ],
)
def test_a_bad_row_holds_up_no_other_and_arrives_once_it_is_mended(ax, tmp_path, bad, message):
    with closing(sqlite3.connect(file := tmp_path / "shop.db", isolation_level=None)) as database:
        database.execute("CREATE TABLE orders (id, note)")
        source = Source(ax, "query", database=file, query="SELECT * FROM orders", key="id")
        database.execute(f"INSERT INTO orders VALUES (1, 'a'), ({bad}), (2, 'c')")
        with pytest.raises(SourceError, match=message) as caught:
            source.poll()
        assert source.row["last_error"] == str(caught.value)
        assert [event["ref"] for event in source.events()] == ["1", "2"]
        database.execute("UPDATE orders SET id = 3, note = 'b' WHERE rowid = 2")
        source.poll()
        assert [event["ref"] for event in source.events()] == ["1", "2", "3"]


def test_an_entry_that_cannot_be_read_holds_up_no_file_and_counts_only_if_it_matches(ax, folder):
    source = Source(ax, "folder", path=folder, pattern="*.csv", quiet=0)
    (folder / "loop").symlink_to("loop")
    (folder / "a.csv").write_text("1")
    assert refs(source) == ["a.csv"]
    (folder / "loop.csv").symlink_to("loop.csv")
    (folder / "b.csv").write_text("1")
    with pytest.raises(SourceError, match=r"loop\.csv cannot be read"):
        source.poll()
    assert [event["ref"] for event in source.events()] == ["a.csv", "b.csv"]
