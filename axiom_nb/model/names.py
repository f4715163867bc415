"""Matches the names of inputs to the names of parameters."""

import re
from collections.abc import Collection


def matched_names(given: Collection[str], declared: Collection[str]) -> dict[str, str]:
    """The declared name that each given one reaches: itself, else as "CVE ID" reaches `cve_id`."""
    matched = {name: name for name in given if name in declared}
    if len(matched) < len(given):
        free = {_letters(name): name for name in declared if name not in matched}
        for name in given:
            if name not in matched and (target := free.pop(_letters(name), None)):
                matched[name] = target
    return matched


def _letters(name: str) -> str:
    return re.sub(r"[\W_]", "", name).casefold()
