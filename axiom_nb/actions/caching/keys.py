"""A key covers the action's code, its inputs, the secrets and files that it reads, and the subject."""

import hashlib
import os
import re
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import orjson

from axiom_nb import secrets
from axiom_nb.actions.caching.code import code_outside, modules_of_programs, with_those_it_calls
from axiom_nb.actions.caching.files import path_digest, pattern_digests
from axiom_nb.actions.caching.inputs import texts_in
from axiom_nb.actions.caching.scripts import files_named_by
from axiom_nb.actions.library import Library
from axiom_nb.actions.notebook.files import notebook_of
from axiom_nb.actions.script.runner import Script
from axiom_nb.model import remedies
from axiom_nb.model.contents import ActionContent, Content, code_in, notebook_in
from axiom_nb.model.definitions import digest
from axiom_nb.model.errors import AxiomError, HomeError, InvalidInput
from axiom_nb.model.home import Home
from axiom_nb.model.options.caching import CacheKey, CacheSettings, why_uncacheable
from axiom_nb.model.steps import named_arguments
from axiom_nb.model.values import Json, JsonObject
from axiom_nb.protocol.work import Job, Outcome

_VARIABLE = re.compile(r"\$\{env:([^}]*)\}")
# The name is missing from a match if the code computes it.
_SECRET_CALL = re.compile(r"""\.secret\(\s*(?:\\?["']([\w.-]+)\\?["']\s*\))?""")
# Text may name a folder by chance, so only a small one is read.
_MOST_FILES_NAMED_BY_TEXT = 1000

# Each input that this process has seen to say where its action writes, with the home and the action.
_written_to: set[tuple[Path, str, str]] = set()


