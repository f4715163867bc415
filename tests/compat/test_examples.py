"""The examples that a release documented run on the current code."""

import pytest

from tests.compat.releases import RELEASES, ROOT
from tests.examples import examples, run_examples


def changed_pages():
    """The other pages still begin with the same examples, and the tests of the docs run those."""
    for release in RELEASES:
        for path, text in release.pages().items():
            then = examples(text)
            now = examples((ROOT / path).read_text()) if (ROOT / path).exists() else []
            if now[: len(then)] != then:
                yield pytest.param(then, id=f"{release}-{path}")


@pytest.mark.parametrize("blocks", list(changed_pages()))
def test_the_examples_of_a_release_run(blocks, tmp_path):
    run_examples(blocks, tmp_path)
