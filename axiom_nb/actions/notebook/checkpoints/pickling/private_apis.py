"""Every private part of Python or a library that checkpoints rely on.

tests/checkpoints/test_private_apis.py fails if one of them changes.
"""

import abc
import ctypes
import functools
import gc
import io
import logging
import re
import sys
import threading
from collections.abc import Callable, Iterator
from typing import Any

_SMALL_TABLE_SLOTS = 8
_OF_DECODER = re.compile("ImagingCore|Decoder|DeferredError|PngStream|mmap")
# What Pillow's methods may have changed since an image was opened.
_OF_ANY_IMAGE = {
    "_mode",
    "_size",
    "_exif",
    "info",
    "palette",
    "_readonly",
    "tile",
    "decoderconfig",
    "filename",
}
# The keys of a cache's entries, as the arguments of a call, and their results. The oldest comes first.
CacheEntries = list[tuple[tuple[Any, ...], dict[str, Any], Any]]


class _SetEntry(ctypes.Structure):
    _fields_ = (("key", ctypes.c_size_t), ("hash", ctypes.c_ssize_t))


class _Set(ctypes.Structure):
    _fields_ = (
        ("head", ctypes.c_char * object.__basicsize__),
        *((name, ctypes.c_ssize_t) for name in ("fill", "used", "mask")),
        ("table", ctypes.c_size_t),
        *((name, ctypes.c_ssize_t) for name in ("hash", "finger")),
        ("small_table", _SetEntry * _SMALL_TABLE_SLOTS),
        ("weak_references", ctypes.c_size_t),
    )


def set_layout(items: set[Any] | frozenset[Any]) -> tuple[bytes, bytes] | None:
    """The hash in each slot of the set's table, and whether the slot is taken. This decides its order."""
    if set.__basicsize__ != ctypes.sizeof(_Set) or (raw := _Set.from_address(id(items))).used != len(items):
        return None
    table = memoryview(ctypes.string_at(raw.table, (raw.mask + 1) * ctypes.sizeof(_SetEntry))).cast("l")
    return table[1::2].tobytes(), bytes(map(bool, table[::2]))


def arrange_set(items: set[Any] | frozenset[Any], order: list[Any], layout: tuple[bytes, bytes]) -> None:
    """Gives a set that has just been loaded the table that it had, if its items' hashes are the same."""
    hashes, is_taken = memoryview(layout[0]).cast("l"), layout[1]
    slots = [slot for slot, taken in enumerate(is_taken) if taken]
    # A slot whose item was removed has the hash -1, and holds Python's one dummy object.
    kept = [hashes[slot] for slot in slots if hashes[slot] != -1]
    own = {item: item for item in items}
    if not set_layout(items) or len(own) != len(order) or kept != [hash(item) for item in order]:
        return
    if not all(item in own for item in order):
        return
    python, raw, ordered = ctypes.PyDLL(None), _Set.from_address(id(items)), iter(order)
    python.PyMem_Calloc.restype, python.PyMem_Free.argtypes = ctypes.c_size_t, [ctypes.c_size_t]
    dummy = ctypes.c_size_t.in_dll(python, "_PySet_Dummy").value
    table = (_SetEntry * len(hashes))()
    for slot in slots:
        table[slot] = _SetEntry(dummy if hashes[slot] == -1 else id(own[next(ordered)]), hashes[slot])
    address = small = ctypes.addressof(raw.small_table)
    if len(hashes) > _SMALL_TABLE_SLOTS:
        address = python.PyMem_Calloc(*map(ctypes.c_size_t, (len(hashes), ctypes.sizeof(_SetEntry))))
    if not address:
        raise MemoryError
    old, collects = raw.table, gc.isenabled()
    gc.disable()  # The collector must not find the set half changed.
    ctypes.memmove(address, table, ctypes.sizeof(table))
    raw.table, raw.mask, raw.fill = address, len(hashes) - 1, len(slots)
    if collects:
        gc.enable()
    if old != small:
        python.PyMem_Free(old)


def never_finalize(value: object) -> None:
    """It then lives until the process ends, and even then its `__del__` is not called."""
    ctypes.pythonapi.Py_IncRef(ctypes.py_object(value))


def viewed_mapping(view: object) -> Any:
    """The dictionary behind `keys()`, `values()`, `items()`, an iterator of one, or a `MappingProxyType`."""
    [mapping] = [each for each in gc.get_referents(view) if type(each) is not tuple]
    return mapping


