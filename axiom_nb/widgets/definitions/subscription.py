"""One subscription as a form, with a preview of what its filter makes of past events."""

from collections.abc import Sequence
from datetime import datetime
from typing import Literal

import msgspec

from axiom_nb.client import Axiom
from axiom_nb.expressions.reads import Read, values_read
from axiom_nb.graph.problems import listed
from axiom_nb.model.contents import SubscriptionContent
from axiom_nb.model.errors import AxiomError, InvalidInput
from axiom_nb.model.events import Event
from axiom_nb.model.limits import Limits
from axiom_nb.model.options.flow_control import BatchOptions, GatheringOptions
from axiom_nb.model.times import iso_duration, to_datetime
from axiom_nb.model.values import JsonObject
from axiom_nb.services.definitions import entries
from axiom_nb.services.editing.json_text import refused_in_form_words, whole_number
from axiom_nb.services.editing.questions import Confirmation, Saved, unanswered
from axiom_nb.services.editing.removal import Removed
from axiom_nb.services.editing.start_inputs import inputs_needed_on_event
from axiom_nb.services.read_models import ReadModel
from axiom_nb.widgets.definitions.page import DefinitionFacts, DefinitionPage
from axiom_nb.widgets.text import as_text, clipped, html_table

_EXAMINED = 1000
# For each outcome.
_SHOWN = 10
_WORKFLOWS = 500
_Outcome = Literal["filter-error", "match", "rejected"]


class SubscriptionForm(ReadModel):
    on: list[str]
    filter: str
    start: list[str]
    dispatch: bool
    if_active: str
    # Whether a run starts for each event, when the events pause, or for each batch.
    gathering: Literal["none", "debounce", "batch"] = "none"
    debounce: str = ""
    batch_size: str = ""
    batch_within: str = ""
    subject: str = ""


class SubscriptionState(ReadModel):
    definition: DefinitionFacts | None
    removed: Removed | None
    form: SubscriptionForm
    workflows: list[str]
    event_types: list[str]


class PreviewRow(ReadModel):
    outcome: _Outcome
    type: str
    ref: str
    received_at: datetime
    payload: str
    # The filter's error, or the values that it read.
    reasons: list[str]


class FilterPreview(ReadModel):
    examined: int
    matches: int
    errors: int
    # A sentence for each path that is missing from all the listed events, but is close to one that exists.
    misspellings: list[str]
    rows: list[PreviewRow]


