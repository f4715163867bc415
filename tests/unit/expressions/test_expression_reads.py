"""The values that a filter read, as an event's page and the filter's preview show them."""

import pytest

from axiom_nb.expressions.reads import Read, values_read

EVENT = {"type": "placed", "payload": {"amount": 900, "note": None, "ship to": "NL", "lines": [{"n": 2}]}}


@pytest.mark.parametrize(
    ("expression", "expected"),
    [
        ("", []),
        ("event.payload.amount > 5 && event.payload.amount < 9", [Read("event.payload.amount", 900)]),
        ("false && event.type == 'event.ref'", [Read("event.type", "placed")]),
        ("event.payload.note != null", [Read("event.payload.note", None)]),
        ("event['payload']['ship to'] == 'DE'", [Read("event.payload['ship to']", "NL")]),
        ("event.payload.lines[0].n > 2", [Read("event.payload.lines[0].n", 2)]),
        ("event.payload.lines[1].n > 2", [Read("event.payload.lines[1].n", None, True)]),
        ("event.payload.lines.stream().anyMatch(l -> l.n > 2)", [Read("event.payload.lines", [{"n": 2}])]),
        ("event.payload.amuont > 5", [Read("event.payload.amuont", None, True, "event.payload.amount")]),
        ("event.paylod.amount > 5", [Read("event.paylod.amount", None, True, "event.payload.amount")]),
        ("Math.abs(event.payload.total) > 5", [Read("event.payload.total", None, True)]),
    ],
)
def test_each_path_is_given_with_its_value_or_its_near_miss(expression, expected):
    assert values_read(expression, {"event": EVENT}) == expected
