"""Workbooks, XES logs and gzipped files as events."""

import gzip
import json
import random
import re
from datetime import date, datetime

import openpyxl
import pytest
from typer.testing import CliRunner

import axiom_nb
from axiom_nb import cli
from axiom_nb.model.errors import InvalidInput, LimitExceeded
from axiom_nb.model.times import instant_us
from axiom_nb.sources.event_files import formats
from tests.graphs import chain, graph, receive, wait
from tests.unit.events.test_event_files import CLEAN, EXPECTED, read

HEADER = ["type", "ref", "id", "time", "amount", "rush", "note"]
ROWS = [
    ["placed", "007", "e1", datetime(2024, 1, 2, 9, 30), 1250.5, True, "café"],
    ["paid", "012", "e2", datetime(2024, 1, 15, 17, 5), -3, False, None],
]
XES = """<?xml version="1.0" encoding="ISO-8859-1"?>
<log xes.version="2.0">
  <global scope="event"><string key="concept:name" value="__INVALID__"/></global>
  <string key="concept:name" value="The log"/>
  <trace>
    <string key="concept:name" value="007"/>
    <event>
      <string key="concept:name" value="placed"><int key="about the name" value="1"/></string>
      <date key="time:timestamp" value="2024-01-02T10:30:00.000+01:00"/>
      <string key="type" value="café"/><int key="n" value="3"/><float key="x" value="1.5E3"/>
      <boolean key="rush" value="true"/><string key="code" value="012"/>
      <list key="items"><values><int key="item" value="1"/><int key="item" value="2"/></values></list>
      <container key="to"><string key="city" value="Ghent"/></container>
    </event>
    <int key="size" value="9"/>
  </trace>
  <trace/>
  <event><string key="concept:name" value="tick"/></event>
</log>
""".encode("latin-1")


@pytest.fixture
def saved(tmp_path):
    def save(content, name="events"):
        (tmp_path / name).write_bytes(content)
        return tmp_path / name

    return save


@pytest.fixture
def workbook(tmp_path):
    def save(merged=(), hidden=(), **sheets):
        book = openpyxl.Workbook()
        book.remove(book.active)
        for name, rows in sheets.items():
            sheet = book.create_sheet(name)
            sheet.sheet_state = "hidden" if name in hidden else "visible"
            for row in rows:
                sheet.append(row)
            for cells in merged:
                sheet.merge_cells(cells)
        book.save(path := tmp_path / "events.xlsx")
        return path

    return save


def test_a_workbook_gives_the_same_events_as_a_csv_file(workbook):
    assert read(workbook(Orders=[HEADER, *ROWS])) == EXPECTED
    untidy = [
        ["Orders of January"],
        [],
        [None, *HEADER],
        [None, *ROWS[0]],
        [],
        [None, " paid ", *ROWS[1][1:]],
    ]
    assert read(workbook(Orders=untidy, merged=["A1:H1"])) == EXPECTED


def test_a_workbooks_cells_keep_their_types(workbook):
    rows = [
        ["type", "ref", "time", "n", "code", 2024],
        ["a", 7, date(2024, 1, 2), 0, "012", date(2024, 3, 1)],
    ]
    [event] = read(workbook(Orders=rows))
    assert (event["ref"], event["time"]) == ("7", instant_us("2024-01-02"))
    assert repr(event["payload"]) == repr({"n": 0, "code": "012", "2024": "2024-03-01"})


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["1,250.5", "-3"], [1250.5, -3]),
        (["1250,5", 7, "n/a"], [1250.5, 7, None]),
        ([1.5, "NaN", "#DIV/0!"], [1.5, None, None]),
        ([True, "false"], [True, False]),
        ([date(2024, 1, 2), "12"], ["2024-01-02", "12"]),
    ],
)
def test_numbers_that_a_workbook_holds_as_text_are_read_as_in_a_csv_file(workbook, cells, expected):
    events = read(workbook(Orders=[["type", "x"], *(["a", cell] for cell in cells)]))
    assert repr([event["payload"]["x"] for event in events]) == repr(expected)


