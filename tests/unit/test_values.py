import dataclasses
import enum
import os
import subprocess
import sys
from collections import Counter, namedtuple
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal
from pathlib import Path
from uuid import UUID

import numpy as np
import pandas as pd
import pyarrow as pa
import pydantic
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from axiom_nb.model.data.plain import to_plain
from axiom_nb.model.errors import InvalidInput, LimitExceeded, UnstorableValue
from axiom_nb.model.home import Home
from axiom_nb.model.limits import DEFAULT_LIMITS, Limits
from axiom_nb.values import File, UnreadableValue, decode, encode


class Colour(enum.Enum):
    RED = "red"


class LinearRegression:
    pass


@dataclasses.dataclass
class Point:
    x: float
    seen: date


class Order(pydantic.BaseModel):
    number: int = pydantic.Field(alias="No")
    extra: object = None


@pytest.fixture
def home(home):
    return Home(home)


def plain(value, limits=DEFAULT_LIMITS):
    return to_plain(value, "The output", limits)


FATES = [
    ((1, 2), [1, 2]),
    (namedtuple("Pair", "a b")(1, 2), [1, 2]),
    ({"b", "c", "a"}, ["a", "b", "c"]),
    (range(2), [0, 1]),
    (Counter("aab"), {"a": 2, "b": 1}),
    ({1: "a", date(2026, 1, 2): "b", np.int64(3): "c"}, {"1": "a", "2026-01-02": "b", "3": "c"}),
    (Colour.RED, "red"),
    (Point(np.float32(0.5), date(2026, 1, 2)), {"x": 0.5, "seen": "2026-01-02"}),
    (Order(No=7, extra=np.int8(1)), {"No": 7, "extra": 1}),
    (Path("a/b"), "a/b"),
    (UUID(int=1), "00000000-0000-0000-0000-000000000001"),
    (Decimal("1.10"), "1.10"),
    (b"text", "text"),
    (datetime(2026, 1, 2, 3, tzinfo=UTC), "2026-01-02T03:00:00Z"),
    (datetime(2026, 1, 2, 3), "2026-01-02T03:00:00"),
    (time(9, 30), "09:30:00"),
    (timedelta(days=1, seconds=90), "P1DT1M30S"),
    (pd.Timestamp("2026-01-02", tz="UTC"), "2026-01-02T00:00:00Z"),
    (pd.Index(["a", "b"]), ["a", "b"]),
    (pd.array([1, None], dtype="Int64"), [1, None]),
    (np.array(["2026-01-02", "NaT"], "datetime64[ns]"), ["2026-01-02T00:00:00", None]),
    (np.timedelta64(10**9, "ns"), "PT1S"),
    (np.bool_(True), True),
    (np.uint64(2**63), 2**63),
    (np.longdouble(2), 2.0),
    (np.array([[1.5, np.nan]]), [[1.5, None]]),
    ([float("nan"), float("-inf")], [None, None]),
    ([pd.NaT, pd.NA, np.float64("inf"), Decimal("NaN")], [None] * 4),
]


@pytest.mark.parametrize(("value", "fate"), FATES, ids=lambda value: type(value).__name__)
def test_each_kind_of_value_has_its_stated_fate(value, fate):
    assert repr(plain(value)) == repr(fate)


def cycle():
    value = []
    value.append(value)
    return value


@pytest.mark.parametrize(
    ("value", "cause"),
    [
        (LinearRegression(), r"\[0\] is a LinearRegression, .*axiom_nb.File"),
        (Order(No=1, extra=[LinearRegression()]), r"\[0\]\['extra'\]\[0\] is a LinearRegression"),
        (cycle(), r"\[0\]\[0\] is a list that contains itself"),
        ((n for n in [1]), r"\[0\] is a generator.*list\("),
        (2**64, r"\[0\] is a whole number of more than 64 bits"),
        ("a\ud800", r"\[0\] has text with the lone surrogate '\\ud800'"),
        (b"\xff", r"\[0\] is a bytes"),
        ({1: "a", "1": "b"}, r"\[0\] has two keys that both become the text '1'"),
        ({LinearRegression(): 1}, r"\[0\] has a LinearRegression as a key"),
        (pd.DataFrame({"mixed": [1, "a"]}), r"\[0\] is a DataFrame that cannot be stored.*column mixed"),
        (File("absent.bin"), r"\[0\] is a File that cannot be stored. There is no file at .*absent.bin"),
    ],
    ids=lambda value: type(value).__name__,
)
def test_anything_else_is_refused_with_its_path_and_type(value, cause, home):
    with pytest.raises(UnstorableValue, match=r"^The output at \['model'\]" + cause):
        encode({"model": [value]}, "The output", home)
    assert not list(home.folder.glob("files/*"))


@pytest.mark.parametrize("leaf", [1, date(2026, 1, 2)])
def test_depth_is_limited(leaf):
    def nested(depth):
        value = leaf
        for _ in range(depth):
            value = [value]
        return value

    assert str(plain(nested(100))).count("[") == 100
    for depth in (101, 5000):
        with pytest.raises(LimitExceeded, match="json_depth"):
            plain(nested(depth))


@pytest.mark.parametrize(
    "value", ["x" * 50, [date.min] * 5, range(10**12), np.broadcast_to(0.0, 10**11)], ids=type
)
def test_size_is_limited_before_a_huge_value_is_copied(value):
    with pytest.raises(LimitExceeded, match="value_bytes = 50"):
        plain(value, Limits(value_bytes=50))


