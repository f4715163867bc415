"""Nodes made ready to run: the step that each opens, and what its output writes to the context."""

from collections.abc import Callable
from contextlib import suppress
from functools import cached_property

from msgspec.structs import replace

from axiom_nb.expressions import as_key, as_text, compile_expression, compile_template
from axiom_nb.graph.document import Edge, Node, blank
from axiom_nb.graph.people import with_people
from axiom_nb.graph.problems import listed, shown
from axiom_nb.graph.retries import read_retry
from axiom_nb.model import remedies
from axiom_nb.model.data.fields import Field, missing, renamed
from axiom_nb.model.data.markers import is_wrapper, json_form, part_of, rewrapped
from axiom_nb.model.errors import AxiomError, ExpressionError, InvalidInput
from axiom_nb.model.limits import Limits
from axiom_nb.model.people.asking import gate_settings, node_settings
from axiom_nb.model.people.conflicts import resolved
from axiom_nb.model.specs import (
    ActionSpec,
    PublishSpec,
    Scope,
    StepSpec,
    TaskSpec,
    TimerSpec,
    WaitSpec,
    WorkflowSpec,
)
from axiom_nb.model.times import duration_us
from axiom_nb.model.values import Json, JsonObject

# Takes the variables of expressions.
Formula = Callable[[JsonObject], Json]

_ABOUT_A_RUN = {"subject", "subjectId", "ref", "event"}


class NoEdge(AxiomError):
    """None of a node's edges can be taken."""


class Runnable:
    """The base of all nodes. Ends and splits use it directly, since they only choose edges."""

    def __init__(self, node: Node, limits: Limits, defaults: JsonObject) -> None:
        self.id, self.type, self.mode, self.config = node.id, node.type, node.mode, node.config
        self.title = node.name or node.id
        self.interrupting = node.interrupting
        self.timeout_edge = next(iter(node.timeout_edges), None)
        self._node, self._limits, self._defaults = node, limits, defaults
        self._candidates = [
            (edge, edge.condition and self._formula(edge.condition, f"The condition of the edge {edge.id!r}"))
            for edge in node.ordinary
            if not edge.is_default
        ]
        self._fallback = [edge for edge in node.ordinary if edge.is_default][-1:]
        # The node's only edge, if that has no condition to evaluate.
        self.certain_edges = [
            edge for edge in node.ordinary if len(node.ordinary) == 1 and not edge.condition
        ]

    def choose(self, variables: JsonObject) -> list[Edge]:
        if self.mode == "all":
            return self._node.ordinary
        chosen = []
        for edge, condition in self._candidates:
            if not condition or condition(variables) is True:
                chosen.append(edge)
                if self.mode == "one":
                    break
        if not chosen and not self._fallback:
            edges = listed(edge.id for edge in self._node.ordinary)
            raise NoEdge(f"No condition is true on its edges {edges}, {remedies.NO_DEFAULT_EDGE}")
        return chosen or self._fallback

    def error_edge(self, error_type: str) -> Edge | None:
        edges = (edge for edge in self._node.outgoing if edge.is_error)
        return next((edge for edge in edges if edge.error_code in (None, error_type)), None)

    def writes(self, output: Json, variables: JsonObject) -> JsonObject:
        """What its step's output puts in the context."""
        return {}

    def _formula(self, text: str | None, what: str, carry: bool = False) -> Formula:
        """Compiles on first use. Bad syntax that validation only warned of then fails the step."""
        expression = None

        def formula(variables: JsonObject) -> Json:
            nonlocal expression
            try:
                expression = expression or compile_expression(text or "", self._limits)
                return expression(variables, carry)
            except ExpressionError as error:
                raise ExpressionError(f"{what}: {error}") from None

        return formula

    def _input_map(self, key: str) -> Formula:
        given = self.config.get(key) or {}
        formulas = {
            n: self._formula(v, f"{key}.{n}", carry=True) for n, v in given.items() if isinstance(v, str)
        }
        return lambda variables: given | {name: formula(variables) for name, formula in formulas.items()}

    @cached_property
    def timeout_us(self) -> int:
        """Zero for none."""
        return duration_us(self.config.get("timeout") or 0)


