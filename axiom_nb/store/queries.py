"""Queries that may take long: each sees one moment of the home, and can be stopped."""

import io
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress

import duckdb

from axiom_nb.model.errors import QueryError
from axiom_nb.model.limits import Limits
from axiom_nb.model.stopping import StopFlag
from axiom_nb.model.values import Json
from axiom_nb.platform import posix

BATCH_ROWS = 122_880
# A result's size is checked after each batch, which is small because a row may be large.
_RESULT_BATCH_ROWS = 8192
_INTERRUPT_AGAIN_S = 0.02
_LONG_S, _NICENESS = 0.1, 10


@contextmanager
def interrupting(cursor: duckdb.DuckDBPyConnection, stop: StopFlag) -> Iterator[None]:
    """DuckDB forgets an interrupt that comes between two statements, so it is sent until the block ends."""
    over, sending = threading.Event(), threading.Lock()

    def insist() -> None:
        while not over.is_set():
            with sending, suppress(duckdb.Error):
                if not over.is_set():  # The cursor will be used for other queries.
                    cursor.interrupt()
            over.wait(_INTERRUPT_AGAIN_S)

    try:
        with stop.calling(lambda: threading.Thread(target=insist, daemon=True).start()):
            yield
    finally:
        with sending:
            over.set()


@contextmanager
def giving_way() -> Iterator[None]:
    """Lowers the thread's priority if the block takes long, so that the engine runs first.

    It is never raised again.
    """
    timer = threading.Timer(_LONG_S, posix.lower_priority, [threading.get_native_id(), _NICENESS])
    timer.start()
    try:
        yield
    finally:
        timer.cancel()


def arrow_stream(cursor: duckdb.DuckDBPyConnection, query: str, params: Json, limits: Limits) -> bytes:
    import pyarrow

    sink = io.BytesIO()  # A BytesIO grows in small steps, and gives its bytes without a copy.
    try:
        batches = cursor.sql(query, params=params).to_arrow_reader(_RESULT_BATCH_ROWS)
        with pyarrow.ipc.new_stream(sink, batches.schema) as stream:
            for batch in batches:
                stream.write_batch(batch)
                if sink.tell() > limits.result_bytes:
                    what = f"The result, without a LIMIT or a GROUP BY, is {sink.tell():,} bytes or more"
                    raise limits.exceeded("result_bytes", what)
    except (OSError, pyarrow.ArrowException) as error:  # An error in a later batch arrives as one of these.
        raise QueryError(str(error)) from None
    return sink.getvalue()
