import pytest

from tests.serving import served


@pytest.fixture
def server(ax):
    with served(ax) as server:
        yield server


@pytest.fixture
def owner(server):
    return server.client("owner", "olga")
