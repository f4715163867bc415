"""Seeded random values of the kinds that users pass between steps, and a strict comparison of them."""

import collections
import dataclasses
import datetime as dt
import enum
import fractions
import math
from decimal import Decimal
from pathlib import Path
from uuid import UUID
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pydantic


class Colour(enum.StrEnum):
    RED = "red"


@dataclasses.dataclass(frozen=True)
class Point:
    x: float
    seen: dt.date


class Order(pydantic.BaseModel):
    number: int
    due: dt.date


Pair = collections.namedtuple("Pair", "a b")
PARIS = ZoneInfo("Europe/Paris")
PLAIN = [
    None,
    True,
    False,
    0,
    -7,
    2**63,
    1.0,
    -0.0,
    0.1,
    1e308,
    5e-324,
    "",
    "é\0\"'\\",
    "2026-01-02",
    "$axiom",
]
KEYS = [
    *("a", "b", "1", "$axiom", "$axiom-end", 1, 2025, None, 1.5, (1, "a"), dt.date(2026, 1, 2)),
    *(frozenset([1]), Colour.RED, np.int64(3), b"k"),
]
OTHERS = [
    *(
        2**70,
        -(10**5000),
        math.inf,
        -math.inf,
        math.nan,
        1 + 2j,
        "a\ud800",
        b"\xff\0",
        bytearray(b"x"),
        range(3),
    ),
    *(
        Decimal("1.10"),
        Decimal("NaN"),
        UUID(int=1),
        Path("a/b"),
        fractions.Fraction(1, 3),
        Colour.RED,
        Pair(1, (2,)),
    ),
    *(dt.date(2026, 1, 2), dt.time(9, 30), dt.timedelta(-1, 2, 3), dt.datetime(2026, 1, 2, 3)),
    *(dt.datetime(2026, 10, 25, 2, 30, tzinfo=PARIS, fold=1), dt.datetime(2026, 1, 2, tzinfo=dt.UTC)),
    *(np.float32(0.1), np.float64("nan"), np.int8(-1), np.uint64(2**63), np.bool_(True), np.str_("x")),
    *(np.datetime64("2026-01-02"), np.timedelta64(1, "ns"), np.longdouble(1) / 3),
    *(
        pd.Timestamp("2026-01-02 03:04:05.000000006", tz=PARIS),
        pd.Timedelta(1),
        pd.NA,
        pd.NaT,
        pd.Period("2026Q1"),
    ),
    *(Point(0.5, dt.date(2026, 1, 2)), Order(number=1, due=dt.date(2026, 1, 2)), collections.Counter("aab")),
    *(
        collections.deque([1], 3),
        collections.OrderedDict(b=1, a=2),
        pd.Index(["a", 1]),
        pd.Categorical([1, 2]),
    ),
    {"$axiom": "pandas", "digest": "0" * 64, "rows": 3},
]
DTYPES = [
    "bool",
    "int8",
    ">i4",
    "uint64",
    "float16",
    "float64",
    "complex64",
    "M8[D]",
    "m8[ns]",
    "U3",
    "S2",
    "O",
]


def any_value(random, depth=3):
    def items():
        return [any_value(random, depth - 1) for _ in range(random.randrange(4))]

    kinds = [
        lambda: random.choice(PLAIN),
        lambda: random.choice(OTHERS),
        lambda: random.choice(OTHERS),
        lambda: any_array(random),
        lambda: any_table(random),
        lambda: any_table(random),
    ]
    containers = [
        items,
        lambda: tuple(items()),
        lambda: random.choice([set, frozenset])(random.sample(KEYS, 3)),
        lambda: {random.choice(KEYS): item for item in items()},
        lambda: {f"key {n}": item for n, item in enumerate(items())},
        lambda: [random.choice(OTHERS)] * 40,
    ]
    return random.choice(kinds + containers * bool(depth))()


def any_array(random):
    shape = random.choice([(), (0,), (3,), (2, 3), (2, 0, 2), (4, 2, 2)])
    numbers = np.array([random.randrange(100) for _ in range(math.prod(shape))]).reshape(shape)
    array = numbers.astype(random.choice(DTYPES))
    if array.dtype.kind == "f" and array.size:
        array.flat[0] = random.choice([np.nan, np.inf])
    return random.choice(
        [
            lambda: array,
            lambda: array.T,
            lambda: array[::2] if array.ndim else array,
            lambda: np.ma.masked_array(numbers, numbers > 50),
            lambda: np.zeros(2, [("é", "i4"), ("b", "f8")]),
        ]
    )()


def any_table(random):
    rows, columns = random.choice([0, 1, 3, 3, 3]), random.choice([0, 1, 2, 3])
    frame = pd.DataFrame({n: any_cells(random, rows) for n in range(columns)}, index=range(rows))
    frame.index, frame.columns = any_labels(random, rows), any_labels(random, columns)
    return random.choice(
        [
            *[lambda: frame] * 6,
            lambda: frame.iloc[:, 0] if columns else pd.Series([], dtype=float),
            lambda: pl.DataFrame({"a": [1.5, math.nan], "b": pl.Series(["x", None], dtype=pl.Categorical)}),
            lambda: pl.Series("s", [[1], None], dtype=pl.List(pl.Int8)),
            lambda: pa.table({"a": pa.array([1, None], random.choice([pa.int8(), pa.timestamp("s")]))}),
        ]
    )()


