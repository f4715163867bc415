"""The warnings that a cell has shown, read from what it wrote to standard error."""

import re
from collections.abc import Iterator

from axiom_nb.model.logs import clipped

# As `warnings.formatwarning` writes one. The line of source that follows it is indented by two.
_WARNING = re.compile(
    r"^[^\n]*(?:\.py|>|sys):\d+: ([A-Z]\w*[a-z]\w*): (.*?)(?:\n  \S|\n?\Z|\n(?=[^\n]*:\d+: [A-Z]))",
    re.M | re.S,
)
_WARNING_BYTES, _READ_CHARS = 2000, 256 * 1024


def shown_warnings(written: str, place: str) -> Iterator[str]:
    for category, message in _WARNING.findall(written[:_READ_CHARS]):
        yield f"{category}: {clipped(message.strip(), _WARNING_BYTES)} ({place})"
