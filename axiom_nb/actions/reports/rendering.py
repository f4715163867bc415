"""Makes the report of an executed notebook."""

import ast
import base64
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from string import Formatter
from typing import Any

import nbformat
from nbconvert import HTMLExporter
from pygments.formatters import HtmlFormatter
from traitlets.config import Config

from axiom_nb.actions.notebook.parameters.assignments import statements_of
from axiom_nb.model.contents import ReportOptions
from axiom_nb.model.data.markers import json_form
from axiom_nb.model.data.names import matched_names
from axiom_nb.model.home import Home
from axiom_nb.model.values import JsonObject
from axiom_nb.platform.interpreter import literal_eval
from axiom_nb.protocol.work import Job, Outcome
from axiom_nb.secrets.storage import mask_of
from axiom_nb.values import decode
from axiom_nb.values.storage import store_bytes

_TITLE_CHARACTERS = 200
# What needs a script, such as a widget, falls back on its text.
_SHOWN = ["text/html", "text/markdown", "image/png", "image/jpeg", "image/svg+xml", "text/plain"]
_ALTAIR_SPEC = re.compile(r'\}\)\((\{.*\}), \{[^{}]*"mode": "vega-lite"')
_STYLE = re.compile(r"<style\b[^>]*>.*?</style>", re.DOTALL)
_PERMALINK = re.compile(r'<a class="anchor-link"[^>]*>[^<]*</a>')


def add_report(outcome: Outcome, job: Job, settings: ReportOptions, path: str, home: Home) -> None:
    """To the outcome of a notebook that has succeeded. Its executed copy has been masked already."""
    mask = mask_of(home)
    notebook = nbformat.reads((home.folder / outcome["notebook"]).read_text("utf-8"), 4)  # type: ignore[no-untyped-call]
    if template := settings["title"]:
        title, warnings = _filled(
            template, {**_defaults(notebook), **json_form(outcome["output"])}, job, home
        )
        outcome["warnings"] = [*outcome.get("warnings", ()), *warnings]
    else:
        title = str(notebook.metadata.get("title") or job["name"])
    title = " ".join(mask.text(title).split())[:_TITLE_CHARACTERS] or job["name"]
    html = mask.text(_rendered(notebook, title, settings["code"], Path(path).parent))
    name = (re.sub(r"\W+", "-", title).strip("-")[:60] or "report") + ".html"
    file = store_bytes(home, name, html.encode(errors="replace"))
    outcome["report"] = {"title": title, "file": file, "addresses": len(settings["to"])}


def _filled(template: str, defaults: JsonObject, job: Job, home: Home) -> tuple[str, list[str]]:
    parts, warnings = [], []
    for text, name, spec, _ in Formatter().parse(template):
        parts.append(text)
        if name is None:
            continue
        given = next(iter(matched_names(job["inputs"], [name])), None)
        try:
            parts.append(format(decode(job["inputs"][given], home) if given else defaults[name], spec or ""))
        except (KeyError, TypeError, ValueError) as error:
            parts.append(f"{{{name}}}")
            cause = "is no input or output, and no plain value in the notebook"
            cause = cause if isinstance(error, KeyError) else f"cannot be written as {spec!r} ({error})"
            warnings.append(f"The report's title names {name!r}, which {cause}.")
    return "".join(parts), warnings


def _defaults(notebook: Any) -> JsonObject:
    """The literal that the notebook first assigns to each name."""
    found: JsonObject = {}
    for statement in reversed(list(statements_of(notebook.cells))):
        match statement.node:
            case ast.Assign([ast.Name(name)], value) | ast.AnnAssign(ast.Name(name), _, ast.expr() as value):
                found.pop(name, None)
                with suppress(ValueError, TypeError):
                    found[name] = literal_eval(value)
    return found


def _rendered(notebook: Any, title: str, code: bool, folder: Path) -> str:
    for output in _outputs(notebook):
        _draw_chart(output)
    config = Config(
        TagRemovePreprocessor={
            "enabled": True,
            "remove_cell_tags": {"remove-cell"},
            "remove_input_tags": {"remove-input"},
            "remove_all_outputs_tags": {"remove-output"},
        },
        NbConvertBase={"display_data_priority": _SHOWN},
    )
    exporter = HTMLExporter(  # type: ignore[no-untyped-call]
        config,
        template_name="basic",
        template_file=str(Path(__file__).with_name("report.html.j2")),
        exclude_input=not code,
        exclude_input_prompt=True,
        exclude_output_prompt=True,
        embed_images=True,
    )
    shown = (cell for cell in notebook.cells if "remove-cell" not in cell.metadata.get("tags", ()))
    resources = {
        "title": title,
        "needs_heading": not any(c.cell_type == "markdown" and c.source.lstrip()[:2] == "# " for c in shown),
        "code_styles": HtmlFormatter().get_style_defs(".highlight") if code else "",
        "metadata": {"path": str(folder)},
    }
    head, _, body = exporter.from_notebook_node(notebook, resources)[0].partition("</head>")
    # Mail programs ignore styles in the body, which is where pandas puts a styled table's.
    return f"{head}{''.join(_STYLE.findall(body))}</head>{_PERMALINK.sub('', _STYLE.sub('', body))}"


def _outputs(notebook: Any) -> Iterator[Any]:
    return (output for cell in notebook.cells for output in cell.get("outputs", ()) if "data" in output)


def _draw_chart(output: Any) -> None:
    """Altair leaves drawing to a script, which neither mail nor a sandboxed frame runs."""
    spec = next((data for kind, data in output.data.items() if "vegalite" in kind), None)
    if found := _ALTAIR_SPEC.search(output.data.get("text/html", "")):
        spec = found[1]
    if spec:
        import vl_convert

        output.data = {"image/png": base64.b64encode(vl_convert.vegalite_to_png(spec)).decode()}
