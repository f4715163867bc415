import subprocess
import sys

from tests.crash.peer import ROOT


def test_sigkills_under_load_lose_and_double_nothing():
    command = [sys.executable, "-m", "tests.crash.storm", "8", "3"]
    done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
