"""Turns each `{{inputs.NAME}}` of a script into a reference to a variable. No value is ever in the text."""

import re
from dataclasses import dataclass, field

from axiom_nb.actions.call import PLACEHOLDER
from axiom_nb.model.errors import InvalidInput

_IN_DOUBLE_QUOTES = r"\\[^{]|\$\(\(|\$\(|`"
_IN_CODE = (
    _IN_DOUBLE_QUOTES + r"""|\(\(|\$'|['"()\n]|(?<![^\s;&|(])\#[^\n]*|<<<"""
    r"|\bcase(?=\s+\S+\s+in\s)|\besac\b"
    r"""|<<(?P<indented>-?)[ \t]*(?P<delimiter>(?:'[^'\n]*'|"[^"\n]*"|\\.|[^\s;&|<>()'"])+)"""
)
_IN_ARITHMETIC = r"\$\(\(|\$\(|\)\)|[()]"
# For what opens each part of a script: what closes it, and what has a meaning inside it.
_PARTS = {
    opening: (closing, re.compile(f"{PLACEHOLDER.pattern}|{tokens}", re.DOTALL))
    for opening, closing, tokens in [
        ("", None, _IN_CODE),
        ("(", ")", _IN_CODE),
        ("$(", ")", _IN_CODE),
        ("`", "`", _IN_CODE),
        # Its patterns end in a bracket that closes nothing.
        ("case", "esac", _IN_CODE),
        ("((", "))", _IN_ARITHMETIC),
        ("$((", "))", _IN_ARITHMETIC),
        ("bracket", ")", _IN_ARITHMETIC.replace(r"\)\)|", "")),
        ('"', '"', _IN_DOUBLE_QUOTES + '|"'),
        ("'", "'", "'"),
        ("$'", "'", r"\\[^{]|'"),
        ("<<", None, _IN_DOUBLE_QUOTES),
    ]
}
_ARITHMETIC = ("((", "$((", "bracket")
_COMPARISON = r"""["']?[ \t]+-(?:eq|ne|lt|le|gt|ge)[ \t]+["']?"""
# Where else bash computes, by what stands before an input: a comparison, an offset, `let` and its kin.
_BEFORE_NUMBER = [
    _COMPARISON,
    r"\$\{\w+:(?![-=+?])[^}\n]*?",
    r"(?:^|[;&|(])[ \t]*(?:let|(?:declare|local) -i) [^;&|\n]*?",
]
_BEFORE_INDEX = r"\$\{#?\w+\[[^]\n]*?"


@dataclass
class Script:
    text: str = ""
    inputs: set[str] = field(default_factory=set)
    # The inputs that stand in arithmetic, where bash would run a command that a value names.
    numbers: set[str] = field(default_factory=set)


def variable(name: str) -> str:
    return "AXIOM_INPUT_" + re.sub(r"\W", "_", name, flags=re.ASCII)


def compiled(template: str) -> Script:
    script = Script(numbers=_computed_with(template))
    script.text = _rewritten(template, "", script)
    return script


def _computed_with(template: str) -> set[str]:
    has_text_keys = re.search(r"(declare|local|typeset) -[a-z]*A", template)
    before = re.compile(f"(?:{'|'.join(_BEFORE_NUMBER + ([] if has_text_keys else [_BEFORE_INDEX]))})\\Z")
    return {
        found["input"]
        for line in template.splitlines()
        for found in PLACEHOLDER.finditer(line)
        if before.search(PLACEHOLDER.sub("0", line[: found.start()]))
        or re.match(_COMPARISON, line[found.end() :])
    }


def _rewritten(text: str, outermost: str, script: Script) -> str:
    parts, written, position = [outermost], [], 0
    # Here-documents whose bodies begin on the next line.
    documents: list[re.Match[str]] = []
    while found := _PARTS[part := parts[-1]][1].search(text, position):
        token = found[0]
        written.append(text[position : found.start()])
        position = found.end()
        if name := found["input"]:
            token = _reference(name, part, script)
        elif token == _PARTS[part][0]:
            parts.pop()
        elif found.groupdict().get("delimiter"):
            documents.append(found)
        elif token == "\n":
            while documents:
                body, position = _document(text, position, documents.pop(0), script)
                token += body
        elif token in _PARTS:
            parts.append("bracket" if token == "(" and part in _ARITHMETIC else token)
        written.append(token)
    return "".join(written) + text[position:]


def _reference(name: str, part: str, script: Script) -> str:
    script.inputs.add(name)
    if part in _ARITHMETIC:
        script.numbers.add(name)
        return f"${{{variable(name)}}}"
    # One word both inside and outside double quotes.
    word = f'${{{variable(name)}+"${variable(name)}"}}'
    return f"'{word}{part}" if part in ("'", "$'") else word


def _document(text: str, start: int, opening: re.Match[str], script: Script) -> tuple[str, int]:
    """A here-document's body with its last line, and where the script goes on."""
    delimiter = re.sub(r"""['"\\]""", "", opening["delimiter"])
    indent = r"\t*" if opening["indented"] else ""
    end = re.compile(rf"^{indent}{re.escape(delimiter)}$\n?|\Z", re.MULTILINE).search(text, start)
    assert end is not None
    body = text[start : end.end()]
    if delimiter == opening["delimiter"]:
        return _rewritten(body, "<<", script), end.end()
    if found := PLACEHOLDER.search(body):
        raise InvalidInput(
            f"{found[0]} is in a here-document opened by {opening[0]}, where bash fills nothing in. "
            f"Have the program read the variable {variable(found['input'])}, or write <<{delimiter}."
        )
    return body, end.end()