class Start(Runnable):
    @cached_property
    def _fields(self) -> list[Field]:
        return [field for field in self.config.get("inputs") or () if not blank(field.get("name"))]

    def inputs(self, given: JsonObject) -> JsonObject:
        """The values that the inputs' defaults and context keys add to `given`."""
        added = {}
        for field in self._fields:
            if (value := given.get(field["name"])) is None:
                value = field.get("defaultValue")
            if value is not None:
                added[field["name"]] = value
        if absent := missing(added, self._fields):
            raise InvalidInput(f"The workflow needs a value for {listed(absent)} in its inputs.")
        return {
            key: value for key, value in renamed(added, self._fields).items() if given.get(key) is not value
        }


class Join(Runnable):
    @property
    def needed(self) -> int | None:
        policy = self.config.get("policy") or "all"
        return None if policy == "all" else 1 if policy == "any" else int(policy)


class Region(Runnable):
    @cached_property
    def variable(self) -> str | None:
        """The name of each element, unless the region runs just once."""
        return (self.config.get("as") or "item") if self.config.get("forEach") else None

    @cached_property
    def concurrency(self) -> int:
        return int(self.config.get("concurrency") or 1)

    @cached_property
    def collect(self) -> Formula | None:
        collect = self.config.get("collect")
        return self._formula(collect["expression"], "collect", carry=True) if collect else None

    @cached_property
    def when(self) -> Formula | None:
        return None if blank(when := self.config.get("when")) else self._formula(when, "when")

    def elements(self, variables: JsonObject) -> list[Json]:
        if self.variable is None:
            return [None]
        elements = self._formula(self.config["forEach"], "forEach", carry=True)(variables)
        if is_wrapper(elements) and isinstance(elements["json"], list):
            elements = [part_of(elements, index) for index in range(len(elements["json"]))]
        if not isinstance(elements, list):
            raise InvalidInput(
                f"forEach must give a list, but {self.config['forEach']!r} is {shown(json_form(elements))}."
            )
        if len(elements) > (most := self.config.get("maxItems") or len(elements)):
            raise InvalidInput(f"forEach gave {len(elements):,} elements, and maxItems allows {most:,}.")
        return elements

    def writes(self, output: Json, variables: JsonObject) -> JsonObject:
        return {self.config["collect"]["contextKey"]: rewrapped(output)} if self.collect else {}


class Work(Runnable):
    """A node that opens one step and goes on when that ends."""

    # Whether it waits for a person, an event or time.
    parks = False

    @property
    def step_title(self) -> str:
        return self.title

    def step(self, variables: JsonObject, ref: str) -> tuple[StepSpec, Json]:
        """The step's spec and input."""
        raise NotImplementedError


class _WithFields(Work):
    @cached_property
    def _inputs(self) -> Formula:
        return self._input_map("inputs")

    @cached_property
    def _outputs(self) -> list[Field]:
        return self.config.get("outputs") or []

    def writes(self, output: Json, variables: JsonObject) -> JsonObject:
        return renamed(output, self._outputs)


class Action(_WithFields):
    @cached_property
    def _spec(self) -> ActionSpec:
        retry = self.config.get("retry") or self._defaults.get("retry")
        return ActionSpec(
            self.config["actionType"],
            outputs=self._outputs,
            timeout_us=self.timeout_us or None,
            retry=read_retry(retry) if retry else None,
            gate=gate_settings(self.config.get("gate")),
        )

    def step(self, variables: JsonObject, ref: str) -> tuple[StepSpec, Json]:
        spec = self._spec
        if spec.gate:
            spec = replace(spec, gate=with_people(spec.gate, variables, self._limits))
        return spec, self._inputs(variables)


