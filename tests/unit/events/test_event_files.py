import json
import random
from datetime import UTC, datetime

import duckdb
import numpy
import pandas
import pyarrow
import pytest

from axiom_nb.model.errors import InvalidInput, LimitExceeded
from axiom_nb.model.limits import DEFAULT_LIMITS, Limits
from axiom_nb.model.times import instant_us, to_iso
from axiom_nb.sources.event_files.reading import read_events

CLEAN = """\
type,ref,id,time,amount,rush,note
placed,007,e1,2024-01-02 09:30:00,1250.5,true,café
paid,012,e2,2024-01-15 17:05:00,-3,false,
"""
UNSET = dict.fromkeys(["id", "ref", "time", "actor", "repository"])
EXPECTED = [
    {
        **UNSET,
        "source": "emit",
        "type": kind,
        "ref": ref,
        "id": key,
        "time": instant_us(time),
        "payload": data,
    }
    for kind, ref, key, time, data in [
        ("placed", "007", "e1", "2024-01-02T09:30", {"amount": 1250.5, "rush": True, "note": "café"}),
        ("paid", "012", "e2", "2024-01-15T17:05", {"amount": -3, "rush": False, "note": None}),
    ]
]


def read(events, limits=DEFAULT_LIMITS, **options):
    return read_events(events, limits=limits, **options)


@pytest.fixture
def saved(tmp_path):
    def save(content, name="events.csv"):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return tmp_path / name

    return save


@pytest.fixture
def column(saved):
    """The events of a file with one column beside the type."""

    def events(name, cells, separator=","):
        return read(saved(f"type{separator}{name}\n" + "".join(f'a{separator}"{c}"\n' for c in cells)))

    return events


def test_every_kind_of_input_gives_the_same_events(saved, tmp_path):
    frame = pandas.read_csv(saved(CLEAN), dtype={"ref": str}, parse_dates=["time"])
    frame.to_parquet(tmp_path / "events.parquet")
    inputs = [
        saved(CLEAN),
        str(saved(CLEAN)),
        frame,
        frame.set_index("id"),
        frame.convert_dtypes(),
        iter(frame.to_dict("records")),
        pyarrow.table(frame),
        tmp_path / "events.parquet",
        saved(frame.to_csv(), "with-index.csv"),
        saved(frame.to_json(orient="records", lines=True, date_format="iso"), "events.jsonl"),
        saved(frame.to_json(orient="records", indent=2, date_format="iso"), "events.json"),
        EXPECTED,
    ]
    for events in inputs:
        assert read(events) == EXPECTED, events


def test_a_query_of_events_gives_them_back():
    result = duckdb.connect().sql(
        """select 'e1' as id, 'shop' as source, 'paid' as type, '{"n": 1}'::json as payload, 'me' as actor,
           null::timestamptz as time, timestamptz '2024-01-02 00:00Z' as received_at, 7 as n, 1.5 as fee"""
    )
    [event] = read(result)
    assert event["payload"] == {"n": 1, "fee": 1.5}
    assert (event["source"], event["actor"], event["time"]) == ("shop", "me", instant_us("2024-01-02"))


def test_the_permit_log_is_read_whole(data):
    names = {"type": "concept:name", "ref": "case:concept:name", "id": "concept:instance"}
    events = read(data / "permits/receipt.csv", time="time:timestamp", **names)
    assert (len({e["id"] for e in events}), len({e["ref"] for e in events})) == (8577, 1434)
    assert to_iso(events[0]["time"]) == "2011-10-11T11:45:40.276000Z"
    assert events[0]["payload"]["org:resource"] == "Resource21"


def test_a_rows_own_source_wins_over_the_default(saved):
    events = read([{"type": "a", "source": "own", "repository": "o/r"}, {"type": "a"}], source="given")
    assert [(e["source"], e["repository"]) for e in events] == [("own", "o/r"), ("given", None)]
    [event] = read(saved("type,source\nvisit,advert"))
    assert (event["source"], event["payload"]) == ("emit", {"source": "advert"})


def test_ids_and_refs_are_text():
    refs = [7, 7.0, "007", numpy.int64(7), 7.5, 2**70, float("nan"), " "]
    events = read({"type": "a", "ref": ref} for ref in refs)
    assert [e["ref"] for e in events] == ["7", "7", "007", "7", "7.5", str(2**70), None, None]
    frame = pandas.DataFrame({"type": "a", "order": [7, None]})
    assert [(e["id"], e["ref"]) for e in read(frame, id="order", ref="order")] == [("7", "7"), (None, None)]


