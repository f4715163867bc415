"""Keeps what libraries log about a request out of the process's log, since its URL may hold a secret."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

_records: ContextVar[list[logging.LogRecord] | None] = ContextVar("diverted_records", default=None)


@contextmanager
def diverted(*loggers: str) -> Iterator[list[logging.LogRecord]]:
    """What this thread logs there during the block goes to the list instead. Other threads log as before."""
    for name in loggers:
        logging.getLogger(name).addFilter(_divert)
    token = _records.set(records := list[logging.LogRecord]())
    try:
        yield records
    finally:
        _records.reset(token)


def _divert(record: logging.LogRecord) -> bool:
    if (records := _records.get()) is not None:
        records.append(record)
    return records is None
