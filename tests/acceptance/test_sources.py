"""What holds for every source, seen through the notebooks that ship in the package."""

import json

import axiom_nb


def events(ax, columns="type, ref"):
    return ax.sql(f"select {columns} from events order by n").fetchall()


def source(ax, name):
    [row] = ax.sql("from sources where name = ?", [name]).records()
    return row


def test_a_folder_source_starts_from_now_and_goes_on_after_a_restart(home, clock, tmp_path):
    (incoming := tmp_path / "incoming").mkdir()
    (incoming / "old.csv").write_text("1")
    with axiom_nb.open(home, clock=clock, execute=False) as ax:
        ax.source("folder", name="drops", path=incoming, quiet=0, every="PT5M")
        assert [(d.kind, d.name) for d in ax.definitions()][-1] == ("source", "drops")
    (incoming / "new.csv").write_text("22")
    with axiom_nb.open(home, clock=clock) as ax:
        clock.advance(1)
        ax.settle(170)
        assert events(ax, "source, type, ref") == [("drops", "file.arrived", "new.csv")]
        [(payload,)] = events(ax, "payload")
        assert json.loads(payload).items() >= {"path": str(incoming / "new.csv"), "size": 2}.items()
        row = source(ax, "drops")
        assert (row["type"], row["enabled"], row["last_error"]) == ("folder", True, None)
        assert row["last_success_at"] is not None
