"""Defines everything that a set of files holds, or nothing if any of it is wrong."""

import os
import re
from collections.abc import Iterable, Iterator
from dataclasses import fields
from pathlib import Path
from typing import Literal

from axiom_nb.model.contents import ActionContent, workflows_started
from axiom_nb.model.definitions import Definition
from axiom_nb.model.errors import InvalidInput, require_path, unknown
from axiom_nb.model.home import Home
from axiom_nb.model.values import Json, JsonObject
from axiom_nb.protocol.commands import Define, Entry
from axiom_nb.services import origins
from axiom_nb.services.definitions import action_types, entries, notices
from axiom_nb.services.definitions.catalog import Defined, Definitions
from axiom_nb.services.definitions.documents import read_document
from axiom_nb.services.definitions.entries import content_of
from axiom_nb.services.definitions.schedules import Schedules, ScheduleSettings
from axiom_nb.services.definitions.scripts import entries_of_script, is_script
from axiom_nb.services.definitions.sources import Sources

_FAULTS_SHOWN = 20
_OTHER_NAMES = {"workflow_definition_name": "workflow", "workflow_definition_id": "workflow"}


class Applied(Defined):
    change: Literal["created", "updated", "unchanged", "removed"]
    file: str


class DefinitionFiles:
    def __init__(self, home: Home, definitions: Definitions, schedules: Schedules, sources: Sources) -> None:
        self._home, self._definitions, self._schedules, self._sources = home, definitions, schedules, sources

    def apply(self, paths: Iterable[object], *, replace: bool, dry_run: bool, prune: bool) -> list[Applied]:
        places = [require_path(path).resolve() for path in paths]
        files = list(dict.fromkeys(file for place in places for file in _files(place)))
        found = self._read(files, dry_run)
        known = {(each.kind, each.name): each for each in self._definitions.current()}
        ours = {key: file for key, each in known.items() if (file := _applied_from(each, files))}
        for each in found:
            # A definition may have moved from one of these files to another.
            each["replace"] = ours.pop((each["kind"], each["name"]), None) is not None
        left = [key for key, file in ours.items() if any(map(file.is_relative_to, places))]
        remove = left if prune else []
        staying = [each for key, each in known.items() if key not in remove]
        _refuse([*_repeats(found), *_unknown_workflows(found, staying)])

        reply = self._definitions.commit(Define(found, None, bool(replace), remove, bool(dry_run)))
        origins.warn(
            f"The {kind} {name!r} is no longer in {ours[kind, name]}, but stays until you remove or prune it."
            for kind, name in left
            if (kind, name) not in reply.removed
        )
        applied = [
            _applied(each, revision, known.get((each["kind"], each["name"])))
            for each, revision in zip(found, reply.revisions, strict=True)
        ]
        return applied + [_removed(known[key]) for key in reply.removed if key in known]

    def _read(self, files: list[Path], dry_run: bool) -> list[Entry]:
        found, faults = list[Entry](), list[str]()
        scripts = list(filter(is_script, files))
        for file in files:
            try:
                found += self._of_script(file, scripts, dry_run) if file in scripts else self._of_json(file)
            except InvalidInput as error:
                faults.append(str(error) if str(error).startswith(str(file)) else f"{file}: {error}")
        _refuse(faults)
        return found

    def _of_script(self, file: Path, scripts: list[Path], dry_run: bool) -> list[Entry]:
        found = entries_of_script(file, [other for other in scripts if other != file], self._home, dry_run)
        # To the script's scratch home every source is new, but one that this home has keeps its cursor.
        for each in found:
            if each["kind"] == "source" and not self._sources.starts_afresh(each):
                each.pop("cursor", None)
        return found

    def _of_json(self, path: Path) -> list[Entry]:
        content, _ = read_document(path, self._home.limits)
        return [self._entry(each, path) for each in (content if isinstance(content, list) else [content])]

    def _entry(self, document: Json, file: Path) -> Entry:
        match document:
            case {"nodes": _} | {"content": _}:
                return entries.graph(document, file, self._home.limits)
            case {"executionMode": _} | {"tools": _}:
                found = action_types.action_document(document, file)
                if isinstance(action := content_of(found), ActionContent):
                    action_types.check_budget(action, self._home)
                return found
            case {"routing": _}:
                return entries.subscription_document(document, file, self._home.limits)
            case {"cron": _}:
                return self._schedules.entry(_schedule_settings(_keywords(document), file.parent)) | {
                    "file": str(file)
                }
            case {"address": _} | {"heartbeat": _}:
                return notices.from_document(self._home, _keywords(document), file)
            case {"type": _}:
                settings = _keywords(document)
                return self._sources.entry(settings.pop("type"), settings, settings.pop("enabled"), file)
        raise InvalidInput(
            "This is not a definition. A workflow has 'nodes', an action type 'executionMode', a toolset "
            "'tools', a subscription 'routing', a schedule 'cron', a source 'type', "
            "a notice 'address' and the heartbeat 'heartbeat'."
        )