class SubscriptionPage(DefinitionPage):
    kind, label, defines = "subscription", "Subscription", "subscription"
    commands = ("preview", "save", "pause", "remove")

    def __init__(self, ax: Axiom, name: str | None = None, start: str | None = None) -> None:
        """A new subscription begins with the workflow `start`."""
        super().__init__(ax, name)
        self._new = SubscriptionForm([], "", [start] if start else [], False, "skip")

    def preview(self, on: list[str], filter: str) -> FilterPreview:
        tried: dict[_Outcome, list[tuple[Event, str]]] = {"filter-error": [], "match": [], "rejected": []}
        for event, verdict in self.services.past_events.try_filter(filter, on, _EXAMINED):
            if isinstance(verdict, AxiomError):
                tried["filter-error"].append((event, str(verdict)))
            else:
                tried["match" if verdict else "rejected"].append((event, ""))

        rows, reads = [], []
        for outcome, events in tried.items():
            for event, error in events[:_SHOWN]:
                reads += (own := values_read(filter, {"event": event.view()}))
                rows.append(_row(outcome, event, [error] if error else list(map(_described, own))))
        present = {read.path for read in reads if not read.is_missing}
        meant = {read.path: read.meant for read in reads if read.meant and read.path not in present}
        misspellings = [f"No listed event has {path}. Did you mean {near}?" for path, near in meant.items()]
        examined = sum(map(len, tried.values()))
        return FilterPreview(examined, len(tried["match"]), len(tried["filter-error"]), misspellings, rows)

    def save(
        self, name: str, form: JsonObject, revision: int | None, agreed: Sequence[str] = ()
    ) -> Saved | Confirmation:
        if not name.strip():
            raise InvalidInput("Fill in “Name”.")
        content = _content(msgspec.convert(form, SubscriptionForm), self.services.home.limits)
        if (stored := self._stored()) and stored.of_workflow:
            content["of_workflow"] = True
        if unanswered(questions := self._unstartable(content["start"]), agreed):
            return Confirmation(questions, "Save anyway")
        return self.store(entries.entry("subscription", name.strip(), content), revision, agreed)

    def state(self) -> SubscriptionState:
        found = self.find(self.name)
        form = _form(stored) if (stored := self._stored()) else self._new
        workflows = [each.name for each in self.definitions.current("workflow")[:_WORKFLOWS]]
        types = [row["type"] for row in self.query("recent_event_types")]
        return SubscriptionState(*self.header(found), form, workflows, types)

    def html(self, state: SubscriptionState) -> str:
        rows = [[name, as_text(value)] for name, value in msgspec.structs.asdict(state.form).items()]
        return html_table(self.name or "A new subscription", ["Setting", "Value"], rows, len(rows))

    def _stored(self) -> SubscriptionContent | None:
        found = self.find(self.name)
        return self.definitions.content(found).as_a(SubscriptionContent) if found else None

    def _unstartable(self, workflows: list[str]) -> list[str]:
        return [
            f"The workflow {name!r} requires {listed(needed)}, which an event does not give, "
            "so it will refuse every start."
            for name in workflows
            if (newest := self.definitions.newest("workflow", name))
            and (needed := inputs_needed_on_event(newest.content))
        ]


def _form(content: SubscriptionContent) -> SubscriptionForm:
    batch = content.batch
    return SubscriptionForm(
        content.on,
        content.filter or "",
        content.start,
        content.dispatch,
        content.if_active,
        gathering="batch" if batch else "debounce" if content.debounce_us else "none",
        debounce=iso_duration(content.debounce_us),
        batch_size=str((batch and batch["size"]) or ""),
        batch_within=iso_duration(batch["within_us"] if batch else None),
        subject=content.subject or "",
    )


def _content(form: SubscriptionForm, limits: Limits) -> JsonObject:
    """Text in a box that the form now hides is left out."""
    gathering = _gathering(form) if form.start else GatheringOptions()
    # Gathered events always wait for their run, so none of them replaces another.
    is_moot = gathering.keys() - {"subject"} and form.if_active != "queue"
    if_active = "skip" if is_moot else form.if_active
    with refused_in_form_words():
        return entries.subscription(
            form.on, form.filter, form.start, form.dispatch, if_active, limits, **gathering
        )


def _gathering(form: SubscriptionForm) -> GatheringOptions:
    options = GatheringOptions(subject=form.subject.strip() or None)
    if form.gathering == "debounce":
        if not form.debounce:
            raise InvalidInput("Fill in “Pause”.")
        options["debounce"] = form.debounce
    elif form.gathering == "batch":
        options["batch"] = batch = BatchOptions()
        if size := whole_number("Batch size", form.batch_size):
            batch["size"] = size
        if form.batch_within:
            batch["within"] = form.batch_within
        if not batch:
            raise InvalidInput("Fill in “Batch size”, “Longest wait”, or both.")
    return options


def _row(outcome: _Outcome, event: Event, reasons: list[str]) -> PreviewRow:
    type, ref, payload = map(clipped, (event.type, event.ref or "", as_text(event.payload)))
    return PreviewRow(
        outcome, type, ref, to_datetime(event.received_at), payload, list(map(clipped, reasons))
    )


def _described(read: Read) -> str:
    value = repr(read.value) if isinstance(read.value, str) else as_text(read.value)
    return f"{read.path} is {'missing' if read.is_missing else value}"
