"""Workflows that go wrong, and short ways to read what was said about them."""

from typer.testing import CliRunner

from axiom_nb import cli
from tests.graphs import act, chain, graph

BASE_URL = "https://axiom.example.com/prefix"


def define_load(ax, name="load"):
    """A function workflow whose action fails for as long as the returned list is not empty."""
    faults = ["no rows"]

    @ax.action(name=f"read {name}")
    def read():
        if faults:
            raise ValueError(faults[0])

    ax.workflow(name=name)(lambda ctx: read())
    return faults


def define_blocked(ax):
    """The graph `flow`, whose runs are blocked until the action `missing` is defined."""
    ax.define(graph(*chain(act("missing"))))


def finished(ax, workflow, subject="s"):
    run = ax.start(workflow, subject=subject)
    ax.settle(60)
    return run


def set_base_url(ax):
    (ax.home / "settings.toml").write_text(f"[server]\nbase_url = '{BASE_URL}/'\n")


def titles(mail):
    return [str(message["Subject"]) for message in mail.messages]


def body(message):
    return message.get_body(["plain"]).get_content().replace("\r\n", "\n")


def listed(ax):
    return [(problem.kind, problem.name, problem.count) for problem in ax.problems()]


def command(home, *words):
    """This closes the process's handle on the home."""
    result = CliRunner().invoke(cli.app, [*words, "--home", str(home)], catch_exceptions=False)
    return result.exit_code, result.stdout
