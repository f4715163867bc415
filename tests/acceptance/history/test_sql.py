import os
import subprocess
import sys
import threading
import time
from datetime import UTC, datetime

import duckdb
import polars
import pytest
from IPython.core.error import UsageError
from IPython.core.interactiveshell import InteractiveShell

import axiom_nb
from axiom_nb.protocol.host_requests import ReadSql
from tests import sql_reference
from tests.graphs import chain, graph, wait

ENDLESS = "SELECT count(*) FROM events, range(1000000000000) WHERE hash(range, n) = 1"


@pytest.fixture(scope="module")
def shared(tmp_path_factory):
    with axiom_nb.open(tmp_path_factory.mktemp("sql") / "home") as ax:
        ax.emit("a", {"n": 1}, ref="x", time="2026-01-01T12:00:00+02:00")
        ax.emit("b", {"n": 2}, ref="y")
        yield ax


def test_every_view_and_column_has_a_comment(shared):
    found = shared.sql("""
        SELECT table_name, column_name, comment FROM duckdb_columns()
        WHERE schema_name = 'main' AND NOT internal
        UNION ALL SELECT view_name, '_', comment FROM duckdb_views() WHERE NOT internal
    """)
    written = {
        (v, c): text for v, texts in sql_reference.written_comments().items() for c, text in texts.items()
    }
    assert {(view, column): text for view, column, text in found} == written, "Edit store/sql/comments.toml."


def test_the_reference_shows_every_view_and_column(shared):
    assert sql_reference.PAGE.read_text() == sql_reference.page(shared), "Run python -m tests.sql_reference."


def test_a_home_gets_new_comments_when_it_is_opened(home):
    axiom_nb.open(home).close()
    with duckdb.connect(home / "history.duckdb") as file:
        file.execute("COMMENT ON VIEW runs IS 'old'; COMMENT ON TABLE axiom.format IS 'an older stamp'")
    with axiom_nb.open(home) as ax:
        assert ax.sql("SELECT comment FROM duckdb_views() WHERE view_name = 'runs'").fetchone() != ("old",)


def test_a_new_home_gets_its_comments_though_its_first_host_is_killed_at_once(home):
    program = f"import axiom_nb, os; axiom_nb.open({str(home)!r}); os.kill(os.getpid(), 9)"
    assert subprocess.run([sys.executable, "-c", program]).returncode == -9
    axiom_nb.open(home).close()
    with duckdb.connect(home / "history.duckdb") as file:
        commented = "SELECT DISTINCT comment IS NOT NULL FROM duckdb_views() WHERE NOT internal"
        assert file.execute(commented).fetchall() == [(True,)]


def test_results_go_to_pandas_polars_and_arrow(shared):
    result = shared.sql(
        "SELECT time, sum(payload.n::INT) AS total, payload FROM events WHERE type = 'a' GROUP BY ALL"
    )
    row = {"time": datetime(2026, 1, 1, 10, tzinfo=UTC), "total": 1, "payload": '{"n":1}'}
    assert result.df().to_dict("records") == result.pl().to_dicts() == result.arrow().to_pylist() == [row]
    assert polars.DataFrame(result).to_dicts() == [row]
    assert list(shared.sql("FROM runs").pl().columns) == shared.sql("FROM runs").columns


@pytest.mark.parametrize(
    "query",
    [
        "FROM events;",
        "SHOW TABLES",
        "DESCRIBE runs",
        "SUMMARIZE events",
        "PIVOT events ON type USING count(*) GROUP BY ref",
        "UNPIVOT (SELECT 1 AS a, 2 AS b) ON a, b",
        "WITH RECURSIVE c(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM c WHERE n < 3) FROM c",
        "FROM main.events, json_each(payload) -- why not",
        "FROM information_schema.columns",
        "VALUES ('COPY; DELETE')",
    ],
)
def test_a_query_that_reads_is_answered(shared, query):
    assert len(shared.sql(query)) > 0


