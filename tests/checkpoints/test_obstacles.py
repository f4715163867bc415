"""What cannot be restored blocks the notebook, with a reason that names the variable and the cell."""

import re

import pytest

from axiom_nb.actions.notebook.checkpoints import CannotResume, Cell
from axiom_nb.actions.notebook.checkpoints.obstacles import explained, first_obstacle
from tests.checkpoints import obstacles
from tests.checkpoints.cases import PROJECT
from tests.checkpoints.notebooks import Notebook


def after_two_cells(folder, cases, first=""):
    cells = ["\n".join(case[n] for case in cases) for n in range(3)]
    notebook = Notebook(folder, first + "\n---\n".join(cells), files=PROJECT)
    notebook.run(2)
    return notebook.store.all()


def reason(checkpoints, source):
    found = first_obstacle(checkpoints, [Cell(3, source)])
    return explained(found, checkpoints) if found else ""


@pytest.fixture(scope="module")
def plain(tmp_path_factory):
    return after_two_cells(tmp_path_factory.mktemp("plain"), obstacles.NEEDED.values())


@pytest.fixture(scope="module")
def with_setup(tmp_path_factory):
    return after_two_cells(
        tmp_path_factory.mktemp("setup"), obstacles.NEEDED_DESPITE_SETUP.values(), "# setup\n"
    )


@pytest.mark.parametrize("case", obstacles.NEEDED)
def test_a_cell_that_needs_what_was_not_saved_is_blocked(plain, case):
    *_, source, expected = obstacles.NEEDED[case]
    assert re.search(expected, reason(plain, source))


@pytest.mark.parametrize("case", obstacles.NEEDED_DESPITE_SETUP)
def test_a_setup_cell_does_not_make_again_what_later_cells_did(with_setup, case):
    *_, source, expected = obstacles.NEEDED_DESPITE_SETUP[case]
    assert re.search(expected, reason(with_setup, source))


def test_a_cell_that_needs_none_of_it_goes_on(plain, with_setup):
    source = "lock = 1\nfor rows in [lock]: print(rows, [batches for batches in 'ab'], node)"
    assert reason(plain, source) == reason(with_setup, source) == ""


def test_a_cell_may_read_the_id_of_a_row_that_it_has_added_itself(with_setup):
    source = "counted.executescript('INSERT INTO t VALUES (2); SELECT last_insert_rowid(), changes()')"
    assert reason(with_setup, source) == ""
    assert "counts its changes" in reason(with_setup, f"{source}; counted.total_changes")


@pytest.mark.parametrize("case", obstacles.ALWAYS)
def test_some_things_block_whatever_the_next_cell_does(tmp_path, case):
    checkpoints = after_two_cells(tmp_path, [obstacles.ALWAYS[case]])
    assert re.search(obstacles.ALWAYS[case][-1], reason(checkpoints, "pass"))


def test_a_variable_that_an_upgrade_made_unreadable_blocks_and_names_the_versions(tmp_path):
    library = "site-packages/shapes.py"
    text = "import sys; sys.path.append('site-packages'); import shapes; box = shapes.Box()\n---\nprint(box)"
    notebook = Notebook(tmp_path, text, files={library: "__version__ = '1.0'\nclass Box: pass"})
    notebook.run(1)
    (notebook.folder / library).write_text("__version__ = '2.0'")
    expected = (
        r"'box' cannot be loaded .* with shapes 1.0, and the kernel now has shapes 2.0.* repeats cell 1"
    )
    with pytest.raises(CannotResume, match=expected):
        notebook.run()


def test_a_damaged_chunk_blocks_and_is_not_trusted_again(tmp_path):
    notebook = Notebook(tmp_path, "data = bytes(range(256)) * 2000\n---\nprint(len(data))")
    notebook.run(1)
    chunk = max(notebook.store.home.chunks.iterdir(), key=lambda path: path.stat().st_size)
    chunk.write_bytes(chunk.read_bytes().replace(b"\x07", b"\x08"))
    with pytest.raises(CannotResume, match=r"'data' cannot be loaded .* was damaged"):
        notebook.run()
    notebook.store.keep(0)
    notebook.run(1)
    assert notebook.run()[-1] == "512000\n"
