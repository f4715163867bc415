"""Finds the files that a script names, such as the program in `cd /project && python etl.py`."""

import os
import re
from itertools import pairwise

_WORD = re.compile(r""""([^"\n]+)"|'([^'\n]+)'|([^\s"';&|<>()=]+)""")


def files_named_by(script: str, workspace: str) -> dict[str, str]:
    """The path of each, by how the script spells it. A word may be relative to any folder after a `cd`."""
    words = [os.path.expanduser(os.path.expandvars("".join(found))) for found in _WORD.findall(script)]
    folders = [""]
    for command, word in pairwise(words):
        if command in ("cd", "pushd"):
            folders.append(os.path.join(folders[-1], word))
    names = sorted({os.path.join(folder, word) for folder in folders for word in words})
    return {name: path for name in names if os.path.isfile(path := os.path.join(workspace, name))}
