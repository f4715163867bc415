"""Checkpoints in an environment that has an older pandas, and neither Axiom NB nor cryptography."""

import pytest

from axiom_nb.actions.notebook.checkpoints import Summary
from axiom_nb.model.errors import AxiomWarning
from tests.acceptance.notebook_runs import Flow, completed
from tests.acceptance.notebooks.test_notebook_environments import other_python  # noqa: F401

BEFORE = """
import pandas as pd
class Model:
    def predict(self): return rate
table = pd.DataFrame({'a': [1.0, 2.0], 'b': [3.0, 4.0]}); values = table.values
model = Model(); same_ctx = ctx
token = axiom_nb.current_step().secret('TOKEN')
(kept := axiom_nb.current_step().folder / 'kept.txt').write_text('kept')
"""
AFTER = """
rate = 5; values[0, 0] = -1
axiom_nb.output(
    first=float(table.a[0]), rate=model.predict(), kept=kept.read_text(), token=len(token),
    version=pd.__version__,
    is_same=same_ctx is axiom_nb.context() and kept.parent == axiom_nb.current_step().folder,
)
"""


def test_a_notebook_resumes_there_with_its_ctx_and_its_folder(ax, tmp_path, other_python):  # noqa: F811
    ax.secrets.set("TOKEN", "hunter2-hunter2")
    flow = Flow(ax, tmp_path)
    run = flow.run(BEFORE, "assert os.path.exists('mended')", AFTER, python=other_python)
    with pytest.warns(AxiomWarning, match=r"token \(it holds a secret"):
        variables = run.steps[-1].variables()
    assert variables["table"].b.tolist() == [3, 4] and variables["model"] == Summary("model", "Model", "")
    (tmp_path / "mended").touch()
    expected = {"first": -1, "rate": 5, "kept": "kept", "token": 15, "version": "2.2.3", "is_same": True}
    assert expected.items() <= completed(flow.settled(run.retry())).items()
    assert flow.ran == {"start": 1}
