"""Finding and opening a home, its format, and its limits."""

import stat

import duckdb
import pytest

import axiom_nb
from axiom_nb.store import formats
from tests.acceptance.graph_runs import emit, returning, rows, start
from tests.graphs import act, chain, graph, node

MIB = 1024 * 1024


def test_the_home_is_the_named_one_else_the_variables_else_the_nearest_else_a_new_one(tmp_path, monkeypatch):
    def opened(*home):
        with axiom_nb.open(*home) as ax:
            return ax.home

    monkeypatch.delenv("AXIOM_HOME", raising=False)
    (below := tmp_path / "a" / "b").mkdir(parents=True)
    monkeypatch.chdir(tmp_path)
    assert opened() == (made := tmp_path / ".axiom")
    assert (stat.S_IMODE(made.stat().st_mode), (made / ".gitignore").read_text()) == (0o700, "*\n")
    monkeypatch.chdir(below)
    assert opened() == made
    monkeypatch.setenv("AXIOM_HOME", str(tmp_path / "variable"))
    assert (opened(), opened(tmp_path / "named")) == (tmp_path / "variable", tmp_path / "named")


def test_opening_again_returns_the_same_handle_until_it_is_closed(ax, home):
    assert axiom_nb.open(str(home)) is ax
    ax.close()
    with pytest.raises(axiom_nb.HomeError, match="closed"):
        ax.emit("late")
    with axiom_nb.open(home) as again:
        assert again is not ax


def test_a_home_in_memory_stores_nothing(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with axiom_nb.open(":memory:") as ax:
        assert start(ax, graph("start end")).status == "completed"
    assert (list(tmp_path.iterdir()), ax.home.exists()) == ([], False)


def test_a_home_from_a_newer_version_is_refused_and_left_as_it_is(ax):
    ax.close()
    with duckdb.connect(file := ax._services.home.database) as database:
        database.execute("update axiom.format set version = 999")
    before = file.read_bytes()
    with pytest.raises(axiom_nb.HomeError, match=r"format 999.*Upgrade"):
        axiom_nb.open(ax.home)
    assert file.read_bytes() == before


def test_a_file_that_is_no_database_is_refused_and_left_as_it_is(ax):
    ax.close()
    (file := ax._services.home.database).write_text("notes" * 5000)
    with pytest.raises(axiom_nb.HomeError, match=file.name):
        axiom_nb.open(ax.home)
    assert file.read_text() == "notes" * 5000


def test_a_migration_sees_the_unfolded_journal_and_applies_whole_or_not_at_all(ax, tmp_path):
    ax.emit("folded")
    ax.close()
    (migrations := tmp_path / "migrations").mkdir()
    (migrations / f"{formats.NEWEST + 1}.sql").write_text("update axiom.events set type = upper(type)")
    (migrations / f"{formats.NEWEST + 2}.sql").write_text(
        "delete from axiom.events; select error('It broke.')"
    )
    with duckdb.connect(ax._services.home.database) as database:
        database.execute("""insert into axiom.journal values (999, '{"events": [{"type": "journalled"}]}')""")
        with pytest.raises(duckdb.Error, match="It broke"):
            formats.prepare(database, "The home", migrations)
        assert database.sql("from axiom.format").fetchall() == [(formats.NEWEST + 1,)]
        assert database.sql("select type from events order by 1").fetchall() == [("FOLDED",), ("JOURNALLED",)]


def nested(depth):
    return {"in": nested(depth - 1)} if depth else 0


@pytest.mark.parametrize(
    ("limit", "call"),
    [
        ("value_bytes", lambda ax: ax.emit("big", "x" * 4 * MIB)),
        ("value_bytes", lambda ax: ax.emit_many([{"type": "ok"}, {"type": "big", "payload": "x" * 4 * MIB}])),
        ("json_depth", lambda ax: ax.emit("deep", nested(101))),
        ("expression_depth", lambda ax: ax.subscribe("s", filter="!" * 101 + "true", dispatch=True)),
        ("expression_bytes", lambda ax: ax.subscribe("s", filter=f"'{'x' * 16384}' == ''", dispatch=True)),
        ("graph_nodes", lambda ax: ax.define(graph(*(act(f"n{i}") for i in range(9999))))),
    ],
)
def test_past_a_limit_a_call_is_refused_by_name_and_stores_nothing(ax, limit, call):
    with pytest.raises(axiom_nb.AxiomError, match=limit):
        call(ax)
    assert (rows(ax, "from events"), [d.name for d in ax.definitions()]) == ([], ["dispatch"])


def test_a_step_or_a_context_past_its_limit_fails_the_run(ax):
    returning(ax, huge="x" * 5 * MIB, **{f"part{i}": "x" * 3 * MIB for i in range(6)})
    assert "value_bytes" in start(ax, graph(*chain(act("huge")))).failure_reason
    assert "context_bytes" in start(ax, graph(*chain(*(act(f"part{i}") for i in range(6))))).failure_reason


def test_a_chain_of_events_fails_its_publishing_step_at_a_hundred(ax):
    ax.define(graph(*chain(node("again", "publish", eventType="ping"))))
    ax.subscribe("echo", on="ping", start="flow", if_active="queue")
    emit(ax, "ping")
    assert rows(ax, "select status, count(*) from runs group by 1 order by 1") == [
        ("completed", 100),
        ("failed", 1),
    ]
    assert "event_chain" in ax.runs()[0].failure_reason


def test_a_long_log_keeps_its_head_and_tail(ax):
    @ax.action
    def chatty():
        print("first", "x" * 3 * MIB, "last")

    log = start(ax, graph(*chain(act("chatty")))).steps[1].log
    assert (log[:5], log[-5:], MIB * 0.9 < len(log) < MIB * 1.01) == ("first", "last\n", True)


def test_a_limit_can_be_raised_in_the_settings_and_a_wrong_setting_is_named(home):
    home.mkdir()
    (home / "settings.toml").write_text("[limits]\nvalue_byte = 8_000_000")
    with pytest.raises(axiom_nb.HomeError, match="Did you mean 'value_bytes'"):
        axiom_nb.open(home)
    (home / "settings.toml").write_text("[limits]\nvalue_bytes = 8_000_000")
    with axiom_nb.open(home) as ax:
        assert not ax.emit("big", "x" * 5 * MIB).duplicate
