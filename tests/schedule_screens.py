"""Speaks to a view that lists schedules, as its front end does."""

import nbformat

from axiom_nb.widgets.feed import Feed


class Screen:
    def __init__(self, view):
        self.feed = Feed(view, lambda snapshot: None)

    def reply(self, command, **args):
        return self.feed.receive({"id": 1, "command": f"schedule_{command}", "args": args})

    def do(self, command, **args):
        reply = self.reply(command, **args)
        assert reply["refusal"] is None
        return reply["result"]

    def draft(self, name=None, workflow=None):
        return self.do("form", name=name, workflow=workflow)["draft"]

    def rows(self):
        self.feed.refresh()
        state = self.feed.snapshot["state"]
        return state.get("schedules", state)["rows"]


def write(path, *sources):
    """The first cell has the parameters."""
    cells = [nbformat.v4.new_code_cell(source) for source in sources]
    cells[0].metadata["tags"] = ["parameters"]
    nbformat.write(nbformat.v4.new_notebook(cells=cells), path)
    return path
