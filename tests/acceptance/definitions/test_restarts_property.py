"""After random edits of cells, a restart changes no action's result unless a warning said why."""

import os
from collections import Counter

from tests.edits import play

STORIES = int(os.environ.get("AXIOM_EDIT_STORIES", "20"))
_PER_KERNEL = 20


def test_a_restart_changes_no_result_unless_a_warning_named_the_edit(tmp_path_factory):
    ends = sum(
        (
            play(tmp_path_factory.mktemp("edits"), range(first, first + _PER_KERNEL))
            for first in range(0, STORIES, _PER_KERNEL)
        ),
        Counter(),
    )
    assert ends["same"] + ends["same, stored again"] > ends.total() / 2, ends
    assert ends["same, stored again"] >= ends.total() / 5 and ends["blocked"], ends
