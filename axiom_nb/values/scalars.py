"""Small values that JSON lacks, such as dates. Each is written as text that gives it back exactly."""

from collections.abc import Callable
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from pathlib import PosixPath
from typing import Any
from uuid import UUID
from zoneinfo import ZoneInfo

from axiom_nb.model.data.plain import is_a


def _write_moment(moment: Any) -> str:
    return f"{moment.isoformat()} {getattr(moment.tzinfo, 'key', '')}"


def _read_moment(text: str, parse: Callable[[str], Any] = datetime.fromisoformat) -> Any:
    moment, zone = text.split(" ")
    return parse(moment).astimezone(ZoneInfo(zone)) if zone else parse(moment)


def _read_timestamp(text: str) -> Any:
    import pandas

    unit, moment = text.split(" ", 1)
    return _read_moment(moment, pandas.Timestamp).as_unit(unit)


def _read_pandas(text: str) -> Any:
    import pandas

    return {"<NA>": pandas.NA, "NaT": pandas.NaT}[text]


def _read_numpy(text: str) -> Any:
    import numpy

    dtype, content = text.split(" ")
    return numpy.frombuffer(bytes.fromhex(content), dtype)[0]


# By the name that is stored: how to write a value, and how to read it.
_FORMATS: dict[str, tuple[Callable[[Any], str], Callable[[str], Any]]] = {
    "int": (hex, lambda text: int(text, 16)),
    "float": (repr, float),
    "complex": (repr, complex),
    "Decimal": (str, Decimal),
    "UUID": (str, UUID),
    "PosixPath": (str, PosixPath),
    "date": (date.isoformat, date.fromisoformat),
    "time": (time.isoformat, time.fromisoformat),
    "datetime": (_write_moment, _read_moment),
    "timedelta": (
        lambda length: f"{length.days} {length.seconds} {length.microseconds}",
        lambda text: timedelta(*map(int, text.split(" "))),
    ),
    "Timestamp": (lambda moment: f"{moment.unit} {_write_moment(moment)}", _read_timestamp),
    "NAType": (str, _read_pandas),
    "NaTType": (str, _read_pandas),
    "numpy": (lambda number: f"{number.dtype.str} {number.tobytes().hex()}", _read_numpy),
}


def write(value: Any) -> tuple[str, str] | None:
    """Returns the name of the value's format and its text, if they give this exact value back."""
    is_numpy = is_a(value, "numpy", "generic") and value.dtype.kind in "biufcmM" and value.itemsize <= 16
    if (name := "numpy" if is_numpy else type(value).__name__) not in _FORMATS:
        return None
    try:
        (text := _FORMATS[name][0](value)).encode()
        back = read(name, text)
        same = type(back) is type(value) and (name == "int" or repr(back) == repr(value))
    # The value belongs to another library's class of that name, or is an unusual value of the right class.
    except Exception:
        return None
    return (name, text) if same else None


def read(name: str, text: str) -> Any:
    return _FORMATS[name][1](text)
