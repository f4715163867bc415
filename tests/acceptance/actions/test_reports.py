"""A report is an executed notebook as one HTML file, published on the run's subject, and maybe sent."""

import json
import re
import subprocess
import sys

import pytest
from PIL import Image

import axiom_nb
from tests.compat.releases import ROOT
from tests.examples import examples, run_examples
from tests.graphs import act, chain, graph
from tests.jobs import eventually, write_notebook
from tests.mail import MailServer

COUNTED = "open('executions', 'a').write('x');"
SALES = [
    "region = 'EU'\nyear = 2026",
    "## Revenue by month",
    "import pandas as pd\nsales = pd.DataFrame({'revenue': [3, 5, 4]}, index=['Jan', 'Feb', 'Mar'])",
    "sales.plot.bar(title=f'{region}, {year}');",
    "sales.style.highlight_max(color='lightgreen')",
]


@pytest.fixture
def mail():
    (server := MailServer()).start()
    yield server
    server.stop()


def report_of(ax, path, inputs=None, **settings):
    ax.notebook_action("sales", path, report=settings or True)
    ax.workflow(name="flow")(lambda ctx: ctx.execute("sales", inputs) and None)
    return ax.start("flow", subject="shop").wait(120)


def tagged(path, **tags):
    notebook = json.loads(path.read_text())
    for cell in notebook["cells"]:
        cell["metadata"]["tags"] = [
            tag.replace("_", "-") for tag, word in tags.items() if word in cell["source"]
        ]
    path.write_text(json.dumps(notebook))
    return path


def test_a_report_has_its_pictures_and_styles_inside_and_is_listed_newest_first(ax, clock, tmp_path):
    Image.new("RGB", (1, 1)).save(tmp_path / "logo.png")
    chart = "import altair\naltair.Chart(sales).mark_bar().encode(y='revenue')"
    path = write_notebook(tmp_path / "sales.ipynb", *SALES, "## ![logo](logo.png)", chart)
    first = report_of(ax, path, {"region": "<US>\nBcc: x"}, title="Sales, {region}, {year:,}")
    clock.advance("PT1H")
    second = report_of(ax, write_notebook(path, "1 + 1"))
    newer, older = ax.subject("shop").reports
    assert [(each.title, each.run_id) for each in (newer, older)] == [
        ("sales", second.id),
        ("Sales, <US> Bcc: x, 2,026", first.id),
    ]
    assert (newer.created_at - older.created_at).seconds == 3600 and first.warnings == []
    html = older.file.read_text()
    assert html.count('src="data:image/png;base64,') == 3
    assert "lightgreen" in html.partition("</head>")[0] and "<h1>Sales, &lt;US&gt;" in html
    assert "highlight_max" not in html and not re.search(r"<script|<link|https?://", html)
    assert older.file == first.steps["sales"].report
    assert ax.sql("SELECT title FROM reports ORDER BY created_at").fetchall() == [(older.title,), ("sales",)]


def test_a_report_honours_code_and_the_tags_and_masks_secrets(ax, tmp_path):
    ax.secrets.set("TOKEN", "hunter2-hunter2")
    secret = "import axiom_nb\nprint(axiom_nb.current_step().secret('TOKEN'))"
    path = write_notebook(
        tmp_path / "n.ipynb", "print(1000 + 1)", "print(2000 + 2)", "print(3000 + 3)", secret
    )
    run = report_of(
        ax, tagged(path, remove_cell="1000", remove_input="2000", remove_output="3000"), code=True
    )
    html = run.steps["sales"].report.read_text().partition("</head>")[2]
    assert re.findall(r"\b\d00\d\b", re.sub(r"<[^>]*>", " ", html)) == ["2002", "3000"]
    assert "hunter2" not in html and "***" in html


