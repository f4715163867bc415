"""Speaks to a widget's Python half as a front end does."""

import threading
import time

from msgspec import to_builtins

from tests.graphs import graph

MARKUP = "<img src=x onerror=alert(1)>"


def started(ax, *parts, subject="order/1", **settings):
    ax.define(graph(*parts))
    run = ax.start("flow", subject=subject, **settings)
    ax.settle()
    return run


def page(widget):
    return widget._snapshot["state"]["page"]


def shown(widget):
    return page(widget)["state"]


def inbox_rows(view):
    """Each task of an `InboxPage` with its contents, as the front end gets them."""
    return [to_builtins(row) | to_builtins(view.contents(row.id)) for row in view.state().rows]


def tell(widget, command, /, **args):
    """Gives the reply to a command for the frame around the pages."""
    replies = []
    widget.send = replies.append
    widget._handle_custom_msg({"id": "1", "command": command, "args": args}, [])
    [reply] = replies
    return reply


def send(widget, command, **args):
    """Gives the refusal, or None."""
    return tell(widget, "within", page=page(widget)["key"], command=command, args=args)["refusal"]


def result(widget, command, **args):
    reply = tell(widget, "within", page=page(widget)["key"], command=command, args=args)
    assert reply["refusal"] is None
    return reply["result"]


def after(widget, command, **args):
    """The state once the command has been carried out."""
    result(widget, command, **args)
    assert page(widget)["problem"] == ""
    return shown(widget)


def follow(widget, view, **args):
    """The state of the page that a link leads to."""
    assert tell(widget, "open", view=view, args=args)["refusal"] is None
    assert page(widget)["problem"] == ""
    return shown(widget)


def present(widget, presence, view="a"):
    widget._handle_custom_msg({"output": view, "presence": presence}, [])


def pushed(widget, arrived):
    """Waits for a state for which `arrived` holds, asking for none."""
    changed = threading.Event()
    widget.observe(lambda _: changed.set(), "_snapshot")
    while not arrived(shown(widget)):
        assert changed.wait(30)
        changed.clear()


def eventually(holds):
    deadline = time.monotonic() + 30
    while not holds() and time.monotonic() < deadline:
        time.sleep(0.01)
    return holds()
