"""Notebooks as analysts write them, and a way to run one as a workflow whose kernel dies at every cell."""

# ruff: noqa: E501

import nbformat

from tests.acceptance.notebook_runs import completed, write_cells
from tests.checkpoints.notebooks import cells_of
from tests.graphs import act, chain, graph

NOTEBOOKS = {
    "churn": """
        import numpy as np, pandas as pd, matplotlib.pyplot as plt
        from sklearn.compose import make_column_transformer
        from sklearn.linear_model import LogisticRegression
        from sklearn.model_selection import cross_val_score, train_test_split
        from sklearn.pipeline import make_pipeline
        from sklearn.preprocessing import FunctionTransformer, OneHotEncoder
        np.random.seed(0); pd.set_option('display.precision', 3); plt.rcParams['figure.figsize'] = (2, 2)
        customers = pd.DataFrame({'plan': np.random.choice(['free', 'pro', None], 400), 'spend': np.random.gamma(2, 30, 400)})
        customers['left'] = np.random.rand(400) < 1 / (1 + customers.spend / 50)
        customers.describe()
        ---
        customers.fillna({'plan': 'unknown'}, inplace=True)
        def clipped(table): return table.clip(upper=limit)
        limit = customers.spend.quantile(0.95)
        train, test = train_test_split(customers)
        columns = make_column_transformer((OneHotEncoder(), ['plan']), (FunctionTransformer(clipped), ['spend']))
        model = make_pipeline(columns, LogisticRegression()).fit(train, train.left)
        figure, axes = plt.subplots(); train.spend.hist(ax=axes);
        ---
        limit = 40; test['risk'] = model.predict_proba(test)[:, 1]
        axes.hist(test.risk * 100); display(figure)
        print(cross_val_score(model, train, train.left, cv=2), model[-1].coef_, model[0] is columns)
        test.sample(3)
    """,
    "warehouse": """
        # setup
        import sqlite3, duckdb, polars as pl
        shop = sqlite3.connect('shop.db'); notes = sqlite3.connect(':memory:'); warehouse = duckdb.connect()
        ---
        shop.row_factory = sqlite3.Row
        with shop:
            shop.execute('CREATE TABLE IF NOT EXISTS orders (id PRIMARY KEY, region, amount)')
            shop.executemany('REPLACE INTO orders VALUES (?, ?, ?)', [(n, 'nsew'[n % 4], n * 1.5) for n in range(200)])
        class Orders:
            def __init__(self, connection): self.connection = connection
            def all(self): return [dict(row) for row in self.connection.execute('SELECT * FROM orders')]
        source = Orders(shop); orders = pl.DataFrame(source.all()); pl.Config.set_tbl_rows(2)
        large = orders.lazy().filter(pl.col('amount') > 100)
        warehouse.execute("CREATE TABLE sales AS SELECT range AS id, range % 3 AS kind FROM range(200); CREATE MACRO gross(x) AS x * 1.25")
        notes.executescript("CREATE TABLE log (text); INSERT INTO log VALUES ('loaded')");
        ---
        warehouse.execute('DELETE FROM sales WHERE kind = 0'); notes.execute("INSERT INTO log VALUES ('cleaned')"); notes.commit()
        totals = warehouse.sql('SELECT region, sum(gross(amount)) AS total FROM orders JOIN sales USING (id) GROUP BY ALL ORDER BY ALL').pl()
        ---
        print(totals, large.group_by('region').len().sort('region').collect(), source.connection is shop, source.all()[-1])
        print(warehouse.sql('SELECT count(*) FROM sales').fetchall(), notes.execute('SELECT * FROM log').fetchall())
    """,
}

_DIE_ONCE = """\
print({number}, file=open('begun', 'a'), flush=True)
if {dies} and open('begun').read().split().count('{number}') == 1: __import__('os').kill(__import__('os').getpid(), 9)
"""


def outputs_of(ax, folder, text, killed):
    """Of each cell. Without kills it is a plain notebook action, which knows nothing of checkpoints."""
    cells, name = cells_of(text), "-".join(folder.parts[-2:])
    sources = [
        cell.source if cell.is_setup else _DIE_ONCE.format(number=cell.number, dies=killed) + cell.source
        for cell in cells
    ]
    path = write_cells(folder / "work.ipynb", *sources)
    if killed:
        workflow = ax.notebook_workflow(name, path, retry=len(cells) + 1)
    else:
        ax.notebook_action(name, path, environment={"PYTHONHASHSEED": "0"})
        workflow = ax.define(graph(*chain(act(name)), id=name, name=name))
    completed(run := ax.start(workflow, subject=name).wait(300))
    expected = [str(cell.number) for cell in cells if not cell.is_setup for _ in range(1 + killed)]
    assert (folder / "begun").read_text().split() == expected
    [copy] = {step.notebook for step in run.steps if step.notebook}
    shown = [cell.outputs for cell in nbformat.read(ax.home / copy, 4).cells if cell.id.startswith("cell-")]
    return [[output.get("text") or output.data for output in outputs] for outputs in shown]