def test_a_title_takes_an_output_before_a_literal_and_warns_of_a_name_with_no_value(ax, tmp_path):
    cells = "region = str(1)\ntotal = 0", "import axiom_nb; axiom_nb.output(total=total + 42)"
    run = report_of(ax, write_notebook(tmp_path / "n.ipynb", *cells), title="Sales, {region}: {total}")
    assert ax.subject("shop").reports[0].title == "Sales, {region}: 42"
    assert "title names 'region'" in run.warnings[0]


def test_a_report_can_be_a_tasks_value_also_on_replay(ax, tmp_path):
    ax.notebook_action("sales", write_notebook(tmp_path / "n.ipynb", "print(6 * 7)"), report=True)

    @ax.workflow
    def flow(ctx):
        step = ctx.start.execute("sales")
        ctx.ask("First?", values={"report": step.report})
        ctx.ask("Second?", values={"report": step.report})

    run = ax.start(flow, subject="shop")
    ax.settle(120)
    run.upgrade()
    ax.inbox()[0].complete()
    ax.settle(120)
    assert "42" in ax.inbox()[0].values["report"].read_text() and run.warnings == []


@pytest.mark.parametrize("kind", ["function", "graph"])
def test_a_mail_servers_fault_leaves_the_report_published_and_never_runs_the_notebook_again(
    ax, clock, tmp_path, mail, kind
):
    (down := MailServer()).start()
    down.stop()
    path = write_notebook(tmp_path / "n.ipynb", COUNTED, "import axiom_nb; axiom_nb.output(total=7)")
    ax.notebook_action("sales", path, report={"to": [mail.address(), down.address()]})
    ax.action(name="after")(lambda total: {"doubled": total * 2})
    if kind == "graph":
        ax.define(graph(*chain(act("sales"), act("after", inputs={"total": "context.total"}))))
    else:
        ax.workflow(name="flow")(lambda ctx: ctx.execute("after", ctx.execute("sales")))
    run = ax.start("flow", subject="shop")
    for _ in range(2):
        ax.settle(120)
        clock.advance("PT5M")
        assert run.status == "failed" and "is published, but 'sales/send#2' could not" in run.failure_reason
        assert "Connection refused" in run.failure_reason and run.steps["sales/send#2"].attempt == 4
        assert (run.steps["sales"].status, len(ax.subject("shop").reports)) == ("completed", 1)
        run.retry()
    ax.settle(120)
    ax.close()
    down.start()
    try:
        with axiom_nb.open(ax.home, clock=clock) as ax:
            ax.action(name="after")(lambda total: {"doubled": total * 2})
            clock.advance("PT5M")
            assert ax.run(run.id).wait(120).context["doubled"] == 14
    finally:
        down.stop()
    assert (len(mail.messages), len(down.messages), (tmp_path / "executions").read_text()) == (1, 1, "x")


def test_those_who_have_the_report_do_not_get_it_again_because_another_mailbox_is_unknown(ax, tmp_path, mail):
    mail.unknown.add("gone@example.com")
    address = mail.address("team@example.com,gone@example.com")
    run = report_of(ax, write_notebook(tmp_path / "n.ipynb", "1"), to=address)
    assert run.status == "failed" and "gone@example.com" in run.failure_reason
    assert [message["To"] for message in mail.messages] == ["team@example.com"]


def test_a_gate_on_the_output_holds_the_report_back(ax, tmp_path, mail):
    path = write_notebook(tmp_path / "n.ipynb", "1")
    ax.notebook_action("sales", path, report={"to": mail.address()}, gate={"when": "after"})
    ax.workflow(name="flow")(lambda ctx: ctx.execute("sales"))
    run = ax.start("flow", subject="shop")
    ax.settle(120)
    assert (ax.subject("shop").reports, mail.messages) == ([], [])
    ax.inbox()[0].approve()
    assert (run.wait(120).status, len(mail.messages)) == ("completed", 1)


