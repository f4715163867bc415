import pytest

from tests.crash.conftest import peer
from tests.mail import MailServer
from tests.scripted_servers import Service

__all__ = ["peer"]


@pytest.fixture
def mail():
    (server := MailServer()).start()
    yield server
    server.stop()


@pytest.fixture
def service():
    with Service() as server:
        yield server
