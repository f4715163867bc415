"""Fills a schedule's form, and stores what the user made of it."""

import os
from dataclasses import dataclass
from pathlib import Path

from axiom_nb.actions.notebook import read_notebook
from axiom_nb.actions.notebook.parameters.injection import by_variable
from axiom_nb.model.contents import ActionContent, Notebook, ScheduleContent, notebook_in, report_addresses
from axiom_nb.model.definitions import Definition
from axiom_nb.model.errors import AxiomError, DefinitionConflict, InvalidAnswer, InvalidInput
from axiom_nb.model.home import Home
from axiom_nb.model.remedies import worded
from axiom_nb.model.times import SECOND_US
from axiom_nb.model.values import JsonObject
from axiom_nb.protocol.commands import Entry
from axiom_nb.services.definitions import notebook_entries
from axiom_nb.services.definitions.catalog import Definitions
from axiom_nb.services.definitions.notebook_workflows import (
    NotebookWorkflowOptions,
    notebook_workflow_entries,
)
from axiom_nb.services.definitions.schedules import Schedules, ScheduleSettings
from axiom_nb.services.operations.mail_account import MailAccount, mailboxes_of, report_mailboxes
from axiom_nb.services.operations.notices import Notices
from axiom_nb.services.read_models.schedules import (
    InputText,
    Parameter,
    ScheduleDraft,
    ScheduleForm,
    ScheduleSaved,
)
from axiom_nb.services.scheduling.inputs import (
    EditedInputs,
    as_texts,
    notebook_parameters,
    workflow_parameters,
)
from axiom_nb.services.scheduling.notebooks import StoredNotebooks, calls_trigger

# What the form sets in a schedule's content. An edit keeps all the rest.
_IN_FORM = {"cron", "timezone", "catch_up", "inputs", "workflow", "subject", "path", "notebook"}
# The form sets these too, and the content lacks them if they are unused.
_OPTIONAL = {"expect_within_us", "time_inputs"}


@dataclass
class _Target:
    """The notebook that a schedule is to run."""

    path: str
    notebook: JsonObject
    has_file: bool
    is_trigger: bool
    # The trigger schedule or the notebook workflow that has it already.
    holder: Definition | None