def test_only_rows_of_a_file_get_ids_from_content_and_position(saved):
    def ids(text, name="events.csv"):
        return [event["id"] for event in read(saved(text, name))]

    first = ids("type,n\na,1.5\na,1.5\n")
    assert len(set(first)) == 2
    assert ids("Title\r\nN;TYPE\r\n1,5;a\r\n\r\n1,5;a\r\n", "copy.csv") == first
    assert ids("type,n\na,1.5\na,1.5\na,now a column of text\n")[:2] == first
    assert set(ids("type,n\na,2\nb,1.5\n")).isdisjoint(first)
    assert ids('{"type": "a", "n": 1}') == ids('{"n": 1, "type": "a"}') != ids('{"type": "a", "n": 2}')
    assert read([{"type": "a"}])[0]["id"] is None


def test_payloads_are_private_plain_copies():
    payload = {"tags": ["a"], "at": datetime(2024, 1, 2, tzinfo=UTC), "n": numpy.float32(0.5)}
    events = read(
        [{"type": "a", "payload": payload, "extra": 1}, {"type": "a", "payload": [1]}, {"type": "a"}]
    )
    payload["tags"].append("b")
    first = {"extra": 1, "tags": ["a"], "at": "2024-01-02T00:00:00Z", "n": 0.5}
    assert [event["payload"] for event in events] == [first, [1], {}]


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        *(CLEAN.replace(",", separator) for separator in ["\t", "|", " , "]),
        "sep=;\n" + CLEAN.replace(",", ";").replace("1250.5", "1.250,50"),
        CLEAN.replace("1250.5", '"1,250.50"').replace("true", "TRUE"),
        CLEAN.replace("type,ref,id,time", " Type ,REF,Id,Time"),
        'Orders, "January\nType,Export\n\n' + CLEAN.replace("\n", ",,\n,,,,,,,,\n\n"),
        CLEAN.replace("\npaid", "\n" + CLEAN.splitlines()[0] + "\npaid"),
        CLEAN.replace("2024-01-02", "02/01/2024").replace("2024-01-15", "15/01/2024"),
        CLEAN.replace("2024-01-02", "1/2/24").replace("2024-01-15 17:05:00", "1/15/24 5:05 PM"),
    ],
    ids=range(12),
)
def test_a_file_as_people_save_it_reads_like_a_clean_one(saved, text):
    assert read(saved(text)) == EXPECTED


@pytest.mark.parametrize(
    "spelling",
    [
        *["2024-02-01T10:30+01:00", "2024/2/1 9:30", "01.02.2024 09:30", "20240201093000", "1706779800"],
        *["1706779800000", "Feb 1, 2024 9:30 am", "Thu, 01 Feb 2024 09:30:00 GMT", "2024-02-01 09:30 UTC"],
        *["Thu Feb 01 2024 10:30:00 GMT+0100 (Central European Time)", "1-Feb-2024 09:30"],
    ],
)
def test_times_may_be_spelt_in_many_ways(column, spelling):
    assert to_iso(column("time", [spelling])[0]["time"]) == "2024-02-01T09:30:00Z"


@pytest.mark.parametrize(
    "spelling", ["soon", "09:30", "March 2024", "1 March", "45293", "2024-02-30", "2024-02-01 09:30 CST"]
)
def test_an_incomplete_or_unclear_time_is_refused(column, spelling):
    with pytest.raises(InvalidInput, match=f"line 3: '{spelling}' is not a time.*ISO 8601"):
        column("time", ["2024-01-01", spelling])


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["1", "-2.50", "", "NA", "1e-05", "1.234"], [1, -2.5, None, None, 0.00001, 1.234]),
        (["1,234", "1,234,567"], [1234, 1234567]),
        (["1 234,5", "1,234"], [1234.5, 1.234]),
        (["True", "false"], [True, False]),
        (["9007199254740993"], [9007199254740993]),
    ],
)
def test_a_column_of_numbers_or_booleans_gets_that_type(column, cells, expected):
    assert json.dumps([event["payload"]["x"] for event in column("x", cells)]) == json.dumps(expected)


@pytest.mark.parametrize(
    "odd",
    [
        "007",
        "+3161234",
        "612 345 678",
        "12E3",
        "1" * 20,
        "0." + "1" * 20,
        "1e+999",
        "10.100.200.250",
        "true",
        "-",
    ],
)
def test_a_column_stays_text_if_a_number_would_lose_something(column, odd):
    assert [event["payload"]["x"] for event in column("x", ["1", odd, "NA"])] == ["1", odd, "NA"]