class Child(_WithFields):
    def step(self, variables: JsonObject, ref: str) -> tuple[StepSpec, Json]:
        subject = None
        if not blank(text := self.config.get("subject")) and blank(
            subject := as_key(self._formula(text, "subject")(variables))
        ):
            raise InvalidInput(f"subject must give the ref of a subject, but {text!r} is empty.")
        spec = WorkflowSpec(self.config["workflow"], subject, self._outputs, self.timeout_us or None)
        return spec, self._inputs(variables)

    def writes(self, output: Json, variables: JsonObject) -> JsonObject:
        """Takes the declared outputs, or else all of the child's context but what describes the child."""
        names = {field["name"] for field in self._outputs} or output.keys() - _ABOUT_A_RUN
        return renamed({key: value for key, value in output.items() if key in names}, self._outputs)


class Task(_WithFields):
    parks = True

    @cached_property
    def _body(self) -> Formula:
        body = self.config.get("body")
        return (lambda variables: None) if body is None else compile_template(body, self._limits)

    @cached_property
    def _settings(self) -> JsonObject:
        return node_settings(self.config) | ({"timeout_edge": True} if self.timeout_edge else {})

    def step(self, variables: JsonObject, ref: str) -> tuple[StepSpec, Json]:
        title = ""
        with suppress(ExpressionError):
            title = as_text(self._formula(self.config.get("title"), "title")(variables))
        spec = TaskSpec(
            title=self.title if blank(title) else title,
            form=self._outputs,
            description=self.config.get("description"),
            body=self._body(variables),
            **with_people(self._settings, variables, self._limits),
        )
        return spec, self._inputs(variables)

    def writes(self, output: Json, variables: JsonObject) -> JsonObject:
        values = output if "mapping" in self._settings else renamed(output, self._outputs)
        return resolved(values, variables["context"], self._settings.get("conflict"))


class Timer(Work):
    def __init__(self, node: Node, limits: Limits, defaults: JsonObject) -> None:
        super().__init__(node, limits, defaults)
        self._duration_us = duration_us(self.config.get("duration") or 0)
        self.parks = self._duration_us > 0

    def step(self, variables: JsonObject, ref: str) -> tuple[StepSpec, Json]:
        return TimerSpec(self._duration_us), None


class Receive(Work):
    parks = True

    @property
    def step_title(self) -> str:
        return f"{self.title} (awaiting: {self.config['eventType']})"

    @cached_property
    def _spec(self) -> WaitSpec:
        if blank(self.config.get("eventType")):
            raise InvalidInput("The node has no eventType, so no event could ever wake it.")
        scope: Scope = self.config.get("scope") or ("any" if self.config.get("correlationKey") else "hybrid")
        lookback_us = None
        if (lookback := self.config.get("lookback") or "run-start") != "run-start":
            lookback_us = 0 if lookback == "none" else duration_us(lookback)
        return WaitSpec(
            self.config["eventType"],
            scope,
            match=self.config.get("match") or None,
            lookback_us=lookback_us,
            timeout_us=self.timeout_us or None,
        )

    @cached_property
    def _mappings(self) -> list[tuple[str, Formula]]:
        pairs = (
            (item.get("contextKey"), item.get("expression")) for item in self.config.get("outputs") or ()
        )
        return [
            (key, self._formula(text, f"The output {key!r}"))
            for key, text in pairs
            if not blank(key) and not blank(text)
        ]

    def step(self, variables: JsonObject, ref: str) -> tuple[StepSpec, Json]:
        if not (keys := self.config.get("correlationKey")):
            return self._spec, None
        key = as_key(self._formula(keys["subscriptionKey"], "subscriptionKey")(variables))
        return replace(self._spec, event_key=keys["eventKey"], key=key), None

    def writes(self, output: Json, variables: JsonObject) -> JsonObject:
        if not self.config.get("outputs"):
            return {"event": output}
        variables = variables | {"event": output}
        return {key: formula(variables) for key, formula in self._mappings}


class Publish(Work):
    @cached_property
    def _payload(self) -> Formula:
        return self._input_map("payload")

    def step(self, variables: JsonObject, ref: str) -> tuple[StepSpec, Json]:
        text = self.config.get("ref")
        event_ref = ref if blank(text) else as_key(self._formula(text, "ref")(variables))
        return PublishSpec(self.config["eventType"], event_ref), self._payload(variables)
