"""Every private part of Python or a library that the parent of kernels relies on.

tests/unit/test_kernel_private_apis.py fails if one of them changes.
"""

from __future__ import annotations

import io
import sys
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from types import SimpleNamespace
from typing import Any

# scikit-learn imports these when it is first given a table.
NARWHALS_MODULES = [
    "narwhals._pandas_like.namespace",
    "narwhals._interchange.dataframe",
    "narwhals._namespace",
]
# The concrete class under `io.IOBase`, which is far quicker to test for.
STREAM = io.IOBase.__mro__[1]


def global_generator(numpy_random: Any) -> Any:
    """The `RandomState` behind `numpy.random.rand` and the like."""
    return numpy_random.mtrand._rand


def was_seeded(generator: Any) -> bool:
    return generator._bit_generator._seed_seq is None


def search_for_children_only_if(kernel: Any, has_children: Callable[[], bool]) -> None:
    """As it exits, ipykernel would read the state of every process on the machine to look for children."""
    search = getattr(kernel, "_process_children", list)
    kernel._process_children = lambda: search() if has_children() else []


def hiding_modules_from_debugger() -> AbstractContextManager[None]:
    """For its debugger, a new kernel would look into every module, and so copy the parent's pages."""
    return replaced(sys.modules["ipykernel.ipkernel"], "sys", SimpleNamespace(**{**vars(sys), "modules": {}}))


@contextmanager
def replaced(owner: object, name: str, value: object) -> Iterator[None]:
    original = getattr(owner, name)
    setattr(owner, name, value)
    yield
    setattr(owner, name, original)
