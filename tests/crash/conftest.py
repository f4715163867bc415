import pytest

from tests.crash.peer import Peer


@pytest.fixture
def peer(tmp_path, monkeypatch):
    """Starts a process that has the test's home open as `ax`, unless it is given other code to begin with."""
    monkeypatch.setenv("AXIOM_TEST_FOLDER", str(tmp_path))
    started = []

    def start(code="ax = axiom_nb.open()"):
        started.append(new := Peer(tmp_path))
        if code:
            new(code)
        return new

    yield start
    for each in started:
        each.kill()
