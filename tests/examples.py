"""Finds a page's `python` examples, and runs them as a reader would."""

import os
import re
import subprocess
import sys

_BLOCK = re.compile(r"^```python\n(.*?)^```", re.MULTILINE | re.DOTALL)
# The paragraph before an example tells the reader to restart, or says that they have.
_RESTART = re.compile(
    r"\brestart (the|your) (kernel|process)|\bafter (a|the|that) restart|\bin a (new|fresh) (kernel|process)",
    re.IGNORECASE,
)


def examples(text):
    return _BLOCK.findall(text)


def sessions(text):
    """The examples in groups, with a new group wherever the text restarts."""
    groups = []
    pieces = _BLOCK.split(text)
    for prose, block in zip(pieces[::2], pieces[1::2], strict=False):
        lead_in = " ".join(prose.strip().rpartition("\n\n")[2].split())
        if not groups or _RESTART.search(lead_in):
            groups.append([])
        groups[-1].append(block)
    return groups


def run_examples(blocks, folder):
    """In one new process."""
    (folder / "examples.py").write_text("\n\n".join(blocks))
    environment = {**os.environ, "AXIOM_HOME": str(folder / ".axiom")}
    done = subprocess.run([sys.executable, "examples.py"], cwd=folder, env=environment, capture_output=True)
    assert done.returncode == 0, done.stderr.decode()