def any_cells(random, rows):
    days = pd.date_range("2026-01-01", periods=3)
    choices = [
        *([1, 2, 3], [0.5, np.nan, np.inf], [True, False, True], ["a", None, ""], [1j, 2, 3]),
        *(
            pd.array([1, None, 3], "Int8"),
            pd.array([True, None, False]),
            pd.array(["a", None, "c"], "string"),
        ),
        *(days, days.as_unit("s"), days.tz_localize(PARIS), days - days[0], days.to_period("D")),
        *(
            pd.cut([1, 2, 3], 2),
            pd.Categorical([3, None, 1], [3, 2, 1], True),
            pd.Categorical(["b", "a", "b"]),
        ),
        *(pd.interval_range(0, 3), pd.arrays.SparseArray([0, 0, 1]), np.ones(3, "float16")),
        *(
            pd.Series(cells, dtype=object)
            for cells in [
                [2**60 + 1, None, 1],
                [1, 2.5, 3],
                [1, "a", None],
                ["a", np.nan, None],
                [{"x": 1}, {"y": "b"}, {}],
                [[1], [], (2,)],
                list(days.date),
                [Decimal("1.5"), Decimal("1.25"), None],
                [Colour.RED] * 3,
            ]
        ),
    ]
    return pd.Series(random.choice(choices)).iloc[:rows]


def any_labels(random, count):
    days = pd.date_range("2026-01-01", periods=3)
    choices = [
        *[["a", "b", "c"]] * 3,
        pd.RangeIndex(3),
        pd.RangeIndex(10, 4, -2),
        [2024, 2025, 7],
        [False, True, True],
        ["shop", 2024, 1.5],
        ["a", "a", "b"],
        [1, "1", None],
        [0.5, np.nan, 2],
        pd.Index(["a", "b", "c"], dtype=object),
        days,
        days.tz_localize(PARIS),
        days.as_unit("s"),
        days.to_period("M"),
        days - days[0],
        list(days.date),
        pd.interval_range(0, 3),
        pd.CategoricalIndex(pd.cut([1, 2, 3], 3)),
        pd.array([1, None, 3], "Int64"),
        pd.MultiIndex.from_tuples([("a", 1), ("a", 2), ("All", "")]),
        pd.MultiIndex.from_arrays([days, [True] * 3]),
        pd.Index([(1, 2), (3,), "c"], tupleize_cols=False),
    ]
    labels = random.choice(choices)
    labels = (labels if isinstance(labels, pd.Index) else pd.Index(labels))[:count]
    return labels.set_names([random.choice([None, None, "a", "name", 7]) for _ in range(labels.nlevels)])


def assert_same(got, wanted):
    """Equal, and of the same types throughout. It shares nothing with the product's own comparison."""
    assert type(got) is type(wanted)
    if isinstance(wanted, pd.DataFrame):
        pd.testing.assert_frame_equal(
            got, wanted, check_exact=True, check_index_type=True, check_column_type=True
        )
        for n in range(wanted.shape[1]):
            if pd.api.types.is_object_dtype(wanted.dtypes.iloc[n]):
                assert_same(list(got.iloc[:, n]), list(wanted.iloc[:, n]))
        assert [list(map(type, labels)) for labels in got.axes] == [list(map(type, x)) for x in wanted.axes]
    elif isinstance(wanted, pd.Series):
        pd.testing.assert_series_equal(got, wanted, check_exact=True, check_index_type=True)
    elif isinstance(wanted, np.ndarray):
        assert (got.dtype, got.shape, repr(got.tolist())) == (
            wanted.dtype,
            wanted.shape,
            repr(wanted.tolist()),
        )
    elif isinstance(wanted, pl.DataFrame | pl.Series | pa.Table):
        assert got.equals(wanted) and repr(got) == repr(wanted)
    elif type(wanted) in (list, tuple):
        assert len(got) == len(wanted)
        for pair in zip(got, wanted, strict=True):
            assert_same(*pair)
    elif type(wanted) is dict:
        assert_same(list(got.items()), list(wanted.items()))
    elif isinstance(wanted, set | frozenset):
        assert sorted(map(repr, got)) == sorted(map(repr, wanted))
    else:
        assert got == wanted if type(wanted) is int else repr(got) == repr(wanted)


def is_equal(got, wanted):
    """As `==` has it, but for tuples, which the mode "json" makes lists of without a word."""
    if isinstance(wanted, pd.DataFrame | pd.Series | np.ndarray | pl.DataFrame | pl.Series | pa.Table):
        try:
            assert_same(got, wanted)
        except AssertionError:
            return False
        return True
    if type(wanted) in (list, tuple):
        return type(got) is list and len(got) == len(wanted) and all(map(is_equal, got, wanted))
    if type(wanted) is dict:
        return (
            type(got) is dict and list(got) == list(wanted) and is_equal([*got.values()], [*wanted.values()])
        )
    return (got == wanted) is True or (got == wanted) is np.True_
