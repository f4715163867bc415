from pathlib import Path

import pytest

from tests.compat.releases import RELEASES, python


@pytest.fixture(scope="session", params=RELEASES, ids=str)
def release(request):
    return request.param


@pytest.fixture(scope="session")
def released_code(release, tmp_path_factory):
    """A folder that holds the release's package."""
    code = release.extract(tmp_path_factory.mktemp(f"release-{release}"))
    found = python(code, "-c", "import axiom_nb; print(axiom_nb.__file__)", cwd=code.parent)
    assert Path(found.strip()).is_relative_to(code)
    return code
