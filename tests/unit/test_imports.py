import subprocess
import sys
from importlib import import_module
from pathlib import Path

import pytest

import axiom_nb
from axiom_nb.moved_modules import MOVED


@pytest.mark.parametrize("old", MOVED)
def test_a_moved_module_is_the_same_module_under_its_earlier_name(old):
    assert import_module(old) is import_module(MOVED[old])
    assert import_module(old).__spec__.name == MOVED[old]


def test_on_windows_the_import_says_to_use_wsl():
    windows = (
        "import importlib.abc, os, sys; os.name = 'nt'; sys.modules['fcntl'] = None; del os.register_at_fork"
    )
    done = subprocess.run(
        [sys.executable, "-c", f"{windows}; import axiom_nb"], capture_output=True, text=True
    )
    assert "On Windows, install it in WSL" in done.stderr.splitlines()[-1]


def test_no_folder_has_more_than_twenty_modules():
    packages = [file.parent for file in Path(axiom_nb.__file__).parent.rglob("__init__.py")]
    counts = {str(package): len(list(package.glob("[!_]*.py"))) for package in packages}
    assert {package: count for package, count in counts.items() if count > 20} == {}
