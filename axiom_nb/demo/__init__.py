"""The demo: a job that checks the CSV files which arrive in a folder. Its notebooks are in files/."""

import shutil
from collections.abc import Callable
from pathlib import Path

import orjson

from axiom_nb.client import Axiom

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
            cell["source"] = f"folder = {str(watched or _SAMPLES)!r}"
    path.write_bytes(orjson.dumps(tour, option=orjson.OPT_INDENT_2))
    return path


def play(ax: Axiom, place: Path, watched: Path | None, tell: Callable[[str], None]) -> None:
    """The tour, with nobody at the keyboard. It corrects a sample, and never a user's own file."""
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
