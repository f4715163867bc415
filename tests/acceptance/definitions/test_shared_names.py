"""Two functions never become one action, or one workflow, unnoticed."""

import functools
import warnings

import pytest

import axiom_nb
from tests import kernels as real
from tests.kernels import OPEN, script

kernels = real.kernels


def logged(function):
    def inner(*arguments):
        return function(*arguments)

    return inner


def saying(word):
    def say(ctx=None):
        return {"got": word}

    return say


class Shop:
    def __init__(self, word):
        self.word = word

    def say(self):
        return {"got": self.word}


def decorated(ax):
    @ax.action
    @logged
    def charge():
        return {"got": "charged"}

    @ax.action
    @logged
    def refund():
        return {"got": "refunded"}

    return [charge, refund]


def from_a_factory(ax):
    charge = ax.action(saying("charged"))
    refund = ax.action(saying("refunded"))
    return [charge, refund]


def from_a_factory_that_defines(ax):
    def make(word):
        @ax.action
        def say():
            return {"got": word}

        return say

    charge = make("charged")
    refund = make("refunded")
    return [charge, refund]


def methods(ax):
    charge = ax.action(Shop("charged").say)
    refund = ax.action(Shop("refunded").say)
    return [charge, refund]


@pytest.mark.parametrize("define", [decorated, from_a_factory, from_a_factory_that_defines, methods])
def test_the_second_function_is_named_for_its_variable_and_each_runs_its_own_code(ax, define):
    for _ in range(2):
        with pytest.warns(axiom_nb.AxiomWarning, match="so this one is named 'refund'"):
            charge, refund = define(ax)
        assert charge.name in ("inner", "say") and refund.name == "refund"

    @ax.workflow
    def both(ctx):
        return {"got": [charge()["got"], refund()["got"]]}

    assert ax.start(both, subject="s").wait(30).context["got"] == ["charged", "refunded"]


def test_workflows_from_one_factory_stay_apart(ax):
    with pytest.warns(axiom_nb.AxiomWarning, match="already the workflow 'say'"):
        charge = ax.workflow(saying("charged"))
        refund = ax.workflow(saying("refunded"))
    found = [ax.start(each, subject="s").wait(30).context["got"] for each in (charge, refund)]
    assert found == ["charged", "refunded"]


def in_a_loop(ax):
    return {word: ax.action(saying(word)) for word in ("a", "b")}


def by_default_arguments(ax):
    for word in ("a", "b"):

        @ax.action
        def say(word=word):
            return word


def unassigned_methods(ax):
    eu, us = Shop("eu"), Shop("us")
    ax.action(eu.say)
    ax.action(us.say)


def partials_under_one_name(ax):
    charge = ax.action(functools.partial(saying, "charged"), name="pay")
    refund = ax.action(functools.partial(saying, "refunded"), name="pay")
    return [charge, refund]


@pytest.mark.parametrize(
    "define", [in_a_loop, by_default_arguments, unassigned_methods, partials_under_one_name]
)
def test_a_function_that_has_no_other_name_replaces_the_first_with_a_warning(ax, define):
    with pytest.warns(axiom_nb.AxiomWarning, match="is now another function"):
        define(ax)


def test_names_that_are_given_and_replacements_that_are_meant_raise_no_warning(ax):
    with warnings.catch_warnings(record=True) as seen:
        warnings.simplefilter("always")
        first = ax.action(saying("a"), name="a")
        second = ax.action(saying("b"), name="b")
        third = ax.action(saying("c"), name="a", replace=True)
    assert [each.name for each in (first, second, third)] == ["a", "b", "a"]
    assert not [each for each in seen if "another function" in str(each.message).lower()]


HELPERS = """
def logged(function):
    def inner(): return function()
    return inner
def make(n):
    def scale(): return n
    return scale
class Shop:
    def send(self): return 1
def plain(): return 1
"""
CHARGE = "@ax.action\n@logged\ndef charge(): return 'charged'"
REFUND = "@ax.action\n@logged\ndef refund(): return 'refunded'"
PAY = "@ax.workflow\ndef pay(ctx): return {'got': [charge(), refund()]}"


def test_editing_a_cell_is_a_redefinition_and_a_restart_does_not_swap_the_names(kernels):
    kernel = kernels()
    cells = [
        CHARGE,
        "double = ax.action(make(1))",
        "shop = Shop(); ax.action(shop.send)",
        "a = ax.action(plain)",
    ]
    edited = [cell.replace("1", "2").replace("charged", "taken").replace("a = ", "b = ") for cell in cells]
    assert "another function" not in kernel.run(OPEN, HELPERS, *cells, *cells, *edited).lower()
    kernel.run(REFUND, PAY)
    kernel.restart()
    kernel.run(OPEN, HELPERS, REFUND.replace("refunded", "returned"))
    assert (
        kernel.run("print(ax.start('pay', subject='s').wait(60).context['got'])") == "['taken', 'returned']\n"
    )


def test_two_modules_functions_of_one_name_stay_apart_in_every_process(home, tmp_path):
    for module in ("orders", "refunds"):
        (tmp_path / f"{module}.py").write_text(f"{OPEN}\n@ax.action\ndef load(): return {module!r}")
    flow = "@ax.workflow\ndef both(ctx): return {'got': [refunds.load(), orders.load()]}"
    assert "named 'refunds.load'" in script(tmp_path, "import orders, refunds", flow).stderr
    with axiom_nb.open(home) as ax:
        assert ax.start("both", subject="s").wait(60).context["got"] == ["refunds", "orders"]
        assert {each.revision for each in ax.definitions()} == {1}
