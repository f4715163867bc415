"""Notebook workflows, child runs, timeouts and sources each give one problem and one message."""

from notebooks.stand_ins.github import GitHub
from tests.jobs import write_notebook
from tests.operations.trouble import body, command, define_blocked, define_load, finished, listed, titles


def test_a_scheduled_notebook_workflow_fails_once_and_is_shown_with_its_cell(ax, clock, mail, tmp_path):
    path = write_notebook(tmp_path / "sales.ipynb", "rows = []", "print('loaded')\nmean = 1 / len(rows)")
    ax.notebook_workflow("sales", path)
    ax.schedule("daily", "0 7 * * *", workflow="sales")
    ax.notify("team", mail.address())
    clock.advance("PT8H")
    line = "Cell 2, line 2: mean = 1 / len(rows)"
    assert (titles(mail), listed(ax)) == (["The schedule 'daily' failed"], [("failing-schedule", "daily", 1)])
    assert body(mail.messages[0]).startswith("ZeroDivisionError") and body(mail.messages[0]).count(line) == 1
    write_notebook(path, "mean = 0")
    assert listed(ax)[1:] == [("stale-notebook", "sales", 1)]
    shown = command(ax.home, "show", "daily")[1]
    assert (
        shown.startswith(f"{line}\nZeroDivisionError") and "  loaded\n" in shown and "executed copy" in shown
    )


def test_a_notebook_that_cannot_resume_is_told_of_with_a_remedy_for_each_place(ax, clock, mail, tmp_path):
    cells = "import sqlite3; db = sqlite3.connect(':memory:')", "1 / 0", "db.execute('select 1')"
    ax.notebook_workflow("sales", write_notebook(tmp_path / "sales.ipynb", *cells), retry=2)
    ax.notify("team", mail.address())
    run = finished(ax, "sales")
    clock.advance("PT1H")
    assert (titles(mail), listed(ax)) == (["A run of 'sales' is blocked"], [("blocked-run", "sales", 1)])
    assert 'run.fork("cell 1")' in ax.problems()[0].message and run.id in body(mail.messages[0])
    assert "'db'" in body(mail.messages[0]) and "run.fork" not in body(mail.messages[0])


def test_a_run_that_times_out_is_a_failure_and_its_cancelled_child_is_none(ax, clock, mail):
    ax.workflow(name="child")(lambda ctx: ctx.sleep("P1D"))
    ax.workflow(name="slow", timeout="PT1H")(lambda ctx: ctx.call("child"))
    ax.notify("team", mail.address())
    finished(ax, "slow")
    clock.advance("PT2H")
    assert (titles(mail), listed(ax)) == (["The workflow 'slow' failed"], [("failed-run", "slow", 1)])
    assert "timed out" in body(mail.messages[0])


def test_a_failed_child_is_told_of_once_through_its_parent_with_its_own_line(ax, clock, mail):
    define_load(ax)
    ax.workflow(name="region")(lambda ctx: ctx.call("load"))
    ax.workflow(name="report")(lambda ctx: ctx.call("region"))
    for name, workflows in [("all", None), ("both", ["report", "load"]), ("child", ["load"])]:
        ax.notify(name, mail.address(f"{name}@example.com"), workflows=workflows)
    run = finished(ax, "report")
    clock.advance("PT1H")
    assert sorted((message["To"], message["Subject"]) for message in mail.messages) == [
        ("all@example.com", "The workflow 'report' failed"),
        ("both@example.com", "The workflow 'report' failed"),
        ("child@example.com", "The workflow 'load' failed"),
    ]
    line = "in read: raise ValueError(faults[0])"
    for text in [ax.problems()[0].message, *map(body, mail.messages)]:
        assert "ValueError: no rows" in text.partition("\n")[0] and text.count(line) == 1
    assert listed(ax) == [("failed-run", "report", 1)]

    run.dismiss()
    assert listed(ax) == []
    clock.advance("PT1M")
    run.children[0].children[0].retry().wait(60)
    assert listed(ax) == [("failed-run", "load", 1)]
    assert line in command(ax.home, "show", run.id)[1].partition("\n")[0]


def test_a_childs_failure_that_its_parent_handles_is_no_problem(ax, clock, mail):
    define_load(ax)

    @ax.workflow
    def report(ctx):
        try:
            ctx.call("load")
        except Exception:
            return {"rows": 0}

    ax.notify("team", mail.address())
    assert finished(ax, "report").status == "completed"
    clock.advance("PT1H")
    assert (titles(mail), listed(ax)) == ([], [])


def test_a_blocked_child_is_told_of_once_and_a_notice_of_the_parent_covers_a_childs_task(ax, clock, mail):
    define_blocked(ax)
    ax.workflow(name="report")(lambda ctx: ctx.call("flow"))
    ax.notify("team", mail.address())
    finished(ax, "report")
    clock.advance("PT1H")
    assert (titles(mail), listed(ax)) == (["A run of 'report' is blocked"], [("blocked-run", "report", 1)])
    assert "'missing'" in body(mail.messages[0])

    (ax.home / "settings.toml").write_text("[server]\nbase_url = 'https://axiom.example.com'\n")
    ax.workflow(name="pay")(lambda ctx: ctx.ask("Pay 900"))
    ax.workflow(name="order")(lambda ctx: ctx.call("pay"))
    ax.notify("team", mail.address(), on="task", workflows="order")
    finished(ax, "order")
    assert titles(mail)[1:] == ["Please answer: Pay 900"]


def test_a_repository_that_cannot_be_read_is_a_failure_and_a_deleted_item_is_none(ax, clock, mail):
    with GitHub(now=clock.now) as github:
        ax.secrets.set("TOKEN", "stand-in-token")
        settings = {"base_url": github.url, "secret": "TOKEN", "every": None, "since": clock.now()}
        ax.notify("team", mail.address())
        ax.source("github", name="shop", repositories="acme/shop", **settings)
        ax.source("github", name="both", repositories=["acme/private", "acme/shop"], **settings)
        spam = github.open_pull("Spam")
        ax.fire("shop"), ax.fire("both")
        ax.settle(120)
        github.remove(spam)
        ax.fire("shop")
        ax.settle(120)
    assert "no longer has" in ax.sql("SELECT last_error FROM sources WHERE name = 'shop'").fetchone()[0]
    assert (titles(mail), listed(ax)) == (["The source 'both' failed"], [("failing-source", "both", 1)])
    assert "acme/private" in body(mail.messages[0]) and "acme/private" in ax.problems()[0].message