class ScheduleForms:
    """A notebook that calls `ax.trigger` is run by its schedule. Any other becomes a notebook workflow."""

    def __init__(
        self,
        home: Home,
        definitions: Definitions,
        schedules: Schedules,
        notebooks: StoredNotebooks,
        notices: Notices,
        mail: MailAccount,
    ) -> None:
        self._home, self._definitions, self._notices = home, definitions, notices
        self._schedules, self._notebooks, self._mail = schedules, notebooks, mail

    def new(self, workflow: str | None, notebook: str | None) -> ScheduleForm:
        name = self._free_name(Path(notebook).stem if notebook else workflow or "")
        holder = self._workflow_of(notebook) if notebook else None
        return self._form(ScheduleDraft(name, workflow=workflow, notebook=notebook), {}, holder)

    def existing(self, name: str, workflow: str | None) -> ScheduleForm:
        """`workflow` is the one that the user has chosen in place of the schedule's own, if any."""
        schedule = self._definitions.named("schedule", name)
        content = self._definitions.content(schedule).as_a(ScheduleContent)
        workflow = workflow or content.workflow
        holder = self._notebooks.holder(schedule) if workflow == content.workflow else None
        draft = ScheduleDraft(
            name,
            schedule.revision,
            workflow,
            notebook=self._notebooks.path_of(holder) if holder else None,
            cron=content.cron,
            timezone=content.timezone,
            subject="" if content.subject == f"schedule/{name}" else content.subject,
            catch_up=content.catch_up,
            expect_within_s=(content.expect_within_us or 0) / SECOND_US or None,
        )
        draft.inputs = [InputText(key, "", time=time) for key, time in content.time_inputs.items()]
        return self._form(draft, content.inputs, holder)

    def save(self, draft: ScheduleDraft, address: str, origin: str, replace: bool) -> ScheduleSaved:
        """`address` is somebody new to tell of a failure, or ""."""
        name = draft.name.strip()
        old = None if draft.revision is None else self._find(name)
        if draft.revision is not None and not replace and (not old or old.revision != draft.revision):
            change = "changed" if old else "removed"
            return ScheduleSaved(name, f"{name!r} has been {change} since you began to edit it.")
        try:
            self._definitions.store(self._entries(name, draft, address, old), origin, replace)
        except DefinitionConflict as conflict:
            places = " and ".join(sorted(conflict.places))
            return ScheduleSaved(name, f"This was defined in {places}, which will no longer agree with it.")
        self._notices.set_for_schedule(name, draft.notices, self._mail.address_of(address))
        return ScheduleSaved(name)

    def _form(self, draft: ScheduleDraft, inputs: JsonObject, holder: Definition | None) -> ScheduleForm:
        held = self._notebooks.notebook_of(holder)
        notebook = _notebook(draft.notebook, held)
        parameters = self._parameters(draft.workflow, notebook)
        draft.inputs = as_texts(inputs, parameters) + draft.inputs
        draft.live, draft.report = bool(held and not held.copy), bool(held and held.report)
        draft.retries, draft.report_to = held.attempts - 1 if held else 0, report_mailboxes(held)
        notices = self._notices.of_schedule(None if draft.revision is None else draft.name)
        draft.notices = [each.name for each in notices if each.chosen]
        sharing = self._schedules.of_workflow(holder.name) if holder and holder.kind == "workflow" else []
        return ScheduleForm(
            draft,
            parameters,
            workflows=None
            if draft.notebook
            else [each.name for each in self._definitions.current("workflow")],
            notices=notices,
            is_trigger=_is_trigger(holder, notebook),
            is_file_missing=bool(draft.notebook and not os.path.exists(draft.notebook)),
            shared_with=[each.name for each in sharing if each.name != draft.name],
        )

    def _entries(self, name: str, draft: ScheduleDraft, address: str, old: Definition | None) -> list[Entry]:
        kept = self._definitions.content(old).as_a(ScheduleContent) if old else None
        target = self._target(draft, old) if draft.notebook else None
        notebook = target.notebook if target else None
        inputs = EditedInputs(
            draft.inputs, kept.inputs if kept else {}, self._parameters(draft.workflow, notebook)
        )
        if faults := self._faults(name, draft, old, target, inputs) | self._address_faults(draft, address):
            raise InvalidAnswer("The schedule was not saved. Correct the marked fields.", faults)

        cron, timezone = draft.cron.strip(), draft.timezone.strip()
        settings = ScheduleSettings(
            name, cron, inputs=inputs.values, timezone=timezone, catch_up=draft.catch_up
        )
        settings.time_inputs, settings.expect_within = inputs.times, draft.expect_within_s
        others: list[Entry] = []
        if target and target.is_trigger and target.has_file:
            settings.notebook, settings.live = target.path, draft.live
            if kept and kept.notebook:
                settings.kernel, settings.python = kept.notebook.kernel, kept.notebook.interpreter
        else:
            # A trigger whose file has gone comes here too. It keeps its stored notebook.
            settings.workflow = (
                draft.workflow if not target else target.holder.name if target.holder else name
            )
            settings.subject = draft.subject.strip() or None
        if target and not target.is_trigger and target.has_file:
            others = self._workflow_entries(str(settings.workflow), draft, target)
            notebook_entries.warn_of_inputs(Notebook.read(others[0]["content"]), inputs.values | inputs.times)

        entry = self._schedules.entry(settings)
        content = entry["content"]
        content["inputs"] |= dict(inputs.with_stored_types(self._home))
        if kept:
            shown = {key: content[key] for key in _IN_FORM & content.keys() & kept.stored.keys()}
            shown |= {key: content[key] for key in _OPTIONAL & content.keys()}
            entry["content"] = {
                key: value for key, value in kept.stored.items() if key not in _OPTIONAL
            } | shown
        return [*others, entry]

    def _target(self, draft: ScheduleDraft, old: Definition | None) -> _Target:
        path = str((self._home.folder.parent / (draft.notebook or "")).resolve())
        holder = self._notebooks.holder(old) if old else self._workflow_of(path)
        held = self._notebooks.notebook_of(holder)
        has_file, notebook = os.path.isfile(path), _notebook(path, held)
        if notebook is None or not (has_file or (held and path == held.path and not draft.live)):
            raise InvalidAnswer(f"There is no file {path}.", {"notebook": "There is no such file."})
        return _Target(path, notebook, has_file, _is_trigger(holder, notebook), holder)

    def _faults(
        self,
        name: str,
        draft: ScheduleDraft,
        old: Definition | None,
        target: _Target | None,
        inputs: EditedInputs,
    ) -> dict[str, str]:
        of_inputs = inputs.faults | (_bad_names(inputs.names, target.notebook) if target else {})
        faults = {f"input:{key}": fault for key, fault in of_inputs.items()}
        makes_workflow = bool(target and not target.holder and not target.is_trigger)
        if not name:
            faults["name"] = "Give the schedule a name."
        elif not old and self._is_taken(name, also_by_workflow=makes_workflow):
            faults["name"] = f"The name {name!r} is taken. Choose another."
        if not target and not (draft.workflow and self._definitions.newest("workflow", draft.workflow)):
            faults["workflow"] = "Choose a workflow that exists."
        return faults

    def _address_faults(self, draft: ScheduleDraft, address: str) -> dict[str, str]:
        faults = {}
        try:
            self._report(draft, None)
        except AxiomError as error:
            faults["report_to"] = str(error)
        try:
            if address.strip():
                self._notices.check_address(self._mail.address_of(address))
        except AxiomError as error:
            faults["address"] = worded(str(error), "screen")
        return faults

    def _report(self, draft: ScheduleDraft, kept: Notebook | None) -> JsonObject | None:
        """The report keeps its title, and each address that the form does not show."""
        if not draft.report:
            return None
        old = dict(kept.report) if kept and kept.report else {}
        others = [each for each in report_addresses(kept) if not mailboxes_of(each)]
        own = [self._mail.address_of_mailboxes(draft.report_to)] if draft.report_to.strip() else []
        return old | {"to": others + own}

    def _workflow_entries(self, name: str, draft: ScheduleDraft, target: _Target) -> list[Entry]:
        """The notebook workflow first, then what belongs to it."""
        kept = self._notebooks.notebook_of(target.holder)
        options = NotebookWorkflowOptions(
            live=draft.live,
            report=self._report(draft, kept),
            retry=draft.retries + 1 if draft.retries else None,
            kernel=kept.kernel if kept else None,
            python=kept.interpreter if kept else None,
        )
        fresh = notebook_workflow_entries(name, target.path, options, self._home)
        if not kept:
            return fresh
        workflow, action = (self._definitions.named(each["kind"], each["name"]) for each in fresh)
        # What the user left alone may have settings that the form does not show, such as a retry's delay.
        is_changed = {
            **dict.fromkeys(["path", "notebook", "is_live"], True),
            "inputs": not self._definitions.content(action).as_a(ActionContent).inputs,
            "retry": draft.retries != kept.attempts - 1,
            "report": (draft.report, draft.report_to) != (bool(kept.report), report_mailboxes(kept)),
        }
        found = []
        for old, new in zip((workflow, action), fresh, strict=True):
            content = {
                k: v for k, v in self._definitions.content(old).stored.items() if not is_changed.get(k)
            }
            content |= {k: v for k, v in new["content"].items() if is_changed.get(k)}
            found += self._notebooks.changed(old, content)
        return found

    def _parameters(self, workflow: str | None, notebook: JsonObject | None) -> list[Parameter]:
        if notebook:
            return notebook_parameters(notebook)
        if not (found := workflow and self._definitions.newest("workflow", workflow)):
            return []
        if held := notebook_in(found.content):
            return self._parameters(None, held.copy or _notebook(held.path, None))
        return workflow_parameters(found.content)

    def _workflow_of(self, path: str) -> Definition | None:
        return next((each for each in self._notebooks.users(path) if each.kind == "workflow"), None)

    def _find(self, name: str) -> Definition | None:
        return next((each for each in self._definitions.current("schedule") if each.name == name), None)

    def _is_taken(self, name: str, also_by_workflow: bool = False) -> bool:
        kinds = ("schedule", "source", "workflow") if also_by_workflow else ("schedule", "source")
        return any(
            name in (each.name, each.alias) for each in self._definitions.current() if each.kind in kinds
        )

    def _free_name(self, stem: str) -> str:
        number = 1
        while self._is_taken(name := stem if number == 1 else f"{stem}-{number}"):
            number += 1
        return name


def _notebook(path: str | None, held: Notebook | None) -> JsonObject | None:
    """The file as it is now, or the stored copy if the file has gone."""
    return read_notebook(path) if path and os.path.isfile(path) else held.copy if held else None


def _is_trigger(holder: Definition | None, notebook: JsonObject | None) -> bool:
    return holder.kind == "schedule" if holder else bool(notebook and calls_trigger(notebook))


def _bad_names(inputs: list[str], notebook: JsonObject) -> dict[str, str]:
    """A notebook's input must be able to stand for a variable."""
    faults = {}
    for name in inputs:
        try:
            by_variable({name: None}, notebook["cells"])
        except InvalidInput:
            faults[name] = f"{name!r} cannot be the name of a variable. Use letters, digits and underscores."
    return faults
