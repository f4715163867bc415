"""An error is the same in an attached process as in the host."""

import inspect
import pkgutil
from importlib import import_module

import pytest

import axiom_nb
from axiom_nb.graph.problems import Problem
from axiom_nb.host import Session
from axiom_nb.protocol.host_requests import GetTime

ARGUMENTS = {
    "problems": [Problem("NO_START", "error", "It has no start.", "a")],
    "fields": {"amount": "It is no number."},
    "places": ["/project/a.ipynb"],
    "wait": 1.5,
}


def error_classes(base=axiom_nb.AxiomError):
    return {base}.union(*map(error_classes, base.__subclasses__()))


def example(kind):
    if not inspect.isfunction(kind.__init__):
        return kind("It went wrong.")
    names = list(inspect.signature(kind).parameters)
    return kind(*(ARGUMENTS.get(name, f"the {name}") for name in names))


@pytest.fixture
def attached(ax):
    session = Session(ax._services.home, None)
    yield session
    session.close()


def test_every_error_keeps_its_class_its_text_and_its_attributes(ax, attached):
    for package in ("model", "engine", "graph", "replay", "host", "store"):
        for module in pkgutil.walk_packages(import_module(f"axiom_nb.{package}").__path__):
            import_module(f"axiom_nb.{package}.{module.name}")
    kinds = [kind for kind in error_classes() if kind.__module__.startswith("axiom_nb.")]
    assert {"AlreadyVoted", "TaskFaulted", "StepTimeout"} < {kind.__name__ for kind in kinds}
    for sent in map(example, kinds):
        ax._services.connection.session._endpoint._handlers[GetTime] = lambda _, request, sent=sent: (
            request.respond(sent)
        )
        with pytest.raises(axiom_nb.AxiomError) as caught:
            attached.call(GetTime())
        got = caught.value
        assert (type(got), str(got), got.args, vars(got)) == (type(sent), str(sent), sent.args, vars(sent))


def test_an_error_that_quotes_broken_unicode_still_arrives(ax, attached):
    ax._services.connection.session._endpoint._handlers[GetTime] = lambda _, request: request.respond(
        axiom_nb.NotFound("\udcff")
    )
    with pytest.raises(axiom_nb.NotFound, match="udcff"):
        attached.call(GetTime())