JSON = st.recursive(
    st.none() | st.booleans() | st.integers(-(2**63), 2**64 - 1) | st.floats(-1e308, 1e308) | st.text(),
    lambda values: st.lists(values) | st.dictionaries(st.text(), values),
    max_leaves=8,
)


@settings(derandomize=True, max_examples=60, deadline=None)
@given(JSON)
def test_plain_values_are_unchanged_on_the_fast_path_and_the_slow(value):
    assert repr(plain(value)) == repr(plain([value, date.min])[0]) == repr(value)


def test_copies_are_private(home):
    value = {"a": [1]}
    plain(value)["a"].append(2)
    decode(value, home)["a"].append(3)
    assert value == {"a": [1]}


def test_plain_values_import_nothing_heavy():
    script = """
import sys
from axiom_nb.model.home import Home
from axiom_nb import values
from axiom_nb.actions import notebook, python
assert values.decode(values.encode({"a": [1]}, "It", Home(None)), Home(None)) == {"a": [1]}
print({"pydantic", "pydantic_core", "numpy", "pandas", "papermill", "nbformat"} & set(sys.modules))
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "set()\n"


FRAME = pd.DataFrame(
    {
        "n": pd.array([1, None], dtype="Int64"),
        "x": [0.5, np.nan],
        "kind": pd.Categorical(["a", "b"]),
        "at": pd.to_datetime(["2026-01-02", None]).tz_localize("Europe/Paris"),
    },
    index=pd.Index(["p", "q"], name="key"),
)


@pytest.mark.parametrize(
    "frame", [FRAME, FRAME.iloc[:0, :2], FRAME.set_index("x", append=True), pd.DataFrame([[1, 2], [3, 4]])]
)
def test_a_frame_comes_back_with_its_index_and_types(frame, home):
    stored = encode({"deep": [frame]}, "It", home)
    assert stored["deep"][0].keys() == {"$axiom", "digest", "rows"}
    pd.testing.assert_frame_equal(decode(stored, home)["deep"][0], frame)


@pytest.mark.parametrize("series", [FRAME["x"], pd.Series([1, 2]), pd.Series([1], name=0)])
def test_a_series_comes_back_with_its_name(series, home):
    pd.testing.assert_series_equal(decode(encode(series, "It", home), home), series)


def test_an_arrow_table_comes_back_as_one(home):
    table = pa.table({"a": [1, None], "b": [["x"], []]})
    assert decode(encode(table, "It", home), home).equals(table)


def test_a_decoded_frame_can_be_changed_without_changing_the_stored_one(home):
    stored = encode(FRAME, "It", home)
    frame = decode(stored, home)
    frame.loc["p", ["x", "kind"]] = [9.0, "b"]
    pd.testing.assert_frame_equal(decode(stored, home), FRAME)


def test_tables_do_not_count_towards_the_size_limit_and_equal_ones_are_kept_once(home):
    small = Home(home.folder, Limits(value_bytes=300))
    first, second = encode([pd.DataFrame({"n": range(10_000)}) for _ in range(2)], "It", small)
    assert first == second
    assert len(list(home.files.iterdir())) == 1


def test_a_file_is_copied_into_the_home_and_never_changes(home, tmp_path):
    original = tmp_path / "my model.tar.gz"
    original.write_text("first")
    stored = encode(Order(No=1, extra=File(original)), "It", home)
    original.write_text("second")
    file = decode(stored, home)["extra"]
    assert (file.name, file.read_text(), file.read_bytes()) == ("my model.tar.gz", "first", b"first")
    assert os.fspath(file) == str(home.files / f"{stored['extra']['digest']}.tar.gz")
    assert not file.path.stat().st_mode & 0o222
    with pytest.raises(InvalidInput, match="only be read"):
        file.open("w")
    inode = file.path.stat().st_ino
    assert encode(file, "It", home) == stored["extra"]
    assert file.path.stat().st_ino == inode


def test_a_dict_that_only_looks_like_a_marker_stays_a_dict(home, tmp_path):
    (tmp_path / "other.parquet").write_text("not a table")
    digest = encode(File(tmp_path / "other.parquet"), "It", home)["digest"]
    lookalikes = [
        {"$axiom": "file", "digest": "../../other", "name": "x.parquet"},
        {"$axiom": "file", "digest": str(tmp_path / "other"), "name": "x.parquet"},
        {"$axiom": "file", "digest": digest, "name": "../x.parquet"},
        {"$axiom": "file", "digest": digest, "name": 5},
        {"$axiom": "pandas", "digest": digest},
        {"$axiom": "pandas", "digest": "0" * 64},
        {"$axiom": ["pandas"], "digest": None},
        {"$axiom": "pickle"},
    ]
    assert decode(lookalikes, home) == lookalikes


def test_periods_come_back_in_a_process_that_has_written_none(home):
    stored = encode(pd.DataFrame({"x": [1]}, pd.period_range("2026-01", periods=1, freq="M")), "It", home)
    script = f"from axiom_nb.values import restored\nprint(restored({stored}, '{home.folder}').index[0])"
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "2026-01\n"


def test_code_that_another_python_compiled_is_never_loaded(home, monkeypatch):
    stored = encode(lambda: 7, "It", home, exact=True)
    assert decode(stored, home)() == 7
    monkeypatch.setattr("axiom_nb.values.objects._PYTHON", "4.0")
    with pytest.raises(UnreadableValue, match=r"code that Python 3.\d+ compiled, and this is Python 4.0"):
        decode(stored, home)