def _schedule_settings(given: JsonObject, folder: Path) -> ScheduleSettings:
    keys = [field.name for field in fields(ScheduleSettings)]
    for key in given.keys() - keys:
        raise InvalidInput(str(unknown("key", key, keys, f"A schedule has {', '.join(keys)}.")))
    present: JsonObject = {key: value for key, value in given.items() if value is not None}
    settings = ScheduleSettings(present.pop("name", None), present.pop("cron", None), **present)
    if isinstance(settings.notebook, str):
        settings.notebook = folder / require_path(settings.notebook)
    if isinstance(settings.python, str) and "/" in settings.python:  # Without a slash it names a command.
        settings.python = folder / require_path(settings.python)
    return settings


def _files(place: Path) -> Iterator[Path]:
    """Hidden folders are skipped, since they hold homes, git's files and Jupyter's checkpoints."""
    if not place.is_dir():
        yield place
        return
    for folder, folders, names in os.walk(place, onerror=_unreadable):
        folders[:] = sorted(name for name in folders if not name.startswith("."))
        yield from (Path(folder, name) for name in sorted(names) if re.fullmatch(r"(?i)[^.].*\.json", name))


def _unreadable(error: OSError) -> None:
    raise InvalidInput(f"Nothing was applied. {error.filename} cannot be read: {error.strerror}.")


def _keywords(document: JsonObject) -> JsonObject:
    """The keys of a schedule or a source are Python's keywords, in camel case."""
    snake = {re.sub(r"(?<=[a-z])[A-Z]", r"_\g<0>", key).lower(): value for key, value in document.items()}
    given = {_OTHER_NAMES.get(key, key): value for key, value in snake.items() if key != "description"}
    return given | {"enabled": entries.enabled(given)}


def _repeats(found: list[Entry]) -> Iterator[str]:
    first: dict[tuple[str, str], Entry] = {}
    for each in found:
        for name in {each["name"], each.get("alias") or each["name"]}:
            if (other := first.setdefault((each["kind"], name), each)) is not each:
                yield f"{each['file']}: the {each['kind']} {name!r} is in {other['file']} too."


def _unknown_workflows(found: list[Entry], defined: Iterable[Definition]) -> Iterator[str]:
    workflows = [(each["name"], each.get("alias")) for each in found if each["kind"] == "workflow"]
    workflows += [(each.name, each.alias) for each in defined if each.kind == "workflow"]
    names = {name for both in workflows for name in both if name}
    for each in found:
        for name in set(workflows_started(content_of(each))) - names:
            yield f"{each['file']}: {unknown('workflow', name, names, 'Apply its file too.')}"


def _refuse(faults: list[str]) -> None:
    if faults:
        more = [f"And {len(faults) - _FAULTS_SHOWN:,} more."] if faults[_FAULTS_SHOWN:] else []
        raise InvalidInput("\n".join(["Nothing was applied.", *faults[:_FAULTS_SHOWN], *more]))


def _applied_from(definition: Definition, files: list[Path]) -> Path | None:
    """The file that the definition came from, if that is one of these or is gone."""
    if definition.origin:  # A script may have been run by hand.
        return Path(definition.origin) if Path(definition.origin) in files else None
    file = Path(definition.file) if definition.file else None
    return file if file and (file in files or not file.exists()) else None


def _applied(new: Entry, revision: int, old: Definition | None) -> Applied:
    is_switched = old is not None and new.get("enabled") == old.paused
    is_same = old is not None and old.revision == revision and not is_switched
    change = "created" if old is None else "unchanged" if is_same else "updated"
    return Applied(kind=new["kind"], name=new["name"], revision=revision, change=change, file=new["file"])


def _removed(old: Definition) -> Applied:
    file = old.file or old.origin
    return Applied(kind=old.kind, name=old.name, revision=old.revision, change="removed", file=file)
