"""Matches the names of inputs to the names of parameters."""

import re
from collections.abc import Collection, Sequence

from axiom_nb.model.data.fields import Field
from axiom_nb.model.data.spelling import nearest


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


def misspelt(who: str, unused: Collection[str], fields: Sequence[Field], given: Collection[str]) -> list[str]:
    """A warning for each unused input whose name is nearly that of a parameter which got no value."""
    names = [field["name"] for field in fields]
    unfilled = set(names) - set(matched_names(given, names).values())
    return [
        f"The input {name!r} reaches no parameter of {who}, and {near!r} kept its default. Is it misspelt?"
        for name in unused
        if (near := nearest(name, unfilled))
    ]