@pytest.mark.parametrize(
    ("report", "cause"),
    [
        ({"to": "team@example.com"}, "address 'team@example.com' must also name the server.*mailtos://"),
        ({"to": "nosuch://me:password@example.com"}, r"address 1 \(nosuch://…\) is not"),
        ({"titel": "Sales"}, "not 'titel'"),
        ({"title": "{region.__class__}"}, "not the name of a parameter"),
        ({"title": "Sales {"}, "Write a brace twice"),
        ("yes", "report is True, or a dict"),
    ],
)
def test_bad_settings_are_refused_at_definition(ax, tmp_path, report, cause):
    with pytest.raises(axiom_nb.InvalidInput, match=cause):
        ax.notebook_action("sales", write_notebook(tmp_path / "n.ipynb", "1"), report=report)


def test_an_address_whose_secret_is_missing_warns_and_then_fails_the_sending_alone(ax, tmp_path, mail):
    with pytest.warns(axiom_nb.AxiomWarning, match=r"until ax.secrets.set\('MAIL'"):
        run = report_of(ax, write_notebook(tmp_path / "n.ipynb", COUNTED), to="${secret:MAIL}")
    assert "There is no secret 'MAIL'" in run.failure_reason
    ax.secrets.set("MAIL", mail.address())
    assert (run.retry().wait(120).status, len(mail.messages)) == ("completed", 1)
    assert (tmp_path / "executions").read_text() == "x"


SCHEDULED = """
import sys, time, axiom_nb
ax = axiom_nb.open("home")
report = {"title": "Sales, {region}", "to": "${secret:MAIL}"}
sales = ax.notebook_action("sales", "sales.ipynb", report=report)

@ax.workflow
def morning(ctx):
    sales(region="US")

ax.secrets.set("MAIL", sys.argv[1])
ax.schedule("daily", "0 7 * * *", workflow=morning, subject="shop")
ax.fire("daily")
time.sleep(170)
"""


def test_a_scheduled_report_arrives_once_across_a_kill_with_its_plot_and_its_styled_table(tmp_path, mail):
    mail.stop()
    write_notebook(tmp_path / "sales.ipynb", *SALES, COUNTED)
    (tmp_path / "job.py").write_text(SCHEDULED)
    with subprocess.Popen([sys.executable, "job.py", mail.address()], cwd=tmp_path) as first:
        try:
            eventually((tmp_path / "executions").exists)
            with axiom_nb.open(tmp_path / "home", execute=False) as ax:
                eventually(lambda: ax.sql("FROM attempts WHERE step = 'sales/send' AND outcome = 'failed'"))
        finally:
            first.kill()
    mail.start()
    with axiom_nb.open(tmp_path / "home") as ax:
        assert ax.runs()[0].wait(120).status == "completed"
        [report] = ax.subject("shop").reports
    [message] = mail.messages
    parts = {part.get_content_type(): part for part in message.walk() if not part.get_filename()}
    files = {part.get_filename(): part for part in message.walk() if part.get_filename()}
    body = parts["text/html"].get_content()
    assert (message["Subject"], (tmp_path / "executions").read_text()) == ("Sales, US", "x")
    assert "lightgreen" in body and 'src="cid:picture-1.png"' in body and "data:image" not in body
    assert files["picture-1.png"]["Content-ID"] == "<picture-1.png>"
    assert files["picture-1.png"].get_payload(decode=True).startswith(b"\x89PNG")
    assert files["Sales-US.html"].get_payload(decode=True) == report.file.read_bytes()


def test_the_how_to_page_mails_a_notebook_in_under_ten_lines(tmp_path, mail):
    blocks = examples((ROOT / "docs/how-to/mail-a-notebook-every-morning.md").read_text())
    write_notebook(tmp_path / "sales.ipynb", *SALES)
    with axiom_nb.open(tmp_path / ".axiom") as ax:
        ax.secrets.set("TEAM_MAIL", mail.address())
    run_examples(blocks, tmp_path)
    assert [message["Subject"] for message in mail.messages] == ["Sales, EU"]
    assert len(re.findall(r"(?m)^.+$", blocks[0])) < 10
