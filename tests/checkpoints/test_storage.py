"""What checkpoints put in the home, and how it leaves again."""

import json
import shutil
import threading

import pytest

import axiom_nb
from axiom_nb import secrets
from axiom_nb.actions.notebook.checkpoints import CannotResume, upkeep
from axiom_nb.model.errors import AxiomWarning, NotFound
from tests.acceptance.notebook_runs import Flow, completed
from tests.checkpoints.notebooks import SCIENCE, Notebook
from tests.jobs import eventually

MB = 1_000_000


def test_each_distinct_column_is_stored_once_even_by_a_later_kernel(tmp_path):
    text = """
        import numpy as np, pandas as pd
        table = pd.DataFrame(np.random.rand(125_000, 8), columns=list('abcdefgh'))
        ---
        same, part, values, copied = table, table[1000:], table.to_numpy(), table.copy()
        ---
        table['i'] = table.a * 2
        ---
        copied.loc[0, 'b'] = -1
    """
    notebook, sizes = Notebook(tmp_path, text, SCIENCE), []
    for count in (1, 1, 2):
        notebook.run(count)
        sizes.append(notebook.stored_bytes / MB)
    assert sizes == pytest.approx([8, 8, 10], abs=0.4)


def test_with_secrets_checkpoints_are_encrypted_and_variables_leave_them_out(tmp_path, monkeypatch):
    text = """
        import os
        token = os.environ['TOKEN']; headers = {'key': f'Bearer {token}'}
        note = 'a private note' * 400_000
        ---
        print(token == headers['key'][7:], len(note))
    """
    notebook = Notebook(tmp_path, text)
    secrets.store(notebook.store.home, "TOKEN", token := "hunter2-hunter2")
    notebook.environment["TOKEN"] = token
    notebook.run(1)
    stored = b"".join(path.read_bytes() for path in notebook.store.files())
    assert token.encode() not in stored and b"private note" not in stored
    with pytest.warns(AxiomWarning, match=r"token \(it holds a secret\), headers"):
        assert notebook.store.variables().keys() == {"os", "note"}
    assert notebook.run()[-1] == "True 5600000\n"
    monkeypatch.setenv("AXIOM_KEY_FILE", str(tmp_path / "missing.key"))
    with pytest.raises(CannotResume, match=r"missing.key, which cannot be read"):
        notebook.store.all()


def test_the_environment_that_a_kernel_was_given_is_not_saved(tmp_path):
    notebook = Notebook(
        tmp_path, "import os; os.environ['OWN'] = 'mine'\n---\nprint(os.environ['OWN'], os.environ['GIVEN'])"
    )
    notebook.environment["GIVEN"] = "first-value"
    notebook.run(1)
    assert "first-value" not in json.dumps(notebook.store.last().state)
    notebook.environment["GIVEN"] = "second-value"
    assert notebook.run()[-1] == "mine second-value\n"


def test_no_chunk_is_removed_while_a_checkpoint_is_being_written(tmp_path):
    store = Notebook(tmp_path, "pass").store
    with store.holding_chunks():
        (chunk := store.home.chunks / ("0" * 32)).touch()
        (users := store.home.chunks / "notes.txt").touch()
        (removal := threading.Thread(target=upkeep.remove_unused, args=[store.home, []])).start()
        removal.join(0.2)
        assert chunk.exists()
    removal.join()
    assert (chunk.exists(), users.exists()) == (False, True)


def stored_files(ax):
    return [
        path for name in ("checkpoints", "chunks") for path in (ax.home / name).rglob("*") if path.is_file()
    ]


def test_old_checkpoints_go_by_the_setting_but_an_active_runs_stay(ax, tmp_path, clock):
    (ax.home / "settings.toml").write_text("[checkpoints]\nkeep_days = 7\n")
    flow = Flow(ax, tmp_path)
    flow.define(
        "shared = bytes(range(256)) * 2000; own = ctx.subject.ref.encode() * 100_000",
        "assert ctx.subject.ref != 'failed'; ctx.ask('Go on?', form={'ok': bool})",
        "axiom_nb.output(size=len(shared + own))",
    )
    failed, waiting = flow.start("failed"), flow.start("waiting")

    def has_its_data():
        return any(b"failedfailed" in path.read_bytes() for path in stored_files(ax))

    clock.advance("P6D")
    assert ax.prune("P90D").files == 0 and has_its_data()
    clock.advance("P2D")
    eventually(lambda: next(ax.home.glob("checkpoints/*/*/expired"), None))
    ax.prune("P90D")
    assert not has_its_data()
    with pytest.raises(NotFound, match="keep_days"):
        failed.steps[-1].variables()
    assert 'keep_days in settings.toml asks. To go on without a change, call run.fork("cell 1")' in (
        flow.settled(failed.retry()).blocked_reason
    )
    assert completed(flow.answer(waiting, ok=True))["size"] == 1_212_000
    failed.cancel()
    assert ax.runs().delete(dry_run=False) == 2
    assert stored_files(ax) == []


def test_a_backup_holds_the_checkpoints_and_a_waiting_notebook_goes_on_in_it(ax, tmp_path):
    flow = Flow(ax, tmp_path)
    flow.define(
        "import uuid; token = uuid.uuid4().hex * 50_000; axiom_nb.output(before=token[:32])",
        "ctx.ask('Go on?', form={'ok': bool})",
        "axiom_nb.output(after=token[-32:])",
    )
    waiting = flow.start("case")
    before, id, folder = waiting.context["before"], waiting.id, ax.home
    copy = ax.backup(tmp_path / "copy")
    ax.close()
    shutil.rmtree(folder)
    with axiom_nb.open(copy) as restored:
        restored.inbox()[0].complete({"ok": True})
        assert restored.run(id).wait(120).context["after"] == before