@pytest.mark.parametrize("odd", ["(3.25)", "3.25-", "$5", "12%", "inf", "about 7", "\uff11\uff12"])
def test_a_cell_that_keeps_a_column_of_numbers_as_text_is_named(saved, workbook, odd):
    for path in [
        saved(f"type,x\na,1.5\na,{odd}".encode()),
        workbook(S=[["type", "x"], ["a", 1.5], ["a", odd]]),
    ]:
        with pytest.warns(
            axiom_nb.AxiomWarning, match=rf"(line|row) 3: '{re.escape(odd)}' is not a plain number"
        ):
            assert read(path)[1]["payload"] == {"x": odd}


@pytest.mark.filterwarnings("error")
def test_codes_dates_and_words_give_no_warning(saved):
    text = "type,zip,phone,day,version,sku\na,01234,612 345 678,01.03.2026,1.2.3,12\n"
    text += "a,90210,+31612,2026-03-01,2.0.0,A-9"
    assert read(saved(text.encode()))[1]["payload"]["zip"] == "90210"


def test_a_formula_that_was_never_calculated_is_named(workbook):
    with pytest.warns(axiom_nb.AxiomWarning, match="never calculated, as in the cell C2"):
        read(workbook(Orders=[["type", "n", "double"], ["a", 2, "=B2*2"]]))


def test_a_cell_that_is_merged_down_counts_in_each_row(workbook):
    path = workbook(Orders=[["type", "ref"], ["placed", "a"], ["paid"], ["placed"]], merged=["B2:B3"])
    assert [event["ref"] for event in read(path)] == ["a", "a", None]


def test_the_sheet_with_events_is_found_and_a_choice_is_never_guessed(workbook):
    others = {
        "Notes": [["Read me"]],
        "Empty": [],
        "Prices": [["id", "price"], [1, 2]],
        "Old": [HEADER, ROWS[0]],
    }
    assert read(workbook(**others, Orders=[HEADER, *ROWS], hidden=["Old"])) == EXPECTED
    path = workbook(January=[HEADER, ROWS[0]], February=[HEADER, ROWS[1]])
    assert read(path, sheet="February") == EXPECTED[1:]
    with pytest.raises(InvalidInput, match=r"'January', 'February'.*sheet="):
        read(path)
    with pytest.raises(InvalidInput, match="Did you mean 'January'"):
        read(path, sheet="Januray")
    with pytest.raises(InvalidInput, match="Only an Excel workbook has sheets"):
        read(EXPECTED, sheet="January")


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ([None, "b"], "The type is blank"),
        (["a", 12345678901234567890.0], "has lost digits"),
        (["Total", None, 5], "a row of totals"),
    ],
)
def test_a_bad_row_of_a_workbook_is_named(workbook, row, message):
    with pytest.raises(InvalidInput, match=f"events.xlsx, sheet 'Orders', row 5: .*{message}"):
        read(workbook(Orders=[[], ["type", "ref", "n"], ["a", "b", 5], [], row]))


def test_xes_gives_its_events_with_their_traces_attributes(saved):
    first, second = read(saved(XES))
    assert (first["type"], first["ref"], first["time"]) == ("placed", "007", instant_us("2024-01-02T09:30"))
    assert first["payload"] == {
        "case:size": 9,
        "type": "café",
        "n": 3,
        "x": 1500.0,
        "rush": True,
        "code": "012",
        "items": [1, 2],
        "to": {"city": "Ghent"},
    }
    assert (second["type"], second["ref"], second["payload"]) == ("tick", None, {})
    assert read(saved(XES), ref="code")[0]["ref"] == "012"


