"""Imports libraries in the parent, and notes any that its kernels could not share."""

from __future__ import annotations

import gc
import importlib
import os
import random
import sys
import warnings
from contextlib import suppress
from pathlib import Path
from typing import Any

from .dependencies import OURS, Dependencies, files_of
from .private_apis import global_generator, was_seeded


def import_ahead(dependencies: Dependencies, names: list[str], tested: dict[str, list[str]]) -> None:
    """`scipy:stats` is `from scipy import stats`. `tested` is `imports.FORK_SAFE`."""
    for name in names:
        module, _, member = name.partition(":")
        top = module.partition(".")[0]
        # Each kernel imports the project's own module, and so also whatever comes after it.
        if dependencies.unsafe or not dependencies.is_library(top):
            break
        _import(module, member, dependencies, is_tested=top in tested)
        dependencies.imported.append(name)
        dependencies.has_untested |= top not in tested
    for libraries, later in tested.items():
        for name in later if set(libraries.split()) <= sys.modules.keys() else ():
            with suppress(Exception):
                importlib.import_module(name)
    if matplotlib := sys.modules.get("matplotlib"):
        _watch_matplotlib(matplotlib, dependencies)


def _import(module: str, member: str, dependencies: Dependencies, is_tested: bool) -> None:
    before, shown, randomness = set(sys.modules), [], None if is_tested else _randomness()
    dependencies.listed_variables = False
    show, warnings.showwarning = warnings.showwarning, lambda *warning, **_: shown.append(warning)
    try:
        __import__(module, fromlist=[member] if member else [])
    except BaseException as error:
        dependencies.unsafe = f"importing {module} raised {type(error).__name__}"
    warnings.showwarning = show
    for new, file in files_of(set(sys.modules) - before):
        is_ours = new.partition(".")[0] in OURS
        if not is_ours and not dependencies.is_installed(file):
            dependencies.unsafe = f"{module} imports {new}, which is not an installed library"
        if is_ours or not is_tested or "." not in new:
            dependencies.watch(file)
    if shown:
        dependencies.unsafe = f"importing {module} gave a warning, which the notebook should show"
    if not is_tested and dependencies.listed_variables:
        dependencies.unsafe = f"{module} copies the environment as it is imported"
    if not is_tested and _randomness() != randomness:
        dependencies.unsafe = f"{module} keeps a random state, or seeds one"


def _randomness() -> object:
    """Changes when a generator is made, or when a global one, which each kernel seeds anew, is seeded."""
    kinds: tuple[type, ...] = (random.Random,)
    shared, is_seeded = [random.random.__self__], False  # type: ignore[attr-defined]
    if numpy_random := sys.modules.get("numpy.random"):
        kinds += (numpy_random.RandomState, numpy_random.Generator)
        shared.append(global_generator(numpy_random))
        is_seeded = was_seeded(shared[-1])
    found = [each for each in gc.get_objects() if issubclass(type(each), kinds) and each not in shared]
    return sum(not isinstance(each, random.SystemRandom) for each in found), random.getstate(), is_seeded


def _watch_matplotlib(matplotlib: Any, dependencies: Dependencies) -> None:
    """It reads its settings, styles and list of fonts as it is imported."""
    folder, fonts = Path(matplotlib.get_configdir()), Path(matplotlib.get_cachedir()).glob("fontlist*.json")
    dependencies.watch(
        "matplotlibrc", folder / "matplotlibrc", folder / "stylelib", *folder.glob("stylelib/*"), *fonts
    )
    if named := os.environ.get("MATPLOTLIBRC"):
        dependencies.watch(named if os.path.isfile(named) else Path(named, "matplotlibrc"))
