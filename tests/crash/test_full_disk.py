"""The system refuses to let the home's files grow."""

import pytest

from tests.crash import work
from tests.crash.peer import Raised, eventually

LIMIT = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, ({}, -1))"


@pytest.mark.parametrize("caller", ["the host", "attached"])
def test_a_failed_commit_acknowledges_nothing_and_the_engine_goes_on_once_there_is_room(
    peer, tmp_path, caller
):
    host = peer("ax = axiom_nb.open(); work.define(ax); work.define_hold(ax)")
    user = host if caller == "the host" else peer()
    user("ax.emit('graph', ref='before'); held = ax.start('held', subject='held')")
    eventually(lambda: len(work.effects(tmp_path)) == 4)
    host(LIMIT.format(4096))
    (tmp_path / "go").touch()  # An outcome arrives that cannot be stored yet.
    for _ in range(2):
        with pytest.raises(Raised, match=r"HomeError: .*File too large.*not carried out"):
            user("ax.emit('graph', ref='refused')")
    host(LIMIT.format(-1))
    user("ax.emit('graph', ref='after'); ax.settle(60)")

    assert user("[[run.subject, run.status] for run in ax.runs()]") == [
        [subject, "completed"] for subject in ("after", "held", "before")
    ]
    assert set(work.effects(tmp_path).values()) == {1}
    assert user("work.count(ax, 'events')") == 2
