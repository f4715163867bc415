"""Turns an action into a form, and back. Values travel as text, since JavaScript rounds long integers."""

import json
from contextlib import suppress
from pathlib import Path
from typing import cast

from axiom_nb.model.contents import ActionContent, report_addresses
from axiom_nb.model.data.fields import Field
from axiom_nb.model.errors import InvalidInput
from axiom_nb.model.limits import Limits
from axiom_nb.model.times import SECOND_US, iso_duration
from axiom_nb.model.values import Json, JsonObject
from axiom_nb.protocol.commands import Entry
from axiom_nb.services.definitions import action_types
from axiom_nb.services.editing.json_text import read_object, refused_in_form_words
from axiom_nb.services.read_models import ReadModel
from axiom_nb.widgets.definitions.action_modes import boxes_of
from axiom_nb.widgets.definitions.action_options import ActionOptions, options_json, options_of
from axiom_nb.widgets.text import as_text

# For each key of an action's JSON that goes in the box "Other settings", its key in the stored content.
_OTHERS = {
    key: key
    for key in (
        *("labels", "environment", "headers", "query", "body", "engine", "price"),
        *("kernel", "preload", "executor", "resources", "ref", "secret"),
    )
} | {
    "allowedTools": "allowed_tools",
    "maxSteps": "max_steps",
    "maxBudgetUsd": "max_budget_usd",
    "baseUrl": "base_url",
    "addLabels": "add_labels",
    "removeLabels": "remove_labels",
}
_WITH_OWN_CONTROL = {"name", "executionMode", "description", "inputs", "outputs", "timeout", "timeoutSeconds"}
# Stored keys that are absent when the form turns them off. Any other key that the form lacks is kept.
_OPTIONAL = {"values", "fork", "report", "interpreter", "cache", "concurrency_key", *_OTHERS.values()}


class FieldRow(ReadModel):
    name: str
    type: str
    required: bool
    # The field as it was stored, as JSON, with the settings that have no control in the form.
    stored: str


class NotebookSettings(ReadModel):
    exact: bool
    fork: bool
    report: bool
    title: str
    # One address on each line.
    to: str
    code: bool


class ActionForm(ReadModel):
    mode: str
    # The text boxes, by their keys in an action's JSON.
    texts: dict[str, str]
    inputs: list[FieldRow]
    outputs: list[FieldRow]
    notebook: NotebookSettings
    options: ActionOptions
    others: str


def form_of(content: ActionContent) -> ActionForm:
    mode, others = content.mode, other_settings(content)
    texts = {box.key: content.stored.get(box.stored_key) or "" for box in boxes_of(mode)}
    texts["description"] = content.description or ""
    texts["timeoutSeconds"] = iso_duration(content.timeout_us)
    inputs, outputs = list(map(_row, content.inputs)), list(map(_row, content.outputs))
    others_text = as_text(others, indent=2) if others else ""
    return ActionForm(mode, texts, inputs, outputs, _notebook_form(content), options_of(content), others_text)


def other_settings(content: ActionContent) -> JsonObject:
    """The settings that have no control of their own and are set, as an action's JSON has them."""
    settings = {key: content.stored.get(stored) for key, stored in _OTHERS.items()}
    if rate := content.rate:
        settings["rate"] = [rate["count"], _seconds(rate["per_us"])]
    if content.on_crash == "fail":
        settings["onCrash"] = "fail"
    if content.notebook and not content.notebook.copy:
        settings["live"] = True
    # An empty body is not the same as none.
    return _set(settings) | ({} if (body := content.stored.get("body")) is None else {"body": body})


def entry_of(name: str, form: ActionForm, old: JsonObject, folder: Path, limits: Limits) -> Entry:
    """`old` is the content that was edited. A relative path begins at `folder`."""
    boxes = boxes_of(form.mode)
    texts = {key: text for key, text in form.texts.items() if text.strip()}
    blank = [box.label for box in boxes if box.is_required and box.key not in texts]
    for label in ["Name"] * (not name) + blank:
        raise InvalidInput(f"Fill in “{label}”.")

    others = read_object("“Other settings”", form.others, limits, '{"retry": 3}')
    options = options_json(form.options)
    for key in others.keys() & {*_WITH_OWN_CONTROL, *options, *(box.key for box in boxes)}:
        raise InvalidInput(f"{key!r} has a box of its own in this form. Take it out of “Other settings”.")
    # Text that was typed for another mode is not part of the action.
    shown = ["description", "timeoutSeconds", *(box.key for box in boxes)]
    document = others | options | {key: texts[key] for key in shown if key in texts}
    document |= {"name": name, "executionMode": form.mode}
    document |= {"inputs": list(map(_field, form.inputs)), "outputs": list(map(_field, form.outputs))}
    if form.mode == "notebook":
        document |= _notebook_json(form.notebook)
    # Any other text may be a duration.
    with suppress(KeyError, ValueError):
        document["timeoutSeconds"] = float(document["timeoutSeconds"])

    with refused_in_form_words():
        entry = action_types.action_document(document, None, folder, is_strict=True)
    if "cache" in old and "cache" in entry["content"]:
        entry["content"]["cache"]["folder"] = old["cache"]["folder"]
    kept = old.keys() - entry["content"].keys() - _OPTIONAL
    # The stored `python` is the interpreter of whoever defined the action, and is not a setting.
    kept |= old.keys() & ({"python"} if "gate" in others else {"python", "gate"})
    entry["content"] |= {key: old[key] for key in kept}
    return entry


def _notebook_form(content: ActionContent) -> NotebookSettings:
    report = content.notebook and content.notebook.report
    return NotebookSettings(
        exact=content.values == "exact",
        fork=not content.notebook or content.notebook.fork,
        report=bool(report),
        title=(report and report["title"]) or "",
        to="\n".join(report_addresses(content)),
        code=bool(report and report["code"]),
    )


def _notebook_json(form: NotebookSettings) -> JsonObject:
    """Defaults are left out, so that they override none of the other settings."""
    addresses = [line for line in form.to.splitlines() if line.strip()]
    report = {"title": form.title or None, "to": addresses, "code": form.code}
    return _set(
        {
            "values": "exact" if form.exact else None,
            "fork": None if form.fork else False,
            "report": report if form.report else None,
        }
    )


def _row(field: Field) -> FieldRow:
    return FieldRow(field["name"], field.get("type") or "any", bool(field.get("required")), json.dumps(field))


def _field(row: FieldRow) -> JsonObject:
    stored: JsonObject = json.loads(row.stored or '{"name": ""}')
    before, keys = _row(cast(Field, stored)), ("name", "type", "required")
    return stored | {key: getattr(row, key) for key in keys if getattr(row, key) != getattr(before, key)}


def _seconds(microseconds: int | None) -> Json:
    if not microseconds:
        return None
    return microseconds / SECOND_US if microseconds % SECOND_US else microseconds // SECOND_US


def _set(settings: JsonObject) -> JsonObject:
    return {key: value for key, value in settings.items() if value not in (None, [], {})}
