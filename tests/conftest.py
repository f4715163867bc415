import faulthandler
import gc
import os
import shutil
import signal
from pathlib import Path

import pytest

DATA = Path(os.environ.get("AXIOM_TEST_DATA", Path(__file__).parents[2] / "shared" / "data"))

# A shell makes its background jobs ignore Ctrl-C, and some tests press it.
signal.signal(signal.SIGINT, signal.default_int_handler)
# Otherwise each import of NumPy starts threads that spin.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")


@pytest.fixture(scope="session")
def data():
    """The folder of public test data. It is kept outside the repository, so not everybody has it."""
    if not DATA.is_dir():
        assert "AXIOM_TEST_DATA" not in os.environ, f"AXIOM_TEST_DATA names {DATA}, which is not a folder"
        pytest.skip("It needs the public test data. Name its folder in AXIOM_TEST_DATA")
    return DATA


@pytest.fixture(scope="session", autouse=True)
def key_file(tmp_path_factory):
    """No test reads or makes the user's own key to secrets."""
    os.environ["AXIOM_KEY_FILE"] = str(path := tmp_path_factory.mktemp("key") / "secrets.key")
    return path


@pytest.fixture
def clock():
    from axiom_nb.testing import ManualClock

    return ManualClock("2026-01-05T00:00:00Z")


@pytest.fixture
def home(tmp_path):
    return tmp_path / "home"


@pytest.fixture(scope="session")
def new_home(tmp_path_factory):
    """Copying one takes a fraction of the time that making one does."""
    from axiom_nb.services.homes import prepare
    from axiom_nb.store import Store

    made = prepare(tmp_path_factory.mktemp("new-home"))
    Store(made.database).close()
    return made.folder


@pytest.fixture
def ax(home, clock, new_home):
    import axiom_nb

    if not home.exists():
        shutil.copytree(new_home, home)
    with axiom_nb.open(home, clock=clock) as ax:
        yield ax


@pytest.fixture(scope="module", autouse=True)
def earlier_objects_frozen():
    """Otherwise each full collection goes over all that earlier modules have imported and left."""
    gc.collect()
    gc.freeze()


@pytest.fixture(autouse=True)
def no_step_by_hand(monkeypatch):
    """`axiom_nb.context()` gives its process a current step for good, as a kernel needs."""
    monkeypatch.setattr("axiom_nb.actions.current.step_by_hand", None)


@pytest.fixture(scope="session", autouse=True)
def crash_file(tmp_path_factory):
    """What a crashed pytest worker writes to its standard error is lost far up in the output."""
    with (tmp_path_factory.getbasetemp() / "crash.txt").open("w") as file:
        faulthandler.enable(file)
        yield
        faulthandler.disable()


_INTERNAL_ERRORS, _CRASH_FILES = [], []


@pytest.hookimpl(optionalhook=True)
def pytest_testnodedown(node, error):
    if error:
        _CRASH_FILES.append(
            node.config._tmp_path_factory.getbasetemp() / f"popen-{node.gateway.id}" / "crash.txt"
        )


def pytest_internalerror(excrepr):
    _INTERNAL_ERRORS.append(str(excrepr))


def pytest_unconfigure():
    """An error inside a pytest worker causes a second one, which would push the first out of sight."""
    if _INTERNAL_ERRORS:
        print("The first error inside pytest:", *_INTERNAL_ERRORS[0].splitlines()[-15:], sep="\n")
    for file in filter(Path.exists, _CRASH_FILES):
        print(
            f"The crash in {file}:", *file.read_text().split("Current thread")[-1].splitlines()[:15], sep="\n"
        )
