"""Script actions, which run under bash in the subject's workspace."""

import os
import re
import shlex
import tempfile
from pathlib import Path

from axiom_nb import secrets
from axiom_nb.actions.call import Call, Failed
from axiom_nb.actions.runner import GetSetting, JsonRunner
from axiom_nb.actions.script.command import run_command
from axiom_nb.actions.script.shell import compiled, variable
from axiom_nb.model.contents import Content
from axiom_nb.model.errors import InvalidInput, require_text
from axiom_nb.model.values import Json, JsonObject

# The system bounds each variable and their sum. Past this, inputs are variables of the shell alone.
_EXPORTED_BYTES = 120 * 1024


class Script(Content, frozen=True, kw_only=True):
    script: str


class ScriptRunner(JsonRunner):
    def settings(self, get: GetSetting, folder: Path) -> JsonObject:
        return script_settings(require_text("scriptTemplate", get("scriptTemplate")))

    def output(self, call: Call) -> object:
        return _run_script(call)


def script_settings(template: str) -> JsonObject:
    # bash takes the carriage return of a Windows line ending for part of a word.
    compiled(template := require_text("The script", template).replace("\r\n", "\n"))
    if found := secrets.REFERENCE.search(template):
        raise InvalidInput(
            f"{found[0]} means nothing to bash. Make it the value of a variable in the environment."
        )
    return {"script": template}


def _run_script(call: Call) -> Json:
    script = compiled(Script.read(call.content).script)
    for name in script.numbers:
        if not re.fullmatch(r"[-+]?[0-9]+", call.text(name)):
            raise InvalidInput(f"The script computes with the input {name!r}, so it must be a whole number.")
    exported, room, prelude = {}, _EXPORTED_BYTES, ""
    with tempfile.TemporaryDirectory(prefix="axiom-") as folder:
        for name, text in _variables(call, script.inputs):
            if (room := room - len(text.encode())) >= 0:
                exported[name] = text
            else:
                (path := Path(folder, name)).write_bytes(text.encode())
                # On the script's first line, so that bash's messages count lines as its author does.
                prelude += f"IFS= read -r -d '' {name} < {shlex.quote(str(path))} || :; "
        (path := Path(folder, "script.sh")).write_bytes((prelude + script.text).encode())
        ended = run_command(call, ["bash", str(path)], {**os.environ, **call.environment, **exported})
    if ended.status:
        raise Failed("ScriptFailed", f"The script {ended.how.replace(f'{path}: ', '')}")
    return ended.printed.last_object() or {}


def _variables(call: Call, used: set[str]) -> list[tuple[str, str]]:
    """The shortest first."""
    names: dict[str, str] = {}
    for name in sorted(used | call.job["inputs"].keys()):
        if (other := names.setdefault(variable(name), name)) != name:
            raise InvalidInput(
                f"The inputs {other!r} and {name!r} would both be {variable(name)}. Rename one."
            )
    texts = {key: call.text(name) for key, name in names.items()}
    for key, text in texts.items():
        if "\0" in text:
            raise InvalidInput(f"The input {names[key]!r} holds a NUL character, which bash cannot take.")
    return sorted(texts.items(), key=lambda pair: len(pair[1]))
