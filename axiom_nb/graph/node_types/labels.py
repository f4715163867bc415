"""Words a validation message for the editor, which shows a setting's label instead of its JSON key."""

import re
from collections.abc import Iterable, Iterator

from axiom_nb.graph.node_types import EDGE_SETTINGS, NODE_TYPES, Setting

# Quoted text is the author's own, so it is matched only to be skipped.
_WORD = re.compile(r"""(?<!\w)'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*"|\w+(?:\.\w+)?""")
# The editor's boxes take a duration in words, and store it as ISO 8601.
_ISO_ADVICE = re.compile(r"Write days, hours, minutes and seconds as in .*? are not allowed\.")
_WORDS_ADVICE = "Write a length of time such as 30 minutes or 2 days."


def _labels(settings: Iterable[Setting], parent: str = "") -> Iterator[tuple[str, str]]:
    for setting in settings:
        # A key such as `timeout` is an ordinary word, and reads well as it is.
        if not setting.key.islower():
            yield setting.key, setting.label
        if parent:
            yield f"{parent}.{setting.key}", setting.label
        yield from _labels(setting.parts, setting.key)


_LABELS = dict(_labels([*EDGE_SETTINGS, *(each for kind in NODE_TYPES.values() for each in kind.settings)]))


def with_labels(message: str) -> str:
    message = _ISO_ADVICE.sub(_WORDS_ADVICE, message)
    return _WORD.sub(lambda word: f"“{_LABELS[word[0]]}”" if word[0] in _LABELS else word[0], message)
