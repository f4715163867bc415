"""Events hold JSON in either mode of values."""

from enum import Enum

import numpy
import pytest

import axiom_nb


@pytest.mark.filterwarnings("error::axiom_nb.AxiomWarning")
def test_a_payload_that_is_converted_warns_where_exact_values_were_asked_for(ax):
    ax.emit("measured", {"x": numpy.arange(2)})
    axiom_nb.open(ax.home, values="exact")
    ax.emit("measured", {"x": [0, 1]})
    with pytest.warns(axiom_nb.AxiomWarning, match="ndarray.*events hold only JSON"):
        ax.emit("measured", {"x": numpy.arange(2)})
    with ax.trigger("probe") as t, pytest.warns(axiom_nb.AxiomWarning, match="events hold only JSON"):
        t.emit("measured", {"x": numpy.arange(2)})
    assert ax.sql("SELECT payload FROM events").fetchall() == [('{"x":[0,1]}',)] * 4


def test_an_event_keeps_nothing_of_the_callers_objects(ax):
    kind = Enum("Kind", {"PAID": "paid"}, type=str).PAID
    ax.workflow(name="flow", on="paid")(
        lambda ctx: {"got": [ctx.wait_for_event("go").type, ctx.event.payload]}
    )
    ax.emit(kind, payload := {"rows": [1]}, ref="a")
    ax.emit_many([{"type": kind, "ref": "b", "payload": payload}], source=numpy.str_("file"))
    payload["rows"].append(2)
    ax.settle()
    for ref in "ab":
        ax.emit(numpy.str_("go"), ref=ref)
    ax.settle()
    assert [run.context["got"] for run in ax.runs()] == [["go", {"rows": [1]}]] * 2
    assert ax.sql("SELECT source FROM events WHERE type = 'paid' ORDER BY 1").fetchall() == [
        ("emit",),
        ("file",),
    ]
