import subprocess
import sys

import pytest

from tests.crash.peer import ROOT
from tests.crash.storm import KINDS


@pytest.mark.timeout(600)
def test_a_blow_of_each_kind_under_load_loses_and_doubles_nothing_and_fails_no_healthy_run():
    command = [sys.executable, "-m", "tests.crash.storm", str(len(KINDS)), "3"]
    done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
