"""A project that is copied, renamed or restored uses its own files, or says that it does not."""

import json
import os
import shutil
import sqlite3
import subprocess
import sys
import warnings
from contextlib import closing, contextmanager

import duckdb
import nbformat
import pytest

import axiom_nb
from axiom_nb.sources import folder as folder_source
from tests.graphs import act, chain, graph

DEFINE = """
import axiom_nb, helper
ax = axiom_nb.open()

@ax.action(gate="Look first")
def read():
    return [open("data.txt").read(), helper.WHERE]

@ax.workflow
def job(ctx):
    ctx.wait_for_event("go")
    return {"read": read()}

ax.notebook_action("report", "report.ipynb", live=True)
ax.apply("flows")
print([(each.name, each.revision) for each in ax.definitions()])
"""


@pytest.fixture(autouse=True)
def no_named_home(monkeypatch):
    monkeypatch.delenv("AXIOM_HOME", raising=False)


def run_in(project, *arguments):
    done = subprocess.run([sys.executable, *arguments], cwd=project, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


def fill(project):
    (project / "data.txt").write_text(project.name)
    (project / "define.py").write_text(DEFINE)
    (project / "helper.py").write_text("import os\nWHERE = os.path.basename(os.path.dirname(__file__))")
    cell = nbformat.v4.new_code_cell("import axiom_nb; axiom_nb.output(read=open('data.txt').read())")
    nbformat.write(nbformat.v4.new_notebook(cells=[cell]), project / "report.ipynb")
    (project / "flows").mkdir(exist_ok=True)
    (project / "flows" / "flow.json").write_text(json.dumps(graph(*chain(act("report")))))


@pytest.fixture
def project(tmp_path, new_home):
    shutil.copytree(new_home, tmp_path / "first" / ".axiom")
    fill(tmp_path / "first")
    return tmp_path / "first"


@contextmanager
def opened(home, **options):
    """The handle, and the warnings that opening gave."""
    with warnings.catch_warnings(record=True) as said:
        warnings.simplefilter("always", axiom_nb.AxiomWarning)
        ax = axiom_nb.open(home, **options)
    with ax:
        yield ax, [str(each.message) for each in said if each.category is axiom_nb.AxiomWarning]


def moved(project, how, name="second"):
    new = project.with_name(name)
    shutil.copytree(project, new, copy_function=shutil.copy) if how == "copied" else project.rename(new)
    (new / "data.txt").write_text(name)
    return new


def as_released(project):
    """Format 1 recorded nothing of where it was."""
    with duckdb.connect(project / ".axiom" / "history.duckdb") as database:
        database.execute("delete from axiom.properties")


def content(ax, kind, name):
    return ax._services.library.current(kind, name).stored


@pytest.mark.parametrize(("how", "is_released"), [("copied", False), ("renamed", False), ("copied", True)])
def test_a_waiting_run_goes_on_with_the_projects_own_files_and_defining_again_changes_nothing(
    project, how, is_released
):
    defined = run_in(project, "define.py")
    with axiom_nb.open(project / ".axiom", execute=False) as ax:
        id = ax.start("job", subject="s").id
    if is_released:
        as_released(project)
    new = moved(project, how)
    with opened(new / ".axiom") as (ax, said):
        assert len(said) == is_released
        ax.emit("go", ref="s")
        ax.settle(120)
        ax.inbox()[0].approve()
        assert ax.run(id).wait(120).context["read"] == ["second", "second"]
        assert ax.run(id).warnings == []
        places = {each.file or each.origin for each in ax.definitions()} - {None}
        assert places == {str(new / "define.py"), str(new / "flows" / "flow.json")}
    assert run_in(new, "define.py") == defined
    (new / "define.py").write_text(DEFINE.replace("Look first", "Look twice"))
    assert "('read', 2)" in run_in(new, "define.py")


def test_an_approval_outlasts_a_move(project, monkeypatch):
    monkeypatch.chdir(project)
    with axiom_nb.open(execute=False) as ax:
        ax.notebook_action("report", "report.ipynb", gate="Look first")
        ax.apply("flows")
        id = ax.start("flow", subject="s").id
        ax.inbox()[0].approve()
    with opened(moved(project, "renamed") / ".axiom") as (ax, said):
        ax.settle(120)
        assert (said, len(ax.inbox()), ax.run(id).context["read"]) == ([], 0, "second")


def test_a_file_that_the_copy_lacks_is_used_where_it_was_with_warnings_until_it_comes(project):
    run_in(project, "define.py")
    second = moved(project, "copied")
    (second / "report.ipynb").unlink()
    (second / "helper.py").unlink()
    with opened(second / ".axiom") as (ax, said):
        assert [("helper" in each, str(project / "report.ipynb") in each) for each in said] == [
            (True, False),
            (False, True),
        ]
        run = ax.start("flow", subject="s").wait(120)
        assert (run.context["read"], run.warnings) == ("first", said[1:])
    fill(third := moved(second, "renamed", "third"))
    with opened(third / ".axiom") as (ax, said):
        assert (said, content(ax, "action", "report")["path"]) == ([], str(third / "report.ipynb"))
        assert content(ax, "action", "read")["source"]["folders"] == {"helper": str(third)}


def test_a_backup_opens_anywhere_and_follows_a_project_once_it_is_in_one(project, tmp_path):
    run_in(project, "define.py")
    with axiom_nb.open(project / ".axiom", execute=False) as ax:
        backup = ax.backup(project / "backups" / "monday")
    with opened(backup) as (ax, [warning]):
        assert f"go on using the files in {project}" in warning
        assert content(ax, "action", "read")["place"][1] == str(project)
    (other := tmp_path / "other").mkdir()
    fill(other)
    with opened(backup.rename(other / ".axiom")) as (ax, said):
        assert (said, content(ax, "action", "read")["place"][1]) == ([], str(other))


def test_what_lies_beside_the_project_follows_only_if_it_moved_too(tmp_path):
    for name in ("repo/notebooks", "repo/shared", "elsewhere"):
        (tmp_path / name).mkdir(parents=True)
        fill(tmp_path / name)
    with axiom_nb.open(tmp_path / "repo/notebooks/.axiom") as ax:
        ax.notebook_action("near", tmp_path / "repo/shared/report.ipynb")
        ax.notebook_action("far", tmp_path / "elsewhere/report.ipynb")
    shutil.copytree(tmp_path / "repo", tmp_path / "clone")
    with opened(tmp_path / "clone/notebooks/.axiom") as (ax, [warning]):
        assert content(ax, "action", "near")["path"] == str(tmp_path / "clone/shared/report.ipynb") in warning
        assert content(ax, "action", "far")["path"] == str(tmp_path / "elsewhere/report.ipynb")


def test_a_path_that_was_written_out_stays_and_is_warned_of(project):
    with axiom_nb.open(project / ".axiom", execute=False) as ax:
        ax.script_action("show", f"cat {project}/data.txt")
        ax.script_action("other", f"cat {project}-old/data.txt")
        ax.define(graph(*chain(act("show"))))
        id = ax.start("flow", subject="s", inputs={"file": str(project / "data.txt")}).id
    with opened(moved(project, "copied") / ".axiom") as (ax, [of_values, of_action]):
        assert "1 active runs" in of_values and f"'show' names {project}," in of_action
        first, second = ax.run(id).wait(60).warnings
        assert ("This run's values" in first, second) == (True, of_action)


def test_an_interpreter_that_is_gone_gives_way_to_that_of_the_opener_that_executes(project, tmp_path):
    (project / "define.py").write_text(f"import sys; sys.executable = {str(tmp_path / 'gone')!r}{DEFINE}")
    defined = run_in(project, "define.py")
    (project / "define.py").write_text(DEFINE)
    with opened(project / ".axiom", execute=False) as (ax, said):
        assert (said, content(ax, "action", "report")["python"]) == ([], str(tmp_path / "gone"))
        with opened(project / ".axiom", execute=True) as (ax, [warning]):
            assert f"{tmp_path / 'gone'} is gone" in warning and sys.executable in warning
            run = ax.start("job", subject="s")
            ax.settle(120)
            assert run.status == "waiting"
    assert run_in(project, "define.py") == defined


def test_a_released_home_that_was_used_from_another_folder_is_not_taken_to_have_moved(project, tmp_path):
    (other := tmp_path / "other").mkdir()
    fill(other)
    (other / "define.py").write_text(DEFINE.replace("open()", f"open({str(project / '.axiom')!r})"))
    run_in(other, "define.py")
    with axiom_nb.open(project / ".axiom", execute=False) as ax:
        ax.notebook_action("own", project / "report.ipynb")
    as_released(project)
    with opened(project / ".axiom") as (ax, said):
        assert (said, content(ax, "action", "read")["place"][1]) == ([], str(other))


def poll(ax, name):
    """What the source's notebook does."""
    inputs = content(ax, "source", name)["inputs"]
    with ax.trigger(name) as t:
        folder_source.poll(t, inputs["path"], quiet=0)
    return [ref for (ref,) in ax.sql("select ref from events where source = ? order by n", [name])]


@pytest.mark.parametrize("how", ["copied", "renamed", "copied, and the original deleted"])
def test_a_folder_source_reports_no_file_twice_though_their_times_have_changed(project, how):
    (incoming := project / "incoming").mkdir()
    (incoming / "before.csv").write_text("0")
    with axiom_nb.open(project / ".axiom", execute=False) as ax:
        ax.source("folder", path=incoming)
        (incoming / "seen.csv").write_text("1")
        assert poll(ax, "folder") == ["seen.csv"]
    new = moved(project, how.split(",")[0])
    if "deleted" in how:
        shutil.rmtree(project)
    else:
        (new / "incoming" / "early.csv").write_text("2")
    with opened(new / ".axiom", execute=False) as (ax, said):
        (new / "incoming" / "late.csv").write_text("3")
        assert ax.source("folder", path=new / "incoming").revision == 1
        expected = ["seen.csv", "late.csv"] if "deleted" in how else ["seen.csv", "early.csv", "late.csv"]
        assert (poll(ax, "folder"), len(said)) == (expected, "deleted" in how)


def test_a_query_source_reads_the_copys_database_from_where_it_had_got_to(project, monkeypatch):
    def insert(folder, id):
        with closing(sqlite3.connect(folder / "shop.db")) as database, database:
            database.executescript(
                f"create table if not exists orders (id); insert into orders values ({id})"
            )

    insert(project, 1)
    monkeypatch.chdir(project)
    with axiom_nb.open(execute=False) as ax:
        ax.source("query", query="select id from orders", key="id", database="shop.db")
    insert(new := moved(project, "copied"), 2)
    insert(project, 3)
    monkeypatch.chdir(new)
    with axiom_nb.open() as ax:
        assert ax.source("query", query="select id from orders", key="id", database="shop.db").revision == 1
        ax.settle(120)
        assert ax.sql("select id from events where source = 'query'").fetchall() == [("2",)]


def test_a_link_left_at_the_old_place_does_not_keep_a_released_home_there(project):
    run_in(project, "define.py")
    as_released(project)
    os.symlink(new := moved(project, "renamed"), project)
    with axiom_nb.open(project / ".axiom", execute=False) as ax:
        assert content(ax, "action", "read")["place"][1] == str(new)


def test_the_upgrade_warns_of_each_schedule_that_it_changes_until_a_process_that_executes_has_heard(project):
    with axiom_nb.open(project / ".axiom", execute=False) as ax:
        ax.schedule("odd-mondays", "0 9 */2 * 1", notebook=project / "report.ipynb")
        ax.schedule("daily", "0 9 * * *", notebook=project / "report.ipynb")
    as_released(project)
    for execute, expected in [(False, 1), (True, 1), (True, 0)]:
        with opened(project / ".axiom", execute=execute) as (ax, said):
            assert ["'odd-mondays' (0 9 */2 * 1)" in each for each in said] == [True] * expected
