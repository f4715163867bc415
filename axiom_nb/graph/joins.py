"""What a join does, given how its branches stand."""

from typing import Literal

Decision = Literal["wait", "continue", "end", "fail"]


def decide(needed: int | None, arrived: int, outstanding: int) -> Decision:
    """`needed` is None for the policy "all". A branch that reached an end is in neither count."""
    if needed is None:
        return "wait" if outstanding else "continue" if arrived else "end"
    if arrived >= needed:
        return "continue"
    return "fail" if arrived + outstanding < needed else "wait"
