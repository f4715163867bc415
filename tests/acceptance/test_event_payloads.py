"""Events hold JSON in either mode of values."""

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
