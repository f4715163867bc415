"""What is appended to the journal comes back whole from the tables."""

import os
from contextlib import closing

import msgspec
import numpy
import pytest

from axiom_nb.model.rows import Row, as_plain
from axiom_nb.model.runs import Subject
from axiom_nb.model.stopping import StopFlag
from axiom_nb.store import Store


@pytest.fixture
def store():
    with closing(Store(None)) as opened:
        yield opened


def folded(store, subject):
    store.append(1, {"subjects": [subject]})
    store.fold()
    return store.read("subject", ref="order/1")


def test_no_row_has_a_default_that_would_fold_to_another_value():
    fields = [field for row in Row.__subclasses__() for field in msgspec.structs.fields(row)]
    assert {(field.default, field.default_factory) for field in fields if not field.required} == {
        (None, msgspec.NODEFAULT)
    }


def test_columns_that_were_left_out_come_back_as_null(store):
    subject = Subject(1, "id", "order/1", "Größe 😀 '\\\0", 5, 5, {"kept": None})
    assert folded(store, subject) == [as_plain(subject)]


def test_a_subclass_of_text_is_stored_as_text(store):
    [row] = folded(store, Subject(1, "id", numpy.str_("order/1"), numpy.str_("An order"), 5, 5, {}))
    assert row["title"] == "An order"


def test_only_appending_goes_without_the_optimizer(store):
    assert store.records("select current_setting('enable_optimizer') as is_on", [], StopFlag()) == [
        {"is_on": True}
    ]


def test_dropping_the_cache_frees_memory_and_leaves_the_limit_as_it_was(tmp_path, monkeypatch):
    def state():
        return store.records(
            "select current_setting('memory_limit') as most, memory_usage_bytes as cached "
            "from duckdb_memory() where tag = 'BASE_TABLE'",
            [],
            StopFlag(),
        )[0]

    monkeypatch.setattr("axiom_nb.store.memory._CACHE_BYTES", 2_000_000)
    with closing(Store(tmp_path / "history.duckdb")) as store:
        store.append(1, {"events": [{"id": os.urandom(500).hex()} for _ in range(10_000)]})
        store.checkpoint()
        store.records("select max(id) from events", [], StopFlag())
        before = state()
        store.drop_cache()
        assert state()["most"] == before["most"] and state()["cached"] < before["cached"] / 2
