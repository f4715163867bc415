"""Helpers for tests of the inbox page."""

from tests.graphs import chain, graph

PHONE = {"width": 360, "height": 740, "is_mobile": True, "has_touch": True}
LAPTOP = {"width": 1100, "height": 800}


def start(ax, node, subject="order/1", **inputs):
    ax.define(graph(*chain(node)))
    run = ax.start("flow", subject=subject, inputs=inputs)
    ax.settle()
    return run


def button(page, name):
    return page.get_by_role("button", name=name, exact=True)


def fits_the_phone(page):
    return page.evaluate(
        "[...document.querySelectorAll('button, input, h4, dd')]"
        ".every((each) => each.getBoundingClientRect().right <= 360)"
    )
