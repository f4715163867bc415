"""A message's remedy is worded for the place where it is shown."""

import re

import pytest

from axiom_nb.model import remedies
from axiom_nb.model.remedies import Remedy, worded

REMEDIES = {name: each for name, each in vars(remedies).items() if isinstance(each, Remedy)}
PYTHON = re.compile(r"\b(ax|run|axiom_nb)\.[a-z_.]+\(|\b[a-z_]+=")


def test_a_remedy_is_worded_for_python_the_command_line_and_a_screen():
    message = f"The action 'big fan' is paused. {remedies.RESUME_TO_RUN('big fan')}"
    assert message == "The action 'big fan' is paused. ax.resume('big fan') lets it run."
    assert (
        worded(message, "command")
        == "The action 'big fan' is paused. `axiom-nb resume 'big fan'` lets it run."
    )
    assert worded(message, "screen") == "The action 'big fan' is paused. Resume it to let it run."


@pytest.mark.parametrize("place", ["command", "screen"])
def test_no_remedy_keeps_a_python_name_elsewhere(place):
    for name, remedy in REMEDIES.items():
        shown = worded("Cause. " + remedy("it's") + " More.", place)
        assert not PYTHON.search(shown) and "{name}" not in shown, name
        assert shown.startswith("Cause. ") and shown.endswith(" More."), name


def test_a_users_own_text_is_left_as_it_is():
    text = "ValueError: ax.resume('fan') failed, since start= and {name} were wrong \\1"
    assert worded(text, "command") == worded(text, "screen") == text
