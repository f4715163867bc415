import pytest

from axiom_nb import InvalidInput


def test_a_preview_agrees_with_what_the_subscription_then_does(ax):
    @ax.workflow
    def noop(ctx):
        pass

    filter = "event.payload.amount > 5"
    ax.subscribe("large", on="order", filter=filter, start=noop)
    for id, amount in enumerate([1, 9, "many", 7]):
        ax.emit("order", {"amount": amount}, id=id, ref=f"order/{id}")
    ax.emit("other", {"amount": 9})
    preview = ax.preview_filter(filter, on="order")

    def ledger(outcome):
        return ax.sql("select event_id from ledger where outcome = ? order by n desc", [outcome]).fetchall()

    assert preview.examined == 4
    assert [(event.id,) for event in preview.matches] == ledger("started") == [("3",), ("1",)]
    assert [(event.id,) for event in preview.errors] == ledger("filter-error") == [("2",)]
    assert "many" in preview.errors[0].error


def test_a_preview_looks_at_the_newest_events_only(ax):
    ax.emit_many([{"type": "tick", "id": str(n)} for n in range(700)])
    assert [event.id for event in ax.preview_filter("", limit=600).matches] == [
        str(n) for n in range(699, 99, -1)
    ]


@pytest.mark.parametrize("filter, limit", [("event.type ==", 1), ("context.x", 1), ("", 0)])
def test_a_preview_refuses_what_a_subscription_would(ax, filter, limit):
    with pytest.raises(InvalidInput):
        ax.preview_filter(filter, limit=limit)
