"""Finds the name that a misspelt one was probably meant to be."""

from collections.abc import Iterable
from difflib import get_close_matches

# How alike two names must be, from 0 to 1. The more likely the given name is right, the closer the match.
# The name is certainly wrong, so any resemblance helps.
SOMEWHAT_ALIKE = 0.5
# The name had no effect, so it is probably wrong.
ALIKE = 0.7
# Unknown names are allowed, so only an evident slip deserves a warning.
VERY_ALIKE = 0.85


def nearest(name: str, known: Iterable[str], cutoff: float = ALIKE) -> str | None:
    """The known name that is most like `name`, whatever their case, if any is alike enough."""
    by_spelling = {each.casefold(): each for each in known}
    found = get_close_matches(name.casefold(), by_spelling, n=1, cutoff=cutoff)
    return by_spelling[found[0]] if found else None