@pytest.mark.parametrize("kind", ["xes", "csv", "parquet"])
def test_the_event_log_that_we_export_is_read_back(ax, clock, tmp_path, kind):
    odd = 'pay <"now"> & é'
    ax.define(graph(*chain(wait("nap", "PT1H"), receive("paid"))))
    runs = [ax.start("flow", subject=subject) for subject in (odd, "007")]
    clock.advance("PT2H")
    ax.emit("paid", {"large": "x" * 5000}, actor="clerk", ref=odd)
    ax.history.to_event_log(path := tmp_path / f"log.{kind}")
    expected = [
        (run.id, step.name, step.ended_at, run.subject) for run in runs for step in run.steps if step.ended_at
    ]
    with axiom_nb.open(":memory:") as other:
        assert [other.emit_many(path).accepted for _ in range(2)] == [6, 0]
        found = other.sql("SELECT ref, type, time, payload->>'case:subject' FROM events ORDER BY n")
        assert found.fetchall() == expected
        actors = other.sql("SELECT payload->>'org:resource' FROM events WHERE type = 'paid'")
        assert actors.fetchall() == [("clerk",)]
    trial = ax.backtest(lambda ctx: ctx.wait_for_event("paid") and None, path, on="start")
    assert sorted(trial.sql("SELECT status FROM runs")) == [("completed",), ("waiting",)]


def test_any_kind_of_file_may_be_gzipped(saved, workbook):
    for content in [CLEAN.encode(), XES, workbook(Orders=[HEADER, *ROWS]).read_bytes()]:
        assert read(saved(gzip.compress(content), "events.gz")) == read(saved(content))
    halves = gzip.compress(CLEAN[:50].encode()) + gzip.compress(CLEAN[50:].encode())
    assert read(saved(halves, "events.csv.gz")) == EXPECTED


def test_a_file_that_unpacks_past_the_limit_is_refused(saved, monkeypatch):
    monkeypatch.setattr(formats, "_UNPACKED_BYTES", 1000)
    with pytest.raises(LimitExceeded, match="unpacks to more than 1,000 bytes"):
        read(saved(gzip.compress(b"type\n" + b"a\n" * 500)))


def entities(depth):
    nested = "".join(f'<!ENTITY e{n + 1} "{f"&e{n};" * 10}">' for n in range(depth))
    return f'<?xml version="1.0"?><!DOCTYPE log [<!ENTITY e0 "ha">{nested}]><log x="&e{depth};"/>'.encode()


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (gzip.compress(CLEAN.encode())[:-9], "not a readable gzip file"),
        (b"PK\x03\x04 cut short", "not a readable Excel workbook"),
        (XES[:-40], "not a readable XES file: .* line 18"),
        (XES.replace(b"ISO-8859-1", b"nonsense"), "not a readable XES file"),
        (XES.replace(b'"3"', b'"three"'), "'three', of 'n', is no int"),
        (XES.replace(b'"tick"', b'""'), "event 2: The type is blank"),
        (b'<?xml version="1.0"?><orders/>', "XML, but not XES"),
        (entities(12), "not a readable XES file"),
    ],
    ids=range(8),
)
def test_a_bad_file_is_refused_as_what_it_is(saved, content, message):
    with pytest.raises(InvalidInput, match=message):
        read(saved(content))


def test_a_damaged_file_is_read_or_refused_and_never_crashes(saved, workbook):
    rng, refused = random.Random(1), 0
    whole = [XES, gzip.compress(XES), workbook(Orders=[HEADER, *ROWS]).read_bytes()]
    for _ in range(900):
        content = bytearray(rng.choice(whole))
        content[rng.randrange(len(content))] = rng.randrange(256)
        try:
            read(saved(content))
        except InvalidInput:
            refused += 1
    assert 0 < refused < 900


def test_the_command_takes_each_kind(saved, workbook, home):
    def ingest(*words):
        done = CliRunner().invoke(cli.app, ["ingest", *map(str, words), "--home", str(home), "--json"])
        return json.loads(done.stdout)["accepted"]

    assert ingest(saved(gzip.compress(XES), "log.xes.gz")) == 2
    assert ingest(workbook(January=[HEADER, ROWS[0]], February=[HEADER, ROWS[1]]), "--sheet", "February") == 1
    with axiom_nb.open(home) as ax:
        assert ax.sql("SELECT type FROM events ORDER BY n").fetchall() == [("placed",), ("tick",), ("paid",)]
