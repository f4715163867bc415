"""The pytest plugin, which gives tests the fixture `ax`. `docs/how-to/test-a-workflow.md` describes it.

A module is imported once, but each test gets a new home. So there is one `Axiom` for the whole session, whose
services are replaced for each test, and what modules defined as they were imported is defined again there.
"""

import ast
import os
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path

import pytest

from axiom_nb.client import opening
from axiom_nb.platform.interpreter import parse
from axiom_nb.protocol.work import HOME_VARIABLE
from axiom_nb.pytest_plugin.homes import AxiomForTests, Import

_shared = cache(AxiomForTests)


@pytest.fixture
def ax(request: pytest.FixtureRequest) -> Iterator[AxiomForTests]:
    """An Axiom NB home in memory, on the manual clock `ax.clock`. Every `axiom_nb.open()` returns it."""
    other_tests = {str(item.path) for item in request.session.items} - {str(request.path)}
    with _shared().new_home(without=other_tests) as home, pytest.MonkeyPatch.context() as patch:
        # A process that the test starts must not find the real home either.
        patch.setenv(HOME_VARIABLE, str(home.home))
        earlier = opening.redirect(lambda: home)
        try:
            yield home
        finally:
            opening.redirect(earlier)


@pytest.hookimpl(tryfirst=True)
def pytest_load_initial_conftests(early_config: pytest.Config) -> None:
    """A module calls `axiom_nb.open()` as it is imported, which may be before any fixture is set up."""
    uses_fixture = cache(lambda: _uses_fixture(early_config))
    earlier = opening.redirect(lambda: _shared() if Import.current() and uses_fixture() else None)

    def finish() -> None:
        opening.redirect(earlier)
        if _shared.cache_info().currsize:
            _shared().close_for_good()
            _shared.cache_clear()

    early_config.add_cleanup(finish)


def _uses_fixture(config: pytest.Config) -> bool:
    """Whether the project's tests ask for `ax`, and it has no unrelated fixture of that name."""
    is_used = False
    for file in sorted(_test_files(config), key=lambda file: file.name != "conftest.py"):
        with suppress(OSError, SyntaxError, ValueError):
            for node in ast.walk(parse(file.read_bytes())):
                if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef):
                    takes_it = any(each.arg == "ax" for each in [*node.args.args, *node.args.kwonlyargs])
                    if node.name == "ax" and not takes_it:
                        return False
                    is_used |= takes_it
                elif isinstance(node, ast.Call) and getattr(node.func, "attr", None) == "usefixtures":
                    is_used |= any(getattr(each, "value", None) == "ax" for each in node.args)
    return is_used


def _test_files(config: pytest.Config) -> Iterator[Path]:
    """The files that are named on the command line, and the test files of the whole project."""
    arguments = config.known_args_namespace.file_or_dir
    named = [config.invocation_params.dir / argument.partition("::")[0] for argument in arguments]
    yield from filter(Path.is_file, named)
    patterns = ["conftest.py", *config.getini("python_files")]
    for top in {config.rootpath, *filter(Path.is_dir, named)}:
        for folder, folders, names in os.walk(top):
            folders[:] = [name for name in folders if not _is_foreign(Path(folder, name), config)]
            yield from (Path(folder, name) for name in names if any(map(Path(name).match, patterns)))


def _is_foreign(folder: Path, config: pytest.Config) -> bool:
    """Whether pytest would not look for tests there, as in a virtual environment."""
    is_environment = (folder / "pyvenv.cfg").exists() or (folder / "conda-meta").exists()
    return is_environment or any(map(folder.match, config.getini("norecursedirs")))