@pytest.mark.parametrize(
    "query",
    [
        "DELETE FROM axiom.events",
        "SELECT 1; DELETE FROM axiom.events",
        "WITH gone AS (DELETE FROM axiom.events RETURNING *) FROM gone",
        "CREATE TEMP TABLE mine AS FROM events",
        "DROP VIEW runs",
        "COPY events TO '{folder}/out.csv'",
        "WITH copied AS (COPY events TO '{folder}/out.csv') FROM copied",
        "ATTACH '{folder}/out.duckdb'",
        "SET threads = 1",
        "FROM checkpoint()",
        "FROM query('FROM events')",
        "FROM '{folder}/mine.csv'",
        "FROM read_text('{folder}/mine.csv')",
        "FROM glob('{folder}/*')",
        "FROM read_blob('{home}/history.duckdb')",
        "FROM '{home}/history.duckdb'",
        "DESCRIBE FROM read_csv('{folder}/mine.csv')",
        "SELECT (FROM read_text('{folder}/mine.csv') SELECT content)",
        "PIVOT read_csv('{folder}/mine.csv') ON a",
        "PIVOT events ON (SELECT content FROM read_text('{folder}/mine.csv'))",
        "-- nothing",
        "FROM evnts",
    ],
)
def test_no_query_writes_or_reads_a_file(shared, tmp_path, query):
    (tmp_path / "mine.csv").write_text("a\n1\n")
    with pytest.raises(axiom_nb.QueryError):
        shared.sql(query.format(folder=tmp_path, home=shared.home))
    assert [path.name for path in tmp_path.iterdir()] == ["mine.csv"]
    assert shared.sql("SELECT count(*) FROM events").fetchone() == (2,)


def test_an_error_late_in_a_result_is_a_query_error(shared):
    with pytest.raises(axiom_nb.QueryError, match="too far"):
        shared.sql("SELECT if(range < 2000000, range, error('too far')) FROM range(3000000)")


def test_a_result_past_the_limit_is_refused(home):
    home.mkdir()
    (home / "settings.toml").write_text("[limits]\nresult_bytes = 100000\n")
    with axiom_nb.open(home) as ax:
        with pytest.raises(axiom_nb.LimitExceeded, match="result_bytes"):
            ax.sql("FROM range(1000000000000)")
        assert len(ax.sql("FROM range(100)")) == 100


def test_the_engine_goes_on_under_long_queries_and_giving_up_stops_them(ax):
    ax.define(graph(*chain(wait("pause"))))
    ax.emit("a")
    others = set(threading.enumerate())
    replies = [ax._services.connection.session.begin(ReadSql(ENDLESS)) for _ in range(3)]
    readers = [thread for thread in set(threading.enumerate()) - others if thread.name == "axiom-reader"]
    assert ax.start("flow", subject="a").wait(60).status == "completed"
    assert (ax.runs().delete(), ax.sql("SELECT count(*) FROM runs").fetchone()) == (1, (0,))
    assert [thread.is_alive() for thread in readers] == [True] * 3
    if sys.platform == "linux":
        deadline = time.monotonic() + 60
        while min(os.getpriority(os.PRIO_PROCESS, t.native_id) for t in readers) < min(os.nice(0) + 1, 19):
            assert time.monotonic() < deadline
            time.sleep(0.01)
    for reply in replies:
        reply.give_up()
    for thread in readers:
        thread.join(60)
        assert not thread.is_alive()


@pytest.fixture
def shell(monkeypatch):
    monkeypatch.setattr("axiom_nb.client.opening._handles", {})
    monkeypatch.setattr("axiom_nb.services.origins.shell", lambda shell=InteractiveShell(): shell)  # noqa: B008
    return axiom_nb.services.origins.shell()


def test_the_magic_takes_variables_and_keeps_its_result(shell, home):
    def magic(line, query):
        return shell.run_cell_magic("axiom_sql", line, query)

    with axiom_nb.open(home) as ax:
        ax.emit("it's", {"n": 1})
        shell.user_ns["kind"] = "it's"
        query = "SELECT payload->>'$.n', '$no', $$ $nor $$ FROM events WHERE type = $kind -- $this"
        assert magic("found =", query).fetchall() == [("1", "$no", " $nor ")]
        assert len(shell.user_ns["found"]) == 1
        with axiom_nb.open(":memory:") as other:
            shell.user_ns["other"] = other
            assert len(magic("other", "FROM events")) == 0
            for line, query, message in (
                ("", "FROM events", "no home or backtest named 'ax'"),
                ("other", "SELECT $nothing", "no variable"),
                ("other", "FROM evnts", "events"),
                ("-o x", "FROM events", "Write `%%axiom_sql`"),
            ):
                with pytest.raises(UsageError, match=message):
                    magic(line, query)