def test_another_column_settles_the_decimal_mark(saved):
    assert read(saved("type;a;b\nx;1.234;0,5"))[0]["payload"] == {"a": 1234, "b": 0.5}


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ('type,x\na,"two\nlines"\n ,2', "line 4: The type is blank"),
        ("type,x\na,1\n\nb", "line 4: the row has 1 cells and the header has 2"),
        ("type,x\na,1,2", "line 2: the row has 3 cells"),
        ('type,x\na,"open\nb,2', "line 2: the quotes are not balanced"),
        ("type,x,x\na,1,2", "2 columns named 'x'"),
        ("type,ref,x\na,r,1\nTotal,,1", "line 3: this is a row of totals"),
        (
            "type,time\na,01/01/2024\na,01/02/2024",
            "line 3: '01/02/2024' could have the day or the month first",
        ),
        ("type,time\na,13/01/2024\na,01/13/2024", "line 3: '01/13/2024' and '13/01/2024'"),
        ("type;x\na;1\na;1.234", "line 3: '1.234' in the column 'x' could be 1.234 or 1234"),
        ('type,payload\na,"{oops"', "line 2: The payload '{oops' is not valid JSON"),
        ("Title\nid;types;x\n1;a;2", "no column 'type'. Did you mean 'types'?"),
        ("type\na\ncafé".encode("latin-1"), "line 3: this is not UTF-8"),
        (b"PAR1 cut short", "not a readable Parquet file"),
        ('{"type": "a"}\n\n{"type": "a"\n{"type": "a"}', "line 3: this is not valid JSON"),
        ('{"type": "a"}\n7', "line 2: 7 is not an event"),
        ('[{"type": "a"}, {"type": "a", "ref": [1]}]', "row 2: The ref must be text"),
        ('{"type": "a", "id": 1e20}', "has lost digits"),
        ('{"type": "\\ud800"}', "lone surrogate"),
        ('{"type": "a", "n": 1, "payload": {"n": 2}}', "'n' has one value in the payload and another"),
        ('{"type": "a", "x": ' + "[" * 100_000, "line 1: this JSON is nested too deeply"),
    ],
    ids=lambda value: value[:30],
)
def test_a_bad_row_refuses_the_file_and_names_the_place_and_cause(saved, content, message):
    with pytest.raises(InvalidInput) as caught:
        read(saved(content))
    assert "events.csv" in str(caught.value)
    assert message in str(caught.value)


def test_a_payload_is_limited_only_by_the_homes_limit(saved):
    path = saved("type,x\na,small\na," + "x" * 200_000)
    assert len(read(path)[1]["payload"]["x"]) == 200_000
    with pytest.raises(LimitExceeded, match=r"line 3: The payload is 200,008 bytes.*value_bytes"):
        read(path, Limits(value_bytes=1000))


def test_a_column_that_is_named_must_exist(saved):
    for events in [saved("type,order_id\na,1"), [{"type": "a", "order_id": 1}]]:
        with pytest.raises(InvalidInput, match="no column 'orderid'. Did you mean 'order_id'"):  # noqa: RUF043
            read(events, ref="orderid")


@pytest.mark.parametrize("events", [{"type": "a"}, None, b"type", ["a"], "no-such-file.csv", "."])
def test_what_is_not_events_is_refused(events):
    with pytest.raises(InvalidInput):
        read(events)


def test_no_rows_are_no_events(saved):
    assert read([]) == read(saved("")) == read(saved("type,ref\n")) == read(saved("[]")) == []


def test_progress_hears_the_count_so_far():
    counts = []
    read([{"type": "a"}] * 10_001, progress=counts.append)
    assert counts == [10_000, 10_001]


def test_a_damaged_file_is_read_or_refused_and_never_crashes(saved):
    rng, refused = random.Random(1), 0
    texts = [CLEAN, CLEAN.replace("2024-01-", "Jan 2024 "), "\n".join(map(json.dumps, EXPECTED))]
    for _ in range(1500):
        characters = list(rng.choice(texts))
        for _ in range(rng.randint(1, 3)):
            characters[rng.randrange(len(characters))] = rng.choice(["", "9" * 30, *'\0\n\r",;.:/-+e{[ 9²'])
        try:
            json.dumps(read(saved("".join(characters))), allow_nan=False)
        except InvalidInput:
            refused += 1
    assert 0 < refused < 1500
