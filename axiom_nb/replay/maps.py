"""`ctx.map`: one action for many inputs. Each item is an ordinary step, and one marker names them all."""

from collections import deque
from collections.abc import Callable, Iterable, Mapping
from typing import Any

from axiom_nb.model.errors import InvalidInput
from axiom_nb.replay.base import BaseBody
from axiom_nb.replay.handles import Step

Row = Mapping[str, Any]

# The most items that are open at once, unless `concurrency` says otherwise.
_AT_ONCE = 1000


def rows_of(inputs: Any) -> list[Row]:
    """The rows of a pandas, Polars or Arrow table, or the dicts of any other iterable."""
    if hasattr(inputs, "itertuples"):
        if not inputs.columns.is_unique:
            raise InvalidInput(
                "Two columns of the DataFrame have the same name, so they cannot both be inputs."
            )
        inputs = inputs.to_dict("records")
    elif convert := getattr(inputs, "to_dicts", None) or getattr(inputs, "to_pylist", None):
        inputs = convert()
    if not isinstance(inputs, Iterable) or isinstance(inputs, str | bytes | Mapping):
        raise InvalidInput(f"ctx.map takes a list of dicts or a DataFrame, not {type(inputs).__name__}.")
    rows = list(inputs)
    for index, row in enumerate(rows):
        if not isinstance(row, Mapping):
            raise InvalidInput(
                f"Each item of ctx.map is a dict of the action's inputs, but item {index} is "
                f"{type(row).__name__}. Name the input, as in [{{'region': each}} for each in regions]."
            )
    return rows


def results_of_map(
    body: BaseBody,
    count: int,
    open_item: Callable[[int], Step[Any]],
    concurrency: int | None,
    return_exceptions: bool,
) -> list[Any]:
    """After a failure no further item begins, and those that are open may finish before it is raised."""
    most = min(concurrency or _AT_ONCE, body.most_open)
    steps: list[Step[Any]] = []
    ended: deque[Step[Any]] = deque()
    still_open = 0
    while still_open or len(steps) < count:
        if ended:
            still_open -= 1
            if not ended.popleft().succeeded and not return_exceptions:
                count = len(steps)
        elif still_open < most and len(steps) < count:
            steps.append(step := open_item(len(steps)))
            step._listeners.append(ended.append)
            still_open += 1
        else:
            body.wait_for_any(steps[-1])
    if return_exceptions:
        return [step.error or step.result() for step in steps]
    if failed := [step for step in steps if not step.succeeded]:
        failed[0]._failed_with = failed[1:]
    return [step.result() for step in steps]
