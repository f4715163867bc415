"""What a script has changed is worked out again whenever it may differ, even from one and the same line."""

import subprocess
import sys

SCRIPT = """
import importlib, string
from axiom_nb.stored_code.standing import standing

def changed():
    return sorted(effect.label for effect in standing(globals()))

def from_one_line():
    yield changed()
    importlib.import_module("patches")
    yield changed()
    setattr(*(importlib.import_module("string"), "digits", "0123456789"))
    yield changed()

print(*from_one_line())
string.octdigits = "0"
print(changed())
"""


def test_a_later_import_an_undone_change_and_a_later_line_are_each_seen(tmp_path):
    (tmp_path / "patches.py").write_text("import string\nstring.digits = '01'")
    (tmp_path / "script.py").write_text(SCRIPT)
    found = subprocess.check_output([sys.executable, "script.py"], cwd=tmp_path, text=True)
    assert found.splitlines() == ["[] ['string.digits'] []", "['string.octdigits']"]