def cache_entries(function: Any) -> CacheEntries:
    """What an `lru_cache` holds."""
    parts = [part for part in gc.get_referents(function) if part is not type(function)]
    end = max(at for at, part in enumerate(parts) if type(part) is object)
    *links, table, _, keyword_mark = parts[: end + 1]
    pairs = list(table.items())
    if function.cache_parameters()["maxsize"] is not None:
        width = len(links) // len(table) if table else 1
        pairs = list(zip(links[::width], links[1::width], strict=True))
    if {id(key) for key, _ in pairs} != set(map(id, table)):
        raise TypeError("its cache cannot be read in this version of Python")
    entries: CacheEntries = []
    for key, result in pairs:
        key = key if type(key) is tuple else (key,)
        mark = next((at for at, part in enumerate(key) if part is keyword_mark), None)
        if function.cache_parameters()["typed"]:  # The key then ends with the type of each argument.
            key = key[: len(key) // 2 if mark is None else mark + 1 + (len(key) - 2 * mark - 1) // 3 * 2]
        keywords = () if mark is None else key[mark + 1 :]
        entries.append((key[:mark], dict(zip(keywords[::2], keywords[1::2], strict=True)), result))
    return entries


CachedFunction = type(functools.cache(len))


def virtual_subclasses(kind: abc.ABCMeta) -> list[type]:
    found = (reference() for reference in abc._get_dump(kind)[0])  # type: ignore[attr-defined]
    return sorted(filter(None, found), key=repr)


def thread_target(thread: threading.Thread) -> Callable[..., object] | None:
    return getattr(thread, "_target", None) or getattr(thread, "function", None)


def handler_state(handler: logging.Handler) -> dict[str, Any]:
    """Without its lock. A `FileHandler` that has no stream opens its file again at the next record."""
    state = {name: value for name, value in vars(handler).items() if name != "lock"}
    if isinstance(handler, logging.FileHandler):
        handler.flush()
        state |= {"stream": None, "mode": "a" if handler.stream else handler.mode}
    return state


def pandas_options() -> dict[str, Any]:
    """`get_option` would warn about each deprecated option."""

    def flattened(options: dict[str, Any], prefix: str) -> Iterator[tuple[str, Any]]:
        for name, value in options.items():
            yield from (
                flattened(value, f"{prefix}{name}.") if type(value) is dict else [(prefix + name, value)]
            )

    return dict(flattened(sys.modules["pandas._config.config"]._global_config, ""))


# pandas copies a column before it writes to it, if the column's tracker knows of another user.
PANDAS_BLOCK, PANDAS_TRACKER = "pandas._libs.internals.Block", "pandas._libs.internals.BlockValuesRefs"
# Its own pickling leaves out its block, and so the tracker.
PANDAS_SERIES_MANAGER = "pandas.SingleBlockManager"
# Its own pickling would copy all its text, at every checkpoint.
PANDAS_ARROW_ARRAY = "pandas.ArrowExtensionArray"


def block_and_index(series_manager: Any) -> tuple[Any, Any]:
    """The arguments that make the manager."""
    return series_manager.blocks[0], series_manager.axes[0]


def copy_on_write_tracker(block_or_index: Any) -> Any:
    """None unless it shares its memory with another table, column or index."""
    tracker = getattr(block_or_index, "refs" if _is_block(block_or_index) else "_references", None)
    return tracker if tracker is not None and tracker.has_reference() else None


def join_tracker(block_or_index: Any, tracker: Any) -> None:
    if _is_block(block_or_index):
        block_or_index.refs = tracker
        tracker.add_reference(block_or_index)
    else:
        block_or_index._references = tracker
        tracker.add_index_reference(block_or_index)


def _is_block(value: object) -> bool:
    return isinstance(value, sys.modules["pandas._libs.internals"].Block)


def sharing_attrs(table_state: dict[str, Any]) -> dict[str, Any]:
    """Under its public name, pandas would load a copy of `attrs`."""
    return {"_attrs" if name == "attrs" else name: value for name, value in table_state.items()}


def callbacks_of(registry: Any) -> dict[str, dict[int, object]]:
    """Those of Matplotlib's `CallbackRegistry`, by signal and id, except those that serve a screen."""
    is_of_canvas = "draw_event" in (registry._signals or ())

    def is_kept(id: int, callback: object) -> bool:
        return (
            not is_of_canvas
            or id in registry._pickled_cids
            or getattr(callback, "__module__", "") == "__main__"
        )

    return {
        signal: {id: ref() for id, ref in references.items() if is_kept(id, ref())}
        for signal, references in registry.callbacks.items()
    }


def open_file_of(image: Any) -> Any:
    """The file from which Pillow has yet to decode the image, or its other frames."""
    files = (vars(image).get(name) for name in ("_fp", "fp"))
    return next((file for file in files if isinstance(file, io.IOBase) and not file.closed), None)


def is_decoded(image: Any) -> bool:
    return vars(image).get("_im") is not None and not image.tile


def has_frames_in_decoder(image: Any) -> bool:
    """WebP and AVIF close their file once any frame has been decoded."""
    return "_decoder" in vars(image) and image.n_frames > 1


def new_image(kind: type) -> object:
    image: Any = object.__new__(kind)
    sys.modules["PIL.Image"].Image.__init__(image)
    return image


def image_attributes(image: Any) -> dict[str, Any]:
    """All but its pixels and its decoder."""
    return {
        name: value
        for name, value in vars(image).items()
        if not (name == "_im" or isinstance(value, io.IOBase) or _OF_DECODER.search(type(value).__name__))
    }


def set_image_attributes(image: Any, attributes: dict[str, Any]) -> None:
    """An image that has just been opened knows best where it is in its file."""
    own = vars(image)
    own.update(
        {name: value for name, value in attributes.items() if name in _OF_ANY_IMAGE or name not in own}
    )


def open_figures() -> list[tuple[int, Any]]:
    """With their numbers. The current figure is the last. `plt.figure(n)` would change that order."""
    managers = sys.modules["matplotlib._pylab_helpers"].Gcf.get_all_fig_managers()
    return [(manager.num, manager.canvas.figure) for manager in managers]


def watch_line_magics(shell: Any, note: Callable[[str, str], None]) -> None:
    """A magic finds its caller's variables by counting frames, so it must be told about this one."""
    run = shell.run_line_magic

    def run_and_note(magic_name: str, line: str, _stack_depth: int = 1) -> object:
        __tracebackhide__ = True
        result = run(magic_name, line, _stack_depth + 1)
        note(magic_name, line)
        return result

    shell.run_line_magic = run_and_note


def cell_numbers_by_file(shell: Any) -> dict[str, int]:
    """IPython's own table, by which a traceback says `Cell In[3]`."""
    numbers: dict[str, int] = shell.compile._filename_map
    return numbers
