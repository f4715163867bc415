"""An agent's conversation with its model, through pydantic-ai."""

import json
from contextlib import suppress
from typing import Any

from pydantic_ai import Agent, ModelRetry, NativeOutput, StructuredDict, Tool, UsageLimits
from pydantic_ai.exceptions import AgentRunError, ModelHTTPError, UnexpectedModelBehavior, UserError
from pydantic_ai.messages import ModelResponse, TextPart, ToolCallPart
from pydantic_ai.models import Model
from pydantic_ai.models.wrapper import WrapperModel

from axiom_nb.actions.agent.models import Choice, chosen
from axiom_nb.actions.agent.tools import Tools
from axiom_nb.actions.call import Call, Failed
from axiom_nb.actions.declared import checked_outputs, json_schema
from axiom_nb.actions.script.printed import last_object
from axiom_nb.model import contents
from axiom_nb.model.errors import InvalidInput
from axiom_nb.model.times import LONGEST_US, SECOND_US
from axiom_nb.model.values import Json
from axiom_nb.protocol.work import Usage
from axiom_nb.secrets.storage import resolved
from axiom_nb.settings import read_settings

_DEFAULT_MAX_STEPS = 50
# How often a model is told of a result or a tool call that cannot be used, before the attempt fails.
_CORRECTIONS = 3
# `_Metered` enforces the limits, across both of an attempt's runs.
_NO_LIMITS = UsageLimits(request_limit=None)
_CUT_OFF = {"length": "at its limit of tokens", "content_filter": "by its provider's content filter"}


def converse(call: Call, settings: contents.Agent, prompt: str, tools: Tools) -> Json:
    defaults = read_settings(call.home)["agent"]
    environment = resolved(call.home, defaults.get("environment")) | call.environment
    if (choice := chosen(settings, defaults, environment)) is None:
        raise InvalidInput(
            f"The agent {call.job['name']!r} names no model. Give it one, or set model under [agent] in "
            f"{call.home.settings}."
        )
    if settings.max_budget_usd:
        choice.require_price()
    try:
        model = _Metered(choice.connected(environment), call, settings, choice)
        return call.until_stopped(_result(call, model, prompt, tools, is_compatible=bool(choice.base_url)))
    except (UserError, ImportError) as error:
        raise Failed(
            "AgentError", f"The model {choice.model!r} cannot be used: {error}", final=True
        ) from None
    except AgentRunError as error:
        raise _failed(choice, error) from None


def _failed(choice: Choice, error: AgentRunError) -> Failed:
    where = f" at {choice.base_url}" if choice.base_url else ""
    cause = f" ({error.__cause__})" if isinstance(error, UnexpectedModelBehavior) and error.__cause__ else ""
    message = f"The model {choice.model!r}{where} failed: {error.message}{cause}"
    if not isinstance(error, ModelHTTPError):
        return Failed("AgentError", message)
    final = error.status_code < 500 and error.status_code not in (408, 429)
    wait_us = round(min((error.retry_after or 0) * SECOND_US, LONGEST_US))
    return Failed("AgentError", message, final=final, retry_after_us=wait_us)


async def _result(call: Call, model: Model, prompt: str, tools: Tools, is_compatible: bool) -> Json:
    fields = call.action.outputs
    result: Any = StructuredDict(schema := json_schema(fields), name="result")
    offered = [_tool(tools, name) for name in tools.actions]
    async with (agent := _agent(call, model, [result, str] if fields else str, offered)):
        first = await agent.run(prompt, usage_limits=_NO_LIMITS)
        if not fields or not isinstance(first.output, str):
            return first.output
        with suppress(Failed):
            if (written := last_object(first.output)) is not None:
                return checked_outputs(call.job["name"], written, fields)
        # Many small models cannot call tools at all, but their servers can hold them to a schema.
        strict = _agent(call, model, NativeOutput(result) if is_compatible else result, [])
        demand = f"Give your result as one JSON object that fits this JSON Schema:\n{json.dumps(schema)}"
        return (
            await strict.run(demand, message_history=first.all_messages(), usage_limits=_NO_LIMITS)
        ).output


def _agent(call: Call, model: Model, output_type: Any, tools: list[Tool[None]]) -> Agent[None, Any]:
    def checked(output: Json) -> Json:
        try:
            fields = [] if isinstance(output, str) else call.action.outputs
            return checked_outputs(call.job["name"], output, fields)
        except Failed as fault:
            raise ModelRetry(str(fault)) from None

    agent = Agent(model, output_type=output_type, tools=tools, retries=_CORRECTIONS, name=call.job["name"])
    agent.output_validator(checked)
    return agent


class _Metered(WrapperModel):
    """Counts and logs each request, and keeps the action's limits."""

    def __init__(self, model: Any, call: Call, settings: contents.Agent, choice: Choice) -> None:
        super().__init__(model)
        self._call, self._limits, self._choice = call, settings, choice
        self._requests = self._input_tokens = self._output_tokens = 0
        self._cost_usd: float | None = 0.0

    async def request(self, *arguments: Any, **keywords: Any) -> ModelResponse:
        if self._requests >= (most := self._limits.max_steps or _DEFAULT_MAX_STEPS):
            raise Failed("StepLimit", f"The agent had no result after its limit of {most} steps.", final=True)
        response = await super().request(*arguments, **keywords)
        self._record(response)
        if response.finish_reason in _CUT_OFF:
            raise Failed("AgentError", f"The model's reply was cut off {_CUT_OFF[response.finish_reason]}.")
        if budget := self._limits.max_budget_usd:
            if self._cost_usd is None or not response.usage.input_tokens:
                message = "The model's server does not say what it used, so the budget cannot be kept."
                raise Failed("BudgetExceeded", message, final=True)
            if self._cost_usd > budget:
                message = f"The agent had spent ${self._cost_usd:.4g}, past its budget of ${budget:g}."
                raise Failed("BudgetExceeded", message, final=True)
        return response

    def _record(self, response: ModelResponse) -> None:
        cost = self._choice.cost_usd(response.usage)
        self._requests += 1
        self._input_tokens += response.usage.input_tokens
        self._output_tokens += response.usage.output_tokens
        self._cost_usd = None if cost is None or self._cost_usd is None else self._cost_usd + cost
        self._call.usage[:] = [
            Usage(
                model=self._choice.model,
                requests=self._requests,
                input_tokens=self._input_tokens,
                output_tokens=self._output_tokens,
                cost_usd=self._cost_usd,
            )
        ]
        for part in response.parts:
            if isinstance(part, TextPart):
                self._call.log.write(f"model: {part.content}\n")
            elif isinstance(part, ToolCallPart):
                self._call.log.write(f"model: {part.tool_name}({part.args_as_json_str()})\n")


def _tool(tools: Tools, name: str) -> Tool[None]:
    async def use(**inputs: Json) -> str:
        return await tools.use(name, inputs)

    description, schema = tools.describe(name)
    return Tool.from_schema(use, name=name, description=description, json_schema=schema, sequential=True)
