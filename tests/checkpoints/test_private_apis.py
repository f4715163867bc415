"""Fails when Python or a library changes something private that checkpoints rely on."""

import abc
import functools
import logging
import subprocess
import sys
import threading

import pandas as pd
from matplotlib import pyplot
from matplotlib.figure import Figure
from PIL import Image

from axiom_nb.actions.notebook.checkpoints.pickling import private_apis

IN_IPYTHON = """
from IPython.core.interactiveshell import InteractiveShell
from axiom_nb.actions.notebook.checkpoints.pickling.private_apis import *

shell, noted = InteractiveShell.instance(), []
watch_line_magics(shell, lambda *magic: noted.append(magic))
shell.run_cell("def f(local):\\n    found = %time local\\n    return found", store_history=True)
assert (shell.user_ns["f"](7), noted) == (7, [("time", "local")])
assert cell_numbers_by_file(shell)[shell.user_ns["f"].__code__.co_filename] == 1
"""


def test_a_set_can_be_given_the_order_of_another():
    items = set(range(0, 4000, 64))
    items.difference_update(range(0, 2000, 128))
    copy = set(order := list(items))
    assert list(copy) != order
    private_apis.arrange_set(copy, order, private_apis.set_layout(items))
    for each in (items, copy):
        each.update(range(5))
    assert list(copy) == list(items)


def test_a_view_gives_its_dictionary_and_a_cache_its_entries():
    assert private_apis.viewed_mapping((mapping := {"a": 1}).keys()) is mapping
    for options in ({"maxsize": None}, {"maxsize": 5, "typed": True}):
        cached = functools.lru_cache(**options)(lambda n, by=1: n * by)
        cached(2), cached(3, by=4)
        assert private_apis.cache_entries(cached) == [((2,), {}, 2), ((3,), {"by": 4}, 12)]


def test_a_class_gives_its_registered_subclasses_and_a_thread_its_function():
    (kind := abc.ABCMeta("Kind", (), {})).register(int)
    assert private_apis.virtual_subclasses(kind) == [int]
    for thread in (threading.Thread(target=print), threading.Timer(1, print)):
        assert private_apis.thread_target(thread) is print


def test_a_file_handler_without_a_stream_opens_its_file_again(tmp_path):
    first = logging.FileHandler(tmp_path / "log", "w")
    first.emit(logging.makeLogRecord({"msg": "one"}))
    vars(second := logging.FileHandler(tmp_path / "other", delay=True)).update(
        private_apis.handler_state(first)
    )
    second.emit(logging.makeLogRecord({"msg": "two"}))
    first.close(), second.close()
    assert (tmp_path / "log").read_text() == "one\ntwo\n"


def test_pandas_gives_its_options_and_tracks_who_shares_a_column():
    assert private_apis.pandas_options()["display.max_rows"] == pd.get_option("display.max_rows")
    column = pd.Series([1.0])
    sharing = pd.Series(column.array, copy=False)
    (block, _), (other, _) = (private_apis.block_and_index(each._mgr) for each in (column, sharing))
    assert private_apis.copy_on_write_tracker(block) is None
    private_apis.join_tracker(other, block.refs)
    sharing.iloc[0] = 2
    assert column[0] == (2 if pd.__version__.startswith("2.") else 1)  # pandas 2 does not copy on write.


def test_pandas_has_the_classes_that_we_name():
    block, _ = private_apis.block_and_index((column := pd.Series([1]))._mgr)
    for name, value in (
        (private_apis.PANDAS_BLOCK, block),
        (private_apis.PANDAS_TRACKER, block.refs),
        (private_apis.PANDAS_SERIES_MANAGER, column._mgr),
        (private_apis.PANDAS_ARROW_ARRAY, pd.array([1], "int64[pyarrow]")),
    ):
        kinds = type(value).__mro__
        assert name in [
            f"{module}.{each.__name__}" for each in kinds for module in ("pandas", each.__module__)
        ]


def test_pyplot_lists_its_figures_with_the_current_one_last():
    first, second = pyplot.figure(), pyplot.figure()
    pyplot.figure(first.number)
    assert private_apis.open_figures()[-2:] == [(second.number, second), (first.number, first)]
    pyplot.close(first), pyplot.close(second)


def test_matplotlib_lists_callbacks_by_signal_and_tells_those_of_a_canvas_apart():
    axes = Figure().subplots()
    id = axes.callbacks.connect("xlim_changed", print)
    axes.figure.canvas.mpl_connect("draw_event", print)
    assert private_apis.callbacks_of(axes.callbacks)["xlim_changed"] == {id: print}
    assert private_apis.callbacks_of(axes.figure.canvas.callbacks)["draw_event"] == {}


def test_pillow_has_the_attributes_that_say_what_an_opened_image_is(tmp_path):
    Image.new("P", (2, 2)).save(tmp_path / "a.gif")
    with Image.open(tmp_path / "a.gif") as image:
        assert private_apis.open_file_of(image).name == str(tmp_path / "a.gif")
        assert private_apis.image_attributes(image).keys() > private_apis._OF_ANY_IMAGE
        assert not private_apis.is_decoded(image) and image.load() and private_apis.is_decoded(image)
    assert private_apis.open_file_of(image) is None


def test_ipython_numbers_its_cells_and_lets_a_magic_see_its_callers_variables(tmp_path, monkeypatch):
    monkeypatch.setenv("IPYTHONDIR", str(tmp_path))
    subprocess.run([sys.executable, "-c", IN_IPYTHON], check=True)