class CacheKeys:
    def __init__(self, home: Home, library: Library) -> None:
        self._home, self._library = home, library

    def of_call(
        self,
        action: str,
        revision: int,
        arguments: list[Json],
        inputs: JsonObject,
        subject: str,
        subject_id: str,
    ) -> tuple[CacheKey | None, list[str]]:
        """The key, or None if the step cannot be cached, and warnings for the step."""
        content = self._library.action(action, revision)
        inputs = named_arguments(arguments, inputs, content.inputs) | inputs if arguments else inputs
        warnings: list[str] = []
        try:
            folder = self._folder_of(content, subject_id)
            return self._key([action, revision], content, inputs, subject, folder, warnings), warnings
        except HomeError:
            raise
        except (AxiomError, OSError) as error:
            return None, [f"The action {action!r} was not cached: {str(error).rstrip('.')}."]

    def add_to_outcome(self, job: Job, run: Callable[[], Outcome]) -> Outcome:
        """Runs the job. If what it reads changes meanwhile, its result belongs to neither key."""
        call = job["name"], job["revision"], job.get("arguments", []), job["inputs"], job["subject"]
        before, warnings = self.of_call(*call, job["subject_id"])
        if "output" not in (outcome := run()):
            return outcome
        if before and (after := self.of_call(*call, job["subject_id"])[0]):
            if after["digest"] != before["digest"]:
                warnings.append(
                    f"The action {job['name']!r} was not cached, since a file or a secret that it depends on "
                    "changed while it ran. Give a path that it writes to as text, not as a Path."
                )
            elif self._made_the_changes(job["name"], before["files"], after["files"]):
                outcome["cache_key"] = after
        if warnings:
            outcome["warnings"] = [*outcome.get("warnings", ()), *warnings]
        return outcome

    def _made_the_changes(self, action: str, before: dict[str, str], after: dict[str, str]) -> bool:
        """A file that changes for the first time may be one that it read, and that somebody else edited."""
        changed = {
            name: (self._home.folder, action, name.rpartition(":")[0])
            for name in after
            if after[name] != before.get(name)
        }
        is_sure = all(name not in before or source in _written_to for name, source in changed.items())
        _written_to.update(changed.values())
        return is_sure

    def _key(
        self,
        revision: Json,
        content: ActionContent,
        inputs: JsonObject,
        subject: str,
        folder: str,
        warnings: list[str],
    ) -> CacheKey:
        settings = _settings(content)
        definitions = with_those_it_calls(content, self._library)
        for function in filter(None, map(code_in, definitions)):
            if why := why_uncacheable(settings, function.source):
                raise InvalidInput(why)
        code = [text for each in definitions for text in code_outside(each, self._library)]
        stored = orjson.dumps(
            [_what_runs(each) for each in definitions], option=orjson.OPT_SORT_KEYS
        ).decode()
        named = files_named_by(Script.read(content.stored).script, folder) if content.mode == "script" else {}
        code += modules_of_programs(named.values())
        texts = [*texts_in(inputs, content.inputs, settings), *((name, name, False) for name in named)]
        paths, files = self._named_files(texts, folder)
        parts = [
            revision,
            stored,
            code,
            sorted(inputs.items()),
            subject if settings["is_by_subject"] else None,
            self._secrets(" ".join([stored, *code]), content),
            [self._depended_on(pattern, settings, warnings) for pattern in settings["depends_on"]],
            paths,
        ]
        return {"digest": hashlib.sha256(orjson.dumps(parts)).hexdigest()[:32], "files": files}

    def _secrets(self, text: str, content: ActionContent) -> list[str]:
        """The variables that a request reads may be secrets too."""
        found = [
            secrets.keyed_digest(self._home, os.environ.get(name, "")) for name in _VARIABLE.findall(text)
        ]
        if "secret" in text:
            called = _SECRET_CALL.findall(text)
            names = {*secrets.REFERENCE.findall(text), *called, content.stored.get("secret")}
            for name in secrets.names(self._home):
                if name in names or "" in called:
                    found += name, secrets.keyed_digest(self._home, secrets.reveal(self._home, name))
        return found

    def _depended_on(self, pattern: str, settings: CacheSettings, warnings: list[str]) -> Json:
        if not (found := pattern_digests(pattern, settings["folder"], self._home.folder)):
            warnings.append(f"{remedies.MATCHES_NO_FILE(pattern)} in {settings['folder']}.")
        return sorted(found.items())

    def _named_files(self, texts: list[tuple[str, str, bool]], folder: str) -> tuple[Json, dict[str, str]]:
        """The digests of the inputs that are paths, and those of the files that plain text names."""
        paths: list[str | None] = []
        files: dict[str, str] = {}
        for source, text, is_path in dict.fromkeys(texts):
            path = os.path.join(folder, os.path.expanduser(text) if text[:2] == "~/" else text)
            if is_path:
                paths.append(path_digest(path, self._home.folder))
                continue
            with suppress(InvalidInput, OSError):
                if found := path_digest(path, self._home.folder, _MOST_FILES_NAMED_BY_TEXT):
                    files[f"{digest(source)}:{digest(text)}"] = found
        return paths, files

    def _folder_of(self, content: ActionContent, subject_id: str) -> str:
        """Where the action looks for a relative path."""
        if content.mode in ("script", "agent"):
            return str(self._home.workspace(subject_id))
        if code := content.code:
            is_live = code.digest in self._library.live and not content.executor
            return (self._library.place() if is_live else code.place)[1]
        return os.path.dirname(content.notebook.path) if content.notebook else _settings(content)["folder"]


def _settings(content: ActionContent) -> CacheSettings:
    assert content.cache
    return content.cache


def _what_runs(content: Content) -> JsonObject:
    """A function's notes differ from one process to the next, and a live notebook is read now."""
    if code := code_in(content):
        setups = [setup["source"]["text"] for setup in code.source["setups"]]
        return content.stored | {"source": [code.source["text"], setups]}
    settings = notebook_in(content)
    return content.stored | {"notebook": notebook_of(settings)} if settings else content.stored
