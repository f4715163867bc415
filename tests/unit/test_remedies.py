"""A message's remedy is worded for the place where it is shown."""

import ast
import re
from functools import cache
from pathlib import Path

import pytest

from axiom_nb.model import remedies
from axiom_nb.model.remedies import Remedy, worded

REMEDIES = {name: each for name, each in vars(remedies).items() if isinstance(each, Remedy)}
PYTHON = re.compile(
    r"\b(ax|run|step|task|ctx|axiom_nb)\.[a-z_.]+\(|(?<![\w?&$-])[a-z_]{2,}=(?!=|value)"
    r'|(?<!")\b(is(Default|Error|Timeout)|errorCode)\b'
)
MARKUP = re.compile(r"<[\w'!?][^>]*=|^\s*(import|from|def|SELECT|FROM) ", re.MULTILINE)
PACKAGE = Path(remedies.__file__).parents[1]
FILES = {str(file.relative_to(PACKAGE)): file for file in PACKAGE.rglob("*.py") if file.name != "remedies.py"}
# These raise only to Python's callers, or speak of a line in the user's own Python code.
ONLY_FOR_PYTHON = (
    "actions/notebook/workflows/context.py",
    "actions/output.py",
    "actions/python/",
    "client/",
    "history/backtests/",
    "model/data/plain.py",
    "replay/",
    "services/debugging/direct_calls.py",
    "services/functions/",
    "services/process/",
    "services/triggers.py",
    "services/work_service.py",
    "stored_code/",
    "values/",
)
# So do the messages that hold one of these.
ABOUT_CODE = (
    "Ask in a cell with ctx.ask()",
    "Call ax.provide(",
    "Leave out values=",
    "Use ctx.publish()",
    "Wait with step.result()",
    "Work is still going on",
    "as in id=ctx.run_id",
    "as in lookback=",
    "draw ctx.random()",
)
# The HTTP API's own words are right for its callers.
ABOUT_HTTP = "charset=", "Prefer: return=", "pass replace=true"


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


@cache
def messages(file):
    return list(texts_of(file))


def texts_of(file):
    """Every piece of text in the module but its docstrings, with 'x' for each value that is put in."""
    passed_over = set()
    for node in ast.walk(ast.parse(file.read_text())):
        if isinstance(node, ast.Expr):
            passed_over.add(node.value)
        elif isinstance(node, ast.JoinedStr):
            passed_over.update(node.values)
            text = "".join(part.value if isinstance(part, ast.Constant) else "'x'" for part in node.values)
            yield re.sub('"[^"]*\'x\'"', "'x'", text)
        elif isinstance(node, ast.Constant) and isinstance(node.value, str) and node not in passed_over:
            yield node.value


def offences(file):
    sentences = (text for text in messages(file) if len(text.split()) > 2 and not MARKUP.search(text))
    shown = (
        worded(text, "screen")
        for text in sentences
        if not any(each in text for each in ABOUT_CODE + ABOUT_HTTP)
    )
    return [text for text in shown if PYTHON.search(text)]


def test_no_message_that_can_reach_a_screen_names_a_python_call_a_keyword_or_a_json_key():
    """To mend one, use plain words or add a `Remedy`. List it above only if its reader must edit Python."""
    files = {name: file for name, file in FILES.items() if not name.startswith(ONLY_FOR_PYTHON)}
    assert [(name, text) for name, file in files.items() for text in offences(file)] == []


def test_a_new_offender_is_found(tmp_path):
    (file := tmp_path / "new.py").write_text(
        'raise Conflict(f"It is paused. ax.resume({name!r}) lets it run.")\n'
        'raise Conflict(f"It is paused. Call ax.wake({name!r}) first.")\n'
        'raise Conflict("It has no start, so give it start=.")\n'
        'report("The edge needs " "isTimeout.")\n'
    )
    assert len(offences(file)) == 3


def test_every_remedy_is_in_some_message():
    source = "\n".join(file.read_text() for file in FILES.values())
    texts = "\n".join(text for file in FILES.values() for text in messages(file))
    used = set(re.findall(r"[A-Z_]{4,}", source))
    unused = [name for name, each in REMEDIES.items() if name not in used and each("x") not in texts]
    assert unused == []
