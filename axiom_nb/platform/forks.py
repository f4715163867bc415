"""What a forked child must not keep, or a lock would outlive its owner, and what it must not free."""

import os

_private: set[int] = set()


def keep_from_children(descriptor: int) -> int:
    _private.add(descriptor)
    return descriptor


def forget(descriptor: int) -> None:
    """Call this before the descriptor is closed."""
    _private.discard(descriptor)


def never_free(value: object) -> None:
    """Keeps a DuckDB connection alive in a child. Freeing it would join threads that the child lacks."""
    import ctypes

    ctypes.pythonapi.Py_IncRef(ctypes.py_object(value))


def _drop_in_child() -> None:
    # The descriptors are replaced rather than closed, so that the objects which own them cannot close a newer
    # file.
    null = os.open(os.devnull, os.O_RDWR)
    for descriptor in _private:
        os.dup2(null, descriptor, inheritable=False)
    os.close(null)
    _private.clear()


os.register_at_fork(after_in_child=_drop_in_child)
