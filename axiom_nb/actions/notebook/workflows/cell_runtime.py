"""How `ctx` stores and loads values in a notebook's kernel. They are always exact."""

import os
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, cast

import orjson

from axiom_nb import values
from axiom_nb.actions.output import LIMITS_VARIABLE
from axiom_nb.model.data.markers import as_mapping
from axiom_nb.model.home import Home
from axiom_nb.model.limits import Limits
from axiom_nb.model.values import Json, JsonObject
from axiom_nb.protocol.work import HOME_VARIABLE
from axiom_nb.values.comparing import same_stored
from axiom_nb.values.fields import fields_of


class CellRuntime:
    """The `ValueRuntime` of a cell."""

    def __init__(self) -> None:
        self.limits = Limits(**orjson.loads(os.environ[LIMITS_VARIABLE]))
        self._home = Home(Path(os.environ[HOME_VARIABLE]), self.limits)
        self._namespace = vars(sys.modules["__main__"])

    def encode(self, value: object, what: str, limit: str = "value_bytes") -> Json:
        return values.encode(value, what, self._home, limit)

    def encode_event(self, payload: object, what: str) -> Json:
        return self.encode(payload, what)

    def encode_shown(self, shown: Mapping[str, object], what: str) -> Json:
        return values.encode(dict(shown), what, self._home, exact=True)

    def encode_call(
        self,
        callee: str,
        step: str,
        arguments: Sequence[object],
        inputs: Mapping[Any, object],
        kind: str = "action",
    ) -> tuple[list[Json], JsonObject]:
        """No call from a cell gives arguments by position."""
        return [], values.encode_inputs(inputs, f"The input of {step!r}", self._home, exact=lambda: True)

    def encode_context(self, context: object, what: str) -> JsonObject:
        stored = values.encode(fields_of(context) or {}, what, self._home, "context_bytes", exact=True)
        return as_mapping(stored, "value")

    def load(self, value: Json) -> Any:
        return values.decode(value, self._home, namespace=self._namespace)

    decode = load

    def decode_context(self, context: JsonObject) -> dict[str, Any]:
        return cast(dict[str, Any], values.decode_each(context, self.load))

    def notice_context(self, context: JsonObject) -> None:
        """Nothing was converted on its way into the context."""

    def is_same(self, first: Json, second: Json) -> bool:
        return same_stored(first, second, self._home, self._namespace)
