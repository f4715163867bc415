"""The demo: a notebook that is mailed every morning, and a job that checks the CSV files in a folder."""

import json
import re
import shutil
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path

import orjson

from axiom_nb.client import Axiom
from axiom_nb.model.errors import AxiomError

_FILES = Path(__file__).with_name("files")
_SAMPLES = "incoming"


def lay_out(place: Path, watched: Path | None) -> Path:
    """Copies the demo there, leaving files that exist as they are. Returns the tour."""
    for source in sorted(_FILES.rglob("*.*")):
        if not (target := place / source.relative_to(_FILES)).exists():
            target.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(source, target)
    tour = orjson.loads((path := place / "tour.ipynb").read_bytes())
    for cell in tour["cells"]:
        if "parameters" in cell["metadata"].get("tags", ()):
            line = f"folder = {json.dumps(str(watched or _SAMPLES), ensure_ascii=False)}"
            cell["source"] = re.sub(r"(?m)^folder = .*", line.replace("\\", "\\\\"), "".join(cell["source"]))
    path.write_bytes(orjson.dumps(tour, option=orjson.OPT_INDENT_2))
    return path


def play(ax: Axiom, place: Path, watched: Path | None, tell: Callable[[str], None]) -> None:
    """The tour, with nobody at the keyboard. For a user's own folder it only checks the files."""
    if not watched:
        _mail_a_notebook(ax, place, tell)
        shutil.copy(place / "faulty" / "orders-tuesday.csv", place / _SAMPLES)
    _check_files(ax, place, watched, tell)


def _mail_a_notebook(ax: Axiom, place: Path, tell: Callable[[str], None]) -> None:
    from axiom_nb.demo.mailbox import Mailbox

    with Mailbox(place / "mailbox") as mailbox, ExitStack() as cleanup:
        ax.secrets.set("TOUR_MAIL", mailbox.address)
        cleanup.callback(ax.secrets.delete, "TOUR_MAIL")
        report = {"title": "Sales, {region}", "to": "${secret:TOUR_MAIL}"}
        ax.notebook_workflow("sales-report", place / "sales.ipynb", report=report)
        ax.schedule("every-morning", "0 7 * * *", workflow="sales-report", subject="sales")
        cleanup.callback(ax.remove, "every-morning")
        ax.notify("sales-team", "${secret:TOUR_MAIL}", workflows=["sales-report"])
        cleanup.callback(ax.remove, "sales-team")

        tell("A plain notebook, sales.ipynb, is scheduled for 07:00. Running it now ...")
        ax.fire("every-morning")
        ax.settle()
        run = ax.runs(workflow="sales-report")[0]
        where = (run.failure_reason or "").partition("\n")[0]
        tell(f"It failed, as it is meant to, because a file is late. {where}")
        tell("The file arrives. A retry goes on at that cell ...")
        shutil.copy(place / "late" / "targets.csv", place)
        if run.retry().wait().status != "completed":
            raise AxiomError(f"The demo's notebook failed. {run.failure_reason}")
        for message in mailbox.messages():
            tell(f"Mailed to a stand-in server on this machine: {message['Subject']}")


def _check_files(ax: Axiom, place: Path, watched: Path | None, tell: Callable[[str], None]) -> None:
    """It corrects a sample, and never a user's own file."""
    folder = watched or place / _SAMPLES
    ax.notebook_action("profile", place / "profile.ipynb", timeout="PT5M")
    ax.define(place / "check-file.flow.json")
    ax.subscribe("new-files", on="file.arrived", start="check-file")
    ax.schedule("watch-folder", "* * * * *", notebook=place / "watch.ipynb", inputs={"folder": folder})
    try:
        tell(f"Watching {watched or 'the sample files'}, and profiling each CSV file ...")
        ax.fire("watch-folder")
        ax.settle()
        for task in ax.inbox():
            tell(f"In the inbox: {task.title}. {' '.join(task.values.get('Problems', ()))}")
            if not watched and task.subject == "orders-tuesday.csv":
                task.complete({"decision": "wait"})
                tell("Answered: wait for a corrected file. The corrected file arrives ...")
                shutil.copyfile(place / "corrected" / task.subject, folder / task.subject)
                ax.fire("watch-folder")
                ax.settle()
    finally:
        ax.remove("watch-folder")
