"""The interface that every mode of action implements."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path

import orjson

from axiom_nb.actions.call import Call, Failed
from axiom_nb.actions.declared import checked_inputs, checked_outputs
from axiom_nb.model.errors import InvalidInput
from axiom_nb.model.failures import raised
from axiom_nb.model.retry import class_names
from axiom_nb.model.values import Json, JsonObject
from axiom_nb.protocol.work import Outcome
from axiom_nb.values import UnreadableValue, as_plain, blocked_by, encode

# Gives the value of one key of an action's JSON, or None. A key that is never asked for may be misspelt.
GetSetting = Callable[[str], Json]


class Runner(ABC):
    """One instance serves all the attempts of its mode, on many threads."""

    def settings(self, get: GetSetting, folder: Path) -> JsonObject:
        """Checks this mode's settings in an action's JSON, and returns what `call.content` is to hold.

        A relative path begins at `folder`. Raises `InvalidInput` to refuse the definition.
        """
        return {}

    @abstractmethod
    def run(self, call: Call) -> Outcome:
        """Runs one attempt on the calling thread."""


class JsonRunner(Runner):
    """For a mode that takes JSON and gives JSON. The declared inputs and outputs are checked for it."""

    @abstractmethod
    def output(self, call: Call) -> object:
        """Does the work. An exception fails the attempt, and `Failed` can say whether to try again."""

    def run(self, call: Call) -> Outcome:
        job, action, given = call.job, call.action, call.job["inputs"]
        with recording_failure() as outcome:
            require_named_inputs(call)
            inputs = checked_inputs(job["name"], as_plain(given, "The input", call.home), action.inputs)
            call.job = job | {"inputs": inputs}
            with closing(call.tracker):
                output = encode(self.output(call), "The output", call.home)
            outcome["output"] = checked_outputs(job["name"], output, action.outputs)
            if b'"infinity":"' in orjson.dumps(given):
                outcome["converted"] = (
                    f"The action {job['name']!r} takes only JSON, so it got null for an infinity."
                )
        return outcome | {"log": call.tracker.text(), "usage": call.usage}


def require_named_inputs(call: Call) -> None:
    if call.job.get("arguments"):
        raise InvalidInput(
            f"The {call.definition.mode} action {call.job['name']!r} takes its inputs by name only."
        )


@contextmanager
def recording_failure() -> Iterator[Outcome]:
    """An outcome to fill in. An exception in the block ends up in it."""
    outcome: Outcome = {}
    try:
        yield outcome
    except UnreadableValue as error:
        outcome["blocked"] = blocked_by(error)
    except Failed as failure:
        outcome |= failure.outcome
    except Exception as error:
        outcome["error"], outcome["error_classes"] = raised(error), class_names(type(error))
